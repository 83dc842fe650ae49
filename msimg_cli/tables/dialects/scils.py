"""Bruker's SCiLS Lab: feature lists with an intensity for each region, and the spectra of spots."""

from msimg_cli.tables.names import key
from msimg_cli.tables.plain import plain_layout
from msimg_cli.tables.sample_columns import sample_columns
from msimg_cli.tables.table import Layout, SamplesInColumns, Table

# As in `Peak area - liver 1 - Total Ion Count`, where the last part is the normalisation.
_REGIONS = r"(?:Peak area|Peak maximum|[\w ]*intensity) - (.+?)(?: - (?:(?! - ).)+)?"


def layout(table: Table) -> Layout | None:
    header = table.find_header("mz", "color", "name")
    if header is not None:
        samples = header.matching(_REGIONS) or sample_columns(header, "intervalwidth.*|color|1k0.*|ccs.*")
        return SamplesInColumns(header, samples, header.find("mz"))
    is_marked = any(key(row.first).startswith("exportedwithscils") for row in table.head[:5])
    return plain_layout(table) if is_marked else None
