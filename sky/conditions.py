"""A test on one catalogue column, as people type it: `drb < 0.5`, `class = bogus`, `rejected`."""

import operator
import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from skyglean.sky.errors import InputError

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
}
_SYNTAX = re.compile(r"([^<>=!]+)(?:(<=|>=|==|!=|<|>|=)([^<>=]+))?")
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}


@dataclass(frozen=True)
class Condition:
    column: str
    comparison: str = ""  # Empty for a column that is itself true or false.
    value: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _SYNTAX.fullmatch(text.strip())
        if not match:
            raise InputError(
                f"“{text}” is not a condition. Write one such as “drb < 0.5” or “class = bogus”, "
                "or name a column of true and false."
            )
        return cls(*(part.strip().strip("'\"") for part in match.groups("")))

    def __str__(self) -> str:
        return f"{self.column} {self.comparison} {self.value}".strip()

    def column_in(self, table: pa.Table) -> pa.ChunkedArray:
        names = {name.casefold(): name for name in table.column_names}
        name = self.column if self.column in names.values() else names.get(self.column.casefold())
        if name is None or pa.types.is_nested(table[name].type):
            raise InputError(
                f"“{self}” cannot be tested: there is no such column among "
                f"{', '.join(table.column_names)}."
            )
        return table[name]

    def holds(self, table: pa.Table) -> NDArray[np.bool_]:
        """Row by row. A missing value passes only the test `= none`."""
        column = self.column_in(table)
        if not self.comparison:
            return self._as_truths(column)
        compare = _COMPARISONS[self.comparison]
        present = ~np.asarray(column.is_null(nan_is_null=True))

        if self.value.lower() == "none" and compare in (operator.eq, operator.ne):
            return present if compare is operator.ne else ~present
        if pa.types.is_boolean(column.type):
            return present & compare(
                self._as_truths(column), self._as_truths(pa.array([self.value]))
            )
        if pa.types.is_string(column.type):
            if compare not in (operator.eq, operator.ne):
                raise InputError(f"“{self}” cannot be tested: {self.column} is text. Use = or !=.")
            is_equal = pc.equal(_lower(column), _lower(pa.array([self.value]))[0])
            return present & compare(np.asarray(is_equal.fill_null(False)), True)
        # As floats, neighbouring 19-digit numbers would be equal.
        if pa.types.is_integer(column.type) and re.fullmatch(r"[+-]?\d{1,30}", self.value):
            return present & compare(np.asarray(column.fill_null(0)), int(self.value))
        try:
            return present & compare(np.asarray(column), float(self.value))
        except ValueError as error:
            raise InputError(f"“{self}” cannot be tested: {self.value} is not a number.") from error

    def _as_truths(self, column: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
        words = _lower(column.cast(pa.string()))
        if odd := set(words.unique().drop_null().to_pylist()) - {"", *_TRUTHS}:
            raise InputError(f"“{self}” cannot be tested: “{min(odd)}” is neither true nor false.")
        return np.asarray(pc.is_in(words, pa.array([word for word in _TRUTHS if _TRUTHS[word]])))


def _lower(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.utf8_lower(pc.utf8_trim_whitespace(text))
