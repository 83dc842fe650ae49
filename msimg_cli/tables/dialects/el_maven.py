"""The group summary of El-MAVEN and MAVEN."""

from msimg_cli.tables.sample_columns import sample_columns
from msimg_cli.tables.table import SamplesInColumns, Table

# Its `label` marks peak groups as good or bad.
_DESCRIPTORS = (
    "label|(meta)?groupid|goodpeakcount|maxquality|note|isotopelabel|category|database|expectedrtdiff|ppmdiff"
    "|parent|ms2eventcount|.*matched|.*dotproduct|.*score|spearmanrank.*|mzfragmenterror|ms2purity"
)


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_header("medmz", "medrt")
    if header is None:
        return None
    samples = sample_columns(header, _DESCRIPTORS)
    return SamplesInColumns(header, samples, header.find("medmz"), header.find("medrt"), rt_unit_s=60)
