import shutil

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr

from skyglean.sky.errors import InputError
from skyglean.sky.formats.tables import table as table_module
from tests.formats.making import image_bytes, load, picture_bytes, ramp

STACK = ramp(3, 2, 20, 20)


def save(kind, stem, stack):
    path = stem.with_suffix(f".{kind}")
    match kind:
        case "npy":
            np.save(path, stack)
        case "npz":
            np.savez_compressed(path, stack)
        case "h5":
            with h5py.File(path, "w") as file:
                file["group/stamps"] = stack
        case "fits":
            path.write_bytes(image_bytes(stack))
        case "zarr":
            zarr.save_array(path, stack, zarr_format=2)
        case "zip":
            zarr.open_group(stem, mode="w").create_array("images", data=stack)
            shutil.make_archive(stem, "zip", stem)
    return path


@pytest.mark.parametrize("kind", ["npy", "npz", "h5", "fits", "zarr", "zip"])
def test_a_stack_follows_its_catalogue_in_chunks(write, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(table_module, "CHUNK_BYTES", STACK[:2].nbytes)
    catalogue = write("c.csv", "id\nc\n007\na\n")
    result = load(save(kind, tmp_path / "s", STACK), catalogue=catalogue, channels="g,r")
    assert result.column("id") == ["c", "007", "a"]
    assert [len(chunk.stamps) for chunk in result.chunks] == [2, 1]
    assert result.stamps[0].channels == ("g", "r")
    np.testing.assert_array_equal([stamp.pixels for stamp in result.stamps], STACK)


def test_channels_may_come_last(tmp_path):
    result = load(save("npy", tmp_path / "s", np.moveaxis(STACK, 1, -1)))
    np.testing.assert_array_equal(result.stamps[2].pixels, STACK[2])
    assert len(set(result.column("id"))) == 3


def test_arrays_beside_the_stamps_are_columns_and_bands(tmp_path):
    np.savez(
        tmp_path / "s.npz", r=STACK[:, 1], g=STACK[:, 0], ids=[7, 8, 9], z_phot=[0.5, 1, 2], k=[1]
    )
    result = load(tmp_path / "s.npz")
    assert result.rows[0] == {"id": "7", "z_phot": 0.5}
    np.testing.assert_array_equal(result.stamps[1].pixels, STACK[1])
    assert [remark.place for remark in result.skipped] == ["s.npz, k"]


def test_a_matrix_is_a_table_of_features(write, tmp_path):
    result = load(save("npy", tmp_path / "s", ramp(2, 2)), write("c.csv", "id\na\nb\n"))
    assert result.rows[1] == {"id": "b", "feature_0": 2, "feature_1": 3}


def test_a_record_array_is_a_table(tmp_path):
    records = np.array([(7, 1.5, 2)], [("id", "i8"), ("ra", "f8"), ("dec", "f8")])
    assert load(save("npy", tmp_path / "s", records)).rows == [
        {"id": "7", "ra_deg": 1.5, "dec_deg": 2}
    ]


def test_small_arrays_are_a_stamp_each(tmp_path):
    result = load(*(save("npy", tmp_path / name, STACK[0]) for name in "ab"))
    assert result.column("id") == ["a", "b"]
    np.testing.assert_array_equal(result.stamps[1].pixels, STACK[0])


def test_anomalymatch_hdf5_holds_encoded_pictures(tmp_path):
    with h5py.File(tmp_path / "s.h5", "w") as file:
        images = file.create_dataset("images", (2,), h5py.vlen_dtype(np.uint8))
        images[0], images[1] = np.zeros(9, np.uint8), np.frombuffer(picture_bytes(), np.uint8)
        file["filenames"] = ["broken.png", "a.png"]
    result = load(tmp_path / "s.h5")
    assert (result.column("id"), result.stamps[0].channels) == (["a.png"], ("grey",))
    assert [remark.place for remark in result.skipped] == ["s.h5, row 1"]


def test_anomalymatch_zarr_is_named_by_the_file_beside_it(tmp_path):
    pictures = np.zeros((2, 8, 8, 3), np.uint8)
    pictures[:, 0] = 255
    pq.write_table(pa.table({"original_filename": ["a", "b"]}), tmp_path / "s_metadata.parquet")
    result = load(save("zarr", tmp_path / "s", pictures))
    assert result.column("id") == ["a", "b"]
    assert result.stamps[0].pixels[:, -1].min() == 255


def test_a_catalogue_of_another_length_is_refused(write, tmp_path):
    with pytest.raises(InputError, match=r"c\.csv: It has 1 rows, but s\.npy has 3"):
        load(save("npy", tmp_path / "s", STACK), catalogue=write("c.csv", "id\na\n"))
