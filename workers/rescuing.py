"""Link accepted detections into tracks, and search the archives along their orbits."""

import functools

from django.db.models import F
from django.urls import reverse

from skyglean.sky.errors import InputError
from skyglean.sky.orbits.fit import fit
from skyglean.sky.rescue.chaining import chain
from skyglean.sky.rescue.index import Index
from skyglean.sky.rescue.linking import link
from skyglean.sky.rescue.search import search
from skyglean.webapp.datasets.models import Dataset
from skyglean.webapp.hunts.models import Hunt
from skyglean.webapp.jobs.models import Job
from skyglean.webapp.rescue import archives, results, tracks
from skyglean.webapp.rescue.models import Track
from skyglean.webapp.rescue.values import detections_in, from_values
from skyglean.workers.runner import Progress


def rescue_everything(job: Job, progress: Progress) -> str:
    hunt = Hunt.objects.get(pk=job.arguments["hunt"])
    if needs := tracks.lacking(hunt.dataset):
        raise InputError(f"Rescue needs {' and '.join(needs)}. Give them at import.")
    report = progress.stage("Linking")
    rows = tracks.loose_detections(hunt)
    detections = detections_in(hunt.dataset.store, rows)
    chains = chain(detections, link(detections), report)
    made = [("", tracks.candidate_detections(hunt.dataset, rows[each].tolist())) for each in chains]
    tracks.add_tracks(hunt, made)
    if not hunt.tracks.exists():
        raise InputError(
            f"No bound orbit joins any two of the {len(rows):,} accepted detections. "
            "Rescue needs an object that was accepted in two epochs."
        )
    report(1)
    tracks.outdate(hunt.tracks.all(), list(Dataset.objects.filter(pk__in=job.arguments["others"])))
    return search_tracks(job, progress)


def search_tracks(job: Job, progress: Progress) -> str:
    hunt = Hunt.objects.get(pk=job.arguments["hunt"])

    @functools.lru_cache(maxsize=1)
    def indexed(others: tuple[Dataset, ...]) -> tuple[archives.Rejects, Index]:
        rejects = archives.gather(hunt, others)
        return rejects, Index(rejects.detections)

    report = progress.stage("Searching")
    outdated = hunt.tracks.exclude(searched_revision=F("revision")).defer("result")
    waiting = list(outdated.prefetch_related("detections", "other_archives"))
    for done, track in enumerate(waiting, 1):
        rejects, index = indexed(tuple(track.other_archives.all()))
        outcome = _search(track, rejects, index)
        # If the track has changed meanwhile, a later job has been asked for.
        unchanged = hunt.tracks.filter(pk=track.pk, revision=track.revision)
        unchanged.update(searched_revision=track.revision, **outcome)
        report(done / len(waiting))
    return reverse("tracks", args=[hunt.pk])


def _search(track: Track, rejects: archives.Rejects, index: Index) -> dict[str, object]:
    try:
        orbits = fit(from_values([detection.values for detection in tracks.in_time_order(track)]))
    except InputError as error:
        return {"result": None, "best_chance": None, "error": str(error)}
    found = search(orbits, index)
    best_chance = found.matches[0].chance if found.matches else None
    return {
        "result": results.describe(orbits, found, rejects, index.unplaced),
        "best_chance": best_chance,
        "error": "",
    }
