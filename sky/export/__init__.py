"""Write candidates in the forms that other tools read.

This module loads no writer until one is asked for, so the command line can list them quickly.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    import pyarrow as pa

    from skyglean.sky.stamps import Stamp


@dataclass(frozen=True)
class Selection:
    """A table with an `id` column, and a way to get the stamp of its nth row."""

    table: "pa.Table"
    stamp: "Callable[[int], Stamp | None]"


@dataclass(frozen=True)
class Writer:
    path: str
    suffix: str
    title: str

    def write(self, selection: Selection, stream: BinaryIO) -> None:
        pkgutil.resolve_name(f"{__name__}.{self.path}")(selection, stream)


WRITERS = {
    "csv": Writer("tables:write_csv", ".csv", "CSV"),
    "ecsv": Writer("tables:write_ecsv", ".ecsv", "ECSV"),
    "fits": Writer("tables:write_fits", ".fits", "FITS table"),
    "votable": Writer("tables:write_votable", ".vot", "VOTable"),
    "parquet": Writer("tables:write_parquet", ".parquet", "Parquet"),
    "latex": Writer("latex:write_latex", ".tex", "LaTeX table"),
    "stamps": Writer("stamps:write_stamps", ".zip", "Stamps as FITS"),
    "regions": Writer("regions:write_regions", ".reg", "DS9 regions"),
    "sheet": Writer("contact_sheet:write_sheet", ".pdf", "Contact sheet"),
}
