"""Files come from other people: none may reach beyond itself, or end in a traceback."""

import gzip
import io
import json
import tarfile
import zipfile
from contextlib import suppress

import h5py
import numpy as np
import pytest
import zarr
from astropy.table import Table

from skyglean.sky.errors import InputError
from skyglean.sky.formats import unpacking
from tests.formats.making import image_bytes, load, picture_bytes, ramp


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(members, mode="w:gz", **attributes):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            for attribute, value in {"size": len(content), **attributes}.items():
                setattr(info, attribute, value)
            archive.addfile(info, io.BytesIO(content))
    return stream.getvalue()


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_reads_like_a_folder(write, pack):
    members = {"s/a.png": picture_bytes(), "__MACOSX/s/._a.png": b"\0", "inner": zipped({"b": b""})}
    result = load(write("upload", pack(members | {"c.csv": b"id,ra,dec\na,1,2\n"})))
    assert result.rows == [{"id": "a", "ra_deg": 1, "dec_deg": 2}]
    assert [remark.place for remark in result.skipped] == ["upload/inner"]


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../a.png", "s\\..\\..\\a.png", "{folder}/a.png"])
def test_an_archive_may_not_unpack_outside_its_folder(write, tmp_path, pack, name):
    with pytest.raises(InputError, match=r"^upload, .*a\.png: This would unpack outside"):
        load(write("upload", pack({name.format(folder=tmp_path): picture_bytes()})))
    assert not (tmp_path / "a.png").exists()


def test_a_link_in_an_archive_is_refused(write):
    target = str(write("other.png", picture_bytes()))
    with pytest.raises(InputError, match=r"upload, a\.png: This is a link"):
        load(write("upload", tarred({"a.png": b""}, type=tarfile.SYMTYPE, linkname=target)))


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: gzip.compress(members["a"])])
def test_unpacking_is_bounded(write, monkeypatch, pack):
    monkeypatch.setattr(unpacking, "FREE_BYTES", 0)
    with pytest.raises(InputError, match="upload: It unpacks to over 200 times its own size"):
        load(write("upload", pack({"a": b"id\n" + b"1\n" * 2**21})))


def test_an_array_may_not_be_declared_without_bound(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("images", (10**9, 64, 64), "f4", chunks=(1, 64, 64))
    with pytest.raises(InputError, match=r"a\.h5: It unpacks to over"):
        load(tmp_path / "a.h5")


def test_a_tar_cut_between_members_is_noticed(write):
    whole = tarred({"a.png": picture_bytes(), "b.png": picture_bytes()}, "w")
    with pytest.raises(InputError, match="upload: The file is damaged or cut short"):
        load(write("upload", whole[:1024]))


def test_pickles_are_never_read(write, tmp_path):
    np.save(tmp_path / "a.npy", np.full((2, 2), None), allow_pickle=True)
    zarr.save_array(tmp_path / "a.zarr", ramp(2, 4, 4), zarr_format=2)
    metadata = json.loads((tmp_path / "a.zarr/.zarray").read_text())
    write("a.zarr/.zarray", json.dumps(metadata | {"compressor": {"id": "pickle"}}))
    for path in (tmp_path / "a.npy", tmp_path / "a.zarr", write("a.pkl", b"\x80\x04N.")):
        with pytest.raises(InputError, match="pickle"):
            load(path)


def test_hdf5_does_not_follow_references_to_other_files(tmp_path):
    other, layout = str(tmp_path / "other.h5"), h5py.VirtualLayout((2, 4, 4), "f4")
    with h5py.File(other, "w") as file:
        file["images"] = ramp(2, 4, 4)
    layout[:] = h5py.VirtualSource(other, "images", (2, 4, 4))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["images"] = h5py.ExternalLink(other, "images")
        file.create_virtual_dataset("stamps", layout)
        file.create_dataset("data", (2, 4, 4), "u1", external=[(other, 0, 32)])
    with pytest.raises(InputError, match="holds neither stamps nor a table"):
        load(tmp_path / "a.h5")


@pytest.mark.parametrize(
    "text",
    [
        '<!DOCTYPE VOTABLE [<!ENTITY e SYSTEM "{other}">]><VOTABLE>&e;</VOTABLE>',
        '<VOTABLE><RESOURCE><TABLE><FIELD name="id" datatype="long"/>'
        '<DATA><FITS><STREAM href="{other}"/></FITS></DATA></TABLE></RESOURCE></VOTABLE>',
    ],
)
def test_a_votable_does_not_fetch_what_it_names(write, tmp_path, text):
    Table({"id": [1]}).write(tmp_path / "other.fits")
    with pytest.raises(InputError, match="refers to data that it does not hold"):
        load(write("a.xml", text.format(other=(tmp_path / "other.fits").as_uri())))


def test_a_column_of_paths_opens_nothing(write):
    other = write("elsewhere/m.fits", image_bytes(ramp(9, 9)))
    assert load(write("c.csv", f"id,x,y,original_image\na,4,4,{other}\n")).stamps == []


def test_a_missing_file_and_an_empty_folder_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: There is no such file"):
        load(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="There are no files in it"):
        load(tmp_path)


@pytest.mark.parametrize("format", ["ascii.ecsv", "fits", "votable", "parquet"])
def test_a_table_cut_anywhere_is_refused_by_name_or_gives_only_its_own_rows(
    write, tmp_path, format
):
    Table({"id": np.arange(400), "flux": np.ones(400)}).write(tmp_path / "whole", format=format)
    whole, refused = (tmp_path / "whole").read_bytes(), 0
    for length in np.linspace(1, len(whole) - 1, 12).astype(int):
        refused += 1
        with suppress(InputError):
            ids = load(write("cut", whole[:length])).column("id")
            assert ids == [str(row) for row in range(len(ids))]
            refused -= 1
    assert refused
