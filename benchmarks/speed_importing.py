"""The speed of importing, with the default features and from each format."""

import shutil
import time

import numpy as np
import speed_files as files
import timm
import torch
from astropy.io import fits
from astropy.nddata import Cutout2D
from astropy.table import Table
from astropy.wcs import WCS
from PIL import Image
from speed_timing import command, seconds

from skyglean.ml.device import best_device
from skyglean.sky.formats import ReadOptions, read
from skyglean.sky.store.writer import write_batch
from skyglean.webapp.datasets.deleting import delete_dataset
from skyglean.webapp.datasets.models import Dataset

PEER_STAMPS = 300


def galaxies_name(count):
    return f"galaxies-{count}"


def default_import(folder, count, seed):
    """The whole command, from PNG files to the first ranking."""
    name, start, opened = galaxies_name(count), 0, []
    files.write_galaxies(folder / name, count, seed)

    def note_opening():
        if not opened and Dataset.objects.filter(name=name).exists():
            opened.append(time.perf_counter() - start)

    start = time.perf_counter()
    cost = command("import", folder / name, "--name", name, watch=note_opening)
    peer = PEER_STAMPS / _one_at_a_time(sorted((folder / name).iterdir())[:PEER_STAMPS])
    return {
        "import_stamps_per_second": count / cost.seconds,
        "resnet18_stamps_per_second": peer,
        "embed_ratio": count / cost.seconds / peer,
        "vetting_opens_seconds": opened[0],
        "import_peak_gb": cost.peak_gb,
    }


def _one_at_a_time(paths):
    network = timm.create_model("resnet18", num_classes=0).eval().to(best_device())

    @torch.inference_mode()
    def embed(paths):
        for path in paths:
            pixels = np.array(Image.open(path).resize((224, 224)), np.float32) / 255
            planes = torch.from_numpy(pixels).permute(2, 0, 1).contiguous()
            network(planes[None].to(best_device())).cpu()

    embed(paths[:5])
    return seconds(embed, paths)


def reading(folder, count, seed):
    """Candidates a second, from files to stored. Embedding costs the same whatever the format."""
    scratch, figures = folder / "reading", {}
    for name, write in files.STAMP_FORMATS.items():
        scratch.mkdir()
        paths, options = write(scratch, count, np.random.default_rng(seed))
        start = time.perf_counter()
        rows = write_batch(read(paths, ReadOptions(**options)), scratch / "batch").rows
        figures[f"read_{name}_per_second"] = rows / (time.perf_counter() - start)
        assert rows == count, name
        if name == "mosaic":
            ours = seconds(_drain, read(paths, ReadOptions(**options)))
            figures["mosaic_ratio"] = seconds(_drain, _cut_with_astropy(*paths)) / ours
        shutil.rmtree(scratch)
    return figures


def _cut_with_astropy(mosaic, catalogue):
    """Each stamp with its own WCS, as ours have. The positions are converted all at once."""
    pixels, header = fits.getdata(mosaic, header=True)
    wcs, table = WCS(header), Table.read(catalogue)
    places = zip(*wcs.world_to_pixel_values(table["ra"], table["dec"]), strict=True)
    yield from (Cutout2D(pixels, place, files.SIDE, wcs, "partial", copy=True) for place in places)


def _drain(made):
    """Neither side keeps its stamps, as an import does not."""
    for _ in made:
        pass


def tables(folder, size, seed):
    """The whole command, on a table of positions and ten features."""
    figures = {}
    for name, write in files.TABLE_FORMATS.items():
        if size <= files.MOST_ROWS.get(name, size):
            write(files.feature_table(size, np.random.default_rng(seed)), folder / f"t.{name}")
            cost = command("import", folder / f"t.{name}", "--name", "table")
            figures[f"import_{name}_seconds"] = cost.seconds
            delete_dataset(Dataset.objects.get(name="table"))
            (folder / f"t.{name}").unlink()
    return figures
