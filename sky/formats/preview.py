"""What skyglean makes of some files, from their first candidates, before anything is stored."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skyglean.sky.candidates import Chunk, Remark, unit_of
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.pipeline import opened
from skyglean.sky.formats.source import STAMP_ROWS
from skyglean.sky.stamps import Stamp

_SHOWN_STAMPS = 8


@dataclass(frozen=True)
class First:
    """The first candidate: ICRS degrees, at mid-exposure."""

    id: str | None = None
    ra: float | None = None
    dec: float | None = None
    mjd_utc: float | None = None


@dataclass(frozen=True)
class Column:
    name: str
    unit: str
    source: str | None  # For a standard column, what it was made from.


@dataclass(frozen=True)
class Tally:
    reason: str
    count: int
    first_place: str


@dataclass(frozen=True)
class Preview:
    """Everything from `first` on describes the first `rows_read` candidates."""

    format: str
    rows: int
    is_estimate: bool  # The rows in very many files are estimated from the first few.
    rows_read: int
    first: First
    columns: Sequence[Column]
    channels: tuple[str, ...]
    stamp_size: tuple[int, int] | None  # Height and width, of the first stamp.
    stamps: Mapping[str, Stamp]  # The first few, by id.
    skipped: Sequence[Tally]
    amended: Sequence[Tally]


def inspect(paths: Sequence[Path], options: ReadOptions) -> Preview:
    with opened(paths, options) as source:
        chunks: list[Chunk] = []
        rows_read, is_whole = 0, True
        for chunk in source.chunks:
            chunks.append(chunk)
            rows_read += len(chunk.catalogue)
            size = sum(stamp.pixels.nbytes for each in chunks for stamp in each.stamps if stamp)
            if rows_read < source.rows and (rows_read >= STAMP_ROWS or size > 2**27):
                is_whole = False
                break
    catalogues = [chunk.catalogue for chunk in chunks if len(chunk.catalogue)]
    row = catalogues[0][:1].to_pylist()[0] if catalogues else {}
    fields = {field.name: field for catalogue in catalogues for field in catalogue.schema}
    stamps = [
        (name.as_py(), stamp)
        for chunk in chunks
        for name, stamp in zip(chunk.catalogue["id"], chunk.stamps, strict=False)
        if stamp
    ]
    return Preview(
        format=source.format,
        rows=rows_read if is_whole else source.rows,
        is_estimate=source.is_estimate and not is_whole,
        rows_read=rows_read,
        first=First(*map(row.get, ("id", "ra_deg", "dec_deg", "mjd_utc"))),
        columns=[Column(name, unit_of(fields[name]), source.roles.get(name)) for name in fields],
        channels=stamps[0][1].channels if stamps else (),
        stamp_size=stamps[0][1].pixels.shape[1:] if stamps else None,
        stamps=dict(stamps[:_SHOWN_STAMPS]),
        skipped=_tallies(remark for chunk in chunks for remark in chunk.skipped),
        amended=_tallies(remark for chunk in chunks for remark in chunk.amended),
    )


def _tallies(remarks: Iterable[Remark]) -> list[Tally]:
    counts: Counter[str] = Counter()
    places: dict[str, str] = {}
    for remark in remarks:
        counts[remark.reason] += 1
        places.setdefault(remark.reason, remark.place)
    return [Tally(reason, count, places[reason]) for reason, count in counts.most_common()]
