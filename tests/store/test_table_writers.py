import csv
import io
import re
import zipfile
from pathlib import PureWindowsPath

import numpy as np
import pyarrow as pa
import pytest
from astropy.io import fits
from astropy.table import Table

from skyglean.sky.candidates import with_unit
from skyglean.sky.export import WRITERS, Selection
from skyglean.sky.export.tables import as_fits_text
from skyglean.sky.formats import read_table
from skyglean.sky.stamps import Stamp

TABLE = pa.table(
    {
        "id": ["α Cen", "b", "c"],
        "count": [1705871155239323231, None, 999999],
        "small": pa.array([255, None, 0], pa.uint8()),
        "tiny": pa.array([-3, None, 5], pa.int8()),
        "flags": pa.array([65535, None, 0], pa.uint16()),
        "flux": [1.5, None, 2.0],
        "seen": [True, None, False],
    }
)


@pytest.mark.parametrize("name", ["ecsv", "fits", "votable"])
def test_missing_values_stay_missing_and_long_numbers_exact(tmp_path, name):
    path = tmp_path / f"out{WRITERS[name].suffix}"
    with path.open("wb") as stream:
        WRITERS[name].write(Selection(TABLE, lambda index: None), stream)
    table = Table.read(path)
    for column in TABLE.column_names[1:]:
        assert np.ma.array(table[column]).tolist() == TABLE[column].to_pylist(), column
    assert table["id"][0] == ("\\u03b1 Cen" if name == "fits" else "α Cen")


@pytest.mark.filterwarnings("ignore:It is strongly recommended")
def test_long_column_names_fit_a_fits_table_and_stay_apart(tmp_path):
    table = pa.table({"id": ["a"], "x" * 90: [1], "x" * 91: [2], "λ" * 20: [3]})
    with (tmp_path / "out.fits").open("wb") as stream:
        WRITERS["fits"].write(Selection(table, lambda index: None), stream)
    assert list(Table.read(tmp_path / "out.fits")[0]) == ["a", 1, 2, 3]


def test_users_text_stays_text_in_latex():
    stream = io.BytesIO()
    WRITERS["latex"].write(
        Selection(pa.table({"id": [r"[a_b] \input{x} 5%"]}), lambda index: None), stream
    )
    assert rb"{[}a\_b{]} \textbackslash{}input\{x\} 5\%" in stream.getvalue()


AWKWARD = [
    *("#1", "=1+1", "@a", "a\nb", 'a" b', "a'b", "a\x1bb", "</TD>&", "x}; box(1,1)", "é" * 200),
    *("../a", "..%2Fa", "C:a", "/a", "A", "a", "END", "$x^^5c$"),
]
NAMED = pa.table({"id": AWKWARD, "ra_deg": [1.0] * len(AWKWARD), "dec_deg": [2.0] * len(AWKWARD)})


def written(name, table):
    stream, stamp = io.BytesIO(), Stamp(np.zeros((1, 3, 3), np.float32), ("a\nEND",))
    WRITERS[name].write(Selection(table, lambda index: stamp), stream)
    return stream.getvalue()


@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
@pytest.mark.parametrize("name", ["ecsv", "fits", "votable"])
def test_users_text_stays_in_its_cell_and_its_heading(tmp_path, name):
    table = pa.table({"id": AWKWARD, **{text: range(len(AWKWARD)) for text in [*AWKWARD, "a_b"]}})
    path = tmp_path / f"out{WRITERS[name].suffix}"
    path.write_bytes(written(name, table))
    found = Table.read(path)
    assert list(found["id"]) == [as_fits_text(each) if name == "fits" else each for each in AWKWARD]
    assert [list(each) for each in found.itercols()][1:] == [[*range(len(AWKWARD))]] * (
        len(AWKWARD) + 1
    )
    assert read_table(path)["id"].to_pylist() == list(found["id"])


def test_a_line_of_a_note_is_no_comment_in_ecsv():
    text = written("ecsv", pa.table({"id": ["a", "b"], "note": ["x\n# y", "z # w"]})).decode()
    assert list(Table.read(text, format="ascii.ecsv")["note"]) == ["x # y", "z # w"]


def test_no_cell_or_heading_of_a_csv_starts_a_formula():
    rows = csv.reader(io.StringIO(written("csv", pa.table({"=a": [" +b", "@c", "-1.5"]})).decode()))
    assert list(rows) == [["'=a"], ["' +b"], ["'@c"], ["-1.5"]]


def test_each_id_makes_one_region():
    lines = written("regions", NAMED).decode().splitlines()[2:]
    assert [bool(re.fullmatch(r"circle\(\S+\) # text=\{[^{};]+\}", each)) for each in lines] == [
        True
    ] * len(AWKWARD)


def test_each_id_makes_one_file_in_the_zip_itself():
    with zipfile.ZipFile(io.BytesIO(written("stamps", NAMED))) as archive:
        names = archive.namelist()
        headers = [fits.Header.fromstring(archive.read(name)) for name in names]
    assert len(set(names)) == len(AWKWARD)
    assert all(PureWindowsPath(name).name == name and len(name.encode()) < 256 for name in names)
    assert [header["OBJECT"] for header in headers] == [*map(as_fits_text, AWKWARD)]


def test_a_contact_sheet_does_not_read_an_id_as_mathematics():
    assert written("sheet", pa.table({"id": [r"$\nothing{$"]})).startswith(b"%PDF")


def test_a_unit_that_fits_cannot_write_is_left_off():
    table = pa.table([[1.5]], schema=pa.schema([with_unit(pa.field("a", pa.float64()), "3 m")]))
    column = Table.read(io.BytesIO(written("fits", table)), format="fits")["a"]
    assert (list(column), column.unit) == ([1.5], None)
