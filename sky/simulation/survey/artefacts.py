"""What a difference image holds besides noise and moving objects."""

import numpy as np
from numpy.typing import NDArray

from skyglean.sky.simulation.survey.canvas import Canvas
from skyglean.sky.simulation.survey.design import SKY_NOISE

# Numbers in a million pixels. All but the stars are drawn afresh for each exposure.
STARS = 700
COSMIC_RAYS = 50
FLASHES = 1.5
BAD_COLUMNS_PER_PX = 0.012


def add_artefacts(canvas: Canvas, rng: np.random.Generator) -> None:
    _add_subtraction_residuals(canvas, rng)
    _add_cosmic_rays(canvas, rng)
    _add_flashes(canvas, rng)
    _add_bad_columns(canvas, rng)


def _add_subtraction_residuals(canvas: Canvas, rng: np.random.Generator) -> None:
    """Stars, less a template that is slightly off in position, width and flux."""
    shape = (rng.poisson(STARS * canvas.megapixels), len(canvas.images))
    exposure = np.broadcast_to(np.arange(shape[1]), shape)
    position = rng.uniform(0, canvas.side_px, (shape[0], 1, 2))
    flux = _power_law(rng, (shape[0], 1), faintest=150 * SKY_NOISE, index=1.0)
    variability = rng.normal(1, 0.02, (shape[0], 1))
    canvas.add_points(exposure, position + rng.normal(0, 0.06, (*shape, 2)), flux * variability)
    canvas.add_points(exposure, position, -flux, fwhm_ratio=rng.normal(1, 0.02, shape[1]))


def _add_cosmic_rays(canvas: Canvas, rng: np.random.Generator) -> None:
    """Short, sharp trails that the masks missed."""
    exposure, start = _scatter(canvas, COSMIC_RAYS, rng)
    trail = rng.normal(0, 3, (len(start), 1, 2)) * np.linspace(0, 1, 12)[:, None]
    flux = _power_law(rng, (len(start), 1), faintest=80 * SKY_NOISE, index=2.0)
    canvas.add_points(exposure[:, None], start[:, None] + trail, flux / 12, fwhm_ratio=0.2)


def _add_flashes(canvas: Canvas, rng: np.random.Generator) -> None:
    """Glints and passing asteroids: point sources in a single exposure."""
    exposure, position = _scatter(canvas, FLASHES, rng)
    flux = _power_law(rng, exposure.shape, faintest=50 * SKY_NOISE, index=3.0)
    canvas.add_points(exposure, position, flux)


def _add_bad_columns(canvas: Canvas, rng: np.random.Generator) -> None:
    """Warm columns and masked ones, which dithering moves about from exposure to exposure."""
    exposures = len(canvas.images)
    dither = rng.integers(-8, 9, exposures)
    for _ in range(rng.poisson(BAD_COLUMNS_PER_PX * canvas.side_px)):
        x, y = rng.integers(canvas.side_px, size=2)
        level = rng.uniform(1, 4) * SKY_NOISE if rng.random() < 0.5 else np.nan
        canvas.images[np.arange(exposures), y:, (x + dither) % canvas.side_px] += level


def _scatter(
    canvas: Canvas, per_megapixel: float, rng: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Random exposures and positions."""
    count = rng.poisson(per_megapixel * canvas.megapixels * len(canvas.images))
    return rng.integers(len(canvas.images), size=count), rng.uniform(0, canvas.side_px, (count, 2))


def _power_law(
    rng: np.random.Generator, shape: tuple[int, ...], faintest: float, index: float
) -> NDArray[np.float64]:
    """Fluxes whose number above f falls as f^−index, until saturation at 30 times the faintest."""
    return faintest * np.minimum(1 + rng.pareto(index, shape), 30)
