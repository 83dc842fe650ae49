"""imzML, continuous or processed: mzML whose arrays lie in an `.ibd` file beside it."""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from msimg_cli.readers import mzml_terms as cv
from msimg_cli.readers.blocks import BadScanError, Bytes
from msimg_cli.readers.choose import companions, stem
from msimg_cli.readers.mzml import Spectra
from msimg_cli.readers.mzml_plan import Array, Document, Fetch
from msimg_cli.readers.scans import Scans
from msimg_cli.system import limits
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.opening import open_bytes


def read(path: Path) -> Iterator[Scans]:
    found = companions(path)
    if not found:
        raise MsimgError(f"its data file {stem(path)}.ibd is missing; put it in the same folder")
    with open_bytes(path) as file, found[0].open("rb") as ibd:
        spectra = Spectra(file)
        _check_pair(spectra.document, ibd)
        storage = partial(_in_ibd, ibd, found[0].stat().st_size)
        yield from spectra.read(storage, partial(_checksum_doubt, spectra.document, ibd))


def _hex_digits(document: Document, accession: str) -> str:
    term = document.content.get(accession)
    return re.sub("[^0-9a-f]", "", "" if term is None else term.get("value", "").lower())


def _check_pair(document: Document, ibd: BinaryIO) -> None:
    """Both files carry one UUID. Writers differ on the order of its bytes."""
    digits, held = _hex_digits(document, cv.UUID), ibd.read(16)
    if len(digits) == 32 and len(held) == 16 and sorted(bytes.fromhex(digits)) != sorted(held):
        raise MsimgError(
            "the .ibd file beside it belongs to another image (its UUID differs); copy both again"
        )


def _checksum_doubt(document: Document, ibd: BinaryIO) -> str:
    """Nothing else tells a damaged array from a sound one, as they are seldom compressed."""
    for accession, method in cv.IBD_CHECKSUMS.items():
        declared, checksum = _hex_digits(document, accession), hashlib.new(method, usedforsecurity=False)
        if len(declared) == 2 * checksum.digest_size and len(set(declared)) > 1:  # else a placeholder
            ibd.seek(0)
            while chunk := ibd.read(1 << 18):
                checksum.update(chunk)
            if checksum.hexdigest() == declared:
                return ""
            return (
                "its .ibd file does not match the checksum that it declares; copy both again or, "
                f"if the .ibd was changed on purpose, delete the term {accession}"
            )
    return ""


def _in_ibd(ibd: BinaryIO, ibd_size: int, array: Array) -> Fetch:
    encoding = array.encoding
    offset_slot, count_slot = array.slot(cv.IBD_OFFSET), array.slot(cv.IBD_COUNT)
    packed = encoding.compression or encoding.transform
    size_slot = array.slot(cv.IBD_BYTES) if packed or cv.IBD_BYTES in array.terms else None
    named = np.dtype(cv.named_type(array.terms) or encoding.dtype)

    @lru_cache(1)  # in a continuous file, every pixel points to the same m/z array
    def load(offset_text: bytes, count_text: bytes, size_text: bytes) -> tuple[int, Bytes]:
        offset, count = cv.whole(offset_text), cv.whole(count_text)
        size = cv.whole(size_text) if size_text else count * named.itemsize
        is_as_named = False
        if not packed and size != encoding.size(count):
            is_as_named = size == count * named.itemsize
            if not is_as_named and size in (2 * count, 4 * count, 8 * count):
                declared, held = 8 * encoding.width, 8 * size // count
                raise BadScanError(f"an array declares {declared}-bit numbers, but holds {held}-bit ones")
            size = size if is_as_named else encoding.size(count)  # other lengths are a writer's slip
        if size > 2 * limits.MAX_ARRAY_BYTES:
            raise BadScanError(f"an array is stored in {size:,} bytes, which is past the limit")
        if not 0 <= offset <= offset + size <= ibd_size:
            raise MsimgError("its .ibd file is cut short (truncated); copy both files again")
        ibd.seek(offset)
        if is_as_named:
            return count, np.frombuffer(ibd.read(size), named).astype(encoding.dtype).tobytes()
        return count, encoding.decode(ibd.read(size), count)

    def fetch(values: list[bytes]) -> tuple[int, Bytes]:
        return load(values[offset_slot], values[count_slot], b"" if size_slot is None else values[size_slot])

    return fetch
