"""mzML, and the part of mzMLb and imzML that is mzML."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from msimg_cli.readers.blocks import Bytes, RawScan, gather
from msimg_cli.readers.codecs import BadScanError, from_base64, reported
from msimg_cli.readers.mzml_plan import Array, Document, Fetch, SpectrumPlan, Storage
from msimg_cli.readers.opening import open_bytes
from msimg_cli.readers.scans import Scans
from msimg_cli.readers.waters import Functions
from msimg_cli.readers.xml_records import Dialect, Records

_FIXED = (
    b"accession name cvRef unitAccession unitName unitCvRef ref count type "
    b"dataProcessingRef instrumentConfigurationRef"
)
DIALECT = Dialect("mzML", "mzML", b"spectrum", frozenset(_FIXED.split()))


def read(path: Path) -> Iterator[Scans]:
    with open_bytes(path) as file:
        yield from Spectra(file).read(_in_base64)


class Spectra:
    """The spectra of an mzML document, wherever their arrays are stored."""

    def __init__(self, file: BinaryIO) -> None:
        self.records: Records[SpectrumPlan] = Records(file, DIALECT)
        self._functions = Functions()
        self._last_index = b""
        self.document = Document(self.records.head)

    def read(self, storage: Storage) -> Iterator[Scans]:
        return gather(self._scans(storage), self._ambiguity)

    def _scans(self, storage: Storage) -> Iterator[RawScan]:
        plan_for = partial(SpectrumPlan, document=self.document, storage=storage)
        with reported(lambda: self.records.count):
            for plan, values in self.records.read(plan_for):
                self._last_index = values[plan.index]
                if scan := plan.scan(values):
                    self._functions.note(values[plan.id], scan[4])
                    yield scan

    def _ambiguity(self) -> str:
        records = self.records
        # With no index to ask: none is missing in the middle, and the writer went on past the last.
        unbroken = self._last_index == b"%d" % (records.count - 1) and "chromatogramList" in records.tail
        return records.shortfall(self.document.declared_scans, unbroken) or self._functions.ambiguity()


def declared_count(array: Array) -> Callable[[list[bytes]], int]:
    declared = array.element.get("arrayLength") or array.shape.element.get("defaultArrayLength")
    if declared is None:
        raise BadScanError("it does not say how many points it has (defaultArrayLength)")
    slot = array.shape.slot(declared)
    return lambda values: int(values[slot])


def _in_base64(array: Array) -> Fetch:
    count_of, decode = declared_count(array), array.encoding.decode
    text = array.shape.slot(array.element.findtext("binary"))

    def fetch(values: list[bytes]) -> tuple[int, Bytes]:
        count = count_of(values)
        return count, decode(from_base64(values[text]), count)

    return fetch
