"""Measure the real-or-bogus classifier on a simulated survey and on real ZTF alerts.

docs/real-bogus-method.md explains each figure. Settings are tuned on other seeds than the default.
"""

import argparse
import json
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from pyarrow import csv
from sklearn.metrics import roc_auc_score

from skyglean.ml.device import best_device
from skyglean.ml.realbogus.alarm import compare_with_implants
from skyglean.ml.realbogus.completeness import completeness
from skyglean.ml.realbogus.model import Model
from skyglean.ml.realbogus.recipe import Recipe, Truth
from skyglean.ml.realbogus.scoring import score
from skyglean.ml.realbogus.thresholds import Scores, Share, preview
from skyglean.ml.realbogus.training import train
from skyglean.sky.simulation.survey.design import Design
from skyglean.sky.simulation.survey.fields import simulate
from skyglean.sky.stacks.implants import UNMATCHED
from skyglean.sky.stamps import TRIPLET, Stamp
from skyglean.workers.stack_search import SURVEY_MOTIONS, search_stack, search_visit

ZTF = Path(__file__).parents[2] / "shared" / "data" / "ztf-triplets"
FOLD = 25
BRIGHT_SNR = 20
WRONG_FWHM_RATIO = 2.5  # At 1.7 the baseline still keeps over 0.9 of the bright sources.
SHIFT = {"seeing_px": 4.2, "noise_correlation_px": 0.45}  # Another telescope and pipeline.


@dataclass
class Examples:
    """What a team can know: its implants are real, and what moves backwards is bogus."""

    stamps: list[Stamp]
    truth: np.ndarray
    field: np.ndarray

    @classmethod
    def simulate(cls, design: Design) -> "Examples":
        rng = np.random.default_rng(design.seed)
        rows = []
        for visit in simulate(design):
            findings, matches = search_visit(visit)
            implants = np.flatnonzero(visit.sources["implant"])
            truth = np.where(
                np.isin(matches.implant_of_candidate, implants), Truth.REAL, Truth.UNKNOWN
            )
            backwards = search_stack(visit.stack, SURVEY_MOTIONS, reverse=True).stamps
            kinds = [*truth, *[Truth.BOGUS] * len(backwards)]
            rows += [
                (Stamp(stamp.pixels.copy(), stamp.channels), kind, visit.field)
                for stamp, kind in zip(findings.stamps + backwards, kinds, strict=True)
                if kind == Truth.REAL or rng.random() < 0.4  # More than training would read.
            ]
        stamps, truth, field = zip(*rows, strict=True)
        return cls(list(stamps), np.array(truth, np.int8), np.array(field))


@dataclass
class Stream:
    """Everything that a search returned, and every source that it should have found."""

    stamps: list[Stamp]
    snr: np.ndarray
    is_real: np.ndarray
    source_mag: np.ndarray
    source_name: np.ndarray
    source_row: np.ndarray

    @classmethod
    def simulate(cls, design: Design) -> "Stream":
        stamps, columns = [], defaultdict(list)
        for visit in simulate(design):
            findings, matches = search_visit(visit)
            rows = matches.candidate_of_implant
            columns["snr"].append(findings.tracks.snr)
            columns["is_real"].append(matches.implant_of_candidate != UNMATCHED)
            columns["source_mag"].append(visit.sources["mag"])
            columns["source_name"].append(visit.sources["object"])
            columns["source_row"].append(np.where(rows == UNMATCHED, rows, rows + len(stamps)))
            stamps += findings.stamps
        return cls(stamps, **{name: np.concatenate(parts) for name, parts in columns.items()})

    def depth(self, kept: np.ndarray) -> dict:
        found = self.source_row != UNMATCHED
        stages = {"search": found, "cut": kept[self.source_row]}
        search, cut = completeness(self.source_mag, stages, groups=self.source_name, resamples=400)
        loss = cut.depth_loss_mag
        return {
            "depth_loss_mag": loss.value,
            "depth_loss_interval_mag": [loss.low, loss.high],
            "half_completeness_mag": [search.half_mag.value, cut.half_mag.value],
            "recall": kept[self.is_real].mean(),
        }

    def bright_recall(self, kept: np.ndarray) -> dict:
        found = self.source_row[self.source_row != UNMATCHED]
        return share("bright_recall", kept[found[self.snr[found] > BRIGHT_SNR]])


