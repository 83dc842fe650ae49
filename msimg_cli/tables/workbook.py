"""The worksheets of an Excel workbook as rows."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msimg_cli.system.errors import MsimgError
from msimg_cli.system.limits import MAX_ARRAY_BYTES
from msimg_cli.system.opening import open_bytes
from msimg_cli.tables.rows import Row

MAX_WORKBOOK_BYTES = MAX_ARRAY_BYTES


def is_workbook(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".xlsx", ".xlsm", ".xls", ".ods"))


def worksheets(path: Path) -> Iterator[tuple[str, Iterator[Row]]]:
    """The name and the rows of each visible worksheet."""
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(_content(path))
        for sheet in book.sheets_metadata:
            visible = sheet.visible == calamine.SheetVisibleEnum.Visible
            if visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                merges = path.suffix.lower() != ".ods"
                yield sheet.name, _rows(book.get_sheet_by_name(sheet.name, load_merged_cells=merges), merges)
    except (calamine.CalamineError, zipfile.BadZipFile) as failure:
        raise MsimgError(f"not a readable Excel workbook ({failure}); save it again, or as CSV") from None


def _content(path: Path) -> io.BytesIO:
    """A workbook is held in memory, so it has a lower limit than text."""
    size, content = path.stat().st_size, io.BytesIO()
    with open_bytes(path) as file:
        while size <= MAX_WORKBOOK_BYTES and content.write(file.read(1 << 20)):
            size = max(size, content.tell())
    if zipfile.is_zipfile(content):
        size = max(size, sum(part.file_size for part in zipfile.ZipFile(content).infolist()))
    if size > MAX_WORKBOOK_BYTES:
        raise MsimgError(
            f"over the limit of {MAX_WORKBOOK_BYTES >> 20:,} MB for a workbook, unpacked; save it as CSV"
        )
    content.seek(0)
    return content


def _rows(sheet: Any, merges: bool) -> Iterator[Row]:
    grid = sheet.to_python(preserve_errors=True)
    top, left = sheet.start or (0, 0)
    # A label merged over several rows belongs to each of them, but is stored only in the first.
    for (first, column), (last, _) in sheet.merged_cell_ranges if merges else ():
        if first >= top and grid and 0 <= column - left < len(grid[0]):
            for cells in grid[first - top + 1 : last - top + 1]:
                cells[column - left] = grid[first - top][column - left]
    for number, cells in enumerate(grid, top + 1):
        text = "\t".join(map(_as_typed, cells))
        if text.strip():
            yield Row(number, text, "\t")


def _as_typed(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")  # Excel stores a typed 1 as 1.0
    if isinstance(value, bool):
        return str(value).upper()
    text = str(getattr(value, "value", value))  # an error cell, such as #DIV/0!, has a `value`
    return '"{}"'.format(text.replace('"', '""')) if any(mark in text for mark in '"\t\n\r') else text
