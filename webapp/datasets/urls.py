from django.urls import path

from skyglean.webapp.datasets import pictures, views

urlpatterns = [
    path("", views.home, name="home"),
    path("datasets/<key>/", views.dataset_page, name="dataset"),
    path("datasets/<key>/delete/", views.delete_dataset, name="delete-dataset"),
    path("hunts/<key>/delete/", views.delete_hunt, name="delete-hunt"),
    path("datasets/<key>/features/", views.add_features, name="add-features"),
    path("datasets/<key>/batches/<batch>/remarks/", views.remarks, name="remarks"),
    path("datasets/<key>/stamps/<int:row>", pictures.stamp, name="stamp"),
]
