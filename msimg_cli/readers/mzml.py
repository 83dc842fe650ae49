"""mzML, and the part of mzMLb and imzML that is mzML."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from msimg_cli.readers.blocks import BadScanError, Bytes, RawScan, gather, reported
from msimg_cli.readers.codecs import from_base64
from msimg_cli.readers.mzml_plan import Array, Document, Fetch, SpectrumPlan, Storage
from msimg_cli.readers.scans import Scans
from msimg_cli.readers.xml_records import Dialect, Records
from msimg_cli.readers.xml_shapes import Shape
from msimg_cli.system.opening import open_bytes

_FIXED = (
    b"accession name cvRef unitAccession unitName unitCvRef ref count type "
    b"dataProcessingRef instrumentConfigurationRef"
)
DIALECT = Dialect("mzML", "mzML", b"spectrum", frozenset(_FIXED.split()))


def read(path: Path) -> Iterator[Scans]:
    with open_bytes(path) as file:
        yield from Spectra(file).read(in_base64)


class Spectra:
    """The spectra of an mzML document, wherever their arrays are stored."""

    def __init__(self, file: BinaryIO) -> None:
        self.records: Records[SpectrumPlan] = Records(file, DIALECT)
        self._last_index = b""
        self._levels_stated = self._levels_presumed = False
        self.document = Document(self.records.head)

    def read(self, storage: Storage, doubt: Callable[[], str] = str) -> Iterator[Scans]:
        """`doubt` gives, after the last scan, any reason that the storage has for not binning them."""
        return gather(self._scans(storage), lambda: self._ambiguity() or doubt())

    def _scans(self, storage: Storage) -> Iterator[RawScan]:
        def plan_for(shape: Shape) -> SpectrumPlan:
            plan = SpectrumPlan(shape, self.document, storage)
            self._levels_stated |= plan.states_level
            self._levels_presumed |= plan.presumed_ms1
            return plan

        with reported(lambda: self.records.count):
            for plan, values in self.records.read(plan_for):
                self._last_index = values[plan.index]
                if scan := plan.scan(values):
                    yield scan

    def _ambiguity(self) -> str:
        if self._levels_stated and self._levels_presumed:
            return "some of its scans do not say their MS level, while others do; convert it again"
        records = self.records
        # With no index to ask: none is missing in the middle, and the writer went on past the last.
        unbroken = self._last_index == b"%d" % (records.count - 1) and records.tail.chromatograms_follow
        return records.shortfall(self.document.declared_scans, unbroken)


def count_slot(array: Array) -> int:
    declared = array.element.get("arrayLength") or array.shape.element.get("defaultArrayLength")
    if declared is None:
        raise BadScanError("it does not say how many points it has (defaultArrayLength)")
    return array.shape.slot(declared)


def in_base64(array: Array) -> Fetch:
    declared, decode = count_slot(array), array.encoding.decode
    text = array.shape.slot(array.element.findtext("binary"))

    def fetch(values: list[bytes]) -> tuple[int, Bytes]:
        count = int(values[declared])
        return count, decode(from_base64(values[text]), count)

    return fetch
