import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest

from skyglean.ml.realbogus.alarm import compare_with_implants
from skyglean.ml.realbogus.completeness import completeness
from skyglean.ml.realbogus.doubt import doubt, psf_likeness
from skyglean.sky.stacks.psf import moffat
from skyglean.sky.stamps import Stamp

RNG = np.random.default_rng(0)
MAG, LUCK, WHIM = RNG.uniform(22, 27, 3000), RNG.random(3000), RNG.random(3000)


def found_to(half_mag):
    return expit((half_mag - MAG) / 0.2) > LUCK


def test_each_stage_is_conditional_on_the_one_before():
    stages = {"search": found_to(25), "model": found_to(24.8), "people": WHIM < 0.9}
    search, model, people = completeness(MAG, stages, resamples=60)
    assert search.half_mag.low < 25 < search.half_mag.high
    assert model.depth_loss_mag.low < 0.2 < model.depth_loss_mag.high < 0.26
    assert people.entered == model.passed
    assert people.conditional.value[:5] == pytest.approx(0.9, abs=0.06)
    assert people.end_to_end.value[-1] == 0
    assert (people.curve.low <= people.curve.high).all()
    # Losing a tenth at every magnitude costs depth too.
    assert people.half_mag.value == pytest.approx(24.8 + 0.2 * np.log(0.8), abs=0.05)


def test_implants_that_people_have_not_seen_are_not_counted_as_lost():
    stages = {"search": found_to(25), "people": WHIM < 0.2}
    search, people = completeness(MAG, stages, judged={"people": WHIM < 0.2}, resamples=20)
    assert people.passed == people.entered < search.passed / 4
    assert people.depth_loss_mag.value == pytest.approx(0, abs=0.05)
    assert len(completeness(MAG, stages, judged={"people": WHIM < 0}, resamples=2)) == 1


def test_bins_have_wilson_intervals():
    bins = completeness(MAG, {"search": WHIM < 0.7}, resamples=2)[0].conditional
    first = WHIM[MAG.min() + np.ptp(MAG) / 12 > MAG] < 0.7
    expected = binomtest(first.sum(), len(first)).proportion_ci(method="wilson")
    assert (bins.low[0], bins.high[0]) == pytest.approx(expected)


def test_repeats_of_one_object_do_not_narrow_the_interval():
    def width(**options):
        passed = {"search": np.tile(found_to(25)[:300], 9)}
        half = completeness(np.tile(MAG[:300], 9), passed, resamples=60, **options)[0].half_mag
        return half.high - half.low

    assert width(groups=np.tile(np.arange(300), 9)) > 2 * width()


@pytest.mark.parametrize("found", [MAG > 0, MAG < 0, WHIM < 0.3], ids=["all", "none", "a third"])
def test_a_curve_that_never_crosses_a_half_has_no_depth(found):
    assert np.isnan(completeness(MAG, {"search": found}, resamples=5)[0].half_mag.value)


def test_too_few_sources_give_no_report():
    assert completeness(MAG[:3], {"search": found_to(25)[:3]}) == []


def test_two_bright_real_rejects_raise_the_alarm():
    snr = np.r_[np.full(300, 45.0), np.full(2000, 6.0), 51, 40, 44, np.full(500, 6.0)]
    is_implant = np.arange(len(snr)) < 2300
    rejected = (snr < 10) & (WHIM[: len(snr)] < 0.3)
    assert not compare_with_implants(snr, is_implant, rejected).fires
    rejected[2300:2302] = True
    alarm = compare_with_implants(snr, is_implant, rejected)
    assert alarm.fires
    assert (alarm.real_rejected.count, alarm.real_rejected.of) == (2, 3)


def test_real_sources_that_are_merely_fainter_raise_no_alarm():
    is_implant = np.arange(3000) < 1500
    snr = 5 + np.where(is_implant, 30, 4) * WHIM
    rejected = expit(7 - snr) > LUCK
    assert rejected[~is_implant].mean() > 3 * rejected[is_implant].mean()
    assert not compare_with_implants(snr, is_implant, rejected).fires


def test_only_a_steady_point_source_is_psf_like(sample):
    both = sample(40, seed=0)
    likeness = psf_likeness(both.stamps)
    assert likeness[both.is_real].min() > likeness[~both.is_real].max()

    sky = RNG.normal(size=(1, 21, 21)).astype("f4")
    shapes = [moffat(10, 3), moffat(10, 3, elongation=20), moffat(10, 3) - moffat(10, 3, x=2)]
    point, streak, dipole, none = psf_likeness(
        [*(Stamp(sky + 400 * shape, ("difference",)) for shape in shapes), None]
    )
    assert point > 0.9 > 0.6 > max(streak, dipole)
    assert np.isnan(none)


def test_the_second_look_starts_with_the_bright_point_like_and_newly_liked():
    snr = np.array([6, 50, 50, 6, np.nan])
    likeness = np.array([0.6, 0.05, 0.95, 0.6, np.nan])
    newest = np.array([0, 0, np.nan, 0.9, np.nan])
    assert np.argsort(-doubt(snr, likeness, newest)).tolist() == [3, 2, 4, 0, 1]
