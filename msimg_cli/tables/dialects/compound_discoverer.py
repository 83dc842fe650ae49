"""The Compounds table of Thermo's Compound Discoverer, also as its scripting node and R respell it."""

from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.table import SamplesInColumns, Table

# As in `Area: a.raw (F1)`. Normalised areas come second, because all samples had a part in making them.
_FILE = r"(.+?)(?:\Wraw)?\W+F\d+\W?"
_AREAS = (rf"Area\W+{_FILE}", r"Area: (.+)", rf"Norm\W+Area\W+{_FILE}", r"Norm\W+Area: (.+)")


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_header("rtmin") or table.find_header("rtinmin")
    if header is None:
        return None
    samples = header.matching(*_AREAS)
    if not samples and header.matching(r"Group\W+Area\W+(.+)"):
        raise MsimgError("it has only the areas of groups; show each file's `Area`, and export it again")
    if not samples:
        return None
    if len(set(samples.values())) < len(samples):  # files of one name differ by their number in the study
        samples = {n: header.names[n].partition(" ")[2] for n in samples}
    mass = header.find("mz", "calcmw", "molecularweight")  # before version 3.2 there is no m/z
    return SamplesInColumns(header, samples, mass, header.find("rtmin", "rtinmin"), header.find("name"))
