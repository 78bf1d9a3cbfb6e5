"""Alerts, as their surveys and brokers store them. A survey is known by a packet's fields."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from skyglean.sky.candidates import STANDARD_COLUMNS, Remark
from skyglean.sky.formats.alerts import rubin, ztf
from skyglean.sky.formats.alerts.contents import scalars
from skyglean.sky.formats.alerts.packets import (
    Packet,
    count_packets,
    given_schema,
    holds_alerts,
    packets,
)
from skyglean.sky.formats.damage import Unreadable, blamed, blaming
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.gathering import Row, gathered
from skyglean.sky.formats.names import IDS, choose, find
from skyglean.sky.formats.options import ReadOptions
from skyglean.sky.formats.source import Pile, Source, tally

# Each has `recognises(packet)`, `row(packet, place)` and `ROLES`.
SURVEYS = {"ztf-alerts": ztf, "rubin-alerts": rubin}


def sources(pile: Pile) -> Iterator[Source]:
    schema = given_schema(pile)
    files = pile.find(Kind.AVRO, Kind.CONFLUENT, Kind.PARQUET, Kind.TEXT, where=holds_alerts)
    files += pile.find(Kind.UNKNOWN) if schema else []
    if not pile.take(files):
        return
    format, roles = "avro", {}
    with suppress(Unreadable):  # It is reported when its turn comes to be read.
        first = next(blamed(files[0].name, packets(files[0], schema)), {})
        for name, survey in SURVEYS.items():
            if survey.recognises(first):
                format, roles = name, survey.ROLES
    rows, is_estimate = tally(files, lambda file: count_packets(file, schema))
    yield Source(format, rows, gathered(_rows(files, schema, pile.options)), roles, is_estimate)


def _rows(files: Sequence[File], schema: Any, options: ReadOptions) -> Iterator[Row | Remark]:
    for file in files:
        try:
            for number, packet in enumerate(blamed(file.name, packets(file, schema)), 1):
                place = f"{file.name}, alert {number}"
                survey = next((each for each in SURVEYS.values() if each.recognises(packet)), None)
                with blaming(place, "The alert does not follow its survey's layout"):
                    if survey:
                        row = survey.row(packet, place)
                    else:
                        row = _other(packet, place, options, f"{file.digest}-{number}")
                yield row
        except Unreadable as failure:
            if len(files) == 1:
                raise
            yield failure.remark


def _other(packet: Packet, place: str, options: ReadOptions, made_up_id: str) -> Row:
    """Read a record of an unknown survey as a row of columns."""
    fields = scalars(packet)
    usual = {"id": IDS, "ra_deg": ("ra",), "dec_deg": ("dec", "decl"), "mjd_utc": ("mjd", "jd")}
    values = {}
    for role, option in zip(usual, ("id", "ra", "dec", "time"), strict=True):
        names, wanted = list(fields), getattr(options, f"{option}_column")
        name = (
            choose(names, wanted, f"{option}_column", place) if wanted else find(names, usual[role])
        )
        values[role] = fields.pop(name) if name else None
    fields = {k + "_given" * (k in STANDARD_COLUMNS.names): v for k, v in fields.items()}
    name = made_up_id if values["id"] in (None, "") else str(values["id"])
    return Row(place, fields | values | {"id": name})
