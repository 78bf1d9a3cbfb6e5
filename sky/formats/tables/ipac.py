"""IPAC tables, as IRSA serves them."""

from astropy.io import ascii

from skyglean.sky.formats.files import File
from skyglean.sky.formats.tables.table import Request, Table, from_astropy, in_memory


def open_ipac(file: File, request: Request) -> Table:
    with file.open_text() as stream:
        table = ascii.Ipac().read(stream.read().splitlines())
    return in_memory(file, "ipac", from_astropy(table))
