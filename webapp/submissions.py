"""What the views that take a small form or file have in common."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest

from skyglean.sky.errors import InputError
from skyglean.sky.formats.apart import apart


class NamesField(forms.CharField):
    """Names, separated by commas."""

    def __init__(self, *, longest: int = 500, **options: Any) -> None:
        super().__init__(**options)
        self.longest = longest

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        names = list(dict.fromkeys(filter(None, map(str.strip, super().clean(value).split(",")))))
        if any(len(name) > self.longest for name in names):
            raise forms.ValidationError(f"Keep each name to {self.longest} characters.")
        return names


@contextmanager
def on_disk(
    file: "UploadedFile[bytes]", read: Callable[[Path], object] | None = None
) -> Iterator[Path]:
    """A table can swell without bound, so give its reader, to be tried in another process."""
    with tempfile.TemporaryDirectory(dir=settings.HOME) as folder:
        path = Path(folder, FileSystemStorage(folder).save(file.name, file))
        if read:
            apart(read, path)
        yield path


@contextmanager
def errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """Show an `InputError` at the top of the next page."""
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))


def require_valid(form: forms.Form) -> None:
    for name, errors in form.errors.items():
        raise InputError(f"{form[name].label}: {errors[0]}" if name in form.fields else errors[0])
