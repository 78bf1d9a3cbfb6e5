from django.urls import path

from skyglean.webapp.uploads import views

urlpatterns = [
    path("import/", views.start, name="upload"),
    path("import/<key>/", views.preview, name="upload-preview"),
    path("import/<key>/pieces/", views.pieces, name="upload-pieces"),
]
