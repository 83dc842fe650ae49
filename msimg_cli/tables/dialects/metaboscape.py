"""The bucket tables of Bruker's MetaboScape: its own export, and that for GNPS."""

from msimg_cli.tables.sample_columns import sample_columns
from msimg_cli.tables.table import SamplesInColumns, Table

# Each class of samples has a column such as `origin_Germany_MeanIntensity`.
_DESCRIPTORS = (
    "sharedname|pepmass|sigmascore|namemetaboscape|.*(max|mean)intensity|bucketlabel|mmeas|ions|msms(score)?"
    "|msigma|δ.*|aq|flags|include|boxplot|annotationsource|mob.*|ccs.*|.*rsd"
)


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_any_header(["featureid", "pepmass"], ["bucketlabel"], ["mzmeas", "mmeas"])
    if header is None:
        return None
    mass = header.find("mzmeas", "mz", "pepmass")  # in recent versions PEPMASS is the neutral mass
    rt, name = header.find("rt", "rtmin", "rts"), header.find("bucketlabel")
    # A bare RT is in minutes or in seconds, by the version.
    return SamplesInColumns(header, sample_columns(header, _DESCRIPTORS), mass, rt, name)
