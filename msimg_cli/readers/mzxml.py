"""mzXML 2 and 3."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from msimg_cli.readers.blocks import Bytes, Form, RawScan, gather
from msimg_cli.readers.codecs import Encoding, from_base64
from msimg_cli.readers.faults import BadScanError, reported
from msimg_cli.readers.scans import NEGATIVE, POSITIVE, UNKNOWN_POLARITY, Header, Scans
from msimg_cli.readers.xml_records import Dialect, Records, readable
from msimg_cli.readers.xml_shapes import Shape
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.opening import open_bytes

_FIXED = b"msLevel polarity scanType centroided precision byteOrder pairOrder contentType compressionType"
DIALECT = Dialect("mzXML", "msRun", b"scan", frozenset(_FIXED.split()))

_DURATION = re.compile(
    rb"(-?)P(?:N D)?T?(?:N H)?(?:N M)?(?:N S)?".replace(b"N ", rb"(-?[\d.]+(?:[eE][+-]?\d+)?)")
)
_POLARITIES = {"+": POSITIVE, "-": NEGATIVE, "any": UNKNOWN_POLARITY, "": UNKNOWN_POLARITY}
_PROFILE: dict[str | None, bool] = {"1": False, "true": False, "0": True, "false": True}


def read(path: Path) -> Iterator[Scans]:
    with open_bytes(path) as file:
        records: Records[_ScanPlan] = Records(file, DIALECT)
        declared = next(records.head.iter("msRun")).get("scanCount", "")
        yield from gather(_scans(records), lambda: records.shortfall(declared))


def _scans(records: Records["_ScanPlan"]) -> Iterator[RawScan]:
    header = _header(records.head)
    with reported(lambda: records.count):
        for plan, values in records.read(lambda shape: _ScanPlan(shape, header)):
            if plan.wanted:
                yield plan.scan(values)


def _header(head: Element) -> Header:
    model = next((found.get("value", "") for found in head.iter("msModel")), "")
    # Writers put centroided="0" on steps that leave the data as it is, so only a "1" says anything here.
    centroided = any(_PROFILE.get(step.get("centroided")) is False for step in head.iter("dataProcessing"))
    return Header("", readable(model), False if centroided else None)


class _ScanPlan:
    def __init__(self, shape: Shape, header: Header) -> None:
        scan = shape.element
        level = scan.get("msLevel", "")
        if not level.strip().isdecimal():
            raise MsimgError("a scan has no valid msLevel; convert the file again")
        self.wanted = int(level) == 1 and scan.get("scanType", "").lower() != "calibration"
        if not self.wanted:
            return
        if scan.get("polarity", "") not in _POLARITIES:
            raise MsimgError(f"unknown polarity {scan.get('polarity')!r}; convert the file again")
        self._polarity = _POLARITIES[scan.get("polarity", "")]
        self._count = shape.slot(scan.get("peaksCount"))
        self._time = shape.slot(scan.get("retentionTime"))

        peaks = {p.get("contentType") or p.get("pairOrder", "m/z-int"): p for p in scan.findall("peaks")}
        contents = ["m/z-int"] if "m/z-int" in peaks or not peaks else ["m/z", "intensity"]
        if peaks and not peaks.keys() >= set(contents):
            raise MsimgError(f"unknown kind of peaks {', '.join(peaks)!r}; convert the file to mzML")
        arrays = [peaks.get(content, Element("peaks")) for content in contents]
        self._arrays = [(_encoding(array), shape.slot(array.text)) for array in arrays]
        types = [encoding.dtype for encoding, _ in self._arrays]
        profile = _PROFILE.get(scan.get("centroided"), header.profile)
        self._form = Form(types[0], "".join(types[1:]), replace(header, profile=profile))

    def scan(self, values: list[bytes]) -> RawScan:
        count = int(values[self._count])
        mz: Bytes
        intensity: Bytes
        encoding, slot = self._arrays[0]
        if count == 0 and all(_is_blank(encoding, values[slot]) for encoding, slot in self._arrays):
            mz = intensity = b""
        elif len(self._arrays) == 1:
            mz, intensity = encoding.decode(from_base64(values[slot]), 2 * count), b""
        else:
            mz, intensity = (
                encoding.decode(from_base64(values[slot]), count) for encoding, slot in self._arrays
            )
        return self._form, count, mz, intensity, _seconds(values[self._time]), self._polarity, None


def _is_blank(encoding: Encoding, text: bytes) -> bool:
    """An empty scan is often written as one pair of zeros, and not always compressed as declared."""
    stored = from_base64(text)
    with suppress(BadScanError):
        stored = bytes(encoding.decode(stored, 2))
    return not any(stored)


def _encoding(peaks: Element) -> Encoding:
    said = {"precision": "32", "byteOrder": "network", "compressionType": "none"} | peaks.attrib
    known = {"precision": ("32", "64"), "byteOrder": ("network", "big"), "compressionType": ("none", "zlib")}
    for attribute, options in known.items():
        if said[attribute] not in options:
            raise MsimgError(f"unknown {attribute} {said[attribute]!r}; convert the file to mzML")
    return Encoding(f">f{int(said['precision']) // 8}", "zlib" if said["compressionType"] == "zlib" else "")


def _seconds(duration: bytes) -> float:
    """An XML duration, such as PT353.4S or PT5M53.4S."""
    if not duration:
        return math.nan
    if duration[:2] == b"PT" and duration[-1:] == b"S" and duration[2:-1].replace(b".", b"").isdigit():
        return float(duration[2:-1])  # as nearly every writer spells it
    found = _DURATION.fullmatch(duration.strip())
    if found is None or found.lastindex == 1:
        raise BadScanError(f"unknown time unit in {duration[:40].decode('latin-1')!r}")
    sign, days, hours, minutes, seconds = found.groups(b"0")
    total = float(days) * 86400 + float(hours) * 3600 + float(minutes) * 60 + float(seconds)
    return -total if sign else total
