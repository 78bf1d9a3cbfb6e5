"""Make Django ready in a process that `manage.py` did not start."""

import os

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection, connections
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from skyglean.sky.errors import InputError

CLUSTER_EXTRA = 'Install what PostgreSQL and Redis need: pip install ".[cluster]"'


def start() -> None:
    """Load the apps, and bring the database up to this version."""
    load_apps()
    open_database()


def load_apps() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "skyglean.webapp.settings"
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise InputError(f"{error}. {CLUSTER_EXTRA}") from error


def open_database() -> None:
    if connection.vendor == "postgresql":
        try:
            connection.ensure_connection()
        except OperationalError as error:
            raise InputError(
                f"PostgreSQL cannot be used: {str(error).splitlines()[0]}. "
                "Start it, or correct SKYGLEAN_DATABASE_URL."
            ) from error
    has_candidates = any(settings.HOME.glob("batches/*"))
    with FileLock(settings.HOME / "migrate.lock"):
        if has_candidates and not connection.introspection.table_names():
            raise InputError(
                f"{settings.HOME} holds candidates, but the database is empty. Set "
                "SKYGLEAN_DATABASE_URL as it was. To change database, back up and restore."
            )
        migrate("default", str(settings.HOME))
    _check_same_installation()


def migrate(alias: str, whose: str) -> None:
    executor = MigrationExecutor(connections[alias])
    loader = executor.loader
    if set(loader.applied_migrations) - set(loader.disk_migrations):
        raise InputError(f"{whose} was written by a newer skyglean. Upgrade to open it.")
    if executor.migration_plan(loader.graph.leaf_nodes()):
        call_command("migrate", database=alias, verbosity=0)


def _check_same_installation() -> None:
    """A host without the shared volume would store results where no other could read them."""
    from skyglean.webapp.datasets.models import Batch

    known = Batch.objects.all()
    if connection.vendor == "postgresql" and known and not any(b.folder.exists() for b in known):
        raise InputError(
            f"The database's candidates are not in {settings.HOME}. "
            "Set SKYGLEAN_HOME to the folder that the server uses."
        )
