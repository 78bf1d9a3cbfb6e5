"""Django's settings for the two kinds of database."""

from pathlib import Path
from typing import Any

import dj_database_url

from skyglean.sky.errors import InputError
from skyglean.webapp.home import journal_mode, private_file


def sqlite(path: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(private_file(path)),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A transaction that waits for the write lock at its start cannot fail midway.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": f"PRAGMA journal_mode={journal_mode(path)}; PRAGMA synchronous=FULL",
        },
    }


def postgresql(url: str) -> dict[str, Any]:
    advice = "SKYGLEAN_DATABASE_URL must read postgresql://USER:PASSWORD@HOST/NAME"
    if not url.startswith(("postgres://", "postgresql://")):
        raise InputError(f"{advice}. Unset it to use SQLite.")
    try:
        database = dj_database_url.parse(url, conn_max_age=None, conn_health_checks=True)
    except ValueError as error:
        raise InputError(f"{advice}, with any punctuation in them percent-encoded.") from error
    return {**database, "OPTIONS": {"connect_timeout": 10, **database.get("OPTIONS", {})}}
