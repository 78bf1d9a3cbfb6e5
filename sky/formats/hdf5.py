"""The datasets that an HDF5 file itself holds."""

import h5py


def datasets(root: h5py.File) -> dict[str, h5py.Dataset]:
    """Return them by path. Links, virtual datasets and external storage may name other files."""
    found = {}

    def visit(path: str, item: object) -> None:  # Only hard links are visited.
        if isinstance(item, h5py.Dataset) and item.shape and not (item.is_virtual or item.external):
            found[path] = item

    root.visititems(visit)
    return found
