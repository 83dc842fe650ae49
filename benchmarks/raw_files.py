"""Simulated raw files in each format, and `bin` timed on them beside a script on another library."""

import os
import sys
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from shutil import rmtree

import numpy as np

from msimg_cli import open_dataset
from msimg_cli.simulation.cohort import Cohort, simulate_run
from timing import Cost, msimg, script

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # the tests' writers serve here too

from builders.andi import write_andi
from builders.bruker_flex import write_flex
from builders.mzml import Scan, cv, write_mzml
from builders.mzxml import write_mzxml

__all__ = ["Scan", "Task", "linked", "scans_of", "write_andi", "write_flex", "write_mzml", "write_mzxml"]

RIVAL = Path(__file__).parent / "rivals/bin_raw.py"


def scans_of(cohort: Cohort) -> list[Scan]:
    """A run, each scan with the figures that msconvert adds to it."""
    run = simulate_run(cohort, 0)
    scans = []
    for rt, (start, stop) in zip(run.rt_seconds.tolist(), pairwise(run.offsets), strict=True):
        mz, intensity = run.mz[start:stop], run.intensity[start:stop]
        figures = [
            cv("MS:1000504", "base peak m/z", mz[intensity.argmax()]),
            cv("MS:1000505", "base peak intensity", intensity.max()),
            cv("MS:1000285", "total ion current", intensity.sum()),
            cv("MS:1000528", "lowest observed m/z", mz[0]),
            cv("MS:1000527", "highest observed m/z", mz[-1]),
        ]
        scans.append(Scan(mz, intensity, rt, terms=figures))
    return scans


def linked(count: int, *files: Path) -> Path:
    """A folder that holds each file under `count` names. Neither side gains by their being alike."""
    folder = files[0].with_name(f"{files[0].name}-{count}")
    folder.mkdir()
    for number, path in product(range(count), files):
        os.link(path, folder / f"{number:04}-{path.name}")
    return folder


@dataclass(frozen=True)
class Task:
    folder: Path
    mode: str  # as for --as
    low: int
    high: int
    n_bins: int

    def _emptied(self, side: str) -> Path:
        rmtree(self.folder.with_name(side), ignore_errors=True)
        return self.folder.with_name(side)

    def ours(self, threads: int | None = None) -> Cost:
        options = "--as", self.mode, "--mz", f"{self.low}:{self.high}", "--bins", self.n_bins
        return msimg("bin", self.folder, "-o", self._emptied("ours"), *options, threads=threads)

    def theirs(self, library: str, threads: int | None = None) -> Cost:
        options = self.mode, self.low, self.high, self.n_bins
        return script(RIVAL, library.lower(), self.folder, self._emptied("theirs"), *options, threads=threads)

    def check_equal(self) -> None:
        """Compare the first sample as each side last binned it; of a run, its sum over time."""
        ours, folder = open_dataset(self.folder.with_name("ours"))[0], self.folder.with_name("theirs")
        if self.mode == "runs":
            with np.load(folder / "0.npz") as run:
                theirs = np.bincount(run["indices"], run["data"], self.n_bins)
            ours = ours.astype(float).sum(axis=0)
        else:
            theirs = np.load(folder / "spectra.npy", mmap_mode="r")[0]
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)

    def result_mb(self) -> float:
        return sum(path.stat().st_size for path in self.folder.with_name("ours").rglob("*")) / 1e6

    def remove_results(self) -> None:
        for side in ("ours", "theirs"):
            self._emptied(side)
