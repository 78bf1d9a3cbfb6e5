"""The names under which tables keep what skyglean needs, most telling first."""

import re
from collections.abc import Iterable, Sequence

from skyglean.sky.errors import InputError
from skyglean.sky.formats.options import NO_COLUMN, flag

UNNAMED = "unnamed_1"  # A first column with no name: pandas' index, in a CSV file.
IDS = (
    *("id", "uuid", "candid", "diasourceid", "alertid", "objid", "objectid", "diaobjectid", "oid"),
    *("sourceid", "candidateid", "targetid", "designation", "iauname", "sourcename", "objectname"),
    *("name", "mainid", "identifier", "originalfilename", "filename", "filenames", "file"),
    *("ids", "names", "object", "source", "indexlevel0"),
)
POSITIONS = (  # Longitude, latitude, frame. J2000 is within 0.03″ of ICRS, and is read as ICRS.
    ("radeg", "decdeg", "icrs"),
    ("radeg", "dedeg", "icrs"),
    ("ra", "dec", "icrs"),
    ("ra", "decl", "icrs"),
    ("ra", "de", "icrs"),
    ("raicrs", "deicrs", "icrs"),
    ("raj2000", "dej2000", "icrs"),
    ("raj2000", "decj2000", "icrs"),
    ("ra2000", "dec2000", "icrs"),
    ("rightascension", "declination", "icrs"),
    ("alphawinj2000", "deltawinj2000", "icrs"),
    ("alphaj2000", "deltaj2000", "icrs"),
    ("xwinworld", "ywinworld", "icrs"),
    ("xworld", "yworld", "icrs"),
    ("ramean", "decmean", "icrs"),
    ("meanra", "meandec", "icrs"),
    ("ira", "idec", "icrs"),
    ("sra", "sdec", "icrs"),
    ("coordra", "coorddec", "icrs"),
    ("skycentroidra", "skycentroiddec", "icrs"),
    ("targetra", "targetdec", "icrs"),
    ("ra1", "dec1", "icrs"),  # The first table of a match in TOPCAT.
    ("rahms", "decdms", "icrs"),
    ("rab1950", "deb1950", "fk4"),
    ("rab1950", "decb1950", "fk4"),
    ("ra1950", "de1950", "fk4"),
    ("ra1950", "dec1950", "fk4"),
    ("alphab1950", "deltab1950", "fk4"),
    ("glon", "glat", "galactic"),
    ("l", "b", "galactic"),
    ("elon", "elat", "ecliptic"),
)
TIMES = (
    *("mjdutc", "mjdmid", "midpointmjdtai", "mjdtai", "mjd", "mjdobs", "obsmjd", "jd", "obsjd"),
    *("dateobs", "obstime"),
)
PIXELS = (  # x, y, and the number of the first pixel.
    ("xwinimage", "ywinimage", 1),
    ("ximage", "yimage", 1),
    ("xcentroid", "ycentroid", 0),
    ("xposn", "yposn", 0),
    ("x", "y", 0),
)
ANSWERS = (
    *("humanlabel", "label", "labels", "answer", "userclass", "class", "classification"),
    *("grade", "rating", "score", "scores"),
)

_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]\s*$")
_ID_LIKE = re.compile(
    r"(?i:(^|[\W_])ids?$|^id_|(obj|object|cand|source|src|brick|target|spec)id(ps)?\d*$)|[a-z]I[dD]$"
)


def key(name: str) -> str:
    """Return a name without its case, punctuation or bracketed unit: "R.A. (deg)" gives "ra"."""
    return re.sub(r"[\W_]", "", _BRACKETED.sub("", name)).casefold()


def bracketed(name: str) -> str:
    """Return what a name says in brackets at its end, which is usually a unit."""
    return match[1] if (match := _BRACKETED.search(name)) else ""


def is_id(name: str) -> bool:
    """Tell whether a column holds names of things, however much they look like numbers."""
    return key(name) in (*IDS, "obscode") or name == UNNAMED or bool(_ID_LIKE.search(name))


def is_known(name: str) -> bool:
    return key(name) in (*IDS, *TIMES, *ANSWERS, "ra", "dec")


def find(names: Sequence[str], keys: Iterable[str]) -> str | None:
    """Return the name that matches the earliest key."""
    by_key = {key(name): name for name in reversed(names)}
    return next((by_key[each] for each in keys if each in by_key), None)


def choose(names: Sequence[str], wanted: str, option: str, place: str) -> str | None:
    """Return the column that an option asks for, or None if it asks for none."""
    found = wanted if wanted in names else find(names, [key(wanted)])
    if found is None and wanted.casefold() != NO_COLUMN:
        raise InputError(
            f"{place}: There is no column {wanted!r}, which {flag(option)} names. "
            f"The columns are {listed(names)}."
        )
    return found


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:30]) + (", …" if len(names) > 30 else "")
