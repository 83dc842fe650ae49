"""mzXML 2 and 3."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from xml.etree.ElementTree import Element

from msimg_cli.readers.blocks import BadScanError, Bytes, Form, RawScan, gather, reported
from msimg_cli.readers.channels import UNMARKED_FUNCTIONS, analyser_name, mz_window, volts, with_filter
from msimg_cli.readers.codecs import Encoding, from_base64
from msimg_cli.readers.scans import NEGATIVE, POSITIVE, UNKNOWN_POLARITY, Channel, Header, Scans
from msimg_cli.readers.xml_records import Dialect, Records, readable
from msimg_cli.readers.xml_shapes import Shape
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.opening import open_bytes

_FIXED = (
    b"msLevel polarity scanType centroided precision byteOrder pairOrder contentType compressionType "
    b"msInstrumentID"
)
DIALECT = Dialect("mzXML", "msRun", b"scan", frozenset(_FIXED.split()))

_DURATION = re.compile(
    rb"(-?)P(?:N D)?T?(?:N H)?(?:N M)?(?:N S)?".replace(b"N ", rb"(-?[\d.]+(?:[eE][+-]?\d+)?)")
)
_POLARITIES = {"+": POSITIVE, "-": NEGATIVE, "any": UNKNOWN_POLARITY, "": UNKNOWN_POLARITY}
_TELLING = "filterLine", "compensationVoltage"
_KINDS = {"sim": "SIM", "zoom": "zoom", "z": "zoom"}
_PROFILE: dict[str | None, bool] = {"1": False, "true": False, "0": True, "false": True}


def read(path: Path) -> Iterator[Scans]:
    with open_bytes(path) as file:
        records: Records[_ScanPlan] = Records(file, DIALECT)
        declared = next(records.head.iter("msRun")).get("scanCount", "")
        plans: list[_ScanPlan] = []
        yield from gather(
            _scans(records, plans), lambda: records.shortfall(declared) or _functions(records.head, plans)
        )


def _scans(records: Records["_ScanPlan"], plans: list["_ScanPlan"]) -> Iterator[RawScan]:
    header, analysers = _header(records.head), {}
    for instrument in records.head.iter("msInstrument"):
        described = " ".join(found.get("value", "") for found in instrument.iter("msMassAnalyzer"))
        analysers[instrument.get("msInstrumentID", instrument.get("id"))] = analyser_name(described)
    sources = " ".join(found.get("value", "") for found in records.head.iter("msIonisation"))
    is_maldi, last_time = re.search("maldi|laser", sources.lower()), math.nan

    def plan_for(shape: Shape) -> _ScanPlan:
        plan = _ScanPlan(shape, header, analysers.get(shape.element.get("msInstrumentID"), ""))
        if all(plan.series != other.series for other in plans):
            plans.append(plan)
        return plan

    with reported(lambda: records.count):
        for plan, values in records.read(plan_for):
            if plan.wanted:
                scan = plan.scan(values)
                if scan[4] == last_time and last_time % 1 and not is_maldi:
                    plan.note_ion_mobility()  # mzXML has no drift time, but a frame's scans share a time
                    scan = (plan.form, *scan[1:])
                last_time = scan[4]
                yield scan


def _functions(head: Element, plans: list["_ScanPlan"]) -> str:
    """A doubt if there are more Waters functions than levels and polarities, and no lock mass is marked."""
    names = " ".join(found.get("fileName", "") for found in head.iter("parentFile")).upper()
    functions = set(re.findall(r"_FUNC(\d+)\.DAT", names))
    is_marked = any(plan.series[2] for plan in plans)
    return UNMARKED_FUNCTIONS if len(functions) > len(plans) and not is_marked else ""


def _header(head: Element) -> Header:
    model = next((found.get("value", "") for found in head.iter("msModel")), "")
    # Writers put centroided="0" on steps that leave the data as it is, so only a "1" says anything here.
    centroided = any(_PROFILE.get(step.get("centroided")) is False for step in head.iter("dataProcessing"))
    return Header("", readable(model), False if centroided else None)


class _ScanPlan:
    def __init__(self, shape: Shape, header: Header, analyser: str) -> None:
        scan = shape.element
        level = scan.get("msLevel", "none").strip() or "0"  # msconvert leaves it empty for spectra of light
        if not level.isdecimal():
            raise MsimgError("a scan has no valid msLevel; convert the file again")
        kind = scan.get("scanType", "").lower()
        self.series = int(level), scan.get("polarity"), kind == "calibration"
        self.wanted = int(level) == 1 and kind != "calibration"
        if not self.wanted:
            return
        if scan.get("polarity", "") not in _POLARITIES:
            raise MsimgError(f"unknown polarity {scan.get('polarity')!r}; convert the file again")
        self._polarity = _POLARITIES[scan.get("polarity", "")]
        self._count = shape.slot(scan.get("peaksCount"))
        self._time = shape.slot(scan.get("retentionTime"))
        self._channel = Channel(_KINDS.get(kind, ""), analyser)
        window = ("startMz", "endMz") if kind in _KINDS else ("", "")
        self._telling = [shape.slot(scan.get(name)) for name in (*_TELLING, *window)]

        peaks = {p.get("contentType") or p.get("pairOrder", "m/z-int"): p for p in scan.findall("peaks")}
        contents = ["m/z-int"] if "m/z-int" in peaks or not peaks else ["m/z", "intensity"]
        if peaks and not peaks.keys() >= set(contents):
            raise MsimgError(f"unknown kind of peaks {', '.join(peaks)!r}; convert the file to mzML")
        arrays = [peaks.get(content, Element("peaks")) for content in contents]
        self._arrays = [(_encoding(array), shape.slot(array.text)) for array in arrays]
        types = [encoding.dtype for encoding, _ in self._arrays]
        profile = _PROFILE.get(scan.get("centroided"), header.profile)
        self.form = Form(types[0], "".join(types[1:]), replace(header, profile=profile))

    def note_ion_mobility(self) -> None:
        if not self.form.header.ion_mobility:
            self.form = self.form._replace(header=replace(self.form.header, ion_mobility=True))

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
        channel = _channel(self._channel, *[values[slot] for slot in self._telling])
        return self.form, count, mz, intensity, _seconds(values[self._time]), self._polarity, None, channel


@lru_cache(256)
def _channel(known: Channel, scan_filter: bytes, voltage: bytes, low: bytes, high: bytes) -> Channel:
    channel = known._replace(voltage=volts(voltage), window=mz_window(low, high) if low and high else "")
    return with_filter(channel, scan_filter.decode("latin-1"))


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
