"""What one shape of mzML spectrum means, and where among its values each fact lies."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

from msimg_cli.readers import mzml_terms as cv
from msimg_cli.readers.blocks import Bytes, Form, RawScan
from msimg_cli.readers.codecs import Encoding
from msimg_cli.readers.faults import BadScanError
from msimg_cli.readers.scans import NEGATIVE, POSITIVE, UNKNOWN_POLARITY, Header
from msimg_cli.readers.xml_records import readable
from msimg_cli.readers.xml_shapes import Shape
from msimg_cli.system.errors import MsimgError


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
        self.header = Header(readable(started), _instrument(configuration), _profile(self.content, None))


class SpectrumPlan:
    def __init__(self, shape: Shape, document: Document, storage: Storage) -> None:
        spectrum, groups = shape.element, document.groups
        terms: cv.Terms = {}
        for holder in (spectrum.find("scanList/scan"), spectrum.find("scanList"), spectrum):
            terms |= cv.terms_of(holder, groups)
        arrays = [(array, cv.terms_of(array, groups)) for array in spectrum.iter("binaryDataArray")]
        slots = {accession: shape.slot(terms[accession].get("value")) for accession in _VALUED & terms.keys()}

        self.id, self.index = shape.slot(spectrum.get("id")), shape.slot(spectrum.get("index"))
        self._level = slots.get(cv.MS_LEVEL)
        self._time = slots.get(cv.START_TIME)
        imaged = cv.POSITION_X in slots and cv.POSITION_Y in slots
        self._pixel = (slots[cv.POSITION_X], slots[cv.POSITION_Y]) if imaged else None
        self._ms1_levels = _ms1_levels(spectrum, terms, {key for _, found in arrays for key in found})
        self.states_level = self._level is not None
        self.presumed_ms1 = (
            not self.states_level and None in self._ms1_levels and cv.MS1_SPECTRUM not in terms
        )
        self._polarity = _polarity(terms)
        header = replace(document.header, profile=_profile(terms, document.header.profile))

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
        pixel = (int(values[self._pixel[0]]), int(values[self._pixel[1]])) if self._pixel else None
        time = math.nan if self._time is None else float(values[self._time] or "nan")
        if self._seconds:
            time *= self._seconds
        elif pixel:
            time = math.nan
        elif time > 0:
            raise MsimgError("its scan times have no unit; convert the file again with msconvert")
        return self._form, count, mz, intensity, time, self._polarity, pixel


_VALUED = {cv.MS_LEVEL, cv.START_TIME, cv.POSITION_X, cv.POSITION_Y}


def _ms1_levels(spectrum: Element, terms: cv.Terms, array_terms: set[str]) -> set[int | None]:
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
