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

Flags = NDArray[np.bool_]

FAINTEST_SNR = 5.0
BRIGHTEST_SNR = 500.0
FWHM_RANGE = 1.8  # Sources are up to this many times wider or narrower than the dataset's.


class Injector:
    """Draws one example on each stamp, after sliding the stamp's own candidate off the middle."""

    def __init__(self, encoder: Encoder, stamps: Sequence[Stamp], rng: np.random.Generator) -> None:
        self.window, self.fwhm_px, self.rng = encoder.window, encoder.fwhm_px, rng
        self.count = len(stamps)
        sides = np.array([stamp.pixels.shape[1:] for stamp in stamps])
        self.sky = self.window.cut(stamps, (sides * rng.uniform(0.3, 0.7, sides.shape)).astype(int))
        self.frames = self.sky.shape[1] if self.window.has_epochs else 1
        self.seeing = FWHM_RANGE ** self._uniform(-1, 1)
        self.has_template = "template" in self.window.channels

    def sources(self) -> Pixels:
        """Steady point sources, of which a few are hit by a cosmic ray in one epoch."""
        light = _unit(self._point(drift_fwhm=self._uniform(0, 0.6)) * self._each_frame(0.15))
        if self.window.has_epochs:
            hit = _unit(self._ray(offset_fwhm=self._uniform(0, 1.5)) * self._brief(1))
            light = light + hit * self._chance(0.15) * self._factor(0, 5)
        if not self.has_template:
            return self._draw(light)
        # Half lie on a host, which may have faded, and which leaves a slight residual.
        host = self._chance(0.5) * 30 ** self._factor(0, 1)
        light = light + self._residual() * (host > 0) * self._factor(0, 0.3)
        return self._draw(light, host, faded=(host > 0) & self._chance(0.5))

    def artefacts(self) -> Pixels:
        """Residuals of stars, cosmic rays, streaks, blobs and bare sky.

        Epochs also get flashes and passers-by, and triplets get lopsided residuals and holes.
        """
        residuals = [self._residual()]
        others = [
            self._ray(),
            self._psf(self._uniform(1, 3), elongation=self._uniform(8, 60)),
            self._psf(self._uniform(2.8, 6), elongation=self._uniform(1, 2)),
            np.zeros_like(residuals[0]),
        ]
        if self.window.has_epochs:
            brief = self._brief(self.frames // 4 + 1)
            others = [
                shape * brief for shape in (*residuals, *others, self._point(), self._point())
            ]
            residuals = [self._point(drift_fwhm=self._uniform(3, 10))]
        if self.has_template:
            residuals += [
                _unit(self._point()) + self._residual() * self._factor(0.5, 1.5) for _ in range(3)
            ]
            others.append(self._point())
        kinds = residuals + others
        kind = self.rng.integers(len(kinds), size=(self.count, 1, 1, 1))
        light = _unit(np.choose(kind, kinds))
        is_hole = kind == len(kinds) - 1  # A source cannot fade where the template has none.
        hosted = (kind < len(residuals)) | self._chance(0.25) & ~is_hole
        faded = is_hole | hosted & self._chance(0.5)
        return self._draw(light, hosted * 3 * 60 ** self._factor(0, 1), faded)

    def _draw(
        self, light: Pixels, host: Pixels | float = 0.0, faded: Flags | bool = False
    ) -> Pixels:
        """Add light (stamp, frame, y, x) of unit S/N to the sky, mostly as faint as can be found.

        A triplet also gets a `host` that many times brighter. Its difference is positive even
        where the source has `faded`, as in alerts.
        """
        snr = FAINTEST_SNR * (BRIGHTEST_SNR / FAINTEST_SNR) ** self._factor(0, 1) ** 2
        if self.has_template:
            star, galaxy = self._uniform(0.9, 1.2), self._uniform(1.2, 4)
            width = self.seeing * np.where(self._uniform(0, 1) < 0.8, star, galaxy)
            still = _unit(self._psf(width)) * host
            science = still + np.where(faded, -light, light)
            planes = {"difference": light, "template": still * self._factor(1, 6)}
            light = np.hstack([planes.get(name, science) for name in self.window.channels])
        return (self.sky + light * snr).astype(np.float32)

    def _point(self, drift_fwhm: Pixels | float = 0.0) -> Pixels:
        """A point source that drifts this far across the middle during the frames."""
        seeing = self.seeing * self._each_frame(0.1)[..., 0, 0]
        progress = ((np.arange(self.frames) + 0.5) / self.frames - 0.5).astype(np.float32)
        elongation = self._uniform(1, 1.35)
        return self._psf(seeing, elongation=elongation, offset_fwhm=drift_fwhm * progress)

    def _ray(self, offset_fwhm: Pixels | float = 0.0) -> Pixels:
        return self._psf(self._uniform(0.2, 0.45), self._uniform(1, 8), offset_fwhm)

    def _brief(self, most_frames: int) -> Flags:
        """A mask that is true in a few random frames of each stamp."""
        order = self.rng.random((self.count, self.frames, 1, 1)).argsort(axis=1)
        return order <= self.rng.integers(most_frames, size=(self.count, 1, 1, 1))

    def _residual(self) -> Pixels:
        """A star less a displaced or misshapen copy, speckled by its own photon noise."""
        width = self.seeing * self._uniform(0.7, 1.5)
        star = self._psf(width, offset_fwhm=self._uniform(0, 0.7))
        copy = self._psf(width * self._uniform(0.7, 1.5), offset_fwhm=self._uniform(0, 0.8))
        speckle = _unit(self.rng.standard_normal(star.shape, np.float32) * np.sqrt(star))
        mismatch = _unit(star - copy * self._factor(0.8, 1.2))
        return _unit(mismatch + speckle * self._factor(0, 1.5))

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

    def _factor(self, low: float, high: float) -> Pixels:
        """The same, shaped to multiply pixels."""
        return self._uniform(low, high)[..., None, None]

    def _chance(self, share: float) -> Flags:
        return self._factor(0, 1) < share

    def _each_frame(self, scatter: float) -> Pixels:
        return self.rng.lognormal(0, scatter, (self.count, self.frames, 1, 1)).astype(np.float32)


def _unit(shapes: Pixels) -> Pixels:
    """Scale each stamp's shape so that the stack of its frames has a S/N of one."""
    stacked = shapes.sum(axis=1, keepdims=True) / shapes.shape[1] ** 0.5
    return shapes / np.maximum(np.linalg.norm(stacked, axis=(2, 3), keepdims=True), 1e-12)
