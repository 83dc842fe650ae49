"""asari's full, preferred and merged feature tables."""

from msimg_cli.tables.sample_columns import sample_columns
from msimg_cli.tables.table import SamplesInColumns, Table

_DESCRIPTORS = "idnumber|rtime(left|right)base|parentmasstrackid|cselectivity|goodnessfitting|detectioncounts"


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_header("mz", "rtime", "cselectivity")
    if header is None:
        return None
    samples = sample_columns(header, _DESCRIPTORS)
    return SamplesInColumns(header, samples, header.find("mz"), header.find("rtime"), rt_unit_s=1)
