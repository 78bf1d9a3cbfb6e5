import json
import subprocess
import sys
from dataclasses import asdict, fields

import pytest
import typer
from typer.testing import CliRunner

from skyglean.commands.inspect import inspect as command
from skyglean.sky.errors import InputError
from skyglean.sky.formats import ReadOptions, inspect, read, stamp_files
from tests.formats.making import picture_bytes


def run(*arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def test_json_has_the_format_rows_and_first_candidate(write):
    path = write("a.csv", "key,lon,lat\n007,1.5,2\nb,3,4\n")
    facts = json.loads(
        run(path, "--json", "--id-column=key", "--ra-column=lon", "--dec-column=lat")
    )
    assert (facts["format"], facts["rows"]) == ("csv", 2)
    assert facts["first"] == {"id": "007", "ra": 1.5, "dec": 2, "mjd_utc": None}


def test_the_summary_shows_stamps_roles_and_remarks(write):
    pictures = [write(f"{name}.png", picture_bytes()) for name in "ab"]
    text = run(*pictures, "--catalogue", write("c.csv", "objid,RAJ2000,DEJ2000\na,1,2\n"))
    assert "8 × 8 pixels: grey" in text
    assert "ra_deg from RAJ2000" in text
    assert "1 × No row in the catalogue (first at b)" in text


def test_an_empty_table_has_no_candidates(write):
    assert "no candidates" in run(write("a.csv", "id,ra,dec\n"))


@pytest.fixture
def many_pictures(write, tmp_path):
    for number in range(1100):
        write(f"{number}.png", picture_bytes())
    return tmp_path


def test_a_preview_counts_every_file_but_decodes_few(many_pictures, monkeypatch):
    decoded, decode = [], stamp_files.decode_picture
    monkeypatch.setattr(stamp_files, "decode_picture", lambda *a: decoded.append(a) or decode(*a))
    preview = inspect([many_pictures], ReadOptions())
    assert (preview.rows, preview.is_estimate, len(preview.stamps)) == (1100, False, 8)
    assert len(decoded) < 550


def test_progress_rises_to_one(many_pictures):
    fractions = []
    list(read([many_pictures], ReadOptions(), fractions.append))
    assert fractions == sorted(fractions)
    assert 0 < fractions[0] < fractions[-1] == 1


def test_options_survive_json_and_explain_themselves():
    options = ReadOptions(catalogue="c.csv", stamp_size=32, zero_point=31.4)
    assert ReadOptions(**json.loads(json.dumps(asdict(options)))) == options
    assert all(each.metadata["help"] and each.default is None for each in fields(ReadOptions))


@pytest.mark.parametrize("option", [{"frame": "j2000"}, {"stamp_size": 0}])
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=r"^--(frame|stamp-size) is"):
        ReadOptions(**option)


def test_declaring_the_command_imports_no_parser():
    code = "import sys, skyglean.commands.inspect; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pyarrow", "astropy"} & set(loaded)
