"""Vendors' own formats, which only their libraries read, and the converter for each."""

from pathlib import Path

_MSCONVERT = "ProteoWizard's msconvert"
_FILES = {
    ".raw": ("Thermo", f"ThermoRawFileParser or {_MSCONVERT}"),
    ".wiff": ("SCIEX", _MSCONVERT),
    ".wiff2": ("SCIEX", _MSCONVERT),
    ".t2d": ("SCIEX", _MSCONVERT),
    ".lcd": ("Shimadzu", _MSCONVERT),
    ".qgd": ("Shimadzu", "GCMSsolution"),
    ".baf": ("Bruker", _MSCONVERT),
    ".yep": ("Bruker", _MSCONVERT),
    ".tdf": ("Bruker", _MSCONVERT),
    ".tsf": ("Bruker", _MSCONVERT),
}
_FOLDERS = {".raw": ("Waters", _MSCONVERT), ".d": ("Agilent or Bruker", _MSCONVERT)}


def vendor_advice(path: Path) -> str | None:
    """What to do with a vendor's file or folder, going by its name; None for any other."""
    ending = path.suffix.lower()
    if ending not in _FILES and ending not in _FOLDERS:
        return None
    known = (_FOLDERS if path.is_dir() else _FOLDERS | _FILES).get(ending)
    if known is None:
        return None
    vendor, converter = known
    return f"{vendor} raw data cannot be read directly; convert it to mzML with {converter}"
