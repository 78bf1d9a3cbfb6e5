import operator

import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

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


@given(
    st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False),
    st.integers() | st.floats(allow_nan=False),
    st.sampled_from(["lt <", "ge >=", "eq =", "ne !="]),
)
def test_a_comparison_agrees_with_python(cell, value, comparison):
    assume(type(cell) is type(value))
    name, sign = comparison.split()
    found = Condition.parse(f"a {sign} {value}").holds(pa.table({"a": [cell, None]}))
    assert found.tolist() == [getattr(operator, name)(cell, value), False]


def test_text_equals_itself_whatever_its_lower_case():
    assert Condition.parse("a = ΟΔΟΣ").holds(pa.table({"a": ["ΟΔΟΣ"]})).all()


def test_a_number_may_have_any_length():
    assert Condition.parse(f"gaia < {'9' * 5000}").holds(TABLE).tolist() == [True, True, False]
