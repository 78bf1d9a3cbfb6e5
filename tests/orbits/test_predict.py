import csv

import pytest

from skyglean.commands.predict import predict
from skyglean.sky.errors import InputError
from tests.orbits.bodies import START, TWO_NIGHTS, body, moved, seen

HEADER = "object,mjd_utc,ra_deg,dec_deg,obscode\n"


def rows(name, detections):
    values = zip(detections.mjd_utc, detections.ra_deg, detections.dec_deg, strict=True)
    return "".join(f"{name},{mjd},{ra},{dec},568\n" for mjd, ra, dec in values)


@pytest.fixture
def run(tmp_path):
    def run(targets, name="a", more=""):
        known, at, output = (tmp_path / file for file in ("known.csv", "at.csv", "out.csv"))
        known.write_text(HEADER + rows(name, seen(body(), TWO_NIGHTS)) + more)
        at.write_text(targets)
        predict(known, at, output)
        return list(csv.DictReader(output.read_text().splitlines()))

    return run


def test_each_target_gets_a_place_an_area_and_a_level(run):
    true = seen(body(), [20, 6, 6])
    far, near, wrong = run(HEADER + rows("a", moved(true, 2, 10)))
    assert float(near["ra_deg"]) == pytest.approx(true.ra_deg[1], abs=1 / 3600)
    assert float(near["area_99_arcsec2"]) < float(far["area_99_arcsec2"])
    assert float(near["credible_level"]) < 0.9 < 0.99 < float(wrong["credible_level"]) <= 1
    assert wrong["ra_deg"] == near["ra_deg"]


def test_targets_need_only_a_time_and_an_observer(run):
    (row,) = run(f"mjd_utc,obscode\n{START + 6},568\n")
    assert row["object"] == "a"
    assert "credible_level" not in row


def test_an_object_without_an_orbit_says_why_and_spares_the_rest(run, capsys):
    bad, good = run(f"{HEADER}b,{START},,,568\na,{START + 6},,,568\n")
    assert (bad["ra_deg"], bad["problem"]) == ("", "No known detection is of this object.")
    assert float(good["area_99_arcsec2"]) > 0
    assert "Predicted 1 of 2" in capsys.readouterr().err


def test_no_prediction_at_all_is_an_error(run):
    with pytest.raises(InputError, match="b: No known detection"):
        run(f"{HEADER}b,{START},,,568\n")


def test_a_name_cannot_run_as_a_formula(run):
    (row,) = run(f"{HEADER}=1+1,{START},,,568\n", name="=1+1")
    assert row["object"] == "'=1+1"


def test_an_input_is_never_overwritten(tmp_path):
    with pytest.raises(InputError, match="one of the inputs"):
        predict(tmp_path / "known.csv", tmp_path / "at.csv", tmp_path / "at.csv")


def test_known_detections_without_names_cannot_serve_named_targets(run):
    with pytest.raises(InputError, match="need an object column"):
        run(f"{HEADER}a,{START},,,568\n", name="")


def test_a_known_object_that_no_target_names_is_pointed_out(run, capsys):
    run(f"{HEADER}a,{START},,,568\n", more=rows("A", seen(body(), [9])))
    assert "not among the targets: A." in capsys.readouterr().err
