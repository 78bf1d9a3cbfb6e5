"""A worker for one queue, as the supervisor starts it: `python -m skyglean.workers QUEUE`."""

import os
import sys
import threading

from skyglean.webapp.startup import start


def exit_with_parent() -> None:
    """The parent holds the other end of standard input, which closes however it dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=exit_with_parent, daemon=True).start()
    start()

    from skyglean.workers.app import work

    work(sys.argv[1])
