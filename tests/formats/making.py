"""Make small input files, and read them whole."""

import io
import tarfile
import zipfile
from dataclasses import dataclass

import fastavro
import numpy as np
from astropy.io import fits
from astropy.wcs import WCS
from PIL import Image

from skyglean.sky.formats import ReadOptions, read


@dataclass
class Result:
    rows: list
    stamps: list
    skipped: list
    amended: list
    chunks: list

    def column(self, name):
        return [row.get(name) for row in self.rows]

    @property
    def schema(self):
        return next(chunk.catalogue.schema for chunk in self.chunks if len(chunk.catalogue))


def load(*paths, **options):
    options = {k: str(v) if hasattr(v, "parent") else v for k, v in options.items()}
    chunks = list(read(paths, ReadOptions(**options)))
    return Result(
        [row for chunk in chunks for row in chunk.catalogue.to_pylist()],
        [stamp for chunk in chunks for stamp in chunk.stamps],
        [remark for chunk in chunks for remark in chunk.skipped],
        [remark for chunk in chunks for remark in chunk.amended],
        chunks,
    )


def ramp(*shape):
    """Pixels that are all different."""
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def sky_header(lon=150.0, lat=2.0, size=101, ctype=("RA---TAN", "DEC--TAN"), **cards):
    """One arcsecond a pixel, north up, with (lon, lat) at the centre."""
    header = fits.Header({"CTYPE1": ctype[0], "CTYPE2": ctype[1], "CRVAL1": lon, "CRVAL2": lat})
    header.update(CRPIX1=(size + 1) / 2, CRPIX2=(size + 1) / 2, CDELT1=-1 / 3600, CDELT2=1 / 3600)
    header.update(cards)
    return header


def fits_bytes(*hdus):
    hdus = [fits.PrimaryHDU(each) if isinstance(each, np.ndarray) else each for each in hdus]
    stream = io.BytesIO()
    fits.HDUList(hdus).writeto(stream, output_verify="ignore")
    return stream.getvalue()


def image_bytes(pixels, header=None):
    return fits_bytes(fits.PrimaryHDU(pixels, header))


def picture_bytes(pixels=None, format="PNG"):
    stream = io.BytesIO()
    Image.fromarray(np.zeros((8, 8), np.uint8) if pixels is None else pixels).save(stream, format)
    return stream.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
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


def avro_bytes(fields, records, codec="null"):
    stream = io.BytesIO()
    schema = [{"name": name, "type": kind} for name, kind in fields.items()]
    fastavro.writer(stream, {"type": "record", "name": "a", "fields": schema}, records, codec)
    return stream.getvalue()


def votable(field, data="", table=""):
    return (
        f"<VOTABLE><RESOURCE><TABLE {table}><FIELD {field}/><DATA>{data}</DATA></TABLE>"
        "</RESOURCE></VOTABLE>"
    )


def stamp_wcs(stamp):
    return WCS(fits.Header.fromstring(stamp.wcs))


def peak(plane):
    """The (x, y) of the brightest pixel."""
    y, x = np.unravel_index(np.nanargmax(plane), plane.shape)
    return int(x), int(y)
