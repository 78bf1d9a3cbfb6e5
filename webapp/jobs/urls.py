from django.urls import path

from skyglean.webapp.jobs import views

urlpatterns = [
    path("jobs/<key>/", views.job_page, name="job"),
    path("jobs/<key>/status/", views.status, name="job-status"),
    path("jobs/<key>/retry/", views.retry, name="job-retry"),
    path("jobs/<key>/stop/", views.stop, name="job-stop"),
    path("jobs/<key>/dismiss/", views.dismiss, name="job-dismiss"),
]
