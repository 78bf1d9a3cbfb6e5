"""One object's detections, made ready for the Minor Planet Center's formats."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from skyglean.sky.errors import InputError
from skyglean.sky.orbits.detections import Detections

_MJD_ZERO = datetime(1858, 11, 17)

NAME_PATTERN = r"[A-Za-z][A-Za-z0-9]{0,6}"


@dataclass(frozen=True)
class Track:
    """`remarks` is empty or has one entry per detection, such as that it was rescued."""

    name: str  # The observer's temporary designation.
    detections: Detections
    remarks: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(NAME_PATTERN, self.name):
            raise InputError(
                f"{self.name!r} cannot name a track. Use a letter, then up to 6 letters or digits."
            )
        has_codes = all(re.fullmatch(r"[A-Z0-9]{3}", code) for code in self.detections.obscode)
        if not (has_codes and self.detections.placed.all()):
            raise InputError(
                f"Every detection of {self.name} needs a time, a position and an MPC code."
            )
        self.detections.observers()  # Refuses a spacecraft without a position.

    def rows(self) -> list[tuple[int, str]]:
        """Return each detection's number and remark, in time order."""
        remarks = self.remarks or [""] * len(self.detections)
        return [(row, one_line(remarks[row])) for row in self.detections.mjd_utc.argsort()]


def one_line(text: str) -> str:
    """Return text that cannot end a line or a field."""
    printable = "".join(each if each.isprintable() else " " for each in text)
    return " ".join(printable.replace("|", "/").split())


def to_datetime(mjd_utc: float) -> datetime:
    return _MJD_ZERO + timedelta(days=mjd_utc)


def is_magnitude(value: float) -> bool:
    """Whether it lies in the range that the Minor Planet Center accepts."""
    return -5 <= value <= 35
