"""The WSGI application."""

import os

from astropy.utils import data
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "skyglean.webapp.settings")
data.conf.allow_internet = False  # No uploaded file may make astropy fetch anything.
application = get_wsgi_application()
