"""Group files that each hold one band of the same source."""

import re
from collections.abc import Sequence

from skyglean.sky.errors import InputError
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.pixels import TRIPLET_NAMES

Group = dict[str | None, File]  # By band, or by None for a file that is a whole stamp.

_ORDER = (*TRIPLET_NAMES, "fuv", "nuv", *"ubgvri", "vis", *"zyjhk")
_BAND = "|".join((*_ORDER, "ks", r"w[1-4]", r"f\d{3,4}[a-z]{0,2}", r"ch[1-4]", r"band\d+"))
_PATTERNS = ("{id}_{band}", "{band}_{id}", "{band}/{id}", "{id}/{band}")


def grouped(files: Sequence[File], pattern: str | None) -> dict[str, Group]:
    groups: dict[str, Group] = {}
    for file, (name, band) in identify(files, pattern).items():
        group = groups.setdefault(name, {})
        if group and (band is None or band in group or None in group):
            other = group.get(band) or next(iter(group.values()))
            raise InputError(
                f"{file.name}: The id {name!r} repeats that of {other.name}. Rename or remove one. "
                "If they are bands of one source, say how they are named with --file-pattern."
            )
        group[band] = file
    return groups


def identify(files: Sequence[File], pattern: str | None) -> dict[File, tuple[str, str | None]]:
    """Return each file's id and band. Without a pattern, try the usual ones on FITS files."""
    whole: dict[File, tuple[str, str | None]] = {file: (file.stem, None) for file in files}
    if pattern:
        if pattern.count("{id}") != 1 or pattern.count("{band}") > 1:
            raise InputError(f"--file-pattern is {pattern!r}. Write it like {_PATTERNS[0]}.")
        return whole | _parse(files, pattern, "[^/]+?")
    fits_files = [file for file in files if file.kind is Kind.FITS]
    for usual in _PATTERNS:
        parsed = _parse(fits_files, usual, _BAND)
        ids, bands = {name for name, _ in parsed.values()}, {band for _, band in parsed.values()}
        if len(parsed) > max(len(ids), len(fits_files) / 2) and len(bands) > 1:
            return whole | parsed
    return whole


def is_band(word: str) -> bool:
    return bool(re.fullmatch(_BAND, word, re.IGNORECASE))


def band_in_name(file: File) -> str | None:
    words = re.split(r"[-_.]", file.stem)
    return next((word for word in reversed(words) if is_band(word)), None)


def in_order(bands: Sequence[str]) -> list[str]:
    """Sort from blue to red, or as a triplet."""
    rank = {band: number for number, band in enumerate(_ORDER)}
    return sorted(set(bands), key=lambda band: (rank.get(band.lower(), len(rank)), band))


def _parse(files: Sequence[File], pattern: str, band: str) -> dict[File, tuple[str, str | None]]:
    parts = {"{id}": "(?P<id>[^/]+)", "{band}": f"(?P<band>{band})", "_": "[-_.]"}
    regex = re.sub(r"\{id\}|\{band\}|.", lambda m: parts.get(m[0], re.escape(m[0])), pattern)
    compiled = re.compile(f"(.*/)?{regex}", re.IGNORECASE)
    matches = {file: compiled.fullmatch(f"{file.folder}/{file.stem}") for file in files}
    return {file: (m["id"], m.groupdict().get("band")) for file, m in matches.items() if m}
