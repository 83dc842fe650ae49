"""MZmine's feature lists: the legacy CSV that GNPS takes, and the full one of version 3 and later."""

from msimg_cli.tables.table import SamplesInColumns, Table

_INTENSITIES = (
    r"datafile:(.+):area",
    r"datafile:(.+):height",
    r"(.+?)(?:\Wfiltered)?\Wpeak\Warea",  # R writes a full stop for each space
    r"(.+?)(?:\Wfiltered)?\Wpeak\Wheight",
)


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_header("rowmz") or table.find_header("mz")
    if header is None or not (samples := header.matching(*_INTENSITIES)):
        return None
    mz, rt = header.find("rowmz", "mz"), header.find("rowretentiontime", "rt")
    return SamplesInColumns(header, samples, mz, rt, rt_unit_s=60)
