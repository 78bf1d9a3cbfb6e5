"""`skyglean list`."""

from skyglean.commands.session import open_data_folder


def list_datasets() -> None:
    """List the datasets and their hunts."""
    open_data_folder()

    from django.conf import settings

    from skyglean.webapp.datasets.models import Dataset

    print(f"In {settings.HOME}:")
    for dataset in Dataset.objects.all():
        print(f"{dataset.name}: {len(dataset.store):,} candidates")
        for hunt in dataset.hunts.all():
            tally = hunt.tally()
            print(
                f"    {hunt.question} ({hunt.ranker}): {tally.seen:,} seen, {tally.finds:,} found"
            )
