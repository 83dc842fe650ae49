"""One spectrum as two columns of text, or of a worksheet."""

from collections.abc import Iterator
from pathlib import Path

from msimg_cli.readers.scans import Header, Scans, single_scan
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.plain_spectra import read_plain_spectrum
from msimg_cli.tables.spectrum import read_spectrum
from msimg_cli.tables.table import open_table
from msimg_cli.tables.text import read_text
from msimg_cli.tables.workbook import is_workbook


def read(path: Path) -> Iterator[Scans]:
    points = None if is_workbook(path) else read_plain_spectrum(read_text(path))
    if points is None:
        with open_table(path) as table:
            if table.shape.kind != "spectrum":
                noun = (
                    "a sample sheet" if table.shape.kind in ("sheet", "labels") else "a table of many spectra"
                )
                raise MsimgError(f"this is {noun}, not one spectrum; give it as an INPUT of its own")
            points = read_spectrum(table)
    yield single_scan(*points, Header())
