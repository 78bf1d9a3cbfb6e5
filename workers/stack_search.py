"""Run the shift-and-stack search on a stack of images, or on the whole simulated survey."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from skyglean.ml.search.shift_and_stack import shift_and_stack
from skyglean.ml.search.velocities import Motions
from skyglean.sky.formats import ReadOptions
from skyglean.sky.simulation.survey.design import OBSCODE, ZERO_POINT, Design
from skyglean.sky.simulation.survey.fields import Visit, simulate
from skyglean.sky.stacks.findings import Findings
from skyglean.sky.stacks.implants import UNMATCHED, Matches, match_implants
from skyglean.sky.stacks.stack import Stack

STEP_FWHM = 0.7  # Between the ends of neighbouring trial tracks.
MERGE_FWHM = 1.2
SURVEY_MOTIONS = Motions(1.5, 4.5, angle_deg=249.0, half_width_deg=25.0)  # About retrograde.
SURVEY_READ_OPTIONS = ReadOptions(obscode=OBSCODE, zero_point=ZERO_POINT)  # To import its results.


def search_stack(
    stack: Stack,
    motions: Motions,
    *,
    min_snr: float = 6.0,
    reverse: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Findings:
    """With `reverse`, try the opposite motions: if nothing moves that way, all found is bogus."""
    if reverse:
        motions = replace(motions, angle_deg=motions.angle_deg + 180)
    fwhm_px = float(np.median(stack.fwhm_px))
    tracks = shift_and_stack(
        stack.images,
        stack.variance,
        stack.psfs,
        stack.days,
        motions.grid(stack.rate_to_velocity, step=STEP_FWHM * fwhm_px / stack.days[-1]),
        min_snr=min_snr,
        merge_px=MERGE_FWHM * fwhm_px,
        progress=progress,
    )
    return Findings(stack, tracks)


def search_visit(visit: Visit) -> tuple[Findings, Matches]:
    """Search one simulated visit, and match its sources to what was found."""
    findings = search_stack(visit.stack, SURVEY_MOTIONS)
    return findings, match_implants(
        visit.sources, findings.catalogue, radius_arcsec=0.6, rate_arcsec_per_hour=0.7
    )


@dataclass(frozen=True)
class SurveyFiles:
    results: list[Path]  # KBMOD tables, one for each field and epoch.
    reversed_results: list[Path]  # The same from reversed velocities, if asked for: all bogus.
    implants: Path  # CSV of standard columns, and `object`, `field` and `epoch`.
    truth: Path  # The same for objects too, with `implant`, and `candidate`: an id, or empty.


def write_survey(design: Design, folder: Path, *, with_reversed: bool = False) -> SurveyFiles:
    """Simulate and search a survey, and write what a team would bring to be imported."""
    folder.mkdir(parents=True, exist_ok=True)
    files = SurveyFiles([], [], folder / "implants.csv", folder / "truth.csv")
    sources = []
    for visit in simulate(design):
        name = f"field{visit.field}_epoch{visit.epoch}.hdf5"
        findings, matches = search_visit(visit)
        files.results.append(folder / f"results_{name}")
        findings.write_kbmod(files.results[-1])
        if with_reversed:
            files.reversed_results.append(folder / f"reversed_{name}")
            negatives = search_stack(visit.stack, SURVEY_MOTIONS, reverse=True)
            negatives.write_kbmod(files.reversed_results[-1])
        rows = matches.candidate_of_implant
        found_as = findings.catalogue["id"].take(pa.array(rows, mask=rows == UNMATCHED))
        sources.append(visit.sources.append_column("candidate", found_as))

    truth = pa.concat_tables(sources)
    csv.write_csv(truth, files.truth)
    implants = truth.filter(truth["implant"]).drop_columns(["implant", "candidate"])
    csv.write_csv(implants, files.implants)
    return files
