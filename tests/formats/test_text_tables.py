import csv
import io

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skyglean.sky.candidates import unit_of
from skyglean.sky.errors import InputError
from skyglean.sky.formats import read_table
from skyglean.sky.formats.tables import splitting
from tests.formats.making import load

CLEAN = "id,ra,dec,flux\n007,10.5,-0.25,1234.5\n008,11.25,3.5,\n"
ROWS = [
    {"id": "007", "ra_deg": 10.5, "dec_deg": -0.25, "flux": 1234.5},
    {"id": "008", "ra_deg": 11.25, "dec_deg": 3.5, "flux": None},
]
VARIATIONS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "letter case": CLEAN.replace("id,ra,dec", "ID,R.A.,Dec (deg)"),
    "padding": CLEAN.replace(",", " , "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Candidates, night 2\n\n" + CLEAN,
    "padded title": "Candidates,,,\n,,,\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN + "# the end\n",
    "commented header": "# " + CLEAN,
    "a word for missing": CLEAN.replace("3.5,", "3.5,N/A"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "typeset minus": CLEAN.replace("-", "−"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "spaces": "id ra dec flux\n007  10.5 -0.25 1234.5\n  008 11.25 3.5 nan\n",
    "spaced thousands": CLEAN.replace("1234.5", "1\u00a0234.5"),
    "units": CLEAN.replace("flux\n", "flux\n,[deg],deg,-\n"),
    "a rule": CLEAN.replace("flux\n", "flux\n---,---,---,---\n"),
    "units and a rule": CLEAN.replace("flux\n", "flux\n,deg,deg,Jy\n---,---,---,---\n"),
}


@pytest.mark.parametrize("text", VARIATIONS.values(), ids=VARIATIONS)
def test_a_variation_reads_like_the_clean_file(write, text):
    assert load(write("cands.txt", text)).rows == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "cands.csv: The file is empty"),
        ("id,ra,dec\n", "cands.csv: There are no candidates"),
        (CLEAN + "009,12", r"cands.csv, line 4: .* has 2 fields, not 4"),
        ("1,10.5,3\n2,11.5,4\n", "cands.csv: The table has no header"),
        ('id,flux\na,"1,234"\n', "decimals or thousands.* 1,234 with --decimal"),
        (CLEAN.encode("utf-16"), "cands.csv: .*UTF-8"),
        ("id,note\na,é\n".encode("latin-1"), "cands.csv: The text is not UTF-8"),
    ],
)
def test_a_bad_table_gets_a_message(write, content, message):
    with pytest.raises(InputError, match=message):
        load(write("cands.csv", content))


@pytest.mark.parametrize(("decimal", "flux"), [(",", 1.234), (".", 1234)])
def test_an_option_settles_a_doubtful_comma(write, decimal, flux):
    path = write("cands.csv", 'id,flux\na,"1,234"\n')
    assert load(path, decimal=decimal).column("flux") == [flux]


def test_the_last_block_decides_the_type_of_the_first(write, monkeypatch):
    monkeypatch.setattr(splitting, "_BLOCK_BYTES", 256)
    lines = "".join(f"c{row},1,2\n" for row in range(200))
    result = load(write("cands.csv", f"id,a,b\n{lines}last,0.5,two\n"))
    assert len(result.chunks) > 3
    assert {tuple(chunk.catalogue.schema.types[1:]) for chunk in result.chunks} == {
        (pa.float64(), pa.string())
    }
    assert [remark.place for remark in result.amended] == ["cands.csv, row 201, column b"]


def test_named_columns_stay_as_typed(write):
    table = read_table(write("t.csv", "stn,ra (deg)\n568,1.50\n1e3,2\n"), text_columns=["STN"])
    assert table.to_pydict() == {"stn": ["568", "1e3"], "ra (deg)": [1.5, 2]}
    assert unit_of(table.field(1)) == "deg"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.from_regex(r"[0-9a-z][0-9a-z ,;\".e+]{0,20}[0-9a-z]", fullmatch=True),
            st.floats(allow_nan=False, allow_infinity=False),
            st.integers(-(2**63), 2**63 - 1),
        ),
        min_size=1,
    ),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("|", ".")]),
)
def test_what_the_csv_module_writes_comes_back_exactly(write, rows, marks):
    delimiter, decimal = marks
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter)
    writer.writerow(["id", "flux", "count"])
    writer.writerows((name, repr(flux).replace(".", decimal), n) for name, flux, n in rows)
    table = read_table(write("t.csv", stream.getvalue()))
    assert [tuple(row.values()) for row in table.to_pylist()] == rows
