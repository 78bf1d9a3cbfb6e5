from django.urls import include, path

APPS = (
    "accounts",
    "api",
    "archive",
    "classifiers",
    "datasets",
    "explore",
    "exports",
    "hunts",
    "jobs",
    "rescue",
    "teams",
    "uploads",
    "vetting",
)

urlpatterns = [path("", include(f"skyglean.webapp.{app}.urls")) for app in APPS]
handler500 = "skyglean.webapp.middleware.server_error"
