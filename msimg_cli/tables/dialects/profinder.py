"""Agilent's MassHunter Profinder and Mass Profiler Professional. Their `Mass` is the neutral mass."""

from msimg_cli.tables.sample_columns import sample_columns
from msimg_cli.tables.table import SamplesInColumns, Table

_SIGNS = (("compoundname", "mass", "rt"), ("massavg", "rtavg"), ("compound", "mass", "retentiontime"))
_INTENSITIES = (r"\[Area\] ?(.+)", r"\[Height\] ?(.+)", r"(.+?) ?\(raw\)", r"(.+?) ?\(normali[sz]ed\)")
_DESCRIPTORS = (
    "group|found|missed|saturated|frequency|alignmentvalue|numberpassed|.*spectrum|(score|rsd).*"
    "|(mass|rt|height|area|volume)(tgt|avg|med|max|min|span|width|db)"
)


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_any_header(*_SIGNS)
    if header is None:
        return None
    samples = header.matching(*_INTENSITIES)
    if not samples and header.find("retentiontime") is not None and not header.matching("(.*spectrum)"):
        return None  # anyone's table may have a compound, a mass and a retention time
    mass, rt = header.find("mass", "massavg"), header.find("rt", "rtavg", "retentiontime")
    samples = samples or sample_columns(header, _DESCRIPTORS)
    return SamplesInColumns(header, samples, mass, rt, header.find("compoundname", "compound"), rt_unit_s=60)
