"""Write files so that a crash leaves the old content or the new, never a part."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile

import pyarrow as pa
from safetensors import SafetensorError

from skyglean.sky.errors import InputError, StorageError

FORMAT_VERSION = 1


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a stream whose content takes the place of `path` once it is safely on disk."""
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist.")
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    """Until then, a power cut can undo a rename that SQL already points to."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_arrow(table: pa.Table, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    versioned = table.replace_schema_metadata({"skyglean_format": str(FORMAT_VERSION)})
    with replacing(path) as stream, pa.ipc.new_file(stream, versioned.schema) as writer:
        writer.write_table(versioned.combine_chunks())


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame a stored file for whatever goes wrong in making sense of it."""
    try:
        yield
    except (ValueError, LookupError, EOFError, BadZipFile, SafetensorError, OSError) as error:
        # pyarrow reports some damage as an OSError with no number.
        if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT, errno.EIO):
            raise
        raise StorageError(path) from error


def read_arrow(path: Path) -> pa.Table:
    """Map a table into memory. Its values are read from disk only as they are used."""
    with reading(path), pa.memory_map(str(path)) as source:
        table = pa.ipc.open_file(source).read_all()
    check_version(int(table.schema.metadata[b"skyglean_format"]), path)
    return table.replace_schema_metadata()


def check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer skyglean. Upgrade to open it.")
