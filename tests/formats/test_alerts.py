import gzip
import io
import json
from copy import deepcopy
from functools import partial

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lsst.alert.packet import SchemaRegistry, simulate_alert

from skyglean.sky.candidates import unit_of
from skyglean.sky.errors import InputError
from tests.formats.making import image_bytes, load, peak, ramp, sky_header, stamp_wcs

LONG_ID = 170587115523932323
TAI = 60000.5 + 37 / 86400


def record(name, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": k, "type": v} for k, v in fields.items()],
    }


SOURCE = record(
    "source",
    diaSourceId="long",
    diaObjectId="long",
    ssObjectId="long",
    band="string",
    **dict.fromkeys(("ra", "dec", "midpointMjdTai", "psfFlux"), "double"),
)
RUBIN = record("alert", diaSource=SOURCE, diaObject="null", cutoutScience=["null", "bytes"])


def rubin_alert(cutout=None, band="r"):
    source = {"diaSourceId": LONG_ID, "diaObjectId": 0, "ssObjectId": LONG_ID + 2, "band": band}
    source |= {"ra": 150.0, "dec": 2.0, "midpointMjdTai": TAI, "psfFlux": 3631.0}
    return {"diaSource": source, "diaObject": None, "cutoutScience": cutout}


def avro(writer, schema, content):
    stream = io.BytesIO()
    writer(stream, schema, content)
    return stream.getvalue()


def load_ztf(tmp_path, cutout, **fields):
    candidate = {"ra": 1.0, "dec": 2.0, "jd": 2460001.0, "exptime": 30.0, "fid": 2, "magpsf": 18.0}
    alert = {
        "objectId": "ZTF23a",
        "candid": LONG_ID,
        "candidate": candidate
        | {"isdiffpos": "f", "ssdistnr": -999.0, "ssnamenr": "null"}
        | fields,
        "prv_candidates": [
            {"jd": 2460000.0 - n, "fid": 1, "magpsf": m} for n, m in enumerate([19.0, None])
        ],
        "cutoutScience": {"stampData": gzip.compress(cutout)},
    }
    pq.write_table(pa.Table.from_pylist([alert]), tmp_path / "part-0")
    return load(tmp_path / "part-0")


def test_a_ztf_alert_has_its_exact_id_mid_exposure_and_history(tmp_path):
    result = load_ztf(tmp_path, image_bytes(ramp(63, 63)))
    [row] = result.rows
    assert (row["id"], row["band"], row["mag"], row["isdiffpos"]) == (str(LONG_ID), "r", 18, False)
    assert row["mjd_utc"] == pytest.approx(60000.5 + 15 / 86400, abs=1e-9, rel=0)
    assert not {"ssdistnr", "ssnamenr", "jd", "candid"} & row.keys()
    assert [(point["value"], point["band"]) for point in row["light_curve"]] == [
        (19, "g"),
        (18, "r"),
    ]
    assert unit_of(result.schema.field("light_curve")) == "mag"


def test_a_ztf_stamp_opens_despite_its_simple_card_with_north_at_the_top(tmp_path):
    cutout = b"SIMPLE  = T".ljust(80) + image_bytes(ramp(63, 63))[80:]
    [stamp] = load_ztf(tmp_path, cutout).stamps
    np.testing.assert_array_equal(stamp.pixels[0], ramp(63, 63)[::-1])


@pytest.mark.parametrize(("ypos", "source_row"), [(26.8, 26), (3054.0, 31)])
def test_a_ztf_stamp_is_padded_where_the_chip_ended(tmp_path, ypos, source_row):
    pixels = np.zeros((58, 63), np.float32)
    pixels[source_row, 31] = 1
    [stamp] = load_ztf(tmp_path, image_bytes(pixels), xpos=900.0, ypos=ypos).stamps
    assert (stamp.pixels.shape, peak(stamp.pixels[0])) == ((1, 63, 63), (31, 31))


def test_a_damaged_cutout_costs_only_the_stamp(tmp_path):
    result = load_ztf(tmp_path, b"not an image")
    assert (len(result.rows), result.stamps) == (1, [])
    assert [remark.reason for remark in result.amended] == ["A cutout is damaged"]


def test_an_asteroid_alert_loads_under_its_source_id_in_utc(write):
    [row] = load(write("a", avro(fastavro.writer, RUBIN, [rubin_alert()]))).rows
    assert (row["id"], row["ssObjectId"]) == (str(LONG_ID), str(LONG_ID + 2))
    assert "diaObjectId" not in row
    assert row["mjd_utc"] == row["light_curve"][0]["mjd_utc"]
    assert row["mjd_utc"] == pytest.approx(60000.5, abs=1e-9, rel=0)
    assert row["mag"] == pytest.approx(22.5, abs=1e-3)


@pytest.mark.parametrize("has_ctype", [False, True])
def test_a_rubin_stamp_at_an_edge_is_centred_with_its_wcs(write, has_ctype):
    pixels, header = np.zeros((20, 31), np.float32), sky_header(CRPIX1=16, CRPIX2=5)
    pixels[4, 15] = 1
    if not has_ctype:
        del header["CTYPE*"]
    alert = rubin_alert(image_bytes(pixels, header))
    [stamp] = load(write("a", avro(fastavro.writer, RUBIN, [alert]))).stamps
    assert (stamp.pixels.shape, peak(stamp.pixels[0])) == ((1, 31, 31), (15, 15))
    assert stamp_wcs(stamp).pixel_to_world_values(15, 15) == pytest.approx((150, 2))


@pytest.mark.parametrize("number", [400, 900])
def test_a_confluent_message_is_read_with_the_schema_it_names(write, number):
    schema = SchemaRegistry.all_schemas_from_filesystem().get_by_id(number).definition
    alert = simulate_alert(deepcopy(schema))  # It alters the schema that it is given.
    alert["diaSource"] |= {"diaSourceId": LONG_ID, "ra": 1.0, "dec": 2.0, "decl": 2.0}
    message = number.to_bytes(5) + avro(fastavro.schemaless_writer, schema, alert)
    [row] = load(write("a.avro", message)).rows
    assert (row["id"], row["dec_deg"]) == (str(LONG_ID), 2)


def test_a_bare_roman_alert_needs_its_schema(write, tmp_path):
    path = write("a.avro", avro(fastavro.schemaless_writer, RUBIN, rubin_alert(band="F158")))
    with pytest.raises(InputError, match="need --schema"):
        load(path)
    write("schema/source.avsc", json.dumps(SOURCE))
    whole = record("alert", diaSource="source", diaObject="null", cutoutScience=["null", "bytes"])
    write("schema/alert.avsc", json.dumps(whole))
    [row] = load(path, schema=tmp_path / "schema").rows
    assert (row["id"], row["band"], row.get("obscode")) == (str(LONG_ID), "F158", None)


def test_a_truncated_file_is_refused_alone_and_listed_among_others(write):
    whole = avro(fastavro.writer, RUBIN, [rubin_alert()])
    cut = write("cut.avro", whole[:-30])
    with pytest.raises(InputError, match=r"cut\.avro: The file is damaged or cut short"):
        load(cut)
    assert [remark.place for remark in load(cut, write("a.avro", whole)).skipped] == ["cut.avro"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(rubin_alert()).encode("utf-8-sig"),
        avro(partial(fastavro.writer, codec="snappy"), RUBIN, [rubin_alert()]),
    ],
    ids=["JSON saved on Windows", "Snappy"],
)
def test_other_packings_are_read(write, content):
    assert load(write("alerts", content)).column("id") == [str(LONG_ID)]
