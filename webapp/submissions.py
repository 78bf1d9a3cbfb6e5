"""What the views that take a small form or file have in common."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.contrib import messages
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import UploadedFile
from django.forms import Form
from django.http import HttpRequest

from skyglean.sky.errors import InputError


@contextmanager
def on_disk(file: "UploadedFile[bytes]") -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=settings.HOME) as folder:
        yield Path(folder, FileSystemStorage(folder).save(file.name, file))


@contextmanager
def errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """Show an `InputError` at the top of the next page."""
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))


def require_valid(form: Form) -> None:
    for name, errors in form.errors.items():
        raise InputError(f"{form[name].label}: {errors[0]}" if name in form.fields else errors[0])
