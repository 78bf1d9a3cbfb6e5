from django.urls import include, path

from skyglean.webapp.hunts import views

in_hunt = [
    path("finds/", views.finds, name="finds"),
    path("progress/", views.progress, name="progress"),
    path("sparkline/", views.sparkline, name="sparkline"),
    path("settings/", views.hunt_settings, name="hunt-settings"),
    path("examples/", views.change_examples, name="change-examples"),
    path("labels/", views.upload_labels, name="upload-labels"),
    path("labels/<uuid:step>/undo/", views.undo_labels, name="undo-labels"),
]
urlpatterns = [
    path("datasets/<key>/hunts/new/", views.new_hunt, name="new-hunt"),
    path("hunts/<key>/", include(in_hunt)),
]
