"""Turn whatever a parser raises into one message that names the file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from skyglean.sky.candidates import Remark
from skyglean.sky.errors import InputError

T = TypeVar("T")

DAMAGED = "The file is damaged or cut short"


class Unreadable(InputError):
    """One file cannot be read. Among many good files it is listed and passed over."""

    def __init__(self, place: str, reason: str, detail: str = "") -> None:
        super().__init__(f"{place}: {reason}. {detail}".strip())
        self.remark = Remark(place, reason)


@contextmanager
def blaming(place: str, reason: str = DAMAGED) -> Iterator[None]:
    """Run a parser quietly. Given bad bytes, the libraries raise every kind of exception."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, MemoryError):
            raise Unreadable(place, "It is too large to be read into memory") from error
        if isinstance(error, UnicodeDecodeError):
            raise Unreadable(place, "The text is not UTF-8", "Save it as UTF-8.") from error
        if isinstance(error, OSError) and error.strerror:
            raise Unreadable(place, error.strerror) from error
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise Unreadable(place, reason, f"({cause})") from error


def blamed(place: str, items: Iterator[T]) -> Iterator[T]:
    """Yield the items, with only the work of making each one inside `blaming`."""
    while True:
        with blaming(place):
            item = next(items, None)
        if item is None:
            return
        yield item
