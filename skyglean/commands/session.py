"""What the commands that use the data folder have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skyglean.sky.errors import InputError

if TYPE_CHECKING:
    from django.contrib.auth.models import User
    from rich.progress import Progress

    from skyglean.webapp.datasets.models import Dataset
    from skyglean.webapp.hunts.models import Hunt
    from skyglean.webapp.jobs.models import Job

DatasetName = Annotated[str, typer.Argument(metavar="NAME", help="The dataset.")]
Question = Annotated[
    str | None, typer.Option("--hunt", help="The hunt's question, if the dataset has several.")
]


def open_data_folder() -> "User":
    """Start Django on SKYGLEAN_HOME. Call this before importing anything that has models."""
    from skyglean.webapp.startup import start

    start()

    from django.conf import settings
    from filelock import FileLock

    from skyglean.webapp.accounts.tokens import local_user

    with FileLock(settings.HOME / "locks" / "user.lock"):  # A server and its workers start at once.
        return local_user()


def find_dataset(name: str) -> "Dataset":
    from skyglean.webapp.datasets.models import Dataset

    if dataset := Dataset.objects.filter(name=name).first():
        return dataset
    known = ", ".join(dataset.name for dataset in Dataset.objects.all()) or "none yet"
    raise InputError(f"There is no dataset called {name}. The datasets are: {known}.")


def find_hunt(name: str, question: str | None) -> "Hunt":
    hunts = list(find_dataset(name).hunts.all())
    matching = [hunt for hunt in hunts if question in (None, hunt.question)]
    if len(matching) != 1:
        questions = ", ".join(f"“{hunt.question}”" for hunt in hunts)
        raise InputError(f"Choose one of the hunts on {name} with --hunt: {questions}.")
    return matching[0]


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse, before the work is done, a file that cannot or must not be written."""
    if output and not output.parent.is_dir():
        raise InputError(f"The folder {output.parent} does not exist.")
    if output and output.resolve() in [path.resolve() for path in inputs if path]:
        raise InputError(f"{output} is one of the inputs. Give the output another name.")


def progress_bars() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    with progress_bars() as bars:
        bar = bars.add_task(title, total=1)
        yield lambda fraction: bars.update(bar, completed=fraction)


def run_here(job: "Job") -> None:
    """Run a job in this process, with a progress bar for each stage."""
    from skyglean.webapp.jobs import lifecycle
    from skyglean.workers.runner import Progress, run_job

    with progress_bars() as bars:
        stages = {}

        def show(stage: str, fraction: float) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage, total=1)
            bars.update(stages[stage], completed=fraction)

        try:
            run_job(job.pk, Progress(show))
            job.refresh_from_db()
        finally:
            lifecycle.forget(job)  # The person at the terminal has seen how it ended.
    if job.error:
        raise InputError(job.error)
