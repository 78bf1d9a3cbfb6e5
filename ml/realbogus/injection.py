"""Make training examples by drawing sources and artefacts on a dataset's own sky.

The sources' PSFs range well beyond the dataset's, so that no one PSF is the mark of being real.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skyglean.ml.realbogus.inputs import Encoder
from skyglean.ml.realbogus.windows import Pixels
from skyglean.sky.stacks.psf import moffat
from skyglean.sky.stamps import Stamp

FAINTEST_SNR = 5.0
BRIGHTEST_SNR = 500.0
FWHM_RANGE = 1.6  # Sources are up to this many times wider or narrower than the dataset's.


class Injector:
    """Draws one example on each stamp, after sliding the stamp's own candidate off the middle."""

    def __init__(self, encoder: Encoder, stamps: Sequence[Stamp], rng: np.random.Generator) -> None:
        self.window, self.fwhm_px, self.rng = encoder.window, encoder.fwhm_px, rng
        self.count = len(stamps)
        sides = np.array([stamp.pixels.shape[1:] for stamp in stamps])
        self.sky = self.window.cut(stamps, (sides * rng.uniform(0.3, 0.7, sides.shape)).astype(int))
        self.frames = self.sky.shape[1] if self.window.has_epochs else 1

    def sources(self) -> Pixels:
        """Steady point sources. In triplets, half of them lie on an imperfectly subtracted host."""
        steady = self._point(drift_fwhm=self._uniform(0, 0.6)) * self._each_frame(0.15)
        if "template" not in self.window.channels:
            return self._draw(steady)
        hosted = self._uniform(0, 1) < 0.5
        residual = _unit(self._residual()) * (hosted * self._uniform(0, 0.4))[..., None, None]
        return self._draw(_unit(steady) + residual, hosted)

    def artefacts(self) -> Pixels:
        """Residuals of stars, cosmic rays, streaks, blobs and bare sky; flashes and passers-by."""
        kinds = [
            self._residual(),
            self._residual(),
            self._psf(self._uniform(0.2, 0.45), elongation=self._uniform(1, 4)),
            self._psf(self._uniform(1, 3), elongation=self._uniform(8, 60)),
            self._psf(self._uniform(2.8, 6), elongation=self._uniform(1, 2)),
            self._psf(1.0) * 0,
        ]
        if self.window.has_epochs:
            order = self.rng.random((self.count, self.frames)).argsort(axis=1)[..., None, None]
            brief = order < self.rng.integers(1, self.frames // 4 + 2, (self.count, 1, 1, 1))
            kinds = [shape * brief for shape in (*kinds, self._point(), self._point())]
            kinds.append(self._point(drift_fwhm=self._uniform(3, 10)))
        kind = self.rng.integers(len(kinds), size=(self.count, 1))
        is_residual = kind < 2
        hosted = is_residual | (self._uniform(0, 1) < 0.25)
        return self._draw(np.choose(kind[..., None, None], kinds), hosted)

    def _draw(self, shapes: Pixels, hosted: NDArray[np.bool_] | bool = False) -> Pixels:
        """Add shapes (stamp, frame, y, x) to the sky, most of them faint."""
        snr = FAINTEST_SNR * (BRIGHTEST_SNR / FAINTEST_SNR) ** self._uniform(0, 1) ** 2
        light = _unit(shapes) * snr[..., None, None]
        if "template" not in self.window.channels:
            return (self.sky + light).astype(np.float32)

        host_snr = hosted * snr * 100 ** self._uniform(0, 1)
        width = np.where(self._uniform(0, 1) < 0.8, self._uniform(0.8, 1.3), self._uniform(1.3, 4))
        host = _unit(self._psf(width)) * host_snr[..., None, None]
        deeper = self._uniform(1, 6)[..., None, None]
        planes = {"difference": light, "template": host * deeper}
        added = [planes.get(name, host + light) for name in self.window.channels]
        return self.sky + np.concatenate(added, axis=1, dtype=np.float32)

    def _point(self, drift_fwhm: Pixels | float = 0.0) -> Pixels:
        """A point source that drifts this far across the middle during the frames."""
        seeing = FWHM_RANGE ** self._uniform(-1, 1) * self._each_frame(0.1)[..., 0, 0]
        progress = ((np.arange(self.frames) + 0.5) / self.frames - 0.5).astype(np.float32)
        elongation = self._uniform(1, 1.35)
        return self._psf(seeing, elongation=elongation, offset_fwhm=drift_fwhm * progress)

    def _residual(self) -> Pixels:
        """A star less a displaced or misshapen copy, speckled by its own photon noise."""
        star = self._psf(self._uniform(0.7, 1.4))
        copy = self._psf(self._uniform(0.7, 2), offset_fwhm=self._uniform(0, 0.8))
        speckle = _unit(self.rng.standard_normal(star.shape, np.float32) * np.sqrt(star))
        mismatch = _unit(star - copy * self._uniform(0.8, 1.2)[..., None, None])
        return mismatch + speckle * self._uniform(0, 1.5)[..., None, None]

    def _psf(
        self,
        width: Pixels | float,
        elongation: Pixels | float = 1.0,
        offset_fwhm: Pixels | float = 0.0,
    ) -> Pixels:
        """Profiles of `width` times the dataset's FWHM, near the middle, at random angles."""
        heading = self._uniform(0, 2 * np.pi)
        offset_px = offset_fwhm * self.fwhm_px
        x, y = self.rng.normal(0, 0.45, (2, self.count, 1))
        return moffat(
            self.window.side_px // 2,
            width * self.fwhm_px,
            x=x + offset_px * np.cos(heading),
            y=y + offset_px * np.sin(heading),
            elongation=elongation,
            angle_rad=self._uniform(0, np.pi),
            beta=self._uniform(2, 6),
        )

    def _uniform(self, low: float, high: float) -> Pixels:
        """One draw for each stamp, of shape (stamp, 1)."""
        return self.rng.uniform(low, high, (self.count, 1)).astype(np.float32)

    def _each_frame(self, scatter: float) -> Pixels:
        return self.rng.lognormal(0, scatter, (self.count, self.frames, 1, 1)).astype(np.float32)


def _unit(shapes: Pixels) -> Pixels:
    """Scale each stamp's shape so that the stack of its frames has a S/N of one."""
    stacked = shapes.sum(axis=1, keepdims=True) / shapes.shape[1] ** 0.5
    return shapes / np.maximum(np.linalg.norm(stacked, axis=(2, 3), keepdims=True), 1e-12)
