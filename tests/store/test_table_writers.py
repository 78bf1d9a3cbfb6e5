import io

import numpy as np
import pyarrow as pa
import pytest
from astropy.table import Table

from skyglean.sky.export import WRITERS, Selection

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
