"""Which acquisitions have been answered, in a form that outlives a kill at any moment.

The output itself says which files have rows, so a row and the record of it cannot disagree. A file of notes
beside it adds which version of the file they answer, and how many rows that answer has. A note is written
before its rows, and counts only once the output holds them all.
"""

import hashlib
import json
import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msimg_cli.prediction.prediction import Prediction
from msimg_cli.prediction.printing import to_stdout
from msimg_cli.prediction.rows import SIGNATURES, Rows
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.outputs import check_file


class _Note(NamedTuple):
    file: str
    version: str
    content: str  # a hash of what was read from it
    rows_before: int  # that the output had for this file
    rows_after: int


def _append(path: Path, text: str) -> None:
    warned = False
    while True:
        try:
            with path.open("ab") as file:
                file.write(text.encode(errors="backslashreplace"))
                file.flush()
                os.fsync(file.fileno())
            return
        except PermissionError:  # on Windows, a spreadsheet locks the file that it shows
            if not warned:
                console.warn(f"{path}: cannot be written, perhaps it is open in another program; waiting")
            warned = True
            time.sleep(1)


def _whole_lines(path: Path) -> bytes:
    content = path.read_bytes() if path.exists() else b""
    return content[: content.rfind(b"\n") + 1]


def _cut(path: Path, size: int) -> None:
    with path.open("ab") as file:
        if file.tell() > size:
            file.truncate(size)


def _key(path: Path | str) -> str:
    """A name as it reads back from the output."""
    return str(path).encode(errors="backslashreplace").decode()


class Ledger:
    """Writes rows to `output`, after those of an earlier watch, or to stdout, which starts afresh."""

    def __init__(self, rows: Rows, output: Path | None, force: bool) -> None:
        self._rows, self._output = rows, output
        self._counts: Counter[str] = Counter()
        self._notes: dict[str, _Note] = {}
        if output is None:
            to_stdout(rows.header())
        else:
            self._resume(output, force)

    @staticmethod
    def _notes_of(output: Path) -> Path:
        return output.with_name(f".{output.name}.watched")

    def _resume(self, output: Path, force: bool) -> None:
        cut_short = [b'{"sample": '] if self._notes_of(output).exists() else []  # a first line of JSON
        check_file(output, True, *SIGNATURES, *cut_short)
        written = b"" if force else _whole_lines(output)
        noted = _whole_lines(self._notes_of(output)) if written else b""
        try:
            self._counts.update(
                map(_key, self._rows.files_in(written.decode("utf-8-sig"))) if written else ()
            )
        except ValueError:
            raise MsimgError(
                f"{output}: its rows are not {self._rows.format} with this model's classes; "
                "choose another name, or add --force to start it again"
            ) from None
        for line in noted.splitlines():
            with suppress(ValueError, TypeError):  # without its note, a file still counts by its rows
                note = _Note(*json.loads(line))
                self._notes[note.file] = note
        _cut(self._notes_of(output), len(noted))
        _cut(output, len(written))
        if not written:
            _append(output, self._rows.header())

    def has(self, path: Path, version: str) -> bool:
        file = _key(path)
        count = self._counts[file]
        if count and file not in self._notes:
            self._take(_Note(file, version, "", 0, count))
        note = self._notes.get(file)
        return note is not None and note.version == version and count >= note.rows_after

    def _take(self, note: _Note) -> None:
        self._notes[note.file] = note
        if self._output:
            _append(self._notes_of(self._output), json.dumps(note) + "\n")

    def record(self, path: Path, version: str, predictions: Sequence[Prediction]) -> Sequence[Prediction]:
        """Write the rows that are not there yet, and return them. A file that was only touched has none."""
        file = _key(path)
        content = hashlib.sha256(repr([one.digests for one in predictions]).encode()).hexdigest()[:16]
        count, earlier = self._counts[file], self._notes.get(file)
        before = min(count, earlier.rows_before) if earlier and earlier.content == content else count
        self._take(_Note(file, version, content, before, before + len(predictions)))
        new = predictions[count - before :]
        if self._output:
            # The lab may have moved the results away since the last row.
            header = "" if self._output.exists() else self._rows.header()
            _append(self._output, header + "".join(map(self._rows.line, new)))
        else:
            for prediction in new:
                to_stdout(self._rows.line(prediction))
        self._counts[file] += len(new)
        return new
