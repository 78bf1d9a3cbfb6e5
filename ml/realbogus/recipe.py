"""What a person tells the trainer."""

from dataclasses import dataclass
from enum import IntEnum

from skyglean.sky.errors import InputError


class Truth(IntEnum):
    """What is known of a candidate, from a vetter, an implant list or a reversed search."""

    UNKNOWN = -1
    BOGUS = 0
    REAL = 1


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to train. A `None` is worked out from the data."""

    inject: bool = True  # Add sources and artefacts drawn on the dataset's own sky.
    adapt: bool = False  # Train against an adversary that tells the unlabelled stamps apart.
    # Whether unlabelled stamps may stand in for bogus labels, if those are few. They may for a
    # shift-and-stack search, but not for triplets, which have mostly passed a filter already.
    mostly_bogus: bool | None = None
    prevalence: float | None = None  # The real share of the unlabelled candidates.
    recall: float = 0.99  # The share of held-out real sources that must escape rejection.
    window_px: int = 21  # The side of the central square that the networks see.
    examples: int = 8000  # The most that are taken of each kind: real, bogus, injected and so on.
    steps: int = 800  # For each network.
    networks: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        if self.window_px < 9 or self.window_px % 2 == 0:
            raise InputError("The window must be an odd number of pixels, and at least 9.")
        if not 0 < self.recall <= 1:
            raise InputError("The recall must be above 0 and at most 1.")
        if self.prevalence is not None and not 0 < self.prevalence < 1:
            raise InputError("The prevalence must lie between 0 and 1.")
        if min(self.examples, self.steps) < 10 or self.networks < 1:
            raise InputError("Training needs at least 10 examples, 10 steps and one network.")
