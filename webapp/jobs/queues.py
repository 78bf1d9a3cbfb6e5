"""The queues that workers listen to."""

from enum import StrEnum


class Queue(StrEnum):
    INTERACTIVE = "interactive"
    BATCH = "batch"
    GPU = "gpu"  # Takes the batch work that uses torch, for as long as a worker listens to it.
