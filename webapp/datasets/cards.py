"""Everything that a page shows of one candidate, whatever the hunt."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from astropy.coordinates import Angle
from django.urls import reverse

from skyglean.sky import render
from skyglean.sky.candidates import unit_of
from skyglean.sky.compass import Compass, compass
from skyglean.sky.stamps import Stamp
from skyglean.webapp.datasets import plots
from skyglean.webapp.datasets.models import Dataset

SKY_VIEWERS = {
    "Legacy Survey": "https://www.legacysurvey.org/viewer?ra={ra}&dec={dec}&zoom=15&mark={ra},{dec}",
    "SIMBAD": "https://simbad.cds.unistra.fr/simbad/sim-coo?Coord={ra}+{signed_dec}&Radius=1",
    "ESASky": "https://sky.esa.int/esasky/?target={ra}%20{dec}&fov=0.05",
}
RESCUE_NEEDS = {
    "ra_deg": "a position (--wcs)",
    "mjd_utc": "a time (--start-mjd)",
    "obscode": "the observatory (--obscode)",
    "zero_point": "for magnitudes, a zero point (--zero-point)",
}
_SHOWN_ELSEWHERE = {"id", "ra_deg", "dec_deg", "light_curve"}


@dataclass(frozen=True)
class Card:
    dataset: Dataset
    row: int
    look: render.Look

    @cached_property
    def values(self) -> dict[str, Any]:
        return self.dataset.store.catalogue.slice(self.row, 1).to_pylist()[0]

    @property
    def id(self) -> str:
        return self.values["id"]

    @cached_property
    def stamp(self) -> Stamp | None:
        return self.dataset.store.stamp(self.row)

    @cached_property
    def panels(self) -> list[tuple[str, str]]:
        """Each picture's name and address."""
        url = reverse("stamp", args=[self.dataset.pk, self.row])
        names = render.panels(self.stamp, self.look) if self.stamp else []
        return [
            (name, f"{url}?{urlencode({**asdict(self.look), 'panel': name})}") for name in names
        ]

    @cached_property
    def compass(self) -> Compass | None:
        return compass(self.stamp) if self.stamp else None

    @cached_property
    def light_curve(self) -> plots.LightCurvePlot | None:
        return plots.light_curve_plot(self.dataset.store, self.row)

    @cached_property
    def profile(self) -> list[plots.Bar]:
        return [] if self.stamp or self.light_curve else plots.profile(self.dataset.store, self.row)

    @property
    def position(self) -> tuple[float, float] | None:
        ra, dec = self.values.get("ra_deg"), self.values.get("dec_deg")
        return None if ra is None or dec is None else (ra, dec)

    @property
    def sexagesimal(self) -> str:
        ra, dec = (Angle(self.values[name], "deg") for name in ("ra_deg", "dec_deg"))
        hours = ra.to_string(unit="hour", sep=":", precision=2, pad=True)
        return f"{hours} {dec.to_string(sep=':', precision=1, pad=True, alwayssign=True)}"

    @property
    def sky_links(self) -> dict[str, str]:
        if not self.position or self.dataset.is_simulated:
            return {}
        ra, dec = self.position
        signed_dec = f"{dec:+.6f}".replace("+", "%2B")
        return {
            name: url.format(ra=f"{ra:.6f}", dec=f"{dec:.6f}", signed_dec=signed_dec)
            for name, url in SKY_VIEWERS.items()
        }

    @property
    def lacks_for_rescue(self) -> list[str]:
        """What a shift-and-stack candidate would need to have been imported with."""
        if "vx" not in self.values and "rate_ra_arcsec_per_hour" not in self.values:
            return []
        return [need for name, need in RESCUE_NEEDS.items() if self.values.get(name) is None]

    @property
    def columns(self) -> list[tuple[str, str, str]]:
        """The name, value and unit of each column that is shown nowhere else."""
        hidden = _SHOWN_ELSEWHERE | {bar.name for bar in self.profile}
        return [
            (field.name, as_text(value), unit_of(field))
            for field in self.dataset.store.catalogue.schema
            if field.name not in hidden and (value := self.values[field.name]) is not None
        ]


def as_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    # Times and pixel positions need their decimals however large they are.
    return f"{round(value, 5):.12g}" if 1e3 <= abs(value) < math.inf else f"{value:.6g}"
