"""Put what a browser sends into an upload's folder, and nowhere else."""

import shutil
from pathlib import Path

from django.core.exceptions import SuspiciousFileOperation
from django.core.files.uploadedfile import UploadedFile
from django.core.files.utils import validate_file_name

from skyglean.sky.errors import InputError, is_disk_full
from skyglean.webapp.uploads.models import Upload

INPUT = "input"  # The folder for the candidates. Each option that names a file has its own.


def write_piece(upload: Upload, name: str, offset: int, piece: "UploadedFile[bytes]") -> None:
    """Large files come in pieces, in order. `name` may have folders, and starts with the role."""
    try:
        path = upload.folder / validate_file_name(name, allow_relative_path=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as stream:
            if stream.tell() != offset:
                raise InputError(f"{name} came twice, or a part of it was lost. Upload it again.")
            shutil.copyfileobj(piece, stream)
    except (SuspiciousFileOperation, ValueError) as error:
        raise InputError(f"{name!r} cannot be used as a file's name.") from error
    except OSError as error:
        if is_disk_full(error):  # What has come so far would keep everybody's labels out.
            shutil.rmtree(upload.folder, ignore_errors=True)
        raise InputError(f"{name} could not be stored: {error.strerror}.") from error


def replace_option_file(upload: Upload, option: str, file: "UploadedFile[bytes]") -> None:
    shutil.rmtree(upload.folder / option, ignore_errors=True)
    write_piece(upload, f"{option}/{file.name}", 0, file)


def option_file(upload: Upload, option: str) -> Path | None:
    return next((upload.folder / option).glob("*"), None)


def input_path(upload: Upload) -> Path:
    """The one file or folder that was sent, or the folder that holds them all."""
    entries = list((upload.folder / INPUT).glob("*"))
    if not entries:
        raise InputError("No files arrived. Choose them again.")
    return entries[0] if len(entries) == 1 else upload.folder / INPUT
