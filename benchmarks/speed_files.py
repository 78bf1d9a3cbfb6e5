"""Simulated files of each format, for the speed benchmark."""

import gzip
import io

import fastavro
import h5py
import numpy as np
import pyarrow as pa
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from pyarrow import csv, parquet

from skyglean.sky.render import BLEND, Look, render
from skyglean.sky.simulation import galaxies
from skyglean.sky.simulation.survey.design import Design
from skyglean.webapp.fixtures import fixture
from skyglean.workers.stack_search import SURVEY_READ_OPTIONS, write_survey

SIDE = 63


def write_galaxies(folder, count, seed):
    """The demo's mixture, as PNG files."""
    mixture = fixture("demo")["galaxies"]["counts"]
    ends = np.round(np.cumsum(list(mixture.values())) * count / sum(mixture.values()))
    counts = dict(zip(mixture, np.diff(ends.astype(int), prepend=0).tolist(), strict=True))
    kinds = galaxies.shuffle_kinds(counts, seed)
    stamps = (stamp for chunk in galaxies.simulate(kinds, seed) for stamp in chunk.stamps)
    folder.mkdir()
    for name, stamp in zip(kinds, stamps, strict=True):
        render(stamp, BLEND, Look())[0].save(folder / f"{name}.png")


def feature_table(size, random):
    columns = {"id": np.arange(size), "ra": random.uniform(0, 360, size)}
    columns["dec"] = random.uniform(-60, 60, size)
    return pa.table(columns | {f"f{n}": random.lognormal(size=size).round(5) for n in range(10)})


def _through_astropy(**options):
    return lambda table, path: Table({n: table[n].to_numpy() for n in table.column_names}).write(
        path, **options
    )


TABLE_FORMATS = {
    "csv": csv.write_csv,
    "parquet": parquet.write_table,
    "fits": _through_astropy(),
    "hdf5": _through_astropy(path="table"),
    "ecsv": _through_astropy(),
    "vot": _through_astropy(format="votable"),
}
MOST_ROWS = {"ecsv": 400_000, "vot": 400_000}  # astropy takes many minutes to write more.


def _noise(random, *shape):
    return random.standard_normal(shape, np.float32)


def _fits_bytes(random):
    stream = io.BytesIO()
    fits.writeto(stream, _noise(random, SIDE, SIDE), _header(SIDE))
    return stream.getvalue()


def _header(side):
    header = fits.Header({"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 150, "CRVAL2": 2})
    header.update(CRPIX1=side / 2, CRPIX2=side / 2, CDELT1=-1e-4, CDELT2=1e-4)
    return header


def _png_files(folder, count, random):
    return [folder.parent / f"galaxies-{count}"], {}


def _fits_files(folder, count, random):
    (folder / "stamps").mkdir()
    for number in range(count):
        with (folder / "stamps" / f"{number}.fits").open("wb") as stream:
            header = _header(SIDE)
            header["CRVAL1"] += number / 1e4
            fits.writeto(stream, _noise(random, SIDE, SIDE), header)
    return [folder / "stamps"], {}


def _mosaic(folder, count, random):
    fits.writeto(folder / "mosaic.fits", _noise(random, 8000, 8000), _header(8000))
    ra, dec = WCS(_header(8000)).pixel_to_world_values(*random.uniform(0, 7999, (2, count)))
    csv.write_csv(pa.table({"id": np.arange(count), "ra": ra, "dec": dec}), folder / "sources.csv")
    return [folder / "mosaic.fits", folder / "sources.csv"], {"stamp_size": SIDE}


def _npy(folder, count, random):
    np.save(folder / "stamps.npy", _noise(random, count, SIDE, SIDE))
    return [folder / "stamps.npy"], {}


def _hdf5(folder, count, random):
    with h5py.File(folder / "stamps.h5", "w") as file:
        file["images"] = _noise(random, count, SIDE, SIDE)
    return [folder / "stamps.h5"], {}


def _ztf_avro(folder, count, random):
    def record(name, **fields):
        fields = [{"name": key, "type": kind} for key, kind in fields.items()]
        return {"type": "record", "name": name, "fields": fields}

    names = [f"cutout{name}" for name in ("Science", "Template", "Difference")]
    candidate = {"ra": 1.0, "dec": 2.0, "jd": 2460001.0, "exptime": 30.0, "magpsf": 18.0}
    schema = record(
        "alert",
        objectId="string",
        candid="long",
        candidate=record("candidate", fid="int", **dict.fromkeys(candidate, "double")),
        **{name: record(name, stampData="bytes") for name in names},
    )
    cutouts = {name: {"stampData": gzip.compress(_fits_bytes(random))} for name in names}
    alerts = (
        {"objectId": f"ZTF{n}", "candid": n + 1, "candidate": candidate | {"fid": 1}, **cutouts}
        for n in range(count)
    )
    with (folder / "alerts.avro").open("wb") as stream:
        fastavro.writer(stream, schema, alerts)
    return [folder / "alerts.avro"], {}


def _kbmod(folder, count, random):
    found = Table.read(write_survey(Design(side_px=128), folder).results[0])
    many = found[random.integers(len(found), size=count)]
    many["uuid"] = np.arange(count).astype("S32")
    many.write(folder / "many.hdf5", path="results", serialize_meta=True)
    return [folder / "many.hdf5"], vars(SURVEY_READ_OPTIONS)


def _light_curves(folder, count, random):
    points = 50 * count
    columns = {"id": np.arange(points) // 50, "mjd": random.uniform(60000, 60400, points)}
    columns |= {"mag": random.normal(18, 0.2, points), "magerr": np.full(points, 0.05)}
    csv.write_csv(pa.table(columns), folder / "curves.csv")
    return [folder / "curves.csv"], {}


STAMP_FORMATS = {
    "png": _png_files,
    "fits": _fits_files,
    "mosaic": _mosaic,
    "npy": _npy,
    "hdf5": _hdf5,
    "ztf_avro": _ztf_avro,
    "kbmod": _kbmod,
    "light_curves": _light_curves,
}
