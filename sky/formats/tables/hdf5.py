"""Tables that astropy or h5py saved as one compound HDF5 dataset."""

from collections.abc import Iterator

import h5py
import pyarrow as pa

from skyglean.sky.formats.damage import Unreadable
from skyglean.sky.formats.files import File
from skyglean.sky.formats.hdf5 import datasets
from skyglean.sky.formats.limits import check_columns, check_row, declared_bytes
from skyglean.sky.formats.tables.table import (
    Request,
    Table,
    astropy_yaml,
    from_numpy,
    spans,
    units_in,
    with_units,
)


def open_hdf5_table(file: File, request: Request) -> Table:
    with h5py.File(file.path) as root:
        held = datasets(root)
        paths = [path for path, dataset in held.items() if dataset.dtype.names]
        if not paths:
            raise Unreadable(file.name, "The HDF5 file holds neither stamps nor a table")
        path = request.extension if request.extension in paths else paths[0]
        file.check_declared(sum(map(declared_bytes, held.values())))
        check_columns(file.name, len(held[path].dtype))
        check_row(file.name, held[path].dtype.itemsize)
        yaml = held.get(f"{path}.__table_column_meta__", ())
        header = astropy_yaml(file, [line.decode() for line in yaml])
        rows, dtype = len(held[path]), held[path].dtype
        meta = dict(held[path].attrs) | header["meta"]

    def read() -> Iterator[pa.Table]:
        with h5py.File(file.path) as root:
            for span in spans(rows, dtype.itemsize):
                data = root[path][span]
                columns = {name: from_numpy(data[name]) for name in dtype.names}
                yield with_units(pa.table(columns), units_in(header))

    return Table(file, "hdf5-table", rows, read, meta)
