"""A consensus map as OpenMS's TextExporter writes it. The first cell of each line says what it is."""

from dataclasses import replace
from itertools import chain, islice
from pathlib import PureWindowsPath

from msimg_cli.tables.names import key
from msimg_cli.tables.numbers import read_number
from msimg_cli.tables.table import SamplesInColumns, Table

_IDENTIFICATIONS = ("run", "protein", "peptide", "unassignedpeptide")


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_header("rtcf", "mzcf")
    if header is None:
        return None
    files, rows = {}, (row for row in chain(header.below, header.rest) if not row.first.startswith("#"))
    row = next(rows, None)
    while row is not None and key(row.first) == "map":
        files[read_number(row.cell(1), ".")] = PureWindowsPath(row.cell(2)).name.removesuffix(".featureXML")
        row = next(rows, None)
    features = (row for row in chain([row] if row else [], rows) if key(row.first) not in _IDENTIFICATIONS)
    header = replace(header, below=list(islice(features, 30)), rest=features)
    samples = {n: files.get(int(number), number) for n, number in header.matching(r"intensity.(\d+)").items()}
    return SamplesInColumns(header, samples, header.find("mzcf"), header.find("rtcf"), rt_unit_s=1)