@dataclass
class Ours:
    model: Model

    @classmethod
    def train(cls, examples: Examples, recipe: Recipe | None = None) -> "Ours":
        return cls(train(examples.stamps, examples.truth, groups=examples.field, recipe=recipe))

    def score(self, stamps: list[Stamp]) -> Scores:
        return score(self.model, stamps)

    def cut(self, stream: Scores):
        return self.model.thresholds.for_cut(stream, FOLD)


class Baseline(Ours):
    """CLASSY's recipe: three residual networks on mean stacks, implants against reversed
    velocities, and one threshold. The networks and their training are the same as ours."""

    @classmethod
    def train(cls, examples: Examples, recipe: Recipe | None = None) -> "Ours":
        examples = replace(examples, stamps=mean_stacks(examples.stamps))
        return super().train(examples, Recipe(inject=False, adapt=False, mostly_bogus=False))

    def score(self, stamps: list[Stamp]) -> Scores:
        return replace(super().score(mean_stacks(stamps)), disagreement=np.zeros(len(stamps)))


def mean_stacks(stamps: list[Stamp]) -> list[Stamp]:
    return [Stamp(stamp.pixels[:1], stamp.channels[:1]) for stamp in stamps]


def share(name: str, outcomes: np.ndarray) -> dict:
    counted = Share.true_in(outcomes)
    return {name: counted.value, f"{name}_counts": [counted.count, counted.of]}


def prefixed(prefix: str, figures: dict) -> dict:
    return {prefix + name: value for name, value in figures.items()}


