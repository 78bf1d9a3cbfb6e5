"""Simulated three-band survey stamps: common galaxies, a few rare ones and louder artefacts."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import ndimage

from skyglean.sky.candidates import Chunk
from skyglean.sky.simulation.framing import north_up
from skyglean.sky.stamps import Stamp

BANDS = ("g", "r", "z")
SIZE = 64
ARCSEC_PER_PIXEL = 0.262
CHUNK_ROWS = 250

# Relative flux in each band.
OLD_STARS = np.array([0.5, 1.0, 1.5])
YOUNG_STARS = np.array([1.35, 1.0, 0.7])

Image = NDArray[Any]


class Scene:
    """One stamp being drawn, in units of the sky noise. Lengths are in pixels."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.y, self.x = np.indices((SIZE, SIZE)) - (SIZE - 1) / 2
        self.sky = np.zeros((len(BANDS), SIZE, SIZE))  # Blurred by the seeing,
        self.detector = np.zeros_like(self.sky)  # and not.
        self.gain = np.ones_like(self.sky)

    def between(self, low: float, high: float) -> float:
        return self.random.uniform(low, high)

    def place(self, nearest: float, furthest: float) -> tuple[float, float]:
        distance, angle = self.between(nearest, furthest), self.between(0, 2 * np.pi)
        return distance * np.cos(angle), distance * np.sin(angle)

    def polar(self, roundest: float, at: tuple[float, float] = (0, 0)) -> tuple[Image, Image]:
        """Radius and azimuth in a disc at a random tilt, its axis ratio `roundest` or more."""
        offset = (self.x - at[0] + 1j * (self.y - at[1])) * np.exp(1j * self.between(0, np.pi))
        in_disc = offset.real + 1j * offset.imag / self.between(roundest, 1)
        return np.abs(in_disc), np.angle(in_disc)

    def add(self, light: Image, colour: Image) -> None:
        reddening = np.exp(self.random.normal(0, 0.1) * np.array([-1, 0, 1]))
        self.sky += (colour * reddening)[:, None, None] * light

    def observe(self) -> NDArray[np.float32]:
        seeing = self.between(0.9, 1.3)
        blurred = ndimage.gaussian_filter(self.sky, (0, seeing, seeing), mode="nearest")
        signal = blurred + self.detector
        noise = self.random.normal(size=signal.shape) * np.sqrt(1 + signal.clip(min=0) / 50)
        return ((signal + noise) * self.gain).astype(np.float32)


def _sersic(radius: Image, half_light_radius: float, index: float) -> Image:
    """The profile, 1 at the half-light radius, softened so that a pixel can sample its core."""
    scaled = np.hypot(radius, 0.5) / half_light_radius
    return np.exp((1 / 3 - 2 * index) * (scaled ** (1 / index) - 1))


def _gaussian(offset: Image, width: float) -> Image:
    return np.exp(-0.5 * (offset / width) ** 2)


def _spheroid(scene: Scene, size: float, at: tuple[float, float] = (0, 0)) -> None:
    radius, _ = scene.polar(0.55, at)
    scene.add(scene.between(5, 16) * _sersic(radius, size, scene.between(2, 4)), OLD_STARS)


def _point(scene: Scene, peak: float, at: tuple[float, float]) -> None:
    warmth = scene.between(0, 1)
    colour = warmth * OLD_STARS + (1 - warmth) * YOUNG_STARS
    scene.add(peak * _gaussian(scene.polar(1, at)[0], 0.6), colour)


def elliptical(scene: Scene) -> None:
    _spheroid(scene, scene.between(3, 8))


def spiral(scene: Scene) -> None:
    radius, azimuth = scene.polar(0.25)
    size = scene.between(5, 11)
    winding = scene.between(2, 4) * scene.random.choice([-1, 1])
    arms = 1 + scene.between(0.1, 0.8) * np.cos(2 * (azimuth - winding * np.log1p(radius)))
    youth = scene.between(0.3, 0.9)
    disc = scene.between(4, 12) * _sersic(radius, size, 1) * arms
    scene.add(disc, youth * YOUNG_STARS + (1 - youth) * OLD_STARS)
    _spheroid(scene, size * scene.between(0.15, 0.3))


def ring(scene: Scene) -> None:
    radius, azimuth = scene.polar(0.6)
    knots = 1 + 0.25 * np.cos(scene.random.integers(3, 7) * azimuth) + 0.2 * np.cos(azimuth)
    band = _gaussian(radius - scene.between(11, 17), scene.between(1.2, 2))
    scene.add(scene.between(6, 13) * band * knots, YOUNG_STARS)
    _spheroid(scene, scene.between(2, 3.5))


