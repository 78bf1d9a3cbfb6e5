"""Copy the database to and from a SQLite file, whichever kind it is itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, connections, models, transaction

from skyglean.webapp import databases
from skyglean.webapp.startup import migrate

FILE = "file"  # The alias of the SQLite file while it is open.
ROWS_PER_STEP = 5000


def dump(path: Path) -> None:
    """The copy is of one moment, and nobody's label has to wait for it."""
    if connection.vendor == "sqlite":
        connection.cursor().execute("VACUUM INTO %s", [str(path)])
        return
    with opened(path, str(path)), transaction.atomic():
        connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        copy_rows("default", FILE)


@contextmanager
def opened(path: Path, whose: str) -> Iterator[None]:
    """Make a file available as `FILE`, brought up to this version."""
    completed = connections.configure_settings({"default": databases.sqlite(path)})
    connections.settings[FILE] = completed["default"]
    try:
        migrate(FILE, whose)
        yield
    finally:
        connections[FILE].close()
        del connections[FILE], connections.settings[FILE]


def copy_rows(source: str, target: str) -> None:
    """Put one database's rows in place of another's, as one transaction."""
    tables, operations = apps.get_models(include_auto_created=True), connections[target].ops
    names = [model._meta.db_table for model in tables]
    with transaction.atomic(using=target), connections[target].cursor() as cursor:
        operations.execute_sql_flush(operations.sql_flush(no_style(), names))
        for model in tables:
            _copy_table(model, source, target)
        for statement in operations.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)


def _copy_table(model: type[models.Model], source: str, target: str) -> None:
    """In SQL, since `bulk_create` would stamp every row with the present time."""
    database, fields = connections[target], model._meta.concrete_fields
    quote = database.ops.quote_name
    names, marks = ", ".join(quote(str(f.column)) for f in fields), ", ".join(["%s"] * len(fields))
    rows = model._base_manager.using(source).values_list(*(f.attname for f in fields)).iterator()

    def prepared(field: "models.Field[Any, Any]", value: Any) -> Any:
        fitting = value[: field.max_length] if isinstance(value, str) else value
        return field.get_db_prep_save(_storable(fitting), database)

    while some := list(islice(rows, ROWS_PER_STEP)):
        database.cursor().executemany(
            f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({marks})",
            [list(map(prepared, fields, row)) for row in some],
        )


def _storable(value: Any) -> Any:
    """SQLite takes a NUL in text, and PostgreSQL does not."""
    if isinstance(value, dict):
        return {_storable(key): _storable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_storable(each) for each in value]
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value
