import pyarrow as pa
import pytest

from skyglean.sky.errors import InputError
from skyglean.sky.stacks.implants import UNMATCHED, match_implants, read_implants

COLUMNS = ("ra_deg", "dec_deg", "mjd_utc", "rate_ra_arcsec_per_hour", "rate_dec_arcsec_per_hour")
ARCSEC = 1 / 3600
IMPLANT = (ARCSEC, 60.0, 60000.0, -3.0, 0.0)


def table(*rows):
    return pa.Table.from_pylist(
        [dict(zip(COLUMNS, row, strict=True)) for row in rows],
        pa.schema((name, pa.float64()) for name in COLUMNS),
    )


@pytest.mark.parametrize(
    ("candidate", "matches"),
    [
        ((360 - 11 * ARCSEC, 60, 60000 + 2 / 24, -3.2, 0.1), True),
        ((ARCSEC, 60, 60000 + 2 / 24, -3, 0), False),
        ((ARCSEC, 60, 60000, 3, 0), False),
        ((360 - 143 * ARCSEC, 60, 60001, -3, 0), False),
        ((ARCSEC, 60, None, None, None), True),
        ((None, None, 60000, -3, 0), False),
    ],
    ids=["moved past RA 0", "stayed", "reversed", "another night", "no time or rate", "nowhere"],
)
def test_a_match_needs_the_place_the_rate_and_the_night(candidate, matches):
    found = match_implants(table(IMPLANT), table(candidate))
    assert found.candidate_of_implant.tolist() == [0 if matches else UNMATCHED]


def test_duplicates_are_all_implants_and_the_missed_are_listed():
    missed, near, stranger = (9, 9, 60000, 0, 0), (2 * ARCSEC, *IMPLANT[1:]), (5, 5, 60000, 0, 0)
    found = match_implants(table(missed, IMPLANT), table(near, stranger, IMPLANT))
    assert found.candidate_of_implant.tolist() == [UNMATCHED, 2]
    assert found.implant_of_candidate.tolist() == [1, UNMATCHED, 1]


def test_a_search_that_found_nothing_missed_every_implant():
    assert match_implants(table(IMPLANT), table()).candidate_of_implant.tolist() == [UNMATCHED]


def test_candidates_without_positions_are_refused():
    with pytest.raises(InputError, match="candidates have no sky positions"):
        match_implants(table(IMPLANT), pa.table({"id": ["a"]}))


def test_a_list_of_implants_needs_magnitudes(tmp_path):
    (tmp_path / "fakes.csv").write_text("RA,Dec\n10.5,-3.2\n")
    with pytest.raises(InputError, match=r"fakes\.csv: Implants need a column for mag"):
        read_implants(tmp_path / "fakes.csv")
