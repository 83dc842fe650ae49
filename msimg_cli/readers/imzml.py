"""imzML, continuous or processed: mzML whose arrays lie in an `.ibd` file beside it."""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

from msimg_cli.readers import mzml_terms as cv
from msimg_cli.readers.blocks import Bytes
from msimg_cli.readers.choose import companions, stem
from msimg_cli.readers.mzml import Spectra
from msimg_cli.readers.mzml_plan import Array, Document, Fetch
from msimg_cli.readers.scans import Scans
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
    size_slot = array.slot(cv.IBD_BYTES) if packed else None

    @lru_cache(1)  # in a continuous file, every pixel points to the same m/z array
    def load(offset: int, count: int, size: int) -> tuple[int, Bytes]:
        if not 0 <= offset <= offset + size <= ibd_size:
            raise MsimgError("its .ibd file is cut short (truncated); copy both files again")
        ibd.seek(offset)
        return count, encoding.decode(ibd.read(size), count)

    def fetch(values: list[bytes]) -> tuple[int, Bytes]:
        count = int(values[count_slot])
        size = encoding.size(count) if size_slot is None else int(values[size_slot])
        return load(int(values[offset_slot]), count, size)

    return fetch
