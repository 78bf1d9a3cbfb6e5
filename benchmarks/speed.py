"""Time the features through the interfaces that people use, each beside its peer.

The stamps are simulated. At the large sizes the features are generated: they are scattered about
those of the simulated galaxies, so they are as wide and as clustered as the default's.
"""

import argparse
import json
import os
import secrets
import sys
import tempfile
from pathlib import Path

SIZES = [40_000, 400_000, 4_000_000]
STAMP_COUNTS = [4_000, 40_000]
PARTS = ["reading", "ranking", "rankers", "commands", "serving"]
HEADLINE = {
    "embed_ratio",
    "keypress_p95_ms",
    "neighbour_ratio",
    "rerank_ratio",
    "rerank_top100_overlap",
    "similar_ratio",
}


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--sizes", type=int, nargs="*", default=SIZES, help="of the pools")
    add("--stamps", type=int, nargs="+", default=STAMP_COUNTS, help="for steps that read pixels")
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="besides the import of stamps")
    add("--quick", action="store_true", help="stop at 400,000 candidates and 4,000 stamps")
    add("--device", choices=["cpu", "cuda", "mps"], default="cpu", help="for skyglean and ResNet")
    add("--json", action="store_true")
    asked = parser.parse_args()
    if asked.quick:
        asked.sizes = [size for size in asked.sizes if size <= 400_000]
        asked.stamps = [min(asked.stamps)]
    return asked


def measure(asked, folder):
    """Yields what each group of figures is of, and the figures."""
    import speed_computing as computing
    import speed_importing as importing
    import speed_serving as serving
    from speed_inputs import generated_hunt

    seed = secrets.randbits(32)
    yield "run", {"seed": seed, "help_seconds": computing.help_seconds()}
    for count in sorted(asked.stamps):
        yield f"{count} stamps", importing.default_import(folder, count, seed)
        if "reading" in asked.only:
            yield f"{count} stamps", importing.reading(folder, count, seed)
    model = importing.galaxies_name(min(asked.stamps))
    peer = computing.exact_process_peer(model, seed)
    yield "run", peer
    for size in sorted(asked.sizes):
        hunt = generated_hunt(model, size, seed)
        yield str(size), computing.reranking(hunt, peer)
        if "ranking" in asked.only:
            yield str(size), computing.agreement(hunt)
        yield str(size), computing.similarity(hunt)
        if "rankers" in asked.only:
            yield str(size), computing.other_rankers(hunt)
        if "commands" in asked.only:
            yield str(size), computing.commands(hunt, folder)
            yield str(size), importing.tables(folder, size, seed)
        if "serving" in asked.only:
            yield str(size), serving.measure(hunt, folder / model)


def main():
    asked, groups, headline = parse_options(), {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for name in [name for name in os.environ if name.startswith("SKYGLEAN_")]:
            del os.environ[name]
        os.environ.update(SKYGLEAN_HOME=str(Path(folder, "home")), SKYGLEAN_DEVICE=asked.device)
        from skyglean.webapp.startup import start

        start()
        for group, figures in measure(asked, Path(folder)):
            groups.setdefault(group, {}).update(figures)
            # So each ends as that of the largest size at which it was measured.
            headline |= {name: figures[name] for name in HEADLINE & set(figures)}
            for name, value in figures.items():
                print(f"{group:>12}  {name:44}{value:14,.2f}", file=sys.stderr, flush=True)
    if asked.json:
        print(json.dumps(headline | groups))


if __name__ == "__main__":
    main()
