"""Time the features through the interfaces that people use, each beside its peer.

    python benchmarks/speed.py [--quick] [--sizes 40000 ...] [--json]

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
HEADLINE = {"rerank_ratio", "rerank_top100_overlap", "similar_ratio", "keypress_p95_ms"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--quick", action="store_true", help="stop at 400,000")
    parser.add_argument("--json", action="store_true")
    asked = parser.parse_args()
    sizes = [size for size in asked.sizes if size <= 400_000 or not asked.quick]

    with tempfile.TemporaryDirectory() as folder:
        os.environ["SKYGLEAN_HOME"] = str(Path(folder, "home"))
        from skyglean.webapp.startup import start

        start()
        import speed_computing as computing
        import speed_serving as serving
        from speed_inputs import generated_hunt

        seed = secrets.randbits(32)
        figures = report("seed", {"seed": seed})
        figures |= report("commands", computing.commands(Path(folder), seed))
        peer = report("peer", computing.exact_process_peer(seed))
        for size in sizes:
            hunt = generated_hunt(size, seed)
            at_size = report(size, computing.reranking(hunt, peer) | computing.agreement(hunt))
            at_size |= report(size, computing.similarity(hunt))
            figures[str(size)] = at_size | report(size, serving.measure(hunt))

    # Each from the largest size at which it was measured.
    measured = (pair for size in sorted(sizes) for pair in figures[str(size)].items())
    headline = {key: value for key, value in measured if key in HEADLINE}
    if asked.json:
        print(json.dumps(headline | peer | figures))


def report(part, figures):
    for name, value in figures.items():
        print(f"{part!s:>10}  {name:40}{value:14,.2f}", file=sys.stderr, flush=True)
    return figures


if __name__ == "__main__":
    main()
