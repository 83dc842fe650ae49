"""One spectrum or peak list, as text or as a worksheet."""

from collections.abc import Iterator
from pathlib import Path

from msimg_cli.readers.scans import Header, Scans, single_scan
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.quick_spectra import read_plain_peak_list, read_plain_spectrum
from msimg_cli.tables.recognition import open_table
from msimg_cli.tables.spectrum import read_spectrum
from msimg_cli.tables.table import Sheet, Spectrum
from msimg_cli.tables.text import read_text
from msimg_cli.tables.workbook import is_workbook


def read(path: Path) -> Iterator[Scans]:
    text = "" if is_workbook(path) else read_text(path)
    if (points := read_plain_spectrum(text)) is None:
        with open_table(path) as found:
            if not isinstance(found.layout, Spectrum):
                noun = "a sample sheet" if isinstance(found.layout, Sheet) else "a table of many spectra"
                raise MsimgError(f"this is {noun}, not one spectrum; give it as an INPUT of its own")
            table, start = found.table, found.layout.start
            points = read_plain_peak_list(text, table, start) or read_spectrum(table, start)
    yield single_scan(*points, Header())
