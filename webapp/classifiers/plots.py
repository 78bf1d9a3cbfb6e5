"""The completeness chart, and the histogram of a model's scores."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from skyglean.ml.realbogus.completeness import Stage
from skyglean.ml.realbogus.thresholds import Scores, Thresholds
from skyglean.webapp.charts import Axis, polyline

COLOURS = {"search": "#98a1b2", "upstream": "#d29bff", "model": "#6cc4ff", "people": "#f5b84b"}
LOGIT_RANGE = 12
BINS = 48


@dataclass(frozen=True)
class StageCurve:
    name: str
    colour: str
    line: str
    band: str
    points: list[list[float]]  # x, y and the ends of the interval, given the stage before.


@dataclass(frozen=True)
class CompletenessPlot:
    x: Axis
    y: Axis
    curves: list[StageCurve]


def completeness_plot(stages: list[Stage]) -> CompletenessPlot:
    x = Axis.around("magnitude", stages[0].curve.mag, 46, 440)
    y = Axis("share found", 0, 1, 244, 26)
    curves = []
    for stage in stages:
        fit, bins = stage.curve, stage.conditional
        there_and_back = x(np.r_[fit.mag, fit.mag[::-1]]), y(np.r_[fit.low, fit.high[::-1]])
        points = np.column_stack([x(bins.mag), y(bins.value), y(bins.low), y(bins.high)])
        line, band = polyline(x(fit.mag), y(fit.value)), polyline(*there_and_back)
        curves.append(StageCurve(stage.name, COLOURS[stage.name], line, band, points.tolist()))
    return CompletenessPlot(x, y, curves)


@dataclass(frozen=True)
class Histogram:
    """Counts on a log scale, against the score on a logistic one, in a box 900 by 100."""

    bars: list[tuple[float, float, str]]  # x, height, and the verdict there.
    ticks: list[tuple[float, str]]


def histogram(scores: Scores, thresholds: Thresholds) -> Histogram:
    x = Axis("score", -LOGIT_RANGE, LOGIT_RANGE, 0, 900)
    logits = special.logit(scores.probability[np.isfinite(scores.probability)])
    counts, edges = np.histogram(logits.clip(x.low, x.high), BINS, (x.low, x.high))
    heights = (100 * np.log1p(counts) / np.log1p(max(counts.max(), 1))).round(1)
    middles = special.expit((edges[:-1] + edges[1:]) / 2)
    verdicts = np.array(["reject", "review", "accept"])[
        thresholds.judge(Scores(middles, 0 * middles))
    ]
    ticks = [
        (float(x(special.logit(p))), f"{p:g}") for p in (1e-4, 0.01, 0.1, 0.5, 0.9, 0.99, 0.9999)
    ]
    return Histogram(list(zip(x(edges[:-1]), heights, verdicts, strict=True)), ticks)
