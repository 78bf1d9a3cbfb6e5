"""The errors that are shown to users as a message, without a traceback."""

import errno
from pathlib import Path


class InputError(Exception):
    """Something the user can put right.

    The message names the file, the place, the cause and the way out, as far as each is known.
    """


class StorageError(Exception):
    """A stored file cannot be read. What was asked for is sound, and may be asked for again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        super().__init__(
            f"{path} is damaged or missing. No label is lost. Put the file back from a backup."
        )


def is_disk_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