def lens(scene: Scene) -> None:
    """A blue galaxy seen through a singular isothermal sphere."""
    _spheroid(scene, scene.between(3.5, 5.5))
    einstein_radius = scene.between(8, 13)
    shrink = 1 - einstein_radius / np.hypot(scene.x, scene.y)
    source_x, source_y = scene.place(2, 4.5)
    offset = np.hypot(scene.x * shrink - source_x, scene.y * shrink - source_y)
    scene.add(scene.between(20, 40) * _gaussian(offset, scene.between(0.9, 1.4)), YOUNG_STARS)


def merger(scene: Scene) -> None:
    x, y = scene.place(4, 7)
    for at in ((x, y), (-x, -y)):
        _spheroid(scene, scene.between(2.5, 4.5), at)
        radius, azimuth = scene.polar(0.7, at)
        turn = np.angle(np.exp(1j * (azimuth - radius / scene.between(7, 12))))
        tail = _gaussian(turn * radius, 2) * np.exp(-radius / 20)
        scene.add(scene.between(10, 20) * tail, (YOUNG_STARS + OLD_STARS) / 2)


def satellite_trail(scene: Scene) -> None:
    spiral(scene)
    angle = scene.between(0, np.pi)
    across = scene.x * np.cos(angle) + scene.y * np.sin(angle) - scene.between(-18, 18)
    trail = scene.between(10, 80) * _gaussian(across, scene.between(0.9, 2))
    scene.detector[scene.random.integers(len(BANDS))] += trail


def bright_star(scene: Scene) -> None:
    x, y = scene.place(0, 14)
    radius = np.hypot(scene.x - x, scene.y - y)
    spikes = _gaussian(scene.x - x, 0.7) + _gaussian(scene.y - y, 0.7)
    light = 2e4 / (1 + (radius / 1.5) ** 2) ** 1.7 + 150 * spikes * np.exp(-radius / 12)
    scene.add(np.minimum(scene.between(0.3, 2) * light, 2000), np.ones(len(BANDS)))


def chip_edge(scene: Scene) -> None:
    elliptical(scene)
    across = scene.x if scene.random.random() < 0.5 else scene.y
    lost = across * scene.random.choice([-1, 1]) > scene.between(-8, 8)
    scene.gain[scene.random.integers(len(BANDS)), lost] = np.nan


def scattered_light(scene: Scene) -> None:
    spiral(scene)
    radius, _ = scene.polar(0.9, scene.place(30, 50))
    ghost = scene.between(4, 14) / (1 + np.exp((radius - scene.between(25, 40)) / 2))
    scene.detector[scene.random.integers(len(BANDS))] += ghost


KINDS: dict[str, Callable[[Scene], None]] = {
    draw.__name__: draw
    for draw in (
        elliptical,
        spiral,
        ring,
        lens,
        merger,
        satellite_trail,
        bright_star,
        chip_edge,
        scattered_light,
    )
}


def shuffle_kinds(counts: Mapping[str, int], seed: int) -> dict[str, str]:
    """The true kind of each candidate, by id."""
    kinds = np.random.default_rng(seed).permutation(np.repeat(list(counts), list(counts.values())))
    return {f"SIM-{number:05}": kind for number, kind in enumerate(kinds.tolist(), 1)}


def simulate(kinds: Mapping[str, str], seed: int) -> Iterator[Chunk]:
    """Draw a stamp of each kind. Nothing in the catalogue gives the kind away."""
    random = np.random.default_rng(seed)
    ids = list(kinds)
    for start in range(0, len(ids), CHUNK_ROWS):
        some = ids[start : start + CHUNK_ROWS]
        ra_deg, dec_deg = random.uniform([[149], [1]], [[151], [3]], (2, len(some)))
        stamps = [
            Stamp(
                _draw(kinds[name], random),
                BANDS,
                north_up([ra, dec], SIZE, ARCSEC_PER_PIXEL).to_header_string(),
            )
            for name, ra, dec in zip(some, ra_deg, dec_deg, strict=True)
        ]
        flux = np.array([np.nansum(stamp.pixels[1, 20:-20, 20:-20]) for stamp in stamps])
        mag = (28.5 - 2.5 * np.log10(flux.clip(min=1))).round(2)
        yield Chunk(
            pa.table({"id": some, "ra_deg": ra_deg, "dec_deg": dec_deg, "mag": mag}), stamps
        )


def _draw(kind: str, random: np.random.Generator) -> NDArray[np.float32]:
    scene = Scene(random)
    KINDS[kind](scene)
    for _ in range(random.poisson(0.8)):
        _point(scene, 10 ** scene.between(1.2, 2.5), scene.place(14, 40))
    for _ in range(random.poisson(0.6)):
        _spheroid(scene, scene.between(0.8, 2), scene.place(16, 40))
    return scene.observe()
