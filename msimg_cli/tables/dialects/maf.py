"""MetaboLights' metabolite assignment file (m_*_maf.tsv)."""

from msimg_cli.tables.sample_columns import sample_columns
from msimg_cli.tables.table import SamplesInColumns, Table

_DESCRIPTORS = (
    "database(identifier|version)?|metaboliteidentification|fragmentation|modifications|taxid|species"
    "|reliability|uri|searchengine(score)?|smallmoleculeabundance.*"
)


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_header("metaboliteidentification", "masstocharge")
    if header is None:
        return None
    mz, rt, name = map(header.find, ("masstocharge", "retentiontime", "metaboliteidentification"))
    return SamplesInColumns(header, sample_columns(header, _DESCRIPTORS), mz, rt, name, targeted=True)
