"""SDRF, the sample sheet of PRIDE and other ProteomeXchange repositories."""

from functools import partial

from msimg_cli.tables.repository_sheets import FACTORS, SUBJECT, read_repository_sheet
from msimg_cli.tables.table import Sheet, Table


def layout(table: Table) -> Sheet | None:
    header = table.find_header("sourcename", "commentdatafile")
    if header is None:
        return None
    columns = range(len(header.names))
    read = partial(read_repository_sheet, header, columns, group=[SUBJECT, "sourcename"], file=["datafile"])
    return Sheet(read, label=FACTORS)
