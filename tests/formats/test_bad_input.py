"""Files come from other people: none may reach beyond itself, or end in a traceback."""

import json
import stat
import tarfile
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import h5py
import numpy as np
import pytest
import zarr
from astropy.coordinates import SkyCoord
from astropy.table import Table

from skyglean.sky.astrometry.reading import read_known
from skyglean.sky.errors import InputError
from skyglean.sky.formats import read_table
from tests.formats.making import image_bytes, load, picture_bytes, ramp, tarred, votable, zipped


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


def test_a_link_in_a_zip_is_refused(write):
    link = zipfile.ZipInfo("a.png")
    link.external_attr = stat.S_IFLNK << 16
    with pytest.raises(InputError, match=r"upload, a\.png: This is a link"):
        load(write("upload", zipped({link: str(write("other.png", picture_bytes()))})))


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE])
def test_a_link_in_a_tar_is_refused(write, kind):
    target = str(write("other.png", picture_bytes()))
    with pytest.raises(InputError, match=r"upload, a\.png: This is a link"):
        load(write("upload", tarred({"a.png": b""}, type=kind, linkname=target)))


def test_a_tar_cut_between_members_is_noticed(write):
    whole = tarred({"a.png": picture_bytes(), "b.png": picture_bytes()}, "w")
    with pytest.raises(InputError, match="upload: The file is damaged or cut short"):
        load(write("upload", whole[:1024]))


def test_pickles_are_never_read(write, tmp_path):
    np.save(tmp_path / "a.npy", np.full((2, 2), None), allow_pickle=True)
    zarr.save_array(tmp_path / "a.zarr", ramp(2, 4, 4), zarr_format=2)
    metadata = json.loads((tmp_path / "a.zarr/.zarray").read_text())
    write("a.zarr/.zarray", json.dumps(metadata | {"compressor": {"id": "pickle"}}))
    write("a.npz", zipped({"a.npy": (tmp_path / "a.npy").read_bytes()}))
    with pytest.raises(InputError, match="pickle"):
        read_table(tmp_path / "a.npz")
    for path in (
        tmp_path / "a.npy",
        tmp_path / "a.npz",
        tmp_path / "a.zarr",
        write("a.pkl", b"\x80\x04N."),
    ):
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


@pytest.fixture
def server():
    """A loopback address, and the paths that have been asked of it."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        Thread(target=listener.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{listener.server_port}/data", asked
        listener.shutdown()


@pytest.mark.parametrize(
    ("prolog", "data"),
    [
        ("", '<BINARY><STREAM href="URL"/></BINARY>'),
        ("", '<v:BINARY2 xmlns:v="v"><v:STREAM href="URL"/></v:BINARY2>'),
        ("", '<PARQUET type="VOTable-remote-file"><STREAM href="URL"/></PARQUET>'),
        ('<!DOCTYPE VOTABLE [<!ATTLIST STREAM href CDATA "URL">]>', "<FITS><STREAM/></FITS>"),
        ('<!DOCTYPE VOTABLE [<!ENTITY % e SYSTEM "URL">%e;]>', ""),
    ],
)
def test_a_votable_asks_no_server(write, server, prolog, data):
    url, asked = server
    with pytest.raises(InputError, match="refers to data that it does not hold"):
        load(
            write(
                "a.xml", (prolog + votable('name="id" datatype="long"', data)).replace("URL", url)
            )
        )
    assert not asked


def test_a_document_type_is_not_fetched(write, server):
    url, asked = server
    table = votable('name="id" datatype="long"', "<TABLEDATA><TR><TD>7</TD></TR></TABLEDATA>")
    assert load(write("a.xml", f'<!DOCTYPE VOTABLE SYSTEM "{url}">{table}')).column("id") == ["7"]
    with pytest.raises(InputError, match="entity"):
        read_known(write("b.xml", f'<!DOCTYPE ades [<!ENTITY e SYSTEM "{url}">]><ades>&e;</ades>'))
    assert not asked


def test_zarr_finds_no_chunks_outside_its_store(write, tmp_path, server):
    url, asked = server
    zarr.save_array(tmp_path / "a.zarr", ramp(2, 4, 4), zarr_format=2)
    metadata = json.loads((tmp_path / "a.zarr/.zarray").read_text())
    write("a.zarr/.zarray", json.dumps(metadata | {"dimension_separator": "/../../"}))
    with pytest.raises(InputError, match="separator"):
        load(tmp_path / "a.zarr")
    references = {"refs": {".zarray": json.dumps(metadata), "0.0.0": [url, 0, 128]}}
    with pytest.raises(InputError, match="This is not a table"):
        load(write("refs.json", json.dumps(references)))
    assert not asked


@pytest.mark.parametrize("frame", ["itrs", "tete", "altaz"])
def test_a_frame_for_which_astropy_downloads_tables_is_refused(tmp_path, frame):
    Table({"id": ["a"], "at": SkyCoord([1], [2], unit="deg")}).write(tmp_path / "a.ecsv")
    text = (tmp_path / "a.ecsv").read_text()
    (tmp_path / "a.ecsv").write_text(text.replace("frame: icrs", f"frame: {frame}"))
    with pytest.raises(InputError, match=f"in the frame {frame}, which is not read"):
        load(tmp_path / "a.ecsv")


def test_a_column_of_paths_opens_nothing(write):
    other = write("elsewhere/m.fits", image_bytes(ramp(9, 9)))
    assert load(write("c.csv", f"id,x,y,original_image\na,4,4,{other}\n")).stamps == []


def test_a_side_file_is_sought_only_beside_its_table(write):
    write("ps_a.txt", "1 2 3 4\n")
    table = "lh: 1 flux: 2 x: 1 y: 1 x_v: 1 y_v: 1\n"
    assert load(write("upload/results_a.txt", table)).stamps == []
    assert load(write("upload.zip", zipped({"results_a.txt": table}))).stamps == []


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
