import numpy as np
import pytest

from skyglean.ml.realbogus.calibration import Calibration
from skyglean.ml.realbogus.thresholds import Scores, Share, Thresholds, Verdict, preview
from skyglean.sky.errors import InputError

NONE = np.empty(0)


def agreed(probability):
    return Scores(np.asarray(probability, float), np.zeros(len(probability)))


def logits(real, bogus, seed):
    """Unit normals at ±2, whose log likelihood ratio is 4z."""
    return np.random.default_rng(seed).normal(np.repeat([2.0, -2.0], [real, bogus]))


def test_the_middle_and_the_disputed_go_to_people():
    scores = Scores(np.array([0.01, 0.5, 0.99, 0.01, 0.99]), np.array([0, 0, 0, 0.6, 0.6]))
    assert Thresholds(0.1, 0.9).judge(scores).tolist() == [
        Verdict.REJECT,
        Verdict.REVIEW,
        Verdict.ACCEPT,
        Verdict.REVIEW,
        Verdict.REVIEW,
    ]


def test_thresholds_in_the_wrong_order_are_refused():
    with pytest.raises(InputError, match="no higher than acceptance"):
        Thresholds(0.9, 0.1)


def test_a_cut_counts_the_disputed_among_those_it_keeps():
    scores = agreed(np.linspace(0, 0.99, 100))
    scores.disagreement[0] = 1
    kept = Thresholds(0.0).for_cut(scores, 25).keeps(scores)
    assert np.flatnonzero(kept).tolist() == [0, 97, 98, 99]


@pytest.mark.parametrize("bogus", [logits(0, 2000, seed=1), NONE], ids=["labels", "only implants"])
def test_calibration_recovers_the_likelihood_ratio_and_the_prevalence(bogus):
    fit = Calibration.fit(logits(2000, 0, seed=0), bogus, logits(400, 19_600, seed=2))
    assert fit.slope == pytest.approx(4, abs=0.5)
    assert fit.offset == pytest.approx(0, abs=0.3)
    assert fit.prevalence == pytest.approx(0.02, abs=0.003)


def test_without_a_stream_the_prevalence_is_the_given_one_or_the_labels():
    real, bogus = logits(100, 0, seed=0), logits(0, 300, seed=1)
    assert Calibration.fit(real, bogus, NONE).prevalence == pytest.approx(0.25)
    assert Calibration.fit(real, bogus, NONE, 0.01).prevalence == pytest.approx(0.01)


def test_purity_is_that_of_the_stream_and_not_of_the_balanced_labels():
    real, bogus = logits(2000, 0, seed=0), logits(0, 2000, seed=1)
    stream = logits(400, 19_600, seed=2)
    fit = Calibration.fit(real, bogus, stream)
    scores = [agreed(fit.probability(each)) for each in (stream, real, bogus)]
    thresholds = Thresholds(0.0).for_cut(scores[0], 25)
    kept, shown = thresholds.keeps(scores[0]), preview(thresholds, *scores)
    assert shown.fold == 25
    assert shown.purity == pytest.approx(kept[:400].sum() / 800, abs=0.04)
    assert shown.expected_real_rejected == pytest.approx((~kept[:400]).sum(), abs=8)
    assert shown.recall.value == pytest.approx(kept[:400].mean(), abs=0.02)


def test_a_mostly_real_stream_does_not_excuse_a_bogus_looking_stamp():
    rare, common = Calibration(1, 0, prevalence=0.02), Calibration(1, 0, prevalence=0.98)
    assert rare.threshold(0.5) == 0.5
    assert common.threshold(0.5) == pytest.approx(common.probability(0.0))
    assert common.disagreement(np.array([-8.0, -2.0])) < 0.5


def test_zero_false_positives_is_an_upper_bound():
    assert Share(0, 100).upper_bound == pytest.approx(1 - 0.05**0.01)
    assert str(Share(0, 100)) == "under 2.95% (0 of 100; 95% upper bound)"
    assert str(Share(3, 100)) == "3% (3 of 100)"
    assert str(Share(0, 0)) == "not measured"
