"""The shapes of a source's isophotes: how lopsided, bent, ragged and broken up it is."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from skyglean.ml.features import Extractor, Inputs
from skyglean.ml.features.planes import planes_of

SIZE = 96
LEVELS = (0.03, 0.15, 0.4)  # Of the way from the noise to the peak.

_STEPS = (2 * np.arange(SIZE) + 1) / SIZE - 1
_PLACES = _STEPS + 1j * _STEPS[:, None]  # x + iy, in half-widths from the centre.
_PIXEL_VARIANCE = 1 / (3 * SIZE**2)
_NEAR_CENTRE = np.exp(-(abs(_PLACES) ** 2) / 0.1)
_WINDOW = np.exp(-(abs(_PLACES) ** 2) / 0.5)


class Isophotes(Extractor):
    """At each level, the island that holds the central peak, and then all islands together.

    The first leaves out neighbours, and the second keeps the detached lobes of one source.
    """

    standardise = True

    def __call__(self, inputs: Inputs) -> NDArray[np.floating]:
        greys = ndimage.gaussian_filter(planes_of(inputs, SIZE).mean(1).numpy(), (0, 1, 1))
        return np.array([_describe(grey) for grey in greys])


def _describe(grey: NDArray[np.float32]) -> list[float]:
    # A source may fill most of the frame, so the sky is read from the darkest third.
    dark, sky = np.sort(grey, axis=None)[[grey.size // 20, 3 * grey.size // 10]]
    light = grey - sky
    peak = np.unravel_index((light * _NEAR_CENTRE).argmax(), light.shape)
    height = max(light[peak], 1e-6)
    floor = min(2.7 * (sky - dark), 0.3 * height)

    features, summit = [], complex(_PLACES[peak])
    for level in LEVELS:
        excess = light - floor - level * (height - floor)
        excess[peak] = max(excess[peak], 1e-9)
        islands, count = ndimage.label(excess > 0, np.ones((3, 3)))
        everything = np.sqrt(excess.clip(min=0))  # The root gives faint tails a say.
        own = everything * (islands == islands[peak])
        features += _shape(own, 1, summit) + _shape(everything, _WINDOW, summit)
        features += [np.count_nonzero(own) / np.count_nonzero(everything), np.log(count)]
    return features


def _shape(
    image: NDArray[np.float32], window: NDArray[np.float64] | int, peak: complex
) -> list[float]:
    """Moments along the source's own axes, in units of its radius, and its outline."""
    inside = image > 0
    places, weights = _PLACES[inside], (image * window)[inside].astype(np.float64)
    weights /= weights.sum()
    centre = weights @ places
    offsets = places - centre
    variance = weights @ abs(offsets) ** 2 + _PIXEL_VARIANCE
    radius = np.sqrt(variance)
    offsets *= np.exp(-0.5j * np.angle(weights @ offsets**2)) / radius
    x, y = offsets.real, offsets.imag
    xx, yy = x * x, y * y
    long, short = np.sqrt(np.stack([xx, yy]) @ weights + _PIXEL_VARIANCE / variance)

    opposite = (2 * centre - places + 1 + 1j) * SIZE / 2 - (0.5 + 0.5j)
    half_turned = ndimage.map_coordinates(image, [opposite.imag, opposite.real], order=1)
    # Each is 0 for an ellipse. In turn: a tail, a C, a fringe, a wedge and an S.
    distortions = [
        *np.stack([xx * x, xx * y, yy * y, x * yy, xx * x * y]) @ weights,
        abs(centre - peak) / radius,
        abs(centre) / radius,
        abs(image[inside] - half_turned).sum() / image.sum(),
    ]
    outline = sum(np.count_nonzero(np.diff(inside, axis=axis)) for axis in (0, 1)) + 1
    scales = [
        variance,
        len(places) / (SIZE**2 * variance * long * short),
        weights @ (xx + yy) ** 2 + 1e-3,
        outline / np.sqrt(len(places)),
    ]
    return [short / long, *np.sqrt(np.abs(distortions)), *np.log(scales)]
