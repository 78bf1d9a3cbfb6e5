"""A search's tracks as candidates: on the sky, with stamps, and as a KBMOD results file."""

import hashlib
import json
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from astropy.table import Table
from numpy.typing import NDArray

from skyglean.sky.stacks.stack import Stack
from skyglean.sky.stacks.tracks import Tracks, cut_out
from skyglean.sky.stamps import COADD_PREFIX, EPOCH_PREFIX, Stamp

STAMP_RADIUS_PX = 10
MEAN_COADD = f"{COADD_PREFIX}mean"


@dataclass(frozen=True, eq=False)
class Findings:
    stack: Stack
    tracks: Tracks

    def __len__(self) -> int:
        return len(self.tracks)

    @cached_property
    def ids(self) -> list[str]:
        """Thirty-two hex digits that depend only on a track's place, time and motion."""
        visit = np.array([self.stack.mjd_utc[0], *self.stack.sky_deg(np.zeros(2))]).round(6)
        tracks = np.hstack([self.tracks.start_px, self.tracks.velocity_px_per_day.round(3)])
        return [
            hashlib.blake2b(visit.tobytes() + track.tobytes(), digest_size=16).hexdigest()
            for track in tracks
        ]

    @property
    def catalogue(self) -> pa.Table:
        """Standard columns, for the middle of each track."""
        middle = self.stack.days[-1:] / 2
        ra_deg, dec_deg = self.stack.sky_deg(self.tracks.positions_px(middle)[:, 0])
        rate = np.linalg.solve(self.stack.rate_to_velocity, self.tracks.velocity_px_per_day.T)
        return pa.table(
            {
                "id": pa.array(self.ids, pa.string()),
                "ra_deg": ra_deg,
                "dec_deg": dec_deg,
                "mjd_utc": np.full(len(self), self.stack.mjd_utc[0] + middle),
                "rate_ra_arcsec_per_hour": rate[0],
                "rate_dec_arcsec_per_hour": rate[1],
                "snr": self.tracks.snr.astype(float),
            }
        )

    @property
    def stamps(self) -> list[Stamp]:
        """The mean stack and the single exposures."""
        coadds, epochs = self._pixels()
        channels = (MEAN_COADD, *(f"{EPOCH_PREFIX}{n + 1}" for n in range(epochs.shape[1])))
        return [Stamp(pixels, channels) for pixels in np.hstack([coadds[:, None], epochs])]

    def write_kbmod(self, path: Path) -> None:
        """Write KBMOD's HDF5 results table."""
        stack, tracks = self.stack, self.tracks
        positions = tracks.positions_px(stack.days)
        ra_deg, dec_deg = stack.sky_deg(positions)
        coadds, epochs = self._pixels()
        columns = {
            "uuid": np.array(self.ids, "S32"),
            "x": tracks.start_px[:, 0],
            "y": tracks.start_px[:, 1],
            "vx": tracks.velocity_px_per_day[:, 0],
            "vy": tracks.velocity_px_per_day[:, 1],
            "likelihood": tracks.snr,
            "flux": tracks.flux,
            "obs_count": np.count_nonzero(tracks.phi, axis=1),
            "obs_valid": tracks.phi > 0,
            "psi_curve": tracks.psi,
            "phi_curve": tracks.phi,
            "pred_x": positions[..., 0],
            "pred_y": positions[..., 1],
            "global_ra": ra_deg,
            "global_dec": dec_deg,
            "img_ra": ra_deg,
            "img_dec": dec_deg,
            MEAN_COADD: coadds,
            "all_stamps": epochs,
        }
        count, height, width = stack.images.shape
        cards = {**stack.wcs.to_header(relax=True), "NAXIS1": width, "NAXIS2": height}
        meta = {
            "mjd_utc_mid": stack.mjd_utc,
            "num_img": count,
            "dims": (width, height),
            "wcs": json.dumps(cards),
        }
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "table path was not set")  # KBMOD uses the default.
            Table(columns, meta=meta).write(
                path, format="hdf5", serialize_meta=True, overwrite=True
            )

    def _pixels(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        positions = self.tracks.positions_px(self.stack.days)
        epochs = cut_out(self.stack.images, positions, STAMP_RADIUS_PX)
        count = np.isfinite(epochs).sum(axis=1, dtype=np.float32)
        return np.nansum(epochs, axis=1) / np.where(count, count, np.nan), epochs
