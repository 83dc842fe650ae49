"""Bruker flex MALDI-TOF: a `fid` of counts, and an `acqu` with the constants that turn time into m/z."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from msimg_cli.readers.choose import companions
from msimg_cli.readers.scans import NEGATIVE, POSITIVE, UNKNOWN_POLARITY, Header, Scans, single_scan
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.opening import open_bytes

_NAMES = (
    r"\$(?:TD|DELAY|DW|ML[123]|BYTORDA|HPC\w+|NTBCal|SPType|Lift[12]|TLift|POLARI|AQ_DATE|INSTRUM"
    r"|SPOTNO|PATCHNO)|\.IONIZATION MODE"
)
_FIELD = re.compile(rf"##({_NAMES})=([^#]*)")
_HPC_TERMS = re.compile(r"VectorDouble\s+\d+\s+(.*?)\s*c2", re.DOTALL)
_EXPORT = "export the spectrum as mzML or text with flexAnalysis or CompassXport"
_FRAGMENTS = ("1", "2", "3")  # kinds of spectrum: post-source decay, LIFT, a segment of post-source decay
_MAX_ACQU_BYTES = 16 << 20


def read(path: Path) -> Iterator[Scans]:
    found = companions(path.with_name("fid"))
    if not found:
        raise MsimgError("its calibration file acqu (or acqus) is missing; copy the whole folder")
    with found[0].open("rb") as acqu:
        if os.fstat(acqu.fileno()).st_size > _MAX_ACQU_BYTES:
            raise MsimgError(f"its {found[0].name} file is past the limit of {_MAX_ACQU_BYTES >> 20} MB")
        text = acqu.read().decode("latin-1")
    fields = {name.lstrip("$."): value.strip().strip("<>") for name, value in _FIELD.findall(text)}
    if text.startswith("##TITLE") and "##END" not in text:
        raise MsimgError(f"its {found[0].name} file is cut short (truncated); copy the folder again")
    first, second, timed = (name in fields and _number(fields, name) for name in ("Lift1", "Lift2", "TLift"))
    if fields.get("SPType") in _FRAGMENTS or (first and second) or timed:
        return
    if "CTOF2CalibrationConstants" in fields.get("NTBCal", ""):
        raise MsimgError(f"it has a cubic calibration, which msimg does not implement; {_EXPORT}")

    count = int(_number(fields, "TD"))
    if not 0 < 8 * count <= limits.MAX_ARRAY_BYTES:
        raise MsimgError(f"it declares {count:,} points, which is outside the limit; {_EXPORT}")
    with open_bytes(path) as file:
        stored = file.read(4 * count)
    if len(stored) < 4 * count:
        raise MsimgError(
            f"the file is cut short (truncated): {len(stored) // 4:,} of {count:,} points; copy it again"
        )
    counts = np.frombuffer(stored, ">i4" if fields.get("BYTORDA") == "1" else "<i4")
    constants = [_number(fields, name) for name in ("DELAY", "DW", "ML1", "ML2", "ML3")]
    mz = _axis(count, *constants, _high_precision(fields)).copy()
    spot = fields.get("SPOTNO") or fields.get("PATCHNO", "")
    header = Header(fields.get("AQ_DATE", ""), fields.get("INSTRUM", ""), profile=True, spot=spot)
    yield single_scan(mz, counts.astype(np.float64), header, _polarity(fields))


def _number(fields: dict[str, str], name: str) -> float:
    try:
        return float(fields[name].split()[0].replace(",", "."))
    except (LookupError, ValueError):
        raise MsimgError(f"its acqu file has no valid {name}; {_EXPORT}") from None


Correction = tuple[float, float, tuple[float, ...]]  # between two m/z bounds, a polynomial to subtract


def _high_precision(fields: dict[str, str]) -> Correction | None:
    """flexControl leaves it switched on where none was made, and the plain calibration then holds."""
    if fields.get("HPClUse") != "yes" or not fields.get("HPCStr", "").strip():
        return None
    if not all(_number(fields, name) > 0 for name in ("HPClOrd", "HPClBHi")):
        return None
    terms = _HPC_TERMS.search(fields.get("HPCStr", ""))
    if terms is None:
        raise MsimgError(f"its high-precision calibration is damaged; {_EXPORT}")
    return _number(fields, "HPClBLo"), _number(fields, "HPClBHi"), tuple(map(float, terms[1].split()))


@lru_cache(4)  # the spots of a plate share one calibration
def _axis(
    count: int, delay: float, dwell: float, ml1: float, ml2: float, ml3: float, correction: Correction | None
) -> np.ndarray:
    """Solves time = ML2 + sqrt(1e12 / ML1) * root + ML3 * root², where root² is m/z."""
    flight = delay - ml2 + dwell * np.arange(count)
    if ml1 <= 0 or dwell <= 0 or (discriminant := 1e12 / ml1 + 4 * ml3 * flight).min() < 0:
        raise MsimgError(f"its acqu file holds no usable calibration; {_EXPORT}")
    mz = (2 * flight / (np.sqrt(1e12 / ml1) + np.sqrt(discriminant))) ** 2
    if correction:
        low, high, terms = correction
        nearest = np.clip(mz, low, high)
        # The fade beyond the bounds is what the vendor's own export shows.
        mz -= np.polyval(terms[::-1], nearest) * np.exp(-((mz - nearest) ** 2))
    return mz


def _polarity(fields: dict[str, str]) -> int:
    # flexControl writes "LD+" as the ionization mode whatever the polarity, so POLARI comes first.
    said = fields.get("POLARI") or fields.get("IONIZATION MODE", "")[-1:]
    return {"1": POSITIVE, "+": POSITIVE, "0": NEGATIVE, "-": NEGATIVE}.get(said, UNKNOWN_POLARITY)
