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
