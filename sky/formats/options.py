"""What a user can say about their files, where a guess is wrong or the files are silent."""

from dataclasses import dataclass, field, fields
from typing import Any

from skyglean.sky.errors import InputError

FORMATS = ("alerts", "kbmod", "arrays", "mosaic", "stamps", "light-curves", "catalogue")
FRAMES = ("icrs", "fk5", "fk4", "galactic", "ecliptic")
MAX_STAMP_SIZE = 1024
NO_COLUMN = "none"


def _option(help: str, **metadata: object) -> Any:
    return field(default=None, metadata={"help": help, **metadata})


@dataclass(frozen=True)
class ReadOptions:
    """Every field is optional, and None means "work it out from the files".

    A field's metadata has its `help`, and may have `choices`, `path` (it names a file) and
    `labels` (it matters only when reading labels).
    """

    catalogue: str | None = _option("A table of ids, positions and other columns.", path=True)
    format: str | None = _option("What kind of input this is.", choices=FORMATS)
    id_column: str | None = _option("The column of ids; A+B joins two, and 'none' makes ids up.")
    ra_column: str | None = _option("The column of right ascension or longitude, or 'none'.")
    dec_column: str | None = _option("The column of declination or latitude.")
    frame: str | None = _option("The frame of the table's positions.", choices=FRAMES)
    time_column: str | None = _option("The column of mid-exposure MJD, JD or ISO date, or 'none'.")
    time_scale: str | None = _option("The scale of the table's times.", choices=("utc", "tai"))
    value_column: str | None = _option("The column of flux or magnitude in light curves.")
    decimal: str | None = _option("The decimal mark in a text table.", choices=(".", ","))
    x_column: str | None = _option("The column of pixel x, to cut a mosaic by pixel position.")
    y_column: str | None = _option("The column of pixel y.")
    first_pixel: int | None = _option("The x and y of the first pixel.", choices=(0, 1))
    stamp_size: int | None = _option("The side of a FITS stamp in pixels (64 from a mosaic).")
    extension: str | None = _option("The FITS extension, or the array or table in a container.")
    file_pattern: str | None = _option("How one file per band is named, such as {id}_{band}.")
    channels: str | None = _option("Names for the planes, such as science,template,difference.")
    channel_axis: str | None = _option("Where arrays keep channels.", choices=("first", "last"))
    origin: str | None = _option("Where row 0 goes, given no WCS.", choices=("lower", "upper"))
    schema: str | None = _option("The .avsc schema of Avro alerts that carry none.", path=True)
    wcs: str | None = _option("A FITS header or KBMOD work unit for a search's pixels.", path=True)
    start_mjd: float | None = _option("The MJD (UTC, mid-exposure) of a search's first epoch.")
    obscode: str | None = _option("The Minor Planet Center's code for the observatory.")
    zero_point: float | None = _option("The magnitude of a source with a flux of 1.")
    label_column: str | None = _option("The column, or Zooniverse task, of answers.", labels=True)
    workflow: str | None = _option("The Zooniverse workflow, as ID or ID:VERSION.", labels=True)

    def __post_init__(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata.get("choices")
            if value is not None and choices and value not in choices:
                listed = " | ".join(map(str, choices))
                raise InputError(f"{flag(option.name)} is {value!r}. Choose from {listed}.")
        if self.stamp_size is not None and not 1 <= self.stamp_size <= MAX_STAMP_SIZE:
            raise InputError(f"--stamp-size is {self.stamp_size}. Give 1 to {MAX_STAMP_SIZE}.")


def flag(option: str) -> str:
    """Return a field's name as it is typed on the command line."""
    return "--" + option.replace("_", "-")
