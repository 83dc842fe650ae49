"""What has been answered and which rows have been written, in a form that outlives a kill at any moment.

A journal beside the output has a line of JSON for each answer, and one for rows before they are written. On a
restart, rows that the journal has and the output lacks are added. Rows that only the output has, because the
journal was lost, are not written again.
"""

import base64
import hashlib
import io
import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from msimg_cli.prediction.prediction import Prediction
from msimg_cli.prediction.printing import is_file_of_rows, read_rows, to_stdout
from msimg_cli.prediction.rows import Rows
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json

_START_AGAIN = "choose another name, or add --force to start it again"


class Answer(NamedTuple):
    """To one acquisition."""

    version: str
    time: float  # seconds since 1970
    predictions: Sequence[Prediction]  # their summaries are bytes, as the page draws them


def _to_json(prediction: Prediction) -> Json:
    summary = prediction.summary
    return prediction.to_json() | {
        "summary": None if summary is None else base64.b64encode(summary.data).decode()
    }


def _from_json(stored: Json) -> Prediction:
    text = stored.pop("summary")
    summary = np.frombuffer(base64.b64decode(text), np.uint8) if text else None
    return replace(Prediction.from_json(stored), summary=summary)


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
    if path.exists() and path.stat().st_size > size:
        _append(path, "")  # wait for Excel
        os.truncate(path, size)


def _file_key(file: str) -> str:
    """The same for a name as it is written and as it reads back from the output."""
    return os.path.normcase(os.path.abspath(file.encode(errors="backslashreplace").decode()))  # noqa: PTH100


def _journal_of(output: Path) -> Path:
    return output.with_name(f".{output.name}.watched")


def is_watched_output(path: Path) -> bool:
    """Whether it holds only rows of `predict`, or the start of a watcher's first line."""
    if is_file_of_rows(path):
        return True
    start = path.read_bytes() if _journal_of(path).exists() else b"\n"
    return b"\n" not in start and start.startswith((b'{"sample": ', b"sample,file,"))


class Ledger:
    """Writes rows to `output`, after those of an earlier watch, or to stdout, which starts afresh.

    `model` is as in the rows. Rows of another model, or of files among those of groups, are never mixed.
    """

    def __init__(self, rows: Rows, output: Path | None, force: bool, model: str, by_group: bool) -> None:
        self.answers: dict[str, Answer] = {}  # by path, the newest last
        self._rows, self._output = rows, output
        self._terms = {"model": model.rpartition("@")[2], "by_group": by_group}
        self._written: dict[tuple[str, str], str] = {}  # what the last row for each path and sample answers
        self._unjournaled: Counter[str] = Counter()
        if output is None:
            to_stdout(rows.header())
        else:
            self._resume(output, force)

    def _files_in(self, output: Path, text: str) -> Counter[str]:
        rows = list(read_rows(io.StringIO(text, newline="")))
        if text.startswith("{") != (self._rows.format == "jsonl"):
            raise MsimgError(f"{output}: its rows are not {self._rows.format}; {_START_AGAIN}")
        columns = [name for name in rows[0] if name != "message"] if rows else self._rows.columns
        models = {row.get("model", "").rpartition("@")[2] for row in rows} - {"", self._terms["model"]}
        if (
            models
            or columns != self._rows.columns
            or not (rows or text.strip() == self._rows.header().strip())
        ):
            raise MsimgError(
                f"{output}: has the rows of another model, other options or an earlier msimg; {_START_AGAIN}"
            )
        return Counter(_file_key(row["file"]) for row in rows)

    def _resume(self, output: Path, force: bool) -> None:
        written = b"" if force else _whole_lines(output)
        journal = _whole_lines(_journal_of(output)) if written else b""
        present = self._files_in(output, written.decode("utf-8-sig")) if written else Counter()
        expected: list[tuple[str, str]] = []
        for line in journal.splitlines():
            # The file of a damaged line is answered anew, and its rows in the output still count.
            with suppress(ValueError, TypeError, LookupError):
                self._replay(json.loads(line), expected)
        missing = []
        for file, row in expected:
            present[file] -= 1
            missing += [row] if present[file] < 0 else []
        # A file that has gone may come again with other data.
        self._unjournaled = Counter({f: n for f, n in present.items() if Path(f.split(";")[0]).exists()})
        _cut(_journal_of(output), len(journal))
        _cut(output, len(written))
        if not journal:
            self._note({"terms": self._terms})
        _append(output, "".join(missing) if written else self._rows.header())

    def _replay(self, note: Json, expected: list[tuple[str, str]]) -> None:
        """Add the files and lines of the rows that `note` says are in the output to `expected`."""
        if note.get("terms", self._terms) != self._terms:
            raise MsimgError(
                f"{self._output}: was started with another model or choice of --by-group; {_START_AGAIN}"
            )
        if "path" in note:
            self.answers.pop(note["path"], None)
            predictions = list(map(_from_json, note["predictions"]))
            self.answers[note["path"]] = Answer(note["version"], note["time"], predictions)
        if note.get("moved"):
            expected.clear()
        for path, sample, content, file, line in note.get("rows", ()):
            self._written[path, sample] = content
            expected.append((file, line))

    def _note(self, note: Json) -> None:
        if self._output:
            _append(_journal_of(self._output), json.dumps(note) + "\n")

    def has(self, path: str, version: str) -> bool:
        return path in self.answers and self.answers[path].version == version

    def record(self, path: str, answer: Answer) -> None:
        self._note({"path": path, **answer._asdict(), "predictions": list(map(_to_json, answer.predictions))})
        self.answers.pop(path, None)
        self.answers[path] = answer

    def write(self, due: Iterable[tuple[str, Prediction]]) -> list[Prediction]:
        """Write and return those that are new for their path, which is empty for a group.

        A file that was only touched has none, and a table that has grown only its new rows.
        """
        noted, new = [], []
        for path, prediction in due:
            content = hashlib.sha256(repr(prediction.digests).encode()).hexdigest()[:16]
            if self._written.get((path, prediction.sample)) != content:
                self._written[path, prediction.sample] = content
                file = _file_key(prediction.file)
                noted.append((path, prediction.sample, content, file, self._rows.line(prediction)))
                if self._unjournaled[file] > 0:
                    self._unjournaled[file] -= 1
                else:
                    new.append(prediction)
        if self._output is None:
            for prediction in new:
                to_stdout(self._rows.line(prediction))
        elif noted:
            moved = not self._output.exists()  # the lab has taken the results away since the last row
            self._note({"moved": moved, "rows": noted})
            _append(self._output, self._rows.header() * moved + "".join(map(self._rows.line, new)))
        return new
