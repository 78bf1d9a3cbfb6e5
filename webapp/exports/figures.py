"""Curves as PDF figures."""

from typing import BinaryIO

import numpy as np
from matplotlib.figure import Figure

from skyglean.ml.realbogus.completeness import Stage
from skyglean.webapp.hunts.discovery import viewing
from skyglean.webapp.hunts.models import Hunt

COLUMN_INCHES = (3.5, 2.7)


def discovery(hunt: Hunt, stream: BinaryIO) -> None:
    totals, rescues = viewing(hunt)
    figure = Figure(COLUMN_INCHES, layout="constrained")
    axes = figure.add_subplot(xlabel="Candidates seen", ylabel="Finds")
    axes.plot(np.arange(len(totals)), totals, color="black")
    if len(rescues):
        axes.plot(rescues, totals[rescues], "o", mfc="none", label="Outside the selection function")
        axes.legend(frameon=False, fontsize="small")
    figure.savefig(stream, format="pdf")


def completeness(stages: list[Stage], stream: BinaryIO) -> None:
    figure = Figure(COLUMN_INCHES, layout="constrained")
    axes = figure.add_subplot(xlabel="Magnitude", ylabel="Completeness", ylim=(0, 1.03))
    for stage in stages:
        fit, bins = stage.curve, stage.end_to_end
        (line,) = axes.plot(fit.mag, fit.value, label=f"After {stage.name}")
        axes.fill_between(fit.mag, fit.low, fit.high, color=line.get_color(), alpha=0.2, lw=0)
        axes.plot(bins.mag, bins.value, ".", color=line.get_color())
    axes.legend(frameon=False, fontsize="small")
    figure.savefig(stream, format="pdf")
