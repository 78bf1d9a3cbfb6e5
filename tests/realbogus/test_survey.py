from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from skyglean.sky import formats
from skyglean.sky.simulation.survey.design import Design
from skyglean.sky.simulation.survey.fields import simulate
from skyglean.sky.stacks.implants import UNMATCHED, match_implants, read_implants
from skyglean.workers.stack_search import SURVEY_READ_OPTIONS, write_survey

SMALL = Design(side_px=160, objects=6, implants=12, brightest_mag=23, faintest_mag=26)


def imported(paths):
    chunks = formats.read(paths, SURVEY_READ_OPTIONS)
    return pa.concat_tables([chunk.catalogue for chunk in chunks], promote_options="default")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_survey(SMALL, tmp_path_factory.mktemp("survey"), with_reversed=True)


def test_imported_results_hold_the_bright_implants_and_miss_the_faint(files):
    implants, candidates = read_implants(files.implants), imported(files.results)
    rows, mag = (
        match_implants(implants, candidates).candidate_of_implant,
        implants["mag"].to_numpy(),
    )
    found = rows != UNMATCHED
    assert found[mag < 24.6].mean() > 0.75
    assert found[mag > 25.4].mean() < 0.25
    bright = found & (mag < 24.6)
    assert np.median(candidates["mag"].to_numpy()[rows[bright]] - mag[bright]) == pytest.approx(
        0, abs=0.15
    )
    assert len(candidates) > 5 * found.sum()


def test_the_truth_names_imported_candidates(files):
    named = {name for name in formats.read_table(files.truth)["candidate"].to_pylist() if name}
    assert named
    assert named < set(imported(files.results)["id"].to_pylist())


def test_reversed_velocities_find_only_bogus(files):
    negatives = imported(files.reversed_results)
    matches = match_implants(read_implants(files.truth), negatives)
    assert len(negatives) > 50
    assert (matches.implant_of_candidate == UNMATCHED).all()


def test_objects_keep_to_their_rates_from_epoch_to_epoch():
    first, second, _ = ({r["object"]: r for r in v.sources.to_pylist()} for v in simulate(SMALL))
    assert len(first.keys() & second.keys()) >= 9
    for name in first.keys() & second.keys():
        moved_arcsec = (second[name]["dec_deg"] - first[name]["dec_deg"]) * 3600
        assert moved_arcsec / 48 == pytest.approx(first[name]["rate_dec_arcsec_per_hour"], abs=0.03)


def test_a_wrong_psf_changes_the_implants_and_nothing_else():
    def difference(design):
        right, wrong = (next(simulate(replace(design, implant_fwhm_ratio=r))) for r in (1, 1.4))
        return np.nanmax(np.abs(right.stack.images - wrong.stack.images))

    assert difference(SMALL) > 1
    assert difference(replace(SMALL, implants=0)) == 0
