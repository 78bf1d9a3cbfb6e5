"""Offer the input files to each format in turn, and read what they take."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from skyglean.sky.candidates import STANDARD_COLUMNS, Chunk, Remark
from skyglean.sky.errors import InputError
from skyglean.sky.formats import (
    alerts,
    arrays,
    catalogues,
    kbmod,
    light_curves,
    mosaics,
    stamp_files,
)
from skyglean.sky.formats.columns import fill
from skyglean.sky.formats.damage import Unreadable, blamed, blaming
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.joining import joined
from skyglean.sky.formats.names import listed
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.pixels import without_markers
from skyglean.sky.formats.roles import guess_roles, holds_labels
from skyglean.sky.formats.source import Pile, Source
from skyglean.sky.formats.unpacking import Unpacker, kind_of

# The more particular formats come first: a KBMOD result is also a table.
READERS: dict[str, Callable[[Pile], Iterator[Source]]] = {
    "alerts": alerts.sources,
    "arrays": arrays.sources,
    "kbmod": kbmod.sources,
    "mosaic": mosaics.sources,
    "stamps": stamp_files.sources,
    "light-curves": light_curves.sources,
    "catalogue": catalogues.sources,
}


def read(
    paths: Sequence[Path],
    options: ReadOptions,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Iterator[Chunk]:
    """Yield the candidates in files, folders and archives, or raise `InputError`.

    Chunks need not have the same columns, and some hold only remarks.
    """
    with opened(paths, options) as source:
        done = 0
        for chunk in source.chunks:
            yield chunk
            done += len(chunk.catalogue)
            progress(min(done / max(source.rows, 1), 1.0))
    if not done:
        raise InputError(f"{_title(paths)}: There are no candidates in it.")
    progress(1.0)


@contextmanager
def opened(paths: Sequence[Path], options: ReadOptions) -> Iterator[Source]:
    """Recognise the input, and give all of it as one source."""
    with Unpacker() as unpacker:
        with blaming(_title(paths)):
            source = _recognise(Pile(paths, options, unpacker), _title(paths))
        yield replace(source, chunks=blamed(_title(paths), _finished(source.chunks, options)))


def _recognise(pile: Pile, title: str) -> Source:
    options = pile.options
    readers = [READERS[options.format]] if options.format else READERS.values()
    sources = [source for reader in readers for source in reader(pile)]
    left = {file: _why_left(file, pile) for file in pile.files}
    for file, failure in left.items():
        if not sources or (file.named and kind_of(file) not in (Kind.PICTURE, Kind.FITS)):
            raise failure
    if not sources:
        remark = next(iter(pile.skipped), Remark(title, "There are no files in it"))
        raise InputError(f"{remark.place}: {remark.reason}.")
    catalogue = pile.catalogue and pile.take_table(pile.catalogue)
    none = STANDARD_COLUMNS.empty_table().select(["id"])
    passed_over = Chunk(none, skipped=[*pile.skipped, *(each.remark for each in left.values())])
    source = Source(
        " + ".join(dict.fromkeys(each.format for each in sources)),
        sum(each.rows for each in sources),
        chain([passed_over], *(each.chunks for each in sources)),
        sources[0].roles,
        any(each.is_estimate for each in sources),
    )
    return joined(source, [(catalogue, guess_roles(catalogue, options))]) if catalogue else source


def _why_left(file: File, pile: Pile) -> Unreadable:
    if file in pile.failures:
        return pile.failures[file]
    if pile.options.format:
        return Unreadable(file.name, f"This is not what --format {pile.options.format} reads")
    try:
        if holds_labels(pile.table(file)):
            return Unreadable(file.name, "This holds labels", "Add them after the candidates.")
    except Unreadable as failure:
        return failure
    return Unreadable(file.name, "This is not read unless named as --catalogue")


def _finished(chunks: Iterator[Chunk], options: ReadOptions) -> Iterator[Chunk]:
    """Add what the options supply, standard columns first. If every row is skipped, say why."""
    first_skipped: Remark | None = None
    is_empty = True
    for chunk in chunks:
        catalogue = fill(chunk.catalogue, "obscode", options.obscode)
        catalogue = fill(catalogue, "zero_point", options.zero_point)
        standard = [name for name in STANDARD_COLUMNS.names if name in catalogue.column_names]
        catalogue = catalogue.select(list(dict.fromkeys(standard + catalogue.column_names)))
        first_skipped = first_skipped or next(iter(chunk.skipped), None)
        is_empty = is_empty and not len(catalogue)
        if len(catalogue) or chunk.skipped or chunk.amended:
            stamps = [stamp and without_markers(stamp) for stamp in chunk.stamps]
            yield replace(chunk, catalogue=catalogue, stamps=stamps or ())
    if is_empty and first_skipped:
        raise InputError(f"{first_skipped.place}: {first_skipped.reason}. There are no candidates.")


def _title(paths: Sequence[Path]) -> str:
    return listed([path.name or str(path) for path in paths])
