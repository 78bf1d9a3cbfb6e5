"""The tasks of the discovery benchmark: six with published rankers to beat, and further ones."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from astropy.io import fits
from numpy.typing import NDArray
from sklearn import datasets

from skyglean.sky.simulation import galaxies

MAIN = ("mgcls", "first-bent", "gz2-odd", "ztf-flares", "ztf-cataclysmic", "htru2-pulsars")
RARE_KINDS = ("ring", "lens", "merger")


@dataclass(frozen=True)
class Task:
    name: str
    dataset: str  # Tasks that ask different things of the same inputs share one.
    inputs: list[Path]
    truth: Path


def main_tasks(data: Path) -> Iterator[Task]:
    for name in MAIN:
        folder = data / "discovery" / name
        inputs = [
            path for path in (folder / "stamps", folder / "features.parquet") if path.exists()
        ]
        yield Task(name, name, inputs, folder / "truth.csv")


def further_tasks(data: Path, folder: Path) -> Iterator[Task]:
    """Write their files to `folder`."""
    folder.mkdir(exist_ok=True)
    yield from _simulated_galaxies(folder)
    yield _asteroids(data / "ztf-triplets", folder)
    digits, tumours = datasets.load_digits(), datasets.load_breast_cancer()
    for digit in (1, 3, 5, 8):
        yield _thinned(f"digit-{digit}", digits.data, digits.target == digit, folder)
    yield _thinned("malignant", tumours.data, tumours.target == 0, folder)


def _simulated_galaxies(folder: Path) -> Iterator[Task]:
    counts = dict.fromkeys(galaxies.KINDS, 50) | dict.fromkeys(RARE_KINDS, 30)
    kinds = galaxies.shuffle_kinds(counts | {"elliptical": 600, "spiral": 600}, seed=6)
    stamps = folder / "simulated"
    stamps.mkdir(exist_ok=True)
    drawn = (stamp for chunk in galaxies.simulate(kinds, seed=6) for stamp in chunk.stamps)
    for name, stamp in zip(kinds, drawn, strict=True):
        fits.writeto(stamps / f"{name}.fits", stamp.pixels, overwrite=True)
    for wanted in RARE_KINDS:
        name, finds = f"simulated-{wanted}", [kind == wanted for kind in kinds.values()]
        yield Task(name, "simulated", [stamps], _write_truth(folder, name, kinds, finds))


def _asteroids(source: Path, folder: Path) -> Task:
    name, catalogue = "ztf-asteroids", source / "catalogue.csv"
    rows = list(csv.DictReader(catalogue.read_text().splitlines()))
    ids, finds = [row["candid"] for row in rows], [row["known_asteroid"] == "True" for row in rows]
    truth = _write_truth(folder, name, ids, finds)
    return Task(name, name, [source / "stamps.npy", catalogue], truth)


def _thinned(
    name: str, values: NDArray[np.float64], wanted: NDArray[np.bool_], folder: Path
) -> Task:
    """A table in which only 30 of the wanted rows are left."""
    kept = np.random.default_rng(0).choice(np.flatnonzero(wanted), 30, replace=False)
    rows = np.union1d(kept, np.flatnonzero(~wanted))
    ids = [f"row{row}" for row in rows]
    header = ["id", *(f"feature_{number}" for number in range(values.shape[1]))]
    records = [[id_, *record] for id_, record in zip(ids, values[rows], strict=True)]
    table = _write_csv(folder / f"{name}.csv", [header, *records])
    return Task(name, name, [table], _write_truth(folder, name, ids, wanted[rows]))


def _write_truth(folder: Path, name: str, ids: Iterable[str], finds: Iterable[bool]) -> Path:
    records = [(id_, 5 * int(found)) for id_, found in zip(ids, finds, strict=True)]
    return _write_csv(folder / f"{name}-truth.csv", [("id", "score"), *records])


def _write_csv(path: Path, records: Iterable[Iterable[object]]) -> Path:
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows(records)
    return path
