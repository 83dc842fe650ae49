"""mzML, and the part of mzMLb and imzML that is mzML."""

from collections.abc import Iterator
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
        self._records: Records[SpectrumPlan] = Records(file, DIALECT)
        self._functions = Functions()
        self.document = Document(self._records.head)

    def read(self, storage: Storage) -> Iterator[Scans]:
        return gather(self._scans(storage), self._ambiguity)

    def _scans(self, storage: Storage) -> Iterator[RawScan]:
        with reported(lambda: self._records.count):
            for plan, values in self._records.read(lambda shape: SpectrumPlan(shape, self.document, storage)):
                if scan := plan.scan(values):
                    self._functions.note(values[plan.id], scan[4])
                    yield scan

    def _ambiguity(self) -> str:
        return self._records.shortfall(self.document.declared_scans) or self._functions.ambiguity()


def _in_base64(array: Array) -> Fetch:
    shape, decode = array.shape, array.encoding.decode
    declared = array.element.get("arrayLength") or shape.element.get("defaultArrayLength")
    length, text = shape.slot(declared), shape.slot(array.element.findtext("binary"))

    def fetch(values: list[bytes]) -> tuple[int, Bytes]:
        if declared is None:
            raise BadScanError("it does not say how many points it has (defaultArrayLength)")
        count = int(values[length])
        return count, decode(from_base64(values[text]), count)

    return fetch
