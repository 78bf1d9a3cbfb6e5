"""IPAC tables, as IRSA serves them."""

from astropy.io import ascii

from skyglean.sky.formats.files import File
from skyglean.sky.formats.limits import check_columns
from skyglean.sky.formats.tables.table import Request, Table, from_astropy, in_memory


def open_ipac(file: File, request: Request) -> Table:
    lines = file.whole_text().split("\n")
    check_columns(file.name, max(line.count("|") - 1 for line in lines))
    table = ascii.Ipac().read(lines)
    return in_memory(file, "ipac", from_astropy(table))
