"""A consensus map as OpenMS's TextExporter writes it. The first cell of each line says what it is."""

from dataclasses import replace
from itertools import chain, islice
from pathlib import PureWindowsPath

from msimg_cli.tables.table import SamplesInColumns, Table


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_header("consensus", "rtcf", "mzcf")
    if header is None:
        return None
    files, rows = {}, chain(header.below, header.rest)
    first = []
    for row in rows:
        if row.first.upper() == "MAP":
            files[row.cell(1)] = PureWindowsPath(row.cell(2)).name.removesuffix(".featureXML")
        elif row.first.upper() == "CONSENSUS":
            first = [row]
            break
    features = chain(first, (row for row in rows if row.first.upper() == "CONSENSUS"))
    header = replace(header, below=list(islice(features, 30)), rest=features)
    samples = {n: files.get(number) or number for n, number in header.matching(r"intensity_(\d+)").items()}
    return SamplesInColumns(header, samples, header.find("mzcf"), header.find("rtcf"), rt_unit_s=1)
