"""Notes and tags as they now stand."""

from collections import defaultdict

from django.db.models import QuerySet

from skyglean.webapp.teams.models import Comment


def tags_by_row(comments: QuerySet[Comment]) -> dict[int, list[str]]:
    tags: dict[int, set[str]] = defaultdict(set)
    changes = comments.exclude(kind=Comment.Kind.NOTE).values_list("row", "kind", "text")
    for row, kind, text in changes:
        tags[row] = tags[row] | {text} if kind == Comment.Kind.TAG else tags[row] - {text}
    return {row: sorted(names) for row, names in tags.items() if names}


def notes_by_row(comments: QuerySet[Comment]) -> dict[int, list[str]]:
    notes = defaultdict(list)
    for note in comments.filter(kind=Comment.Kind.NOTE).select_related("user"):
        notes[note.row].append(f"{note.user}: {note.text}")
    return notes
