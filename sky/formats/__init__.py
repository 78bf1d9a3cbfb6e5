"""Read the files that astronomers already have.

The readers load on first use, so that the command line can declare its options without them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from skyglean.sky.formats.options import ReadOptions

if TYPE_CHECKING:
    from skyglean.sky.formats.labels import Labels, Vote, read_labels
    from skyglean.sky.formats.pipeline import read
    from skyglean.sky.formats.preview import Preview, inspect
    from skyglean.sky.formats.tables import read_table

__all__ = [
    "Labels",
    "Preview",
    "ReadOptions",
    "Vote",
    "inspect",
    "read",
    "read_labels",
    "read_table",
]

_MODULES = {
    "Labels": "labels",
    "Preview": "preview",
    "Vote": "labels",
    "inspect": "preview",
    "read": "pipeline",
    "read_labels": "labels",
    "read_table": "tables",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
