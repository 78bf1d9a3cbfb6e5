"""A table of predictions, with one row for each row of a file of targets."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from skyglean.sky.astrometry.reading import Astrometry
from skyglean.sky.errors import InputError
from skyglean.sky.orbits.detections import RATE_COLUMNS, Detections
from skyglean.sky.orbits.fit import fit
from skyglean.sky.orbits.photometry import Brightness
from skyglean.sky.orbits.region import predict

_DECIMALS = {
    "ra_deg": 8,
    "dec_deg": 8,
    "area_99_arcsec2": 4,
    "credible_level": 6,
    **dict.fromkeys(RATE_COLUMNS, 4),
    "mag": 2,
}


def predictions(known: Mapping[str, Detections], targets: Astrometry) -> pa.Table:
    """Predict every target. Where an object has no orbit, its rows are null but for `problem`."""
    if "" in known and any(targets.objects):
        raise InputError("The targets name objects, so the known detections need an object column.")
    values = np.full((len(targets.objects), len(_DECIMALS)), np.nan)
    problems = np.full(len(values), None)
    objects = np.array(targets.objects, dtype=object)
    for given, rows in targets.rows_by_object().items():
        name = objects[rows] = given or (next(iter(known)) if len(known) == 1 else "")
        try:
            values[rows] = list(_predicted(known.get(name), targets.detections[rows]))
        except InputError as error:
            problems[rows] = str(error)
    columns = {
        name: pa.array(column.round(decimals), from_pandas=True)
        for (name, decimals), column in zip(_DECIMALS.items(), values.T, strict=True)
    }
    if not targets.detections.placed.any():
        del columns["credible_level"]
    labels = {"object": pa.array(objects, pa.string()), "mjd_utc": targets.detections.mjd_utc}
    return pa.table(labels | columns | {"problem": pa.array(problems, pa.string())})


def _predicted(known: Detections | None, targets: Detections) -> Iterator[list[float]]:
    if known is None:
        raise InputError("No known detection is of this object.")
    orbits = fit(known)
    brightness = Brightness.of(orbits)
    for row, region in enumerate(predict(orbits, targets.observers())):
        level = region.credible_level(region.to_plane(targets.ra_deg[row], targets.dec_deg[row]))
        rate, mag = region.rate_arcsec_per_hour, brightness.apparent_mag(region)
        motion_and_mag = region.at_peak @ np.column_stack([rate, mag])
        yield [*region.ra_dec_deg, region.area_arcsec2(0.99), float(level), *motion_and_mag]
