"""A small file that asks for much is refused before the memory or the time is spent."""

import gzip
import io
import zipfile
from importlib import import_module

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from astropy.io import fits
from astropy.table import Table

from skyglean.sky.errors import InputError
from skyglean.sky.formats import files, limits, read_table, unpacking
from tests.formats.making import (
    avro_bytes,
    fits_bytes,
    image_bytes,
    load,
    ramp,
    sky_header,
    tarred,
    votable,
    zipped,
)

UNPACKS, COLUMNS = "It unpacks to over 200 times its own size", "may not have over 10,000 columns"
TABLE = fits_bytes(fits.PrimaryHDU(), fits.BinTableHDU(Table({"a": [1]})))
CUBE = fits_bytes(fits.PrimaryHDU(), fits.CompImageHDU(ramp(2, 8, 8)))
ALIASES = "".join(f"# a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def with_card(content, name, value):
    start = content.index(f"{name:8}=".encode())
    return content[:start] + fits.Card(name, value).image.encode() + content[start + 80 :]


def npy(*shape):
    stream = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue() + bytes(64)


OVERSIZED = {
    "line": (gzip.compress(b"id a\n1 " + b"2" * 2**23, 1), "A line may not exceed 8 MiB"),
    "csv": ("a," * 10_001 + "\n" + "1," * 10_001, COLUMNS),
    "sextractor": ("# 1 A a\n# 900000000 B b\n1 2\n", COLUMNS),
    "yaml": (f"# %ECSV 1.0\n# ---\n# a0: &a0 [1]\n{ALIASES}id\n", "aliases repeat too much"),
    "votable rows": (votable('name="a" datatype="long"', table='nrows="900000000"'), UNPACKS),
    "votable cell": (votable('name="a" datatype="long" arraysize="9000x9000"'), "256 MiB"),
    "fits pixels": (with_card(image_bytes(ramp(4, 4)), "NAXIS1", 10**9), "cut short"),
    "fits axes": (with_card(TABLE, "NAXIS", 10**9), "NAXIS cannot be 1000000000"),
    "fits fields": (with_card(TABLE, "TFIELDS", 10**9), "TFIELDS cannot be 1000000000"),
    "fits negative": (with_card(TABLE, "NAXIS2", -360), "NAXIS2 cannot be -360"),
    "fits planes": (with_card(CUBE, "ZNAXIS3", 10**9), UNPACKS),
    "npy": (npy(10**9, 64, 64), "cut short"),
    "npy empty": (npy(10**9, 0, 0), "no pixels"),
    "zip bzip2": (zipped({"a": b"id\n1\n"}, zipfile.ZIP_BZIP2), "another compression"),
    "avro xz": (avro_bytes({"id": "long"}, [{"id": 1}], "xz"), "with xz is not read"),
}


@pytest.mark.parametrize(("content", "message"), OVERSIZED.values(), ids=OVERSIZED)
def test_an_oversized_file_is_refused(write, content, message):
    with pytest.raises(InputError, match=f"^upload.*{message}"):
        load(write("upload", content))


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: gzip.compress(members["a"])])
def test_unpacking_is_bounded(write, monkeypatch, pack):
    monkeypatch.setattr(unpacking, "FREE_BYTES", 0)
    with pytest.raises(InputError, match=f"upload: {UNPACKS}"):
        load(write("upload", pack({"a": b"id\n" + b"1\n" * 2**21})))


@pytest.mark.parametrize(
    ("shape", "dtype", "message"),
    [
        ((10**9, 64, 64), "f4", UNPACKS),
        ((10**12,), [("a", "f4")], UNPACKS),
        ((1000, 1000), "S1000000", UNPACKS),
        ((1, 10**8), "f8", "256 MiB"),
    ],
)
def test_hdf5_may_not_declare_any_size(tmp_path, shape, dtype, message):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", shape, dtype, chunks=True)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "a.h5")


@pytest.mark.parametrize("chunks", [(1, 1, 1), (10**5, 1000, 1000)])
def test_zarr_may_not_declare_any_chunks(tmp_path, chunks):
    zarr.create_array(tmp_path / "a.zarr", shape=(10, 1000, 1000), chunks=chunks, dtype="f4")
    with pytest.raises(InputError, match=UNPACKS):
        load(tmp_path / "a.zarr")


def test_parquet_is_judged_by_its_decoded_size(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "FREE_BYTES", 0)
    pq.write_table(pa.table({"a": [np.zeros(10**6)]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match=UNPACKS):
        read_table(tmp_path / "a.parquet")


def test_an_avro_block_is_bounded(write, monkeypatch):
    for module in (import_module("skyglean.sky.formats.alerts.packets"), limits):
        monkeypatch.setattr(module, "MAX_WHOLE_BYTES", 2**20)
    with pytest.raises(InputError, match="may not exceed 1 MiB"):
        load(write("a", avro_bytes({"a": "bytes"}, [{"a": bytes(2**22)}], "deflate")))


def test_a_format_that_is_held_whole_is_bounded(write, monkeypatch):
    monkeypatch.setattr(files, "MAX_WHOLE_BYTES", 10)
    with pytest.raises(InputError, match="A file in this format may not exceed"):
        load(write("a", votable('name="a" datatype="long"')))


def test_a_search_may_not_list_any_epoch(write):
    write("lc_index_a.txt", "0 900000000\n")
    write("times_a.txt", "60000 60001\n")
    with pytest.raises(InputError, match="over 8,192 epochs"):
        load(write("results_a.txt", "lh: 1 flux: 2 x: 1 y: 1 x_v: 1 y_v: 1\n"))


def test_a_table_of_thousands_of_features_is_read(write):
    names = [f"f{number}" for number in range(2048)]
    (row,) = load(write("a.csv", f"id,{','.join(names)}\na{',0.5' * len(names)}\n")).rows
    assert row == {"id": "a", **dict.fromkeys(names, 0.5)}


def test_a_distortion_may_not_have_any_order(write):
    header = sky_header(ctype=("RA---TAN-SIP", "DEC--TAN-SIP"), A_ORDER=9000, B_ORDER=9000)
    (remark,) = load(write("a.fits", image_bytes(ramp(4, 4), header))).amended
    assert remark.reason == "No celestial WCS can be made of its header"
