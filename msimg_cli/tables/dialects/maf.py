"""MetaboLights' metabolite assignment file (m_*_maf.tsv)."""

from msimg_cli.tables.sample_columns import sample_columns
from msimg_cli.tables.table import SamplesInColumns, Table

_SIGNS = ("masstocharge", "databaseidentifier")
_DESCRIPTORS = (
    "database(identifier|version)?|metaboliteidentification|fragmentation|modifications|chemicalshift|multiplicity|taxid|species"
    "|reliability|uri|searchengine(score)?|smallmoleculeabundance.*"
)


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_any_header(*(["metaboliteidentification", sign] for sign in _SIGNS))
    if header is None:
        return None
    mz, rt, name = map(header.find, ("masstocharge", "retentiontime", "metaboliteidentification"))
    return SamplesInColumns(header, sample_columns(header, _DESCRIPTORS), mz, rt, name, targeted=True)
