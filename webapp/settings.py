"""Django's settings. What varies between installations comes from SKYGLEAN_* variables."""

import hashlib
import os
from pathlib import Path
from urllib.parse import urlsplit

from skyglean.sky.errors import InputError
from skyglean.webapp.home import journal_mode, open_home, private_file, secret_key

ROOT = Path(__file__).resolve().parents[1]  # The checkout, or the installed package.
HOME = open_home()

DEBUG = False
SECRET_KEY = secret_key(HOME)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]

# Where a reverse proxy with TLS offers the server to other machines.
PUBLIC_URL = os.environ.get("SKYGLEAN_URL", "").rstrip("/")
if PUBLIC_URL:
    if not PUBLIC_URL.startswith("https://"):
        raise InputError("SKYGLEAN_URL must start with https://, since passwords travel to it.")
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    SESSION_COOKIE_SECURE = True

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
    "django_htmx.middleware.HtmxMiddleware",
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

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(private_file(HOME / "skyglean.sqlite3")),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A transaction that waits for the write lock at its start cannot fail midway.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": f"PRAGMA journal_mode={journal_mode(HOME)}; PRAGMA synchronous=FULL",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
BROKER_PATH = HOME / "broker.sqlite3"

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "sign-in"
LOGOUT_REDIRECT_URL = "sign-in"
# Browsers share cookies between ports, so servers on one machine need names of their own.
_installation = hashlib.sha256(SECRET_KEY.encode()).hexdigest()[:8]
SESSION_COOKIE_NAME = f"skyglean-{_installation}"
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
