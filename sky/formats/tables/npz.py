"""NPZ files with an array for each column, such as AnomalyMatch's scores."""

import pyarrow as pa

from skyglean.sky.formats.files import File
from skyglean.sky.formats.layouts import load_npy
from skyglean.sky.formats.tables.table import Request, Table, from_numpy, in_memory
from skyglean.sky.formats.unpacking import Unpacker

SIGNATURE = r"(?s).{20,200}\.npy"  # The name of the zip's first member.


def open_npz_table(file: File, request: Request) -> Table:
    with Unpacker() as unpacker:
        arrays = {m.stem: load_npy(m) for m in unpacker.files(file.path)}
    rows = max(len(array) for array in arrays.values() if array.ndim)
    columns = {name: from_numpy(array) for name, array in arrays.items() if array.shape == (rows,)}
    return in_memory(file, "npz", pa.table(columns))