class Benchmark:
    """Each part returns its figures. No two surveys of different use share a seed."""

    PARTS = ("depth", "wrong_psf", "adaptation", "ztf", "throughput")

    def __init__(self, seed: int) -> None:
        self.training_design = Design(seed=seed, fields=24, implants=50)
        self.stream_design = Design(seed=seed + 1, fields=80, implants=0)
        self.implants_design = Design(seed=seed + 2, fields=10, objects=0, implants=50)
        self.shifted_design = Design(seed=seed + 3, fields=8, implants=0, **SHIFT)
        self.shifted_stream_design = replace(self.shifted_design, seed=seed + 4, fields=30)

    @cached_property
    def examples(self) -> Examples:
        return Examples.simulate(self.training_design)

    @cached_property
    def stream(self) -> Stream:
        return Stream.simulate(self.stream_design)

    @cached_property
    def ours(self) -> Ours:
        return Ours.train(self.examples)

    def depth(self) -> dict:
        stream = self.stream
        implants = Stream.simulate(self.implants_design)
        return {
            "candidates": len(stream.stamps),
            **share("real_share", stream.is_real),
            **prefixed(
                "snr_cut_", stream.depth(stream.snr > np.quantile(stream.snr, 1 - 1 / FOLD))
            ),
            **prefixed("right_psf_", (ours := self._measure(self.ours, implants))),
            **{name: ours[name] for name in ("depth_loss_mag", "depth_loss_interval_mag")},
            **prefixed("baseline_", self._measure(Baseline.train(self.examples), implants)),
        }

    def wrong_psf(self) -> dict:
        wrong = {"implant_fwhm_ratio": WRONG_FWHM_RATIO}
        examples = Examples.simulate(replace(self.training_design, **wrong))
        implants = Stream.simulate(replace(self.implants_design, **wrong))
        return {
            **wrong,
            **prefixed("wrong_psf_", (ours := self._measure(Ours.train(examples), implants))),
            "bright_recall": ours["bright_recall"],
            **prefixed("wrong_psf_baseline_", self._measure(Baseline.train(examples), implants)),
        }

    def adaptation(self) -> dict:
        """The labels come from the usual survey, and the unlabelled stamps from a shifted one."""
        target = Stream.simulate(self.shifted_design).stamps
        labelled = np.flatnonzero(self.examples.truth != Truth.UNKNOWN)
        examples = Examples(
            [self.examples.stamps[row] for row in labelled] + target,
            np.append(self.examples.truth[labelled], np.full(len(target), Truth.UNKNOWN, np.int8)),
            np.append(
                self.examples.field[labelled], -1 - np.arange(len(target)) * 8 // len(target)
            ),
        )
        stream = Stream.simulate(self.shifted_stream_design)
        figures = share("shifted_real_share", stream.is_real)
        for name, adapt in (("unadapted_", False), ("adapted_", True)):
            ours = Ours.train(examples, Recipe(adapt=adapt))
            scores = ours.score(stream.stamps)
            figures |= prefixed(name, stream.depth(ours.cut(scores).keeps(scores)))
            figures[f"{name}auc"] = roc_auc_score(stream.is_real, scores.probability)
        gain = figures["unadapted_depth_loss_mag"] - figures["adapted_depth_loss_mag"]
        return {**figures, "adaptation_gain_mag": gain}

    def ztf(self) -> dict:
        if not ZTF.is_dir():
            return {"ztf_skipped": f"needs the real alerts in {ZTF}"}
        stamps = [Stamp(pixels, TRIPLET) for pixels in np.load(ZTF / "stamps.npy")]
        alerts = csv.read_csv(ZTF / "catalogue.csv")
        drb, figures = alerts["drb"].to_numpy(), {}
        low, high = drb < 0.5, drb >= 0.5
        for name, recipe in (("ztf_", Recipe()), ("ztf_adapted_", Recipe(adapt=True))):
            model = train(stamps, groups=alerts["objectId"].to_numpy(), recipe=recipe)
            scores = score(model, stamps)
            kept = model.thresholds.keeps(scores)
            figures |= {
                **share(f"{name}kept", kept),
                **share(f"{name}asteroid_recall", kept[alerts["known_asteroid"].to_numpy()]),
                **share(f"{name}high_drb_kept", kept[high]),
                f"{name}low_drb_rejected": int(np.sum(~kept[low])),
                f"{name}drb_auc": roc_auc_score(high[low | high], scores.probability[low | high]),
            }
        return {**figures, "ztf_low_drb": int(low.sum())}

    def throughput(self) -> dict:
        """Score a million coadds that are in memory, and a tenth as many stamps with epochs."""
        examples = Examples.simulate(replace(self.training_design, fields=2))
        figures = {"device": str(best_device()), "threads": torch.get_num_threads()}
        for name, stamps, count in (
            ("coadds", mean_stacks(examples.stamps), 10**6),
            ("epochs", examples.stamps, 10**5),
        ):
            # How long a network was trained has no bearing on its speed.
            model = train(stamps, examples.truth, recipe=Recipe(examples=200, steps=10))
            repeated = [stamps[row % len(stamps)] for row in range(count)]
            start = time.perf_counter()
            score(model, repeated)
            figures[f"{name}_stamps_per_second"] = count / (time.perf_counter() - start)
        return figures

    def _measure(self, method: Ours, implants: Stream) -> dict:
        stream, model = self.stream, method.model
        scores = method.score(stream.stamps)
        cut = method.cut(scores)
        kept, kept_by_default = cut.keeps(scores), model.thresholds.keeps(scores)
        implant_scores = method.score(
            [implants.stamps[i] for i in np.flatnonzero(implants.is_real)]
        )
        alarm = compare_with_implants(
            np.append(stream.snr[stream.is_real], implants.snr[implants.is_real]),
            np.repeat([False, True], [stream.is_real.sum(), len(implant_scores)]),
            ~np.append(kept[stream.is_real], cut.keeps(implant_scores)),
        )
        return {
            **stream.depth(kept),
            **stream.bright_recall(kept),
            "alarm_fires": alarm.fires,
            "alarm_chance": alarm.chance,
            "purity": stream.is_real[kept].mean(),
            "stated_purity": preview(cut, scores, model.held_out_real, model.held_out_bogus).purity,
            "default_fold": 1 / kept_by_default.mean(),
            "default_recall": kept_by_default[stream.is_real].mean(),
            **prefixed("default_", stream.bright_recall(kept_by_default)),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=Benchmark.PARTS, default=Benchmark.PARTS)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    benchmark, figures = Benchmark(options.seed), {}
    for part in options.only:
        print(f"Measuring {part}", file=sys.stderr)
        figures |= getattr(benchmark, part)()
    if options.json:
        print(json.dumps(figures))
        return
    print("All figures but the ztf_ ones are simulated.")
    for name, value in figures.items():
        print(f"{name:<50}{value if isinstance(value, str | bool) else np.round(value, 4)}")


if __name__ == "__main__":
    main()
