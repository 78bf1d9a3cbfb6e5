"""Keep a file from making astropy fetch anything."""

from astropy.utils import data


def forbid_downloads() -> None:
    """For each process that reads uploads. It holds process-wide, so not for a user's notebook."""
    data.conf.allow_internet = False
