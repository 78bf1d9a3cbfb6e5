"""Share a long job out, shard by shard, among whichever workers are free.

The job works through its shards itself, and keeps one invitation waiting in the queue. A worker
that takes it leaves another, and does one shard. So any number can join at any time, and other
jobs get their turn. A shard is claimed by a file lock, which its holder's death releases.
"""

import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar

from django.conf import settings
from filelock import FileLock, Timeout

from skyglean.webapp.jobs import lifecycle
from skyglean.webapp.jobs.models import Job, Lane

WAIT_SECONDS = 0.2

Report = Callable[[float], None]


@dataclass(frozen=True)
class Shared(ABC):
    """Work that leaves a file for each shard. Its fields are an invitation's arguments."""

    kind: ClassVar[str]  # Of an invitation.
    name: str  # Tells it from any other work: its job's key, and perhaps more after a hyphen.

    @property
    @abstractmethod
    def sizes(self) -> Sequence[int]:
        """The rows in each shard."""

    @abstractmethod
    def is_done(self, number: int) -> bool: ...

    @abstractmethod
    def do(self, number: int, report: Report) -> None: ...

    def lead(self, job: Job, report: Report, on_ready: Callable[[int], None] | None = None) -> None:
        """See it all done. Until then, `on_ready` hears how many shards from the first are."""
        # A command has every core, and a server beside it would only get in its way.
        invites = job.lane != Lane.TERMINAL or bool(settings.BROKER_URL)
        sizes, done = self.sizes, 0
        left: Sequence[int] = range(len(sizes))

        def report_rows(rows: float) -> None:
            report((done + rows) / sum(sizes))

        try:
            while left := [number for number in left if not self.is_done(number)]:
                done = sum(sizes) - sum(sizes[number] for number in left)
                report_rows(0)
                if on_ready:
                    on_ready(left[0])
                if not self._do_one(left, invites, report_rows):
                    time.sleep(WAIT_SECONDS)
        finally:
            Job.objects.filter(kind=self.kind, subject=self.name).delete()
        shutil.rmtree(self._locks, ignore_errors=True)
        report(1)

    def help(self) -> None:
        # The job may have ended, and cleared its files away, since it sent the invitation.
        if Job.objects.filter(pk=self.name.partition("-")[0], state=Job.State.RUNNING).exists():
            self._do_one(range(len(self.sizes)), invites=True, report_rows=lambda rows: None)

    @property
    def _locks(self) -> Path:
        return settings.HOME / "locks" / self.name

    def _do_one(self, numbers: Sequence[int], invites: bool, report_rows: Report) -> bool:
        """False if every shard is done or in other hands."""
        for number in (number for number in numbers if not self.is_done(number)):
            try:
                claim = FileLock(self._locks / f"{number}.lock").acquire(blocking=False)
            except Timeout:
                continue
            with claim:
                if invites and number != numbers[-1]:
                    self._invite()
                if not self.is_done(number):
                    self._do(number, report_rows)
            return True
        return False

    def _do(self, number: int, report_rows: Report) -> None:
        self.do(number, lambda fraction: report_rows(fraction * self.sizes[number]))

    def _invite(self) -> None:
        arguments = asdict(self)
        lifecycle.enqueue(self.kind, arguments, title="Helping", lane=Lane.BATCH, subject=self.name)
