"""The CSV export of Agilent's MassHunter Profinder. Its `Mass` is the neutral mass."""

from msimg_cli.tables.sample_columns import sample_columns
from msimg_cli.tables.table import SamplesInColumns, Table


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_header("compoundname", "mass", "rt") or table.find_header("massavg", "rtavg")
    if header is None:
        return None
    samples = header.matching(r"\[Area\] ?(.+)", r"\[Height\] ?(.+)") or sample_columns(header, ".*spectrum")
    mass, rt = header.find("mass", "massavg"), header.find("rt", "rtavg")
    return SamplesInColumns(header, samples, mass, rt, header.find("compoundname"), rt_unit_s=60)
