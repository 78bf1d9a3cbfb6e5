"""`skyglean replay`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from skyglean.commands.session import DatasetName, find_dataset, open_data_folder, progress_bars


def replay(
    name: DatasetName,
    truth: Annotated[Path, typer.Option(help="A table of id and score. 4 or more is a find.")],
    ranker: Annotated[str | None, typer.Option(help="By default, that of a new hunt.")] = None,
    views: Annotated[int, typer.Option(min=1, help="Candidates seen in each run.")] = 200,
    batch: Annotated[
        int, typer.Option(min=1, help="Views between one retraining and the next.")
    ] = 10,
    seeds: Annotated[int, typer.Option(min=1, help="How many runs.")] = 10,
    plot: Annotated[Path | None, typer.Option(help="Save the curves as PNG, PDF or SVG.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Vet a dataset against known answers, to compare rankers. No stored label changes."""
    open_data_folder()

    from skyglean.commands import replay_report as reporting
    from skyglean.ml import replay as replaying
    from skyglean.ml.rankers import DEFAULT_RANKER, make_ranker

    dataset, ranker = find_dataset(name), ranker or DEFAULT_RANKER
    rankers = [make_ranker(ranker, random_state=seed) for seed in range(seeds)]
    if plot:
        reporting.check_plot_path(plot)
    answers = reporting.read_truth(truth, dataset.store)
    for line in answers.account:
        print(line, file=sys.stderr)

    pool = dataset.load_pool()
    with progress_bars() as bars:
        found = [
            replaying.replay(each.fit(pool), answers.scores, views=views, batch=batch)
            for each in bars.track(rankers, description=f"Replaying {ranker}")
        ]
    if plot:
        reporting.save_plot(found, answers, f"{ranker} on {name}", plot)
    print(json.dumps({"found": found}) if as_json else reporting.summary(found, answers))
