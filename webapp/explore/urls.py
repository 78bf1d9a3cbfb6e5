from django.urls import include, path

from skyglean.webapp.explore import views

in_hunt = [
    path("table/", views.table, name="table"),
    path("table/label/", views.label_in_bulk, name="label-in-bulk"),
    path("table/restrict/", views.restrict_queue, name="restrict-queue"),
    path("map/", views.map_page, name="map"),
    path("map/points/", views.points, name="map-points"),
    path("map/shades/", views.shades, name="map-shades"),
]
urlpatterns = [
    path("datasets/<key>/known/", views.crossmatch, name="crossmatch"),
    path("hunts/<key>/", include(in_hunt)),
]
