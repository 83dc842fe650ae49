"""SDRF, the sample sheet of PRIDE and other ProteomeXchange repositories."""

from functools import partial

from msimg_cli.tables.sheet import read_archive_sheet
from msimg_cli.tables.table import Sheet, Table


def layout(table: Table) -> Sheet | None:
    header = table.find_header("sourcename", "commentdatafile")
    if header is None:
        return None
    group = ["characteristicsindividual", "sourcename"]
    read = partial(
        read_archive_sheet, header, range(len(header.names)), group=group, file=["commentdatafile"]
    )
    return Sheet(read, label=r"factor ?value ?\[.*")
