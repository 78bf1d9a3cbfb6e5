from django.urls import path

from skyglean.webapp.exports import views

urlpatterns = [
    path("hunts/<key>/export/", views.download, name="export"),
    path("hunts/<key>/paper/", views.paper, name="paper"),
]
