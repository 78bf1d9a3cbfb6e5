"""Notice when a model rejects real sources more often than implants of the same brightness."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from skyglean.ml.realbogus.thresholds import Share

# Narrow where the chance of rejection changes fast with S/N. Bright sources are few, and share one.
BIN_EDGES_SNR = np.array([5.5, 6, 6.5, 7, 8, 9, 10, 12, 15, 20])
FLOORS_SNR = (0.0, 10.0, 20.0)  # Tested apart, or many faint sources would hide a few bright ones.
FALSE_ALARM_RATE = 0.01


@dataclass(frozen=True)
class Alarm:
    """The most telling comparison: that of the sources with at least `above_snr`."""

    chance: float  # Of so great an excess if the two were treated alike, allowing for the floors.
    above_snr: float
    real_rejected: Share
    implants_rejected: Share

    @property
    def fires(self) -> bool:
        return self.chance < FALSE_ALARM_RATE


def compare_with_implants(
    snr: NDArray[np.float64], is_implant: NDArray[np.bool_], rejected: NDArray[np.bool_]
) -> Alarm:
    """Test candidates that are each an implant or known to be real, and were not trained on.

    This is Fisher's exact test within bins of S/N: given each bin's totals, the number of real
    sources among its rejects is hypergeometric, and the bins' numbers add.
    """
    bins = np.digitize(snr, BIN_EDGES_SNR)
    alarms = []
    for floor in FLOORS_SNR:
        bright = snr >= floor
        distribution = np.ones(1)
        for each in np.unique(bins[bright]):
            here = bright & (bins == each)
            real, lost = np.sum(here & ~is_implant), np.sum(here & rejected)
            in_bin = stats.hypergeom.pmf(np.arange(min(real, lost) + 1), here.sum(), real, lost)
            distribution = np.convolve(distribution, in_bin)
        real_rejected = Share.true_in(rejected[bright & ~is_implant])
        chance = min(1.0, len(FLOORS_SNR) * float(distribution[real_rejected.count :].sum()))
        implants_rejected = Share.true_in(rejected[bright & is_implant])
        alarms.append(Alarm(chance, floor, real_rejected, implants_rejected))
    return min(alarms, key=lambda alarm: alarm.chance)
