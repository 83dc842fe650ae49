"""Predictions on their way out: rows to stdout or a file, and the causes of failures to stderr."""

import errno
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msimg_cli.prediction.prediction import Prediction
from msimg_cli.prediction.row_files import is_file_of_rows
from msimg_cli.prediction.rows import Rows
from msimg_cli.system import console
from msimg_cli.system.outputs import output_file


def to_stdout(line: str) -> None:
    if sys.stdout.isatty() and line:
        line = console.printable(line.removesuffix("\n")) + "\n"
    try:
        print(line, end="", flush=True)
    except OSError as failure:
        if sys.platform == "win32" and failure.errno == errno.EINVAL:  # its word for a closed pipe
            raise BrokenPipeError(errno.EPIPE, "closed pipe") from None
        raise


@contextmanager
def line_writer(output: Path | None, force: bool) -> Iterator[Callable[[str], object]]:
    """A function that takes lines for stdout, or for a file that appears when the block ends well."""
    if output is None:
        yield to_stdout
        return
    with (
        output_file(output, force, is_file_of_rows) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file.write


def write_rows(predictions: Iterable[Prediction], rows: Rows, write: Callable[[str], object]) -> int:
    """Write each row as soon as it is there. Returns how many are errors."""
    failures = 0
    write(rows.header())
    for prediction in predictions:
        if prediction.status == "error":
            console.error(prediction.message)
            failures += 1
        write(rows.line(prediction))
    return failures
