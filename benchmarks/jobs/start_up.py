"""`predict` on one small input, which is nearly all start-up and exit. The inputs are simulated."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import Row, best, command

STORED = Path(__file__).parents[2] / "tests/stored/version-1"
CASES = {"one small run": ("runs-auto", "new"), "a small table": ("spectra-auto", "new.csv")}
MSIMG = "from msimg_cli.cli import main; main()"
WITHOUT_FREEZE = f"import gc; gc.freeze = lambda: None; {MSIMG}"


def run(folder: Path, large: bool) -> Iterator[Row]:
    for size, (model, new) in {} if large else CASES.items():
        arguments = "predict", STORED / "models" / model, STORED / new
        ours, plain = (
            best(partial(command, sys.executable, "-c", code, *arguments)) for code in (MSIMG, WITHOUT_FREEZE)
        )
        yield Row("`predict`, start to exit", size, ours, "collecting garbage at exit", plain, clock="cpu_s")
