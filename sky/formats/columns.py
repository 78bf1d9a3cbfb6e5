"""Turn a batch of any table into a chunk: the standard columns, then plain further ones."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy import units
from numpy.typing import NDArray

from skyglean.sky.candidates import STANDARD_COLUMNS, Chunk, Remark, unit_of
from skyglean.sky.errors import InputError
from skyglean.sky.formats.angles import degrees, to_icrs
from skyglean.sky.formats.names import is_id
from skyglean.sky.formats.roles import Roles
from skyglean.sky.formats.times import IMPOSSIBLE_TIME, column_mjd
from skyglean.sky.orbits.sphere import Floats
from skyglean.sky.store.columns import floats

Place = Callable[[int], str]  # Names a row of the batch.

MAX_VECTOR = 8192


def standardise(batch: pa.Table, roles: Roles, ids: pa.ChunkedArray, place: Place) -> Chunk:
    sources = {role: plain(batch[name]) for role, name in roles.columns.items()}
    standard, amended = {"id": ids, **sources}, []
    if "ra_deg" in sources:
        ra, dec = _position(batch, roles, place)
        standard |= {"ra_deg": ra, "dec_deg": dec}
        amended += remarks(np.isnan(ra), place, "No position")
    if "mjd_utc" in sources:
        times = column_mjd(batch[roles.columns["mjd_utc"]], roles.time_scale, place)
        standard["mjd_utc"] = times
        is_lost = np.isnan(times) & np.asarray(sources["mjd_utc"].is_valid())
        amended += remarks(is_lost, place, IMPOSSIBLE_TIME)
    catalogue = pa.table({"id": ids})
    for field in list(STANDARD_COLUMNS)[1:]:
        if field.name in standard:
            given = batch.field(roles.columns[field.name])
            if field.name.startswith("rate_") and unit_of(given):
                standard[field.name] = _rate(sources[field.name], given, place)
            field = field.with_metadata(given.metadata or {}) if field.type.num_fields else field
            catalogue = put(catalogue, field, standard[field.name])
    used = {*roles.columns.values(), *(roles.ids if len(roles.ids) == 1 else ())}
    further, left_out = _further(batch.drop_columns(list(used)))
    reason = "A column that is neither plain values nor equal vectors is left out"
    amended += [Remark(f"{place(0)}, column {name}", reason) for name in left_out if len(batch)]
    schema = pa.schema([*catalogue.schema, *further.schema])
    return Chunk(pa.table([*catalogue.columns, *further.columns], schema=schema), amended=amended)


def put(catalogue: pa.Table, field: pa.Field | str, values: Any) -> pa.Table:
    """Set a column, by default a standard one. NaN becomes null."""
    field = STANDARD_COLUMNS.field(field) if isinstance(field, str) else field
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array(values, from_pandas=True)
    values = values.cast(field.type, safe=False)
    if field.name in catalogue.column_names:
        return catalogue.set_column(catalogue.column_names.index(field.name), field, values)
    return catalogue.append_column(field, values)


def fill(catalogue: pa.Table, name: str, value: object) -> pa.Table:
    """Give a standard column a value wherever it has none."""
    if value is None:
        return catalogue
    if name in catalogue.column_names:
        return put(catalogue, name, catalogue[name].fill_null(value))
    return put(catalogue, name, pa.repeat(value, len(catalogue)))


def remarks(rows: NDArray[np.bool_], place: Place, reason: str) -> list[Remark]:
    return [Remark(place(row), reason) for row in np.flatnonzero(rows).tolist()]


def id_text(batch: pa.Table, names: Sequence[str], place: Place) -> pa.ChunkedArray:
    """Return ids exactly as given, and null where blank. Refuse any that were rounded."""
    parts = []
    for name in names:
        column = plain(batch[name])
        if pa.types.is_floating(column.type):
            limit = 2.0**24 if column.type == pa.float32() else 2.0**53
            is_rounded = np.abs(floats(column)) > limit
        else:
            text = column.cast(pa.string()).fill_null("")
            is_rounded = np.asarray(pc.match_substring_regex(text, r"^\d([.,]\d+)?[eE]\+\d\d$"))
        for row in np.flatnonzero(is_rounded).tolist():
            raise InputError(
                f"{place(row)}: The id {column[row]} was saved as a floating-point number and "
                f"has lost digits. Export the column {name} again as text."
            )
        text = pc.utf8_trim_whitespace(_text(column))
        parts.append(pc.if_else(pc.equal(text, ""), None, text))
    return pc.binary_join_element_wise(*parts, "_")


def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Reduce Arrow's many scalar types to booleans, integers, floats and text."""
    given = column.type
    if pa.types.is_dictionary(given):
        return plain(column.cast(given.value_type))
    if pa.types.is_floating(given) or pa.types.is_null(given) or pa.types.is_decimal(given):
        if pa.types.is_decimal(given) and given.scale == 0:
            return column.cast(pa.string())
        column = column if given == pa.float32() else column.cast(pa.float64())
        return pc.if_else(pc.is_nan(column), None, column)
    is_text = given in (pa.large_string(), pa.string_view()) or pa.types.is_temporal(given)
    return column.cast(pa.string()) if is_text else column


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Write whole numbers without a point or an exponent, even if they were kept as floats."""
    if pa.types.is_floating(column.type):
        values = np.nan_to_num(floats(column))
        if np.all((values == np.round(values)) & (np.abs(values) < 2.0**63)):
            column = column.cast(pa.int64(), safe=False)
    return column.cast(pa.string())


def _position(batch: pa.Table, roles: Roles, place: Place) -> tuple[Floats, Floats]:
    def angle(role: str, is_ra: bool) -> Floats:
        name = roles.columns[role]
        return degrees(plain(batch[name]), unit_of(batch.field(name)), is_ra, place)

    is_equatorial = getattr(roles.frame, "name", roles.frame) in ("icrs", "fk5", "fk4")
    lon, lat = angle("ra_deg", is_equatorial), angle("dec_deg", False)
    # Numbers such as -999 or 1e30 are no angles at all: they stand in for a missing position.
    is_absent = np.isnan(lon + lat) | (np.abs(lat) > 360) | (lon <= -99) & (lon == lat)
    lon, lat = np.where(is_absent, np.nan, [lon, lat])
    for row in np.flatnonzero(np.abs(lat) > 90).tolist():
        raise InputError(
            f"{place(row)}: Dec {lat[row]:g} is outside -90 to 90. Are RA and Dec swapped?"
        )
    for row in np.flatnonzero((lon < -180) | (lon > 360)).tolist():
        raise InputError(
            f"{place(row)}: RA {lon[row]:g} is outside 0 to 360 degrees. "
            "If this is the wrong column, name the right one with --ra-column."
        )
    return to_icrs(lon, lat, roles.frame)


def _rate(column: pa.ChunkedArray, given: pa.Field, place: Place) -> Floats:
    unit = units.Unit(unit_of(given))
    if not unit.is_equivalent("arcsec / h"):
        raise InputError(f"{place(0)}: The column {given.name} is in {unit}, which is not a rate.")
    return floats(column) * unit.to("arcsec / h")


def _further(batch: pa.Table) -> tuple[pa.Table, list[str]]:
    """Return the columns as scalars under free names, and the names of those that cannot be."""
    while any(pa.types.is_struct(each) for each in batch.schema.types):
        batch = batch.flatten()
    fields, columns, left_out, taken = [], [], [], set(STANDARD_COLUMNS.names)
    for field, column in zip(batch.schema, batch.columns, strict=True):
        scalars = list(_scalars(field.name, plain(column)))
        if not scalars:
            left_out.append(field.name)
        for name, values in scalars:
            while name in taken:
                name += "_given"
            taken.add(name)
            fields.append(pa.field(name, values.type, metadata=field.metadata))
            columns.append(values)
    return pa.table(columns, schema=pa.schema(fields)), left_out


def _scalars(name: str, column: pa.ChunkedArray) -> Iterator[tuple[str, pa.ChunkedArray]]:
    given = column.type
    if pa.types.is_primitive(given) or pa.types.is_string(given):
        yield name, _text(column) if is_id(name) and given != pa.bool_() else column
    elif hasattr(given, "value_type") and pa.types.is_primitive(given.value_type):
        widths = pc.unique(pc.list_value_length(column).drop_null()).to_pylist()
        if len(widths) == 1 and widths[0] <= MAX_VECTOR:
            for number in range(widths[0]):
                yield f"{name}_{number}", plain(pc.list_element(column, number))
