from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from skyglean.sky.astrometry.reading import read_known
from skyglean.sky.errors import InputError
from skyglean.sky.orbits.detections import Detections
from skyglean.sky.orbits.fit import fit
from skyglean.sky.rescue.index import Index
from skyglean.sky.rescue.search import search
from tests.orbits.bodies import body, moved, seen, strangers

KNOWN = seen(body(), [0, 4], rates=True)
LOST = seen(body(), [7], rates=True, seed=1)
CROWD = strangers(LOST, 5000, side_arcsec=100, seed=3)


@pytest.fixture(scope="module")
def orbits():
    return fit(KNOWN)


def best(orbits, rejects, **options):
    return search(orbits, Index(rejects), **options).matches[0]


def test_the_lost_detection_comes_first_among_strangers(orbits):
    matches, (sighting,) = search(orbits, Index(strangers(LOST, 3, 1) + LOST + CROWD))
    assert matches[0].row == 3
    assert matches[0].chance < 0.02 < matches[1].chance
    assert matches[0].rate_residual_arcsec_per_hour == pytest.approx((0, 0), abs=0.6)
    assert {match.row for match in matches} <= set(sighting.rows)


@pytest.mark.parametrize(
    "change", [{"mag": np.array([21.0])}, {"rate_arcsec_per_hour": np.array([[-1.0, 1.5]])}]
)
def test_a_wrong_rate_or_magnitude_loses_to_a_worse_position(orbits, change):
    assert best(orbits, replace(LOST, **change) + moved(LOST, 0, 0.15) + CROWD).row == 1


def test_rejects_without_rates_or_magnitudes_match_by_position_with_less_certainty(orbits):
    rejects = LOST + CROWD[:300]
    bare = replace(rejects, mag=rejects.mag * np.nan)
    bare = replace(bare, rate_arcsec_per_hour=rejects.rate_arcsec_per_hour * np.nan)
    match = best(orbits, bare)
    assert match.row == 0
    assert np.isnan(match.mag_residual)
    assert match.chance > best(orbits, rejects).chance


def test_searching_for_more_objects_raises_the_chance(orbits):
    one, fifty = (best(orbits, LOST + CROWD, objects_searched=n).chance for n in (1, 50))
    assert fifty == pytest.approx(1 - (1 - one) ** 50)


def test_a_match_in_a_clump_counts_for_less(orbits):
    clump = strangers(LOST, 60, side_arcsec=4, seed=1)
    odds = [best(orbits, LOST + CROWD + extra).log10_odds for extra in (clump[:0], clump)]
    assert odds[1] < odds[0] - 0.5


def test_chances_are_calibrated_where_there_is_nothing_to_find(orbits):
    searches = (search(orbits, Index(strangers(LOST, 800, 60, seed))) for seed in range(150))
    chances = np.array([matches[0].chance if matches else 1 for matches, _ in searches])
    assert np.mean(chances <= 0.05) < 0.1
    assert 0.2 < np.mean(chances <= 0.4) < 0.5


def test_each_reject_is_judged_at_its_own_time_in_every_epoch(orbits):
    rejects = seen(body(), [-3, 7.02, 7.04, 7.055, 10], rates=True, seed=2)
    matches, sightings = search(orbits, Index(rejects))
    assert sorted(match.row for match in matches) == [0, 1, 2, 3, 4]
    assert max(match.credible_level for match in matches) < 0.9
    assert len(sightings) == 3


def test_known_epochs_other_fields_and_other_years_are_not_searched(orbits):
    rejects = KNOWN + moved(LOST, 0, 36_000) + seen(body(), [730])
    assert search(orbits, Index(rejects)) == ([], [])


def test_rejects_without_a_place_are_counted(orbits):
    index = Index(Detections.from_table(pa.table({"id": ["a", "b"]})))
    assert index.unplaced == 2
    assert search(orbits, index) == ([], [])


def test_rejects_without_an_observer_are_refused():
    with pytest.raises(InputError, match="observer is missing"):
        Index(replace(LOST, obscode=np.array([""])))


@pytest.mark.parametrize("name", ["2003 BF91", "2003 BG91", "2003 BH91"])
def test_objects_seen_by_hst_are_recovered_from_their_earlier_points(shared_data, name):
    track = read_known(shared_data / "orbits" / "reference" / "hst_2003_tnos.ades.csv")[name]
    early = track.mjd_utc < track.mjd_utc[0] + 5
    matches, _ = search(fit(track[early]), Index(track[~early]))
    assert sum(match.credible_level < 0.99 for match in matches) == np.sum(~early)


def test_the_index_finds_every_reject_in_the_region(orbits):
    rejects = strangers(seen(body(), [30]), 20_000, side_arcsec=400)
    _, (sighting,) = search(orbits, Index(rejects))
    levels = sighting.region.credible_level(
        sighting.region.to_plane(rejects.ra_deg, rejects.dec_deg)
    )
    assert len(sighting.rows) > 20
    assert sorted(sighting.rows) == np.flatnonzero(levels <= 0.999).tolist()
