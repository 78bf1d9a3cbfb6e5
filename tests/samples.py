"""Small simulated inputs."""

import csv

import numpy as np
from PIL import Image

from skyglean.sky.render import BLEND, Look, render
from skyglean.sky.simulation import galaxies


def simulated_stamps(seed=0, **counts):
    """The kind of each id, and its stamp."""
    kinds = galaxies.shuffle_kinds(counts, seed)
    return kinds, [stamp for chunk in galaxies.simulate(kinds, seed) for stamp in chunk.stamps]


def write_galaxies(folder, seed=0, **counts):
    """Write PNG stamps named by id, and return the kind of each."""
    kinds, stamps = simulated_stamps(seed, **counts)
    folder.mkdir(parents=True)
    for name, stamp in zip(kinds, stamps, strict=True):
        render(stamp, BLEND, Look())[0].save(folder / f"{name}.png")
    return kinds


def write_noise(folder, names, seed=0):
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        Image.fromarray(random.integers(0, 256, (16, 16), np.uint8)).save(folder / f"{name}.png")
    return folder


def write_features(path, ids, seed=0):
    """A CSV table with positions, two features and a score from some pipeline."""
    random = np.random.default_rng(seed)
    lines = ["id,ra,dec,size,colour,drb"]
    for number, name in enumerate(ids):
        size, colour = random.normal(size=2)
        lines.append(
            f'"{name}",{10 + number / 100},-5.5,{size:.4f},{colour:.4f},{number % 10 / 10}'
        )
    path.write_text("\n".join(lines), "utf-8")
    return path


def brightest_object(survey_files):
    """The truth about the simulated survey's brightest real object, night by night."""
    with survey_files.truth.open() as stream:
        real = [row for row in csv.DictReader(stream) if row["implant"] == "false"]
    name = min(real, key=lambda row: float(row["mag"]))["object"]
    return [row for row in real if row["object"] == name]
