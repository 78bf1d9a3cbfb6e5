"""The bodies of requests and replies."""

import uuid
from typing import Any

from ninja import Field, Schema

MAX_ROWS = 10_000


class HuntOut(Schema):
    id: str
    question: str
    ranker: str
    answers: list[str]
    seen: int
    finds: int


class DatasetOut(Schema):
    name: str
    candidates: int
    hunts: list[HuntOut]


class JobOut(Schema):
    id: str
    state: str = Field(description="waiting, running, done or failed")
    stage: str
    fraction: float
    error: str


class BatchIn(Schema):
    name: str = Field(description="A new dataset, or one of yours to add a batch to.")
    id_prefix: str = ""
    reject_if: str = Field("", description="Rows for the archive, such as `drb < 0.5`.")
    options: str = Field("{}", description='Reading options, as JSON: `{"obscode": "568"}`.')


class QueueIn(Schema):
    count: int = Field(10, ge=0, le=400)


class OfferOut(Schema):
    id: str
    rank: int | None = Field(description="Null for a candidate that is shown blind.")
    reason: str | None


class LabelsIn(Schema):
    answers: dict[str, str] = Field(
        description="By candidate id.", min_length=1, max_length=MAX_ROWS
    )
    key: uuid.UUID | None = Field(None, description="Your own, so that sending it again is safe.")


class StepOut(Schema):
    key: uuid.UUID


class SearchIn(Schema):
    where: str | None = Field(None, description="Such as `snr > 5 and status = unseen`.")
    id: str | None = Field(None, description="Text that the id contains.")
    ra: float | None = None
    dec: float | None = None
    radius: float | None = Field(None, description="In arcsec.")
    like: list[str] = Field([], description="Ids to sort by likeness to.")
    sort: str | None = Field(None, description="A column, or `-column` for descending.")
    offset: int = Field(0, ge=0, le=2**40)
    limit: int = Field(100, ge=1, le=MAX_ROWS)


class SearchOut(Schema):
    count: int
    candidates: list[dict[str, Any]]


class RescueIn(Schema):
    ids: list[str] = Field([], description="One object's candidates. Empty to rescue everything.")


class MatchOut(Schema):
    id: str
    chance: float
    rejections: list[str]


class TrackOut(Schema):
    number: int
    track: str
    detections: int
    rescued: list[str]
    error: str | None
    distance_au: list[float] | None = Field(description="The median, within its 68% interval.")
    inclination_deg: list[float] | None
    matches: list[MatchOut]
