"""Django's settings. What varies between installations comes from SKYGLEAN_* variables."""

import hashlib
import os
from pathlib import Path
from urllib.parse import urlsplit

from skyglean.sky.errors import InputError
from skyglean.webapp import databases
from skyglean.webapp.home import open_home, secret_key

ROOT = Path(__file__).resolve().parents[1]  # The checkout, or the installed package.
HOME = open_home()

DEBUG = False
SECRET_KEY = secret_key(HOME)
INSTALLATION = hashlib.sha256(SECRET_KEY.encode()).hexdigest()[:8]
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]

# Where a reverse proxy with TLS offers the server to other machines.
PUBLIC_URL = os.environ.get("SKYGLEAN_URL", "").rstrip("/")
if PUBLIC_URL:
    _parts = urlsplit(PUBLIC_URL)
    if _parts.scheme != "https" or _parts.path or not _parts.hostname:
        raise InputError(
            "SKYGLEAN_URL must read https://HOST, with no path. Passwords travel to it."
        )
    ALLOWED_HOSTS.append(_parts.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "skyglean.webapp.accounts",
    "skyglean.webapp.classifiers",
    "skyglean.webapp.datasets",
    "skyglean.webapp.explore",
    "skyglean.webapp.exports",
    "skyglean.webapp.hunts",
    "skyglean.webapp.jobs",
    "skyglean.webapp.rescue",
    "skyglean.webapp.teams",
    "skyglean.webapp.uploads",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "skyglean.webapp.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "skyglean.webapp.middleware.InputErrorMiddleware",
]
ROOT_URLCONF = "skyglean.webapp.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.contrib.humanize.templatetags.humanize"],
            "context_processors": [
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "django.template.context_processors.request",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ROOT / "static"]
WHITENOISE_USE_FINDERS = True

DATABASE_PATH = HOME / "skyglean.sqlite3"
_database_url = os.environ.get("SKYGLEAN_DATABASE_URL")
DATABASES = {
    "default": (
        databases.postgresql(_database_url) if _database_url else databases.sqlite(DATABASE_PATH)
    )
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
BROKER_PATH = HOME / "broker.sqlite3"
BROKER_URL = os.environ.get("SKYGLEAN_BROKER_URL", "")
if BROKER_URL and not BROKER_URL.startswith(("redis://", "rediss://")):
    raise InputError("SKYGLEAN_BROKER_URL must read redis://:PASSWORD@HOST, or rediss:// for TLS.")

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "sign-in"
LOGOUT_REDIRECT_URL = "sign-in"
# Browsers share cookies between ports, so servers on one machine need names of their own.
SESSION_COOKIE_NAME = f"skyglean-{INSTALLATION}"
SESSION_COOKIE_AGE = 90 * 24 * 3600
CSRF_USE_SESSIONS = True

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"timed": {"format": "%(asctime)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "timed"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "huggingface_hub": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
