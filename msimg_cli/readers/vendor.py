"""Thermo `.raw` files and Waters `.raw` folders, through openreadout. What it cannot vouch for is refused."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import openreadout

from msimg_cli.readers.blocks import Form, RawScan, gather
from msimg_cli.readers.channels import with_filter
from msimg_cli.readers.scans import POLARITY_NAMES, UNKNOWN_POLARITY, Channel, Header, Scans
from msimg_cli.system.errors import MsimgError

_POLARITIES = {name: sign for sign, name in POLARITY_NAMES.items()}
_CONVERT = "convert it to mzML with ProteoWizard's msconvert"
_CUT_SHORT = "it is cut short (truncated), damaged or still being acquired ({}); copy it again when complete"
_FUNCTION_RECORD_BYTES = 416  # in _FUNCTNS.INF


def read(path: Path, centroids: bool = False) -> Iterator[Scans]:
    """An Orbitrap stores a scan both as a profile and as centroids, and `centroids` chooses."""
    with _opened(path) as file:
        yield from gather(_scans(file, centroids))


def is_complete(path: Path) -> bool:
    """Whether it passes the checks that come before reading. A Waters folder has no mark of its end."""
    try:
        with _opened(path):
            return True
    except (MsimgError, OSError):
        return False


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    vendor = "Waters" if path.is_dir() else "Thermo"
    foreign = (
        f"not {vendor} raw data, whatever its name says, or cut short; check its ending, or copy it again"
    )
    if path.is_dir():
        _check_waters_files(path)
    try:
        with openreadout.open(path) as file:
            if file.format != f"{vendor.lower()}-raw":  # it goes by content, and would open an mzML
                raise MsimgError(foreign)
            if not (report := file.check())["ok"]:
                errors = [found["message"] for found in report["findings"] if found["severity"] == "error"]
                raise MsimgError(_CUT_SHORT.format(_cause(errors[0] if errors else "")))
            assurance: Any = file.info.get("assurance", {})
            if "spectra" in assurance.get("strict_refuses", ()):
                raise MsimgError(f"openreadout has not been validated on this kind of file; {_CONVERT}")
            yield file
    except openreadout.UnknownFormatError:
        raise MsimgError(foreign) from None
    except openreadout.UnsupportedFeatureError as failure:
        raise MsimgError(f"openreadout cannot decode it ({_cause(failure)}); {_CONVERT}") from None
    except openreadout.CorruptFileError as failure:
        raise MsimgError(_CUT_SHORT.format(_cause(failure))) from None


def _cause(failure: object) -> str:
    """Without the advice that follows it, which is for openreadout's own command line."""
    return re.split(r"\n|; |\(?[Hh]int:|`", str(failure))[0].strip()[:120]


def _check_waters_files(folder: Path) -> None:
    """Without these, openreadout takes MS2 for MS1, skips the calibration or drops a function, silently."""
    files = {file.name.upper(): file for file in folder.iterdir()}
    table = files["_FUNCTNS.INF"].stat().st_size if "_FUNCTNS.INF" in files else 0
    numbers = {int(name[5:8]) for name in files if re.fullmatch(r"_FUNC\d{3}\.(DAT|IDX)", name)}
    if max(numbers, default=1) * _FUNCTION_RECORD_BYTES > table or table % _FUNCTION_RECORD_BYTES:
        raise MsimgError(_CUT_SHORT.format("_FUNCTNS.INF is missing or short"))
    functions = range(1, table // _FUNCTION_RECORD_BYTES + 1)
    for name in "_HEADER.TXT", *(f"_FUNC{n:03}.{ending}" for n in functions for ending in ("DAT", "IDX")):
        if name not in files:
            raise MsimgError(_CUT_SHORT.format(f"{name} is missing"))
    for n in functions:
        if files[f"_FUNC{n:03}.DAT"].stat().st_size and not files[f"_FUNC{n:03}.IDX"].stat().st_size:
            raise MsimgError(_CUT_SHORT.format(f"_FUNC{n:03}.IDX is empty"))
    with files["_HEADER.TXT"].open("rb") as file:
        header = file.read(1 << 20)
    if not header.endswith(b"\n") or not re.search(rb"\$\$ (Cal Function|Spare5)", header):
        raise MsimgError(_CUT_SHORT.format("_HEADER.TXT ends before its calibration"))


def _scans(file: Any, centroids: bool) -> Iterator[RawScan]:
    for function in (table.get("extra", {}) for table in file.info.get("tables", ())):
        # The width of a value is inferred from the size of its file, so half a file passes for MRM data.
        if "TOF" in function.get("function_kind", "") and function.get("bytes_per_value") in (2, 4):
            raise MsimgError(_CUT_SHORT.format(f"function {function['function']} lacks data"))
    if not file.info.get("spectra"):  # only chromatograms
        return
    run = file.info["spectra"][0]  # a second run repeats it by drift bin
    about = run.get("extra", {})
    acquired_at, model = about.get("acquired_at", ""), run.get("instrument", {}).get("model", "")
    forms = {shape: Form("<f8", "<f4", Header(acquired_at, model, shape)) for shape in (True, False, None)}
    # A quadrupole's centroids are flagged as a profile, so for its narrow values the points decide.
    widths = {found["function"]: found.get("bytes_per_value", 8) for found in about.get("functions", ())}
    for scan in file.scans(ms_level=1)["scans"]:
        extra = scan.get("extra", {})
        if extra.get("lock_mass_reference"):
            continue
        function = extra.get("function")
        channel = Channel(function=f"function{function}" if function else "")
        spectrum = file.read_spectrum(scan["index"], centroid=centroids)
        yield (
            forms[False if spectrum["centroided"] else None if widths.get(function, 8) < 8 else True],
            len(spectrum["mz"]),
            spectrum["mz"].data,
            spectrum["intensity"].data,
            math.nan if scan.get("rt_s") is None else scan["rt_s"],
            _POLARITIES.get(scan.get("polarity"), UNKNOWN_POLARITY),
            None,
            with_filter(channel, scan.get("scan_filter") or ""),
        )
