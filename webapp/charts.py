"""Geometry for the charts that templates draw as SVG."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Axis:
    """Maps values from `low` to `high` onto the coordinates from `start` to `end`."""

    title: str
    low: float
    high: float
    start: float
    end: float
    whole_numbers: bool = False

    do_not_call_in_templates = True

    @classmethod
    def around(cls, title: str, values: ArrayLike, start: float, end: float) -> Self:
        low, high = float(np.min(values)), float(np.max(values))
        margin = 0.08 * (high - low) or 0.5
        return cls(title, low - margin, high + margin, start, end)

    def __call__(self, values: ArrayLike) -> NDArray[np.float64]:
        places = np.interp(np.asarray(values, float), (self.low, self.high), (self.start, self.end))
        return places.round(1)

    @property
    def least(self) -> float:
        return min(self.start, self.end)

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Each tick's coordinate and text."""
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=self.whole_numbers)
        values = locator.tick_values(self.low, self.high)
        return [(float(self(v)), f"{v + 0:.8g}") for v in values if self.low <= v <= self.high]


def polyline(x: NDArray[np.float64], y: NDArray[np.float64]) -> str:
    return " ".join(f"{a},{b}" for a, b in zip(x, y, strict=True))
