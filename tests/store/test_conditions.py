import pyarrow as pa
import pytest

from skyglean.sky.conditions import Condition
from skyglean.sky.errors import InputError

TABLE = pa.table(
    {
        "drb": [0.1, 0.9, None],
        "Class": ["Bogus ", "real", None],
        "rejected": [True, False, None],
        "flag": [1, 0, None],
        "gaia": [1234567890123456705, 1234567890123456706, None],
    }
)


@pytest.mark.parametrize(
    "text",
    [
        "drb<0.5",
        " DRB <= 0.1",
        "drb != 0.9",
        "class = bogus",
        "class != 'real'",
        "rejected",
        "flag",
        "gaia = 1234567890123456705",
        "rejected == yes",
    ],
)
def test_condition_holds_for_the_first_row_and_never_for_a_missing_value(text):
    assert Condition.parse(text).holds(TABLE).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("drb < 0,5", "not a number"),
        ("class < 3", "is text"),
        ("drb", "neither true nor false"),
        ("0 < drb < 1", "not a condition"),
    ],
)
def test_unclear_condition_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        Condition.parse(text).holds(TABLE)
