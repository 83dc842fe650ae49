"""The study (s_) and assay (a_) files of ISA-Tab, as MetaboLights keeps them."""

from functools import partial

from msimg_cli.tables.names import key
from msimg_cli.tables.repository_sheets import FACTORS, SUBJECT, read_repository_sheet
from msimg_cli.tables.table import Header, Record, Sheet, Table

_SIGNS = ("protocolref", "sourcename", "msassayname")
_FILES = ("derivedspectraldatafile", "rawspectraldatafile")  # the derived one is usually the mzML
# `Label` is an isotope's, and no class.
_REFERENCES = ("termsourceref", "termaccessionnumber", "protocolref", "unit", "label")


def layout(table: Table) -> Sheet | None:
    header = table.find_any_header(*(["samplename", sign] for sign in _SIGNS))
    return None if header is None else Sheet(partial(_read, header), label=FACTORS)


def _read(header: Header) -> list[Record]:
    columns = [n for n, name in enumerate(header.names) if key(name) not in _REFERENCES]
    if header.find("sourcename") is not None:
        return read_repository_sheet(header, columns, sample=["samplename"], group=[SUBJECT, "sourcename"])
    # A sample that was measured twice has two rows, which only the assay's name or file tells apart.
    return read_repository_sheet(
        header, columns, sample=["samplename", "msassayname"], group=["samplename"], file=_FILES
    )
