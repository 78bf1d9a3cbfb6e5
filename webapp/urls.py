from django.urls import include, path

APPS = (
    "accounts",
    "archive",
    "classifiers",
    "datasets",
    "exports",
    "hunts",
    "jobs",
    "rescue",
    "uploads",
    "vetting",
)

urlpatterns = [path("", include(f"skyglean.webapp.{app}.urls")) for app in APPS]
