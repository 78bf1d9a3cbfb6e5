"""NPY, NPZ, HDF5, Zarr and stacked FITS, each seen as named arrays that load only when sliced."""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import h5py

from skyglean.sky.formats.damage import Unreadable, blaming
from skyglean.sky.formats.files import File, Kind
from skyglean.sky.formats.hdf5 import datasets
from skyglean.sky.formats.hdus import open_fits
from skyglean.sky.formats.images import fields_in
from skyglean.sky.formats.layouts import is_one_stamp, load_npy
from skyglean.sky.formats.limits import check_row, declared_bytes
from skyglean.sky.formats.source import Pile

_ZARR_METADATA = ("zarr.json", ".zarray", ".zgroup")
_FEW = 16


@dataclass(frozen=True)
class Container:
    format: str
    file: File
    arrays: Mapping[str, Any]


def take_containers(pile: Pile) -> Iterator[Container]:
    for finder in (_zarr, _npz, _npy, _hdf5, _fits):
        for container in finder(pile):
            arrays = container.arrays.values()
            pile.unpacker.check_room(container.file.name, sum(map(declared_bytes, arrays)))
            for array in arrays:
                check_row(container.file.name, math.prod(array.shape[1:]) * array.dtype.itemsize)
            yield container


def _zarr(pile: Pile) -> Iterator[Container]:
    folders = {file.folder for file in pile.files if file.basename in _ZARR_METADATA}
    for root in sorted(each for each in folders if each.rpartition("/")[0] not in folders):
        import zarr  # Slow to import, and seldom needed.

        files = pile.take([file for file in pile.files if file.name.startswith(f"{root}/")])
        paths = {file: file.path for file in files}  # Unpacks a store that came in an archive.
        arrays = {}
        for file in (file for file in files if file.basename in _ZARR_METADATA):
            with blaming(file.name):
                metadata = json.loads(paths[file].read_bytes())
                if "shape" not in metadata:
                    continue
                if '"pickle"' in json.dumps(metadata).replace("numcodecs.", ""):
                    raise Unreadable(file.name, "A pickle can run code, so it is never read")
                array = zarr.open_array(zarr.storage.LocalStore(paths[file].parent), mode="r")
            arrays[file.folder.removeprefix(root).strip("/") or "images"] = array
        yield Container("zarr", _as_one(root, files[:: len(files) // _FEW + 1]), arrays)


def _npz(pile: Pile) -> Iterator[Container]:
    archives = defaultdict(list)
    for file in pile.find(Kind.NPY, where=lambda file: file.folder.lower().endswith(".npz")):
        archives[file.folder].append(file)
    for name, files in archives.items():
        arrays = {file.stem: load_npy(file) for file in pile.take(files)}
        yield Container("npz", _as_one(name, files), arrays)


def _npy(pile: Pile) -> Iterator[Container]:
    """Several small arrays are left to be read as a stamp to a file."""
    files = pile.find(Kind.NPY, where=lambda f: load_npy(f).ndim > 1 or load_npy(f).dtype.names)
    for file in files:
        array = load_npy(file)
        is_lone = len(files) == 1 and not (array.ndim == 3 and array.shape[-1] <= 4)
        is_stack = pile.options.format == "arrays" or is_lone or not is_one_stamp(file)
        # KBMOD's stamps of each epoch belong with its results.
        if is_stack and not file.basename.startswith("all_ps_"):
            yield Container("npy", pile.take([file])[0], {"feature": array})


def _hdf5(pile: Pile) -> Iterator[Container]:
    for file in pile.find(Kind.HDF5):
        with blaming(file.name):
            held = datasets(pile.unpacker.enter_context(h5py.File(file.path)))
        if any(each.ndim > 1 or is_encoded(each) for each in held.values()):
            yield Container("hdf5", pile.take([file])[0], held)


def _fits(pile: Pile) -> Iterator[Container]:
    """A cube with no sky WCS is a stack if it has a plane for each row of the catalogue."""
    files = pile.find(Kind.FITS, where=pile.is_image)
    lengths = [table.rows for table in pile.catalogues()] if len(files) == 1 else []
    for file in files if pile.options.format == "arrays" or lengths else ():
        hdus = pile.unpacker.enter_context(open_fits(file))
        image = fields_in(file, hdus, pile.options.extension)[0][0]
        is_paired = not image.grid and image.hdu.shape[0] in lengths and image.hdu.shape[0] > 1
        if len(image.hdu.shape) > 2 and (pile.options.format or is_paired):
            yield Container("fits-stack", pile.take([file])[0], {"images": image.pixels})


def is_encoded(array: Any) -> bool:
    """Tell AnomalyMatch's layout, in which each element is a whole PNG or JPEG file."""
    return isinstance(array, h5py.Dataset) and h5py.check_vlen_dtype(array.dtype) == "uint8"


def _as_one(name: str, files: Sequence[File]) -> File:
    """Return a stand-in with the name and the digest of several files together."""
    whole = replace(files[0], name=name)
    whole.digest = hashlib.sha256(" ".join(each.digest for each in files).encode()).hexdigest()[:12]
    return whole
