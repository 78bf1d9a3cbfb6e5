"""Alert packets as dictionaries, from each of the ways in which they are stored."""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import fastavro
import pyarrow.parquet as pq
from fastavro.schema import UnknownType

from skyglean.sky.errors import InputError
from skyglean.sky.formats.damage import Unreadable, blaming
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.limits import MAX_LINE_BYTES, MAX_RATIO, MAX_WHOLE_BYTES, check_row
from skyglean.sky.formats.names import key
from skyglean.sky.formats.source import Pile
from skyglean.sky.formats.tables.parquet import decoded_bytes

Packet = Mapping[str, Any]

_FIELDS = ("candidate", "diasource", "cutoutscience", "cutoutdifference")
_CONFLUENT_BYTES = 5
_DEFLATE_RATIO = 1032  # The most that the method can reach.
_BLOCK_FIELDS = {
    "count": "long",
    "data": "bytes",
    "sync": {"type": "fixed", "name": "s", "size": 16},
}
_BLOCK = fastavro.parse_schema(
    {
        "type": "record",
        "name": "b",
        "fields": [{"name": k, "type": v} for k, v in _BLOCK_FIELDS.items()],
    }
)


def holds_alerts(file: File) -> bool:
    if file.kind is Kind.PARQUET:
        with blaming(file.name):
            schema = pq.read_schema(file.path)
        return any(key(each.name) in _FIELDS and _is_packed(each.type) for each in schema)
    if file.kind is Kind.TEXT:
        return bool(re.match(r'(?s)[\s\[]*\{.*"(candidate|diaSource)"', file.first_text(2**14)))
    return file.kind in (Kind.AVRO, Kind.CONFLUENT)


def packets(file: File, schema: Any) -> Iterator[Packet]:
    """Yield a file's packets. `schema` serves for Avro that does not carry its own."""
    if file.kind is Kind.PARQUET:
        with pq.ParquetFile(file.path, buffer_size=2**20, pre_buffer=False) as parquet:
            file.check_declared(decoded_bytes(parquet.metadata))
            for batch in parquet.iter_batches(64):
                yield from batch.to_pylist()
    elif file.kind is Kind.TEXT and holds_alerts(file):
        yield from _json_packets(file)
    elif file.kind is Kind.AVRO:
        for block in _blocks(file):
            yield from block
    else:
        yield from _bare_packets(file, schema)


def count_packets(file: File, schema: Any) -> int:
    with blaming(file.name):
        if file.kind is Kind.PARQUET:
            return pq.read_metadata(file.path).num_rows
        if file.kind is Kind.AVRO:
            return sum(block.num_records for block in _blocks(file))
        return sum(1 for _ in packets(file, schema))


def given_schema(pile: Pile) -> Any:
    """Parse --schema: one file, or a folder or archive of files that refer to each other."""
    if not pile.options.schema:
        return None
    path = Path(pile.options.schema)
    files = [pile.take_path(str(path))] if path.is_file() else []
    if not files or files[0].kind is not Kind.TEXT:
        files = [file for file in pile.unpacker.files(path) if file.name.endswith(".avsc")]
    named: dict[str, Any] = {}
    with blaming(path.name, "This is not an Avro schema"):
        waiting, last = [json.loads(file.path.read_bytes()) for file in files], None
        for _ in files:
            for definition in [*waiting]:
                with suppress(UnknownType):
                    known = dict(named)
                    last, named = fastavro.parse_schema(definition, known), known
                    waiting.remove(definition)
    if waiting or not last:
        raise InputError(
            f"{path.name}: The schema is not whole. Give a zip of all its .avsc files."
        )
    return last  # The alert refers to all the others, so it is the last to be parsed.


def _blocks(file: File) -> Iterator[Any]:
    """Look at each block before fastavro does, which would decompress it without bound."""
    records = 0
    with file.path.open("rb") as stream, file.path.open("rb") as ahead:
        reader = fastavro.block_reader(stream)
        if reader.codec not in ("null", "deflate", "snappy"):
            reason = f"Avro compressed with {reader.codec} is not read"
            raise Unreadable(file.name, reason, "Save it with deflate.")
        blocks = iter(reader)
        ahead.seek(stream.tell())
        while ahead.peek(1):
            packed: Any = fastavro.schemaless_reader(ahead, _BLOCK)
            records += packed["count"]  # A record of nulls takes no bytes.
            file.check_declared(MAX_RATIO * records)
            if (
                reader.codec == "deflate"
                and len(packed["data"]) > MAX_WHOLE_BYTES // _DEFLATE_RATIO
            ):
                inflated = zlib.decompressobj(-15).decompress(packed["data"], MAX_WHOLE_BYTES + 1)
                check_row(file.name, len(inflated))
            yield from islice(blocks, 1)


def _is_packed(type: Any) -> bool:
    return str(type).startswith(("struct", "binary", "large_binary"))


def _json_packets(file: File) -> Iterator[Packet]:
    """Read one packet, a list of them, or one to a line."""
    if re.match(r"\s*\{.*\} *\n\s*\{", file.first_text(MAX_LINE_BYTES)):
        with file.open_text() as stream:
            yield from (json.loads(line) for line in stream if line.strip())
    else:
        document = json.loads(file.whole_text())
        yield from document if isinstance(document, list) else [document]


def _bare_packets(file: File, schema: Any) -> Iterator[Packet]:
    with file.path.open("rb") as stream:
        while stream.peek(1):
            own = schema
            if file.kind is Kind.CONFLUENT:
                number = int.from_bytes(stream.read(_CONFLUENT_BYTES))
                own = schema or _rubin_schema(number)
                if own is None:
                    detail = "Update lsst-alert-packet, or give the schema with --schema."
                    raise Unreadable(file.name, f"Its schema, number {number}, is unknown", detail)
            start = stream.tell()
            yield fastavro.schemaless_reader(stream, own)  # type: ignore[misc]
            if stream.tell() == start:
                raise ValueError("the schema has no fields")


@cache
def _rubin_schema(number: int) -> Any:
    from lsst.alert.packet import SchemaRegistry  # Slow to import, and seldom needed.

    registry = SchemaRegistry.all_schemas_from_filesystem()
    if number not in registry.known_ids:
        return None
    return fastavro.parse_schema(registry.get_by_id(number).definition)
