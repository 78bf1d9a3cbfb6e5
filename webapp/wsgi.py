"""The WSGI application."""

import os

from django.core.wsgi import get_wsgi_application

from skyglean.sky.formats.offline import forbid_downloads

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "skyglean.webapp.settings")
forbid_downloads()
application = get_wsgi_application()
