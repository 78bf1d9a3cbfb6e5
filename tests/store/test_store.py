import json
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from skyglean.sky.candidates import Chunk, Remark, with_unit
from skyglean.sky.errors import InputError, StorageError
from skyglean.sky.stamps import Stamp
from skyglean.sky.store import writer
from skyglean.sky.store.dataset import Store
from skyglean.sky.store.files import replacing
from skyglean.sky.store.writer import write_batch


def chunk(ids, stamps=(), **columns):
    return Chunk(pa.table({"id": pa.array(list(ids), pa.string()), **columns}), stamps)


def stored(folder, *chunks):
    write_batch(chunks, folder)
    return Store([folder])


pixels = arrays.arrays(st.sampled_from(["f4", "u1"]), arrays.array_shapes(min_dims=3, max_dims=3))
stamps = st.none() | pixels.map(lambda p: Stamp(p, tuple(map(str, range(len(p))))))


@given(st.dictionaries(st.text(min_size=1), stamps, min_size=1, max_size=6), st.integers(1, 400))
def test_candidates_come_back_exactly_however_they_are_sharded(candidates, shard_bytes):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "SHARD_BYTES", shard_bytes)
        store = stored(Path(folder), *(chunk([name], [s]) for name, s in candidates.items()))
        assert store.ids(range(len(store))) == list(candidates)
        asked = [*candidates, "", max(candidates) + "z"]
        for ids in (asked, pa.chunked_array([asked])):
            assert list(store.rows_of(ids)) == [*range(len(candidates)), -1, -1]
        for row, stamp in enumerate(candidates.values()):
            if stamp is None:
                assert store.stamp(row) is None
            else:
                np.testing.assert_array_equal(store.stamp(row).pixels, stamp.pixels, strict=True)


def test_batches_with_other_columns_read_as_one(tmp_path):
    first = stored(tmp_path / "1", chunk("a", flux=[1], flag=[7]))
    write_batch([chunk("b", flux=[2.5], flag=["x"], extra=[True])], tmp_path / "2", first)
    assert Store([tmp_path / "1", tmp_path / "2"]).catalogue.to_pylist() == [
        {"id": "a", "flux": 1.0, "flag": "7", "extra": None},
        {"id": "b", "flux": 2.5, "flag": "x", "extra": True},
    ]


def test_column_in_another_unit_is_refused(tmp_path):
    def flux_in(unit, name):
        schema = pa.schema([("id", pa.string()), with_unit(pa.field("flux", pa.float64()), unit)])
        return Chunk(pa.table([[name], [1.0]], schema=schema))

    with pytest.raises(InputError, match=r"flux is in Jy .* mJy"):
        write_batch(
            [flux_in("mJy", "b")], tmp_path / "2", stored(tmp_path / "1", flux_in("Jy", "a"))
        )


def test_id_repeated_between_files_is_refused(tmp_path):
    with pytest.raises(InputError, match="id b is given to 2"):
        stored(tmp_path, chunk("ab"), chunk("bc"))


def test_same_id_with_other_pixels_is_not_taken_for_a_repeat(tmp_path):
    dark, bright = (Stamp(np.full((1, 2, 2), value, "f4"), ("r",)) for value in (np.nan, 1))
    first = stored(tmp_path / "1", chunk("a", [dark]))
    assert write_batch([chunk("a", [dark])], tmp_path / "2", first).already_present == 1
    with pytest.raises(InputError, match="different candidate"):
        write_batch([chunk("a", [bright])], tmp_path / "3", first)


def test_every_remark_is_counted_and_listed(tmp_path):
    remarks = Chunk(
        chunk("a").catalogue, (), [Remark("=b.png", "Cut short")], [Remark("a", "No time")]
    )
    assert write_batch([remarks], tmp_path).account == ["1 left out: Cut short", "1 kept: No time"]
    assert '"\'=b.png","left out","Cut short"' in (tmp_path / "remarks.csv").read_text()


def test_batch_from_a_newer_version_is_refused(tmp_path):
    stored(tmp_path, chunk("a"))
    manifest = tmp_path / "batch.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "version": 99}))
    with pytest.raises(InputError, match="newer skyglean"):
        Store([tmp_path])


def test_damaged_shard_is_named(tmp_path):
    store = stored(tmp_path, chunk("a"))
    (tmp_path / "catalogue-00000.arrow").write_bytes(b"ARROW1")
    with pytest.raises(StorageError, match=r"catalogue-00000\.arrow is damaged"):
        store.ids([0])


def test_interrupted_write_leaves_the_old_file(tmp_path):
    def write_half():
        with replacing(tmp_path / "file") as stream:
            stream.write(b"ne")
            raise KeyboardInterrupt

    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
