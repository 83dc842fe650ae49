"""What one shape of mzML spectrum means, and where among its values each fact lies."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from xml.etree.ElementTree import Element

import numpy as np

from msimg_cli.readers import mzml_terms as cv
from msimg_cli.readers.blocks import BadScanError, Bytes, Form, RawScan
from msimg_cli.readers.channels import analyser_name, mz_window, volts, with_filter
from msimg_cli.readers.codecs import Encoding
from msimg_cli.readers.scans import NEGATIVE, POSITIVE, UNKNOWN_POLARITY, Channel, Header
from msimg_cli.readers.xml_records import readable
from msimg_cli.readers.xml_shapes import Shape
from msimg_cli.system.errors import MsimgError

_FUNCTION = re.compile(rb"(?:function|experiment)=\d+")  # in the id of a Waters or a SCIEX scan
_COUNT = re.compile(r"[1-9]\d*(e\+\d\d)?")
_WHOLE = re.compile(rb"\d+(\.0*)?")
_MOBILITY = re.compile("drift time|ion mobility|scanning quadrupole")  # in the name of any term


@dataclass(frozen=True)
class Array:
    """A `binaryDataArray` of one shape."""

    shape: Shape
    element: Element
    terms: cv.Terms
    encoding: Encoding

    def slot(self, accession: str) -> int:
        if accession not in self.terms:
            raise MsimgError(f"an array lacks the term {accession}, which locates its data; export it again")
        return self.shape.slot(self.terms[accession].get("value"))


Fetch = Callable[[list[bytes]], tuple[int, Bytes]]  # a spectrum's values to one array's count and bytes
Storage = Callable[[Array], Fetch]  # mzML, mzMLb and imzML differ only in this


class Document:
    """What the head of an mzML document says."""

    def __init__(self, head: Element) -> None:
        self.groups: cv.Groups = {group.get("id"): group for group in head.iter("referenceableParamGroup")}
        self.content = cv.terms_of(head.find(".//fileContent"), self.groups)
        self.declared_scans = "".join(found.get("count", "") for found in head.iter("spectrumList"))
        started = "".join(run.get("startTimeStamp", "") for run in head.iter("run"))
        configuration = cv.terms_of(head.find(".//instrumentConfiguration"), self.groups)
        settings = cv.terms_of(head.find(".//scanSettings"), self.groups)
        sides = [settings[side].get("value", "") if side in settings else "" for side in cv.GRID]
        grid = (cv.whole(sides[0]), cv.whole(sides[1])) if all(map(_COUNT.fullmatch, sides)) else None
        profile = _profile(self.content, None)
        self.header = Header(readable(started), _instrument(configuration), profile, grid=grid)
        self.analysers: dict[str | None, str] = {}  # by the id of a configuration; None is the default one
        for found in head.iter("instrumentConfiguration"):
            names = (term.get("name", "") for term in found.iterfind(".//analyzer/cvParam"))
            self.analysers[found.get("id")] = analyser_name(" ".join(names))
        for run in head.iter("run"):
            self.analysers[None] = self.analysers.get(run.get("defaultInstrumentConfigurationRef"), "")


class SpectrumPlan:
    def __init__(self, shape: Shape, document: Document, storage: Storage) -> None:
        spectrum, groups = shape.element, document.groups
        terms: cv.Terms = {}
        for holder in ("scanList/scan/scanWindowList/scanWindow", "scanList/scan", "scanList", "."):
            terms |= cv.terms_of(spectrum.find(holder), groups)
        arrays = [(array, cv.terms_of(array, groups)) for array in spectrum.iter("binaryDataArray")]
        slots = {accession: shape.slot(terms[accession].get("value")) for accession in _VALUED & terms.keys()}

        self.id, self.index = shape.slot(spectrum.get("id")), shape.slot(spectrum.get("index"))
        self._level = slots.get(cv.MS_LEVEL)
        self._time = slots.get(cv.START_TIME)
        imaged = cv.POSITION_X in slots and cv.POSITION_Y in slots
        self._pixel = [slots[axis] for axis in _AXES if axis in slots] if imaged else None
        kind = next((name for accession, name in cv.SCAN_KINDS.items() if accession in terms), "")
        configuration = next(spectrum.iter("scan"), spectrum).get("instrumentConfigurationRef")
        self._channel = Channel(kind, document.analysers.get(configuration, ""))
        self._telling = {key: slots[key] for key in _TELLING if key in slots}
        self._window = [slots[key] for key in _WINDOW] if slots.keys() >= set(_WINDOW) else None
        array_terms = {accession: term for _, found in arrays for accession, term in found.items()}
        self._ms1_levels = _ms1_levels(spectrum, terms, array_terms)
        self.states_level = self._level is not None
        self.presumed_ms1 = (
            not self.states_level and None in self._ms1_levels and cv.MS1_SPECTRUM not in terms
        )
        self._polarity = _polarity(terms)
        named = [*spectrum.iter("userParam"), *terms.values(), *array_terms.values()]
        header = replace(
            document.header,
            profile=_profile(terms, document.header.profile),
            ion_mobility=any(_MOBILITY.search(term.get("name", "")) for term in named),
        )

        # MS2 and UV spectra are never decoded, so what is wrong with theirs is no reason to refuse a file.
        self._fault: MsimgError | None = None
        try:
            self._seconds = None if self._time is None else cv.seconds_per_unit(terms[cv.START_TIME])
            mz_type, self._mz = _locate(shape, arrays, cv.MZ_ARRAY, storage)
            intensity_type, self._intensity = _locate(shape, arrays, cv.INTENSITY_ARRAY, storage)
            self._form = Form(mz_type, intensity_type, header)
        except MsimgError as fault:
            self._fault = fault

    def scan(self, values: list[bytes]) -> RawScan | None:
        """None for any spectrum but an MS1 scan of the sample."""
        level = None if self._level is None else int(values[self._level])
        if level not in self._ms1_levels:
            return None
        if self._fault:
            raise self._fault
        count, mz = self._mz(values)
        intensities, intensity = self._intensity(values)
        if count != intensities:
            raise BadScanError(f"it has {count:,} m/z values but {intensities:,} intensities")
        pixel = tuple([cv.whole(values[slot]) for slot in self._pixel]) if self._pixel else None
        time = math.nan if self._time is None else float(values[self._time] or "nan")
        if self._seconds:
            time *= self._seconds
        elif pixel:
            time = math.nan
        elif time > 0:
            raise MsimgError("its scan times have no unit; convert the file again with msconvert")
        channel, function = self._channel, _FUNCTION.search(values[self.id])
        limits = self._window
        window = self._set_window(values[limits[0]], values[limits[1]], mz, time) if limits else ""
        if function or window or self._telling:
            told = tuple([(accession, values[slot]) for accession, slot in self._telling.items()])
            channel = _channel(channel, function[0] if function else b"", window, told)
        return self._form, count, mz, intensity, time, self._polarity, pixel, channel

    def _set_window(self, low: bytes, high: bytes, mz: Bytes, time: float) -> str:
        """The m/z window that the method set, if it is known.

        Many writers give a full scan the range of its points instead. A method's limits are whole numbers
        at which no point lies, and the spots of a plate, which have no time, are not one series.
        """
        if self._channel.kind:
            return mz_window(low, high) if low and high else ""
        if math.isnan(time) or not (_WHOLE.fullmatch(high) and _WHOLE.fullmatch(low) and float(high)):
            return ""
        is_range_of_points = len(mz) and np.frombuffer(mz, self._form.mz_type)[-1] == float(high)
        return "" if is_range_of_points else mz_window(low, high)


_AXES = cv.POSITION_X, cv.POSITION_Y, cv.POSITION_Z
_TELLING = cv.FILTER, cv.FAIMS_VOLTAGE, cv.POSITION_Z  # terms whose values tell a channel
_WINDOW = cv.WINDOW_LOW, cv.WINDOW_HIGH
_VALUED = {cv.MS_LEVEL, cv.START_TIME, *_WINDOW, *_AXES, *_TELLING}


@lru_cache(256)
def _channel(known: Channel, function: bytes, window: str, told: tuple[tuple[str, bytes], ...]) -> Channel:
    values = dict(told)
    z = values.get(cv.POSITION_Z)
    channel = known._replace(
        voltage=volts(values.get(cv.FAIMS_VOLTAGE, b"")),
        window=window,
        function=function.decode().replace("=", ""),
        plane=f"plane{cv.whole(z)}" if z else "",
    )
    return with_filter(channel, values.get(cv.FILTER, b"").decode("latin-1"))


def _ms1_levels(spectrum: Element, terms: cv.Terms, array_terms: cv.Terms) -> set[int | None]:
    """The values of "ms level", or None for its absence, at which such a spectrum is an MS1 scan."""
    if cv.WAVELENGTH_ARRAY in array_terms or not cv.NOT_THE_SAMPLES_MASSES.isdisjoint(terms):
        return set()
    fragments = cv.MSN_SPECTRUM in terms or spectrum.find("precursorList/precursor") is not None
    if cv.MS1_SPECTRUM in terms or (cv.POSITION_X in terms and not fragments):
        return {None, 0, 1}
    return {None, 1} if cv.MZ_ARRAY in array_terms and not fragments else {1}


def _locate(
    shape: Shape, arrays: list[tuple[Element, cv.Terms]], name: str, storage: Storage
) -> tuple[str, Fetch]:
    for element, terms in arrays:
        if name in terms:
            encoding = cv.encoding_of(terms)
            return encoding.dtype, storage(Array(shape, element, terms, encoding))
    declared = shape.slot(shape.element.get("defaultArrayLength", "0"))

    def nothing(values: list[bytes]) -> tuple[int, Bytes]:
        if arrays or int(values[declared]):
            raise BadScanError(f"it has no {'m/z' if name == cv.MZ_ARRAY else 'intensity'} array")
        return 0, b""

    return "<f8", nothing


def _polarity(terms: cv.Terms) -> int:
    if cv.POSITIVE_SCAN in terms:
        return POSITIVE
    return NEGATIVE if cv.NEGATIVE_SCAN in terms else UNKNOWN_POLARITY


def _profile(terms: cv.Terms, otherwise: bool | None) -> bool | None:
    return cv.PROFILE in terms if (cv.PROFILE in terms) != (cv.CENTROID in terms) else otherwise


def _instrument(configuration: cv.Terms) -> str:
    for accession, term in configuration.items():
        model = term.get("value") or term.get("name", "")
        if accession not in (cv.SERIAL_NUMBER, cv.CUSTOMIZATION) and model != "instrument model":
            return readable(model).removesuffix(" instrument model")
    return ""
