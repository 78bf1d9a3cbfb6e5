from django.urls import path

from skyglean.webapp.archive import views

urlpatterns = [
    path("hunts/<key>/archive/", views.archive, name="archive"),
    path("hunts/<key>/archive/restore/<int:row>", views.restore, name="restore"),
    path("hunts/<key>/archive/cuts/<cut>/undo/", views.undo_cut, name="undo-cut"),
]
