"""mzML whose arrays pymzml decodes, for a second opinion. What it would misread is refused."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pymzml

from msimg_cli.readers import mzml_terms as cv
from msimg_cli.readers.blocks import Bytes
from msimg_cli.readers.mzml import Spectra, in_base64
from msimg_cli.readers.mzml_plan import Array, Fetch
from msimg_cli.readers.scans import Scans
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.opening import open_bytes

_VOCABULARY = "4.1.79"  # one that pymzml ships, so that it downloads none


def read(path: Path) -> Iterator[Scans]:
    # pymzml takes scans of light for masses and ignores units and counts, so our reader keeps pace with it.
    with open_bytes(path) as file:
        spectra = Spectra(file)
        with closing(pymzml.run.Reader(str(path), obo_version=_VOCABULARY)) as run:
            run.ms_precisions = defaultdict(lambda: 5e-6)  # it fails on a level that is not listed
            yield from spectra.read(_Follower(run, spectra).storage)


class _Follower:
    def __init__(self, run: Iterator[Any], spectra: Spectra) -> None:
        self._run, self._spectra = run, spectra
        self._taken = 0
        self._spectrum: Any = None

    def storage(self, array: Array) -> Fetch:
        encoding, ours = array.encoding, in_base64(array)
        if encoding.transform or encoding.compression == "zstd":
            raise _unable("does not decode this file's compression")
        name = "mz" if cv.MZ_ARRAY in array.terms else "i"

        def fetch(values: list[bytes]) -> tuple[int, Bytes]:
            count, _ = ours(values)  # pymzml would unpack an array past any limit
            decoded = np.asarray(getattr(self._current(), name), encoding.dtype)
            if len(decoded) != count:  # as when the array's terms lie in a parameter group
                raise _unable(f"finds {len(decoded):,} of the {count:,} points of scan {self._taken}")
            return count, decoded.tobytes()

        return fetch

    def _current(self) -> Any:
        while self._taken < self._spectra.records.count:
            self._spectrum, self._taken = next(self._run, None), self._taken + 1
            if self._spectrum is None:
                raise _unable(f"does not find scan {self._taken}")
        return self._spectrum


def _unable(what: str) -> MsimgError:
    return MsimgError(f"pymzml {what}; leave out --reader pymzml")
