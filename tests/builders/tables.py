"""Tables saved in the ways that people and spreadsheets save them."""

import csv
import gzip
import io
from dataclasses import dataclass

from hypothesis import strategies as st

from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.datasets.inputs.sources import BadInput, WideTable, samples_of


@dataclass(frozen=True)
class Style:
    delimiter: str = ","
    decimal: str = "."
    encoding: str = "utf-8"
    line_end: str = "\n"
    quoting: int = csv.QUOTE_MINIMAL
    padding: str = ""
    above: tuple[str, ...] = ()
    empty_rows: bool = False
    trailing_delimiter: bool = False
    ending: str = ".csv"


STYLES = st.builds(
    Style,
    delimiter=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    padding=st.sampled_from(["", " "]),
    above=st.sampled_from([(), ("Cohort 7, second export",), ("# by hand", "Operator: JK", "")]),
    empty_rows=st.booleans(),
    trailing_delimiter=st.booleans(),
    ending=st.sampled_from([".csv", ".TSV", ".txt", ".csv.gz", ".xlsx"]),
)


def save_table(folder, rows, style=None, name="table"):
    """Floats among the cells are numbers; all else is text."""
    style = style or Style()
    path = folder / f"{name}{style.ending}"
    if style.ending == ".xlsx":
        return save_workbook(path, {"Sheet1": [*([line] for line in style.above), *rows]})
    text = io.StringIO(newline="")
    text.writelines(line + style.line_end for line in style.above)
    writer = csv.writer(text, delimiter=style.delimiter, lineterminator=style.line_end, quoting=style.quoting)
    for row in rows:
        cells = [repr(cell).replace(".", style.decimal) if isinstance(cell, float) else cell for cell in row]
        writer.writerow(
            [f"{style.padding}{cell}{style.padding}" for cell in cells] + [""] * style.trailing_delimiter
        )
        if style.empty_rows:
            writer.writerows([[], [""] * len(row)])
    content = text.getvalue().encode(style.encoding)
    path.write_bytes(gzip.compress(content) if style.ending.endswith(".gz") else content)
    return path


def save_workbook(path, sheets, merge=None):
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    book.save(path)
    return path


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def resolve(*paths, **options):
    return resolve_inputs([str(path) for path in paths], **options)


def samples_in(*paths, **options):
    return [sample for source in resolve(*paths, **options) for sample in samples_of(source)]


def labels_in(*paths, **options):
    """Each sample's label by its id, in order."""
    return {sample.id: sample.label for sample in samples_in(*paths, **options)}


def table_of(folder, text):
    (table,) = resolve(write(folder / "table.csv", text))
    assert isinstance(table, WideTable), table
    return table


def messages(sources):
    return [source.message for source in sources if isinstance(source, BadInput)]
