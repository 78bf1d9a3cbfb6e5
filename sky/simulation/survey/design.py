"""What can be chosen about the simulated survey, and what is fixed."""

from dataclasses import dataclass

OBSCODE = "568"  # Maunakea.
MIDDLE_MJD_UTC = 60603.42  # Local midnight on 20 October 2024.
NIGHTS = (-2.0, 0.0, 2.0)  # Days from that midnight to the middle of each epoch.
EPOCH_HOURS = 2.0
PIXEL_ARCSEC = 0.26
ZERO_POINT = 30.0
SKY_NOISE = 10.0  # Counts a pixel, in a typical exposure.


@dataclass(frozen=True, kw_only=True)
class Design:
    """A survey of square fields near opposition. The same design gives the same pixels."""

    seed: int = 0
    fields: int = 1
    side_px: int = 256
    exposures: int = 12  # In each of the three epochs.
    objects: int = 12  # In each field, as are the implants.
    implants: int = 10
    brightest_mag: float = 22.0
    faintest_mag: float = 25.6
    seeing_px: float = 3.0  # The median FWHM.
    noise_correlation_px: float = 0.0  # The σ by which resampling has smoothed the noise.
    implant_fwhm_ratio: float = 1.0  # To the true PSF's: anything but 1 is a wrong PSF.
