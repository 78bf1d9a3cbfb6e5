"""The sky plot of an allowed region and the rejects in it: north up, east to the left."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skyglean.webapp.charts import Axis, polyline

LEAST_REACH_ARCSEC = 1.0


@dataclass(frozen=True)
class SkyPlot:
    x: Axis
    y: Axis
    outlines: list[list[str]]  # The polygons of the 99%, 90% and 50% regions.
    dots: list[list[float]]
    marks: list[tuple[int, float, float]]  # Each match's number from 1, and its place.


def sky_plot(result: dict[str, Any], number: int) -> SkyPlot:
    sighting = result["sightings"][number]
    matches = [
        (n, m["place_arcsec"])
        for n, m in enumerate(result["matches"], 1)
        if m["sighting"] == number
    ]
    points = np.vstack(
        [
            np.reshape(part, (-1, 2))
            for part in (sighting["outlines"][0], [p for _, p in matches], [0, 0])
        ]
    )
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    reach = max(0.6 * np.ptp(points, axis=0).max(), LEAST_REACH_ARCSEC)
    x = Axis("east (″)", middle[0] - reach, middle[0] + reach, 436, 52)
    y = Axis("north (″)", middle[1] - reach, middle[1] + reach, 410, 26)

    outlines = [
        [polyline(x(east), y(north)) for east, north in (np.transpose(p) for p in polygons)]
        for polygons in sighting["outlines"]
    ]
    dots = np.reshape(sighting["dots"], (-1, 2))
    dots = dots[(np.abs(dots - middle) < reach).all(axis=1)]
    marks = [(n, float(x(east)), float(y(north))) for n, (east, north) in matches]
    return SkyPlot(x, y, outlines, np.column_stack([x(dots[:, 0]), y(dots[:, 1])]).tolist(), marks)
