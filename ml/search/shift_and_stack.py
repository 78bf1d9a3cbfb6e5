"""Sum matched-filtered images along straight tracks.

For an image D with variance V and PSF P, Ψ = (D/V) ⋆ P and Φ = (1/V) ⋆ P². A point source that
follows a track has flux ΣΨ/ΣΦ and S/N ΣΨ/√ΣΦ, the sums being over the track's pixels.
"""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial import KDTree
from torch.nn import functional

from skyglean.ml.device import best_device
from skyglean.sky.stacks.tracks import Tracks, cut_out, nearest_pixel

LEAST_COVERAGE = 0.5  # Of the usual ΣΦ. A track that is mostly off the image is not searched.


def shift_and_stack(
    images: NDArray[np.float32],
    variance: NDArray[np.float32],
    psfs: NDArray[np.float32],
    days: NDArray[np.float64],
    velocities_px_per_day: NDArray[np.float64],
    *,
    min_snr: float,
    merge_px: float,
    device: torch.device | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Tracks:
    """Find the tracks above `min_snr` that start on the first image, `days` = 0.

    Tracks that both start and end within `merge_px` of a stronger one are its duplicates, and
    are dropped. `progress` hears how many velocities are done, and of how many.
    """

    def scan(device: torch.device) -> tuple[torch.Tensor, list[NDArray[np.float32]]]:
        filtered = _matched_filter(images, variance, psfs, device)
        phis = filtered[:, 1].where(filtered[:, 1] > 0, torch.nan).flatten(1)
        least_phi = LEAST_COVERAGE * phis.nanmedian(1).values.nansum()
        peaks = []
        for done, velocity in enumerate(velocities_px_per_day, start=1):
            psi, phi = _shifted_sum(filtered, nearest_pixel(velocity * days[:, None]))
            peaks.append(_peaks((psi * phi.rsqrt()).where(phi > least_phi, 0), min_snr))
            if progress:
                progress(done, len(velocities_px_per_day))
        return filtered, peaks

    try:
        filtered, peaks = scan(device or best_device())
    except torch.OutOfMemoryError:  # Every track needs every image, so there is no batch to halve.
        filtered, peaks = scan(torch.device("cpu"))

    found = np.concatenate(peaks)
    start = found[:, :2].astype(np.int64)
    velocity = np.repeat(velocities_px_per_day, [len(each) for each in peaks], axis=0)
    kept = _distinct(np.hstack([start, start + velocity * days[-1]]), found[:, 2], merge_px)
    start, velocity = start[kept], velocity[kept]
    positions = start[:, None] + nearest_pixel(velocity[:, None] * days[:, None])
    psi_curves, phi_curves = (
        cut_out(planes, positions.astype(float), radius_px=0, blank=0)[..., 0, 0]
        for planes in filtered.transpose(0, 1).cpu().numpy()
    )
    return Tracks(start, velocity, psi_curves, phi_curves)


def _matched_filter(
    images: NDArray[np.float32],
    variance: NDArray[np.float32],
    psfs: NDArray[np.float32],
    device: torch.device,
) -> torch.Tensor:
    """Ψ and Φ, of shape (exposure, 2, y, x)."""
    data, noise, kernels = (
        torch.tensor(array, dtype=torch.float32, device=device)
        for array in (images, variance, psfs)
    )
    valid = data.isfinite() & noise.isfinite() & (noise > 0)
    weighted = torch.stack([(data / noise).where(valid, 0), (1 / noise).where(valid, 0)], dim=1)
    filters = torch.stack([kernels, kernels**2], dim=1).flatten(0, 1)[:, None]
    padded = functional.pad(weighted.flatten(0, 1)[None], [psfs.shape[-1] // 2] * 4)
    # Padded beforehand and laid out by channel, this takes the CPU's fast path.
    padded = padded.contiguous(memory_format=torch.channels_last)
    return functional.conv2d(padded, filters, groups=len(filters)).contiguous().view_as(weighted)


def _shifted_sum(filtered: torch.Tensor, shifts_px: NDArray[np.int64]) -> torch.Tensor:
    """ΣΨ and ΣΦ for the track that starts at each pixel."""
    height, width = filtered.shape[2:]
    total = torch.zeros_like(filtered[0])
    for planes, (dx, dy) in zip(filtered, shifts_px.tolist(), strict=True):
        total[:, _overlap(-dy, height), _overlap(-dx, width)].add_(
            planes[:, _overlap(dy, height), _overlap(dx, width)]
        )
    return total


def _overlap(shift: int, length: int) -> slice:
    return slice(max(shift, 0), max(length + shift, 0))


def _peaks(snr: torch.Tensor, min_snr: float) -> NDArray[np.float32]:
    """Rows of x, y and S/N for the local maxima that reach `min_snr`."""
    y, x = (snr >= min_snr).nonzero(as_tuple=True)
    around = functional.pad(snr, (1, 1, 1, 1)).unfold(0, 3, 1).unfold(1, 3, 1)
    highest = snr[y, x] >= around[y, x].amax(dim=(1, 2))
    return torch.stack([x, y, snr[y, x]], dim=1)[highest].cpu().numpy()


def _distinct(
    ends_px: NDArray[np.float64], snr: NDArray[np.float32], merge_px: float
) -> NDArray[np.int64]:
    """The tracks that have no stronger neighbour, strongest first.

    A neighbour counts even if it is dropped itself, which clears the whole ridge of wrong
    velocities that leads up to a bright source.
    """
    order = np.argsort(-snr, kind="stable")
    pairs = KDTree(ends_px[order]).query_pairs(merge_px, p=np.inf, output_type="ndarray")
    return np.delete(order, pairs.max(axis=1))
