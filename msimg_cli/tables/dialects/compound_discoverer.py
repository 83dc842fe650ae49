"""The Compounds table of Thermo's Compound Discoverer."""

from msimg_cli.tables.table import SamplesInColumns, Table

# As in `Area: a.raw (F1)`. Normalised areas come second, because all samples had a part in making them.
_AREAS = (r"Area:? (.+?) \W?F\d+\W?", r"Area: (.+)", r"Norm\.? Area:? (.+?)(?: \W?F\d+\W?)?")


def layout(table: Table) -> SamplesInColumns | None:
    header = table.find_header("rtmin")
    if header is None or not (samples := header.matching(*_AREAS)):
        return None
    mass = header.find("mz", "calcmw", "molecularweight")  # before version 3.2 there is no m/z
    return SamplesInColumns(header, samples, mass, header.find("rtmin"), header.find("name"))
