"""Write files so that a crash leaves the old content or the new, never a part."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from skyglean.sky.errors import InputError

FORMAT_VERSION = 1


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a stream whose content takes the place of `path` once it is safely on disk."""
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_arrow(table: pa.Table, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    versioned = table.replace_schema_metadata({"skyglean_format": str(FORMAT_VERSION)})
    with replacing(path) as stream, pa.ipc.new_file(stream, versioned.schema) as writer:
        writer.write_table(versioned.combine_chunks())


def read_arrow(path: Path) -> pa.Table:
    """Map a table into memory. Its values are read from disk only as they are used."""
    try:
        with pa.memory_map(str(path)) as source:
            table = pa.ipc.open_file(source).read_all()
    except (pa.ArrowInvalid, FileNotFoundError) as error:
        raise InputError(f"{path} is damaged or missing. Put it back from a backup.") from error
    check_version(int(table.schema.metadata[b"skyglean_format"]), path)
    return table.replace_schema_metadata()


def check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer skyglean. Upgrade to open it.")
