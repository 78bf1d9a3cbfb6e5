from django.urls import include, path

urlpatterns = [
    path("", include(f"skyglean.webapp.{app}.urls"))
    for app in ("accounts", "archive", "datasets", "exports", "hunts", "jobs", "uploads", "vetting")
]
