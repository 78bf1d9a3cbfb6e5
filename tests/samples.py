"""Small simulated inputs."""

import csv
import gzip

import numpy as np
from PIL import Image

from skyglean.sky.render import BLEND, Look, render
from skyglean.sky.simulation import galaxies
from tests.formats.making import avro_bytes, image_bytes, sky_header, tarred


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


def write_alerts(path, ids):
    """An archive of ZTF's Avro files, whose stamps are noise."""
    names = [f"cutout{name}" for name in ("Science", "Template", "Difference")]
    candidate = {"ra": 1.0, "dec": 2.0, "jd": 2460001.0, "exptime": 30.0, "magpsf": 18.0}

    def record(name, **fields):
        return {
            "type": "record",
            "name": name,
            "fields": [{"name": k, "type": v} for k, v in fields.items()],
        }

    kinds = {name: record(name, stampData="bytes") for name in names}
    kinds["candidate"] = record("candidate", fid="int", **dict.fromkeys(candidate, "double"))
    members = {}
    for number in ids:
        planes = np.random.default_rng(number).standard_normal((3, 63, 63), np.float32)
        alert = {
            name: {"stampData": gzip.compress(image_bytes(p))}
            for name, p in zip(names, planes, strict=True)
        }
        alert |= {"objectId": f"ZTF{number}", "candid": number, "candidate": candidate | {"fid": 1}}
        members[f"{number}.avro"] = avro_bytes(
            {"objectId": "string", "candid": "long", **kinds}, [alert]
        )
    path.write_bytes(tarred(members))


def write_exposures(folder):
    """Difference images over two hours, of a source that moves west at 3″ an hour."""
    folder.mkdir()
    y, x = np.indices((64, 64))
    for number, hours in enumerate(np.linspace(0, 2, 5)):
        source = 8 * np.exp(-((x - 20 - 3 * hours) ** 2 + (y - 30) ** 2) / 4)
        pixels = np.random.default_rng(number).normal(source).astype("f4")
        header = sky_header(size=64, **{"MJD-AVG": 60600.4 + hours / 24})
        (folder / f"{number}.fits").write_bytes(image_bytes(pixels, header))


def brightest_object(survey_files):
    """The truth about the simulated survey's brightest real object, night by night."""
    with survey_files.truth.open() as stream:
        real = [row for row in csv.DictReader(stream) if row["implant"] == "false"]
    name = min(real, key=lambda row: float(row["mag"]))["object"]
    return [row for row in real if row["object"] == name]
