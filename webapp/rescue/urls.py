from django.urls import include, path

from skyglean.webapp.rescue import views

in_hunt = [
    path("", views.track_list, name="tracks"),
    path("search/", views.start_search, name="start-search"),
    path("report/", views.report, name="report"),
    path("<int:number>/", views.track_page, name="track"),
    path("<int:number>/change/", views.change_track, name="change-track"),
    path("<int:number>/report/", views.report, name="track-report"),
]
urlpatterns = [path("hunts/<key>/rescue/", include(in_hunt))]
