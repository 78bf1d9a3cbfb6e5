"""Measure orbit prediction, the search of rejects and linking.

docs/orbits.md explains each figure. The parts `peer`, `linking` and `scale` are timed, so run
them on a quiet machine, and `scale` by itself, since it reports the process's peak memory.
"""

import argparse
import json
import sys

import rescue_archives
import rescue_regions
from rescue_cases import DATA

PARTS = {
    "coverage": rescue_regions.coverage,
    "peer": rescue_regions.peer,
    "outlier": rescue_regions.outlier,
    "horizons": rescue_regions.horizons,
    "hst": rescue_regions.hst,
    "ranking": rescue_archives.ranking,
    "linking": rescue_archives.linking,
    "scale": rescue_archives.scale,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    arguments = parser.parse_args()
    if not DATA.is_dir():
        sys.exit(f"This benchmark needs the real astrometry in {DATA}.")

    results: dict[str, list[dict[str, object]]] = {part: [] for part in arguments.only}
    for part in arguments.only:
        for figure in PARTS[part]():
            results[part].append(figure.described())
            print(f"{part:9} {figure}", file=sys.stderr if arguments.json else None, flush=True)
    if arguments.json:
        print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
