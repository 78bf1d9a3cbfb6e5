"""`skyglean implants`, `train`, `cut` and `completeness`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skyglean.commands.session import (
    DatasetName,
    Question,
    find_dataset,
    find_hunt,
    open_data_folder,
    run_here,
)
from skyglean.sky.errors import InputError

if TYPE_CHECKING:
    from skyglean.ml.realbogus.thresholds import Thresholds
    from skyglean.webapp.classifiers.models import Classifier


def implants(
    name: DatasetName,
    path: Annotated[Path, typer.Argument(metavar="FILE", help="Positions, rates and magnitudes.")],
    radius: Annotated[float, typer.Option(min=0.001, help="Match within this, in arcsec.")] = 1.0,
) -> None:
    """Match a list of implanted sources to the candidates."""
    open_data_folder()

    from skyglean.webapp.classifiers.implants import import_implants

    print(import_implants(find_dataset(name), path, radius))


def train(
    name: DatasetName,
    labels: Annotated[bool, typer.Option(help="Learn from the hunt's labels.")] = True,
    implants: Annotated[bool, typer.Option(help="Learn from matched implants.")] = True,
    inject: Annotated[bool | None, typer.Option(help="Inject sources into the stamps.")] = None,
    adapt: Annotated[bool | None, typer.Option(help="Adapt to the unlabelled stamps.")] = None,
    feature: Annotated[list[str] | None, typer.Option(help="A column beside the pixels.")] = None,
    group_by: Annotated[str, typer.Option(help="The column of objects or fields.")] = "",
    negatives: Annotated[str, typer.Option(help="A dataset that is all bogus.")] = "",
    prevalence: Annotated[float | None, typer.Option(help="The real share, if known.")] = None,
    steps: Annotated[int | None, typer.Option(help="Training steps for each network.")] = None,
    question: Question = None,
) -> None:
    """Train a real-or-bogus model and score the dataset. Nothing is cut yet."""
    user = open_data_folder()

    from skyglean.webapp.classifiers.cutting import choose
    from skyglean.webapp.classifiers.orders import TrainingOrder
    from skyglean.webapp.jobs.models import Lane

    hunt = find_hunt(name, question)
    recipe = {"inject": inject, "adapt": adapt, "prevalence": prevalence, "steps": steps}
    order = TrainingOrder(
        use_labels=labels,
        use_implants=implants,
        features=feature or [],
        group_by=group_by,
        negatives=negatives and find_dataset(negatives).pk,
        recipe={key: value for key, value in recipe.items() if value is not None},
    )
    job = order.submit(hunt, user, Lane.TERMINAL)
    run_here(job)
    classifier = hunt.classifiers.get(pk=job.pk)
    _print_effects(classifier, choose(classifier))
    print("To apply it, run: skyglean cut")


def cut(
    name: DatasetName,
    model: Annotated[
        int | None, typer.Option(help="By default, the last you trained or applied.")
    ] = None,
    reject_below: Annotated[float | None, typer.Option(help="The lower threshold.")] = None,
    accept_from: Annotated[float | None, typer.Option(help="The upper threshold.")] = None,
    fold: Annotated[float | None, typer.Option(help="Keep one candidate in so many.")] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Only show the effects.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take this model's cut back.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Cut though the alarm fires.")] = False,
    question: Question = None,
) -> None:
    """Apply a model, to later batches too: reject, accept, and leave the rest to people."""
    user = open_data_folder()

    from skyglean.webapp.archive.contents import undo_cut
    from skyglean.webapp.classifiers import cutting, losses
    from skyglean.webapp.classifiers.orders import request_scores
    from skyglean.webapp.jobs.models import Lane

    hunt = find_hunt(name, question)
    versions = hunt.classifiers
    classifier = versions.filter(number=model).first() if model else cutting.usual_model(hunt)
    if classifier is None:
        raise InputError(f"{name} has {versions.count()} models. Make one with skyglean train.")
    if undo:
        if not (applied := classifier.standing_application()):
            raise InputError(f"No cut by {classifier} stands.")
        undo_cut(applied.cut)
        print(f"The cut of {applied.cut.count:,} candidates is undone.")
        return

    if classifier.unscored:
        run_here(request_scores(classifier, user, Lane.TERMINAL))
        classifier = versions.get(pk=classifier.pk)
    thresholds = cutting.choose(
        classifier, reject_below=reject_below, accept_from=accept_from, fold=fold
    )
    _print_effects(classifier, thresholds)
    if preview:
        return
    if not force and (alarm := losses.alarm(classifier, thresholds)) and alarm.fires:
        raise InputError("The alarm fires, so nothing was cut. Train again, or give --force.")
    print(f"{cutting.apply(classifier, thresholds, user).count:,} went to the archive.")


def completeness(name: DatasetName, question: Question = None) -> None:
    """Show what the search, the cuts and the people each lose, measured on implants."""
    open_data_folder()

    from skyglean.webapp.classifiers.losses import stages, table_rows

    measured = stages(find_hunt(name, question))
    if not measured:
        raise InputError("This needs ten implants or more. Add them with skyglean implants.")
    for row in [
        ("Stage", "Passed", "Half complete at", "Depth lost since the search"),
        *table_rows(measured),
    ]:
        print("{:10}{:18}{:28}{}".format(*row))
    print("In magnitudes, with 95% intervals.")


def _print_effects(classifier: "Classifier", thresholds: "Thresholds") -> None:
    from skyglean.webapp.classifiers import cutting, losses

    effects = cutting.preview(classifier, thresholds)
    print(f"Model {classifier.number}, stored in {classifier.path}")
    print("These counts leave out labelled candidates and implants.")
    print(f"Rejected, below {thresholds.reject_below:.3g}: {effects.rejected:,}")
    print(f"That is a {effects.fold:.1f}-fold cut.")
    print(f"Left to people: {effects.for_review:,}")
    print(f"Accepted, from {thresholds.accept_from:.3g}: {effects.accepted:,}")
    print(f"Held-out real sources kept: {effects.recall}")
    print(f"Held-out bogus ones kept: {effects.false_positives}")
    print(f"Purity at this stream's prevalence: {effects.purity:.0%}")
    if classifier.model.calibrated_on_injections:
        print("Those figures are for injected examples.")
    if (alarm := losses.alarm(classifier, thresholds)) and alarm.fires:
        print(
            f"Alarm: above S/N {alarm.above_snr:g} it rejects {alarm.real_rejected} of real "
            f"sources, and {alarm.implants_rejected} of implants. The implants' PSF may be wrong."
        )
