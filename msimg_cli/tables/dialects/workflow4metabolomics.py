"""Workflow4Metabolomics' three tables, which have their own name in the corner cell or as the file's."""

from functools import partial

from msimg_cli.tables.names import key
from msimg_cli.tables.plain import plain_layout
from msimg_cli.tables.sheet import read_sheet
from msimg_cli.tables.table import Layout, SamplesInColumns, Sheet, Table, are_words


def layout(table: Table) -> Layout | None:
    if header := table.find_header("datamatrix"):
        samples = {n: name for n, name in enumerate(header.names) if name and not are_words(header.column(n))}
        samples.pop(corner := header.find("datamatrix") or 0, None)
        return SamplesInColumns(header, samples, name=corner)
    file = key(table.path.name)
    if table.find_header("variablemetadata") or "variablemetadata" in file:
        header = table.widest_header()
        mz, rt = header.find("mzmed", "mz", "masstocharge"), header.find("rtmed", "rt", "retentiontime")
        return SamplesInColumns(header, {}, mz, rt, name=0)
    if table.find_header("samplemetadata") or ("samplemetadata" in file and not table.find_header("file")):
        header = table.widest_header()
        if header.find("sample") is None and (are_words(header.column(0)) or header.find("sampleid") is None):
            return Sheet(partial(read_sheet, header, dict(enumerate(header.names)) | {0: "sample"}))
    return plain_layout(table) if "datamatrix" in file else None
