"""Make Django ready in a process that `manage.py` did not start."""

import os

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from skyglean.sky.errors import InputError


def start() -> None:
    """Load the apps, and bring the database up to this version."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "skyglean.webapp.settings"
    django.setup()
    with FileLock(settings.HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        loader = executor.loader
        if set(loader.applied_migrations) - set(loader.disk_migrations):
            raise InputError(
                f"{settings.HOME} was written by a newer skyglean. Upgrade to open it."
            )
        if executor.migration_plan(loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)
