"""`bin` on each other kind of raw file, beside the quickest library that reads it. The data is simulated."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from shutil import rmtree

import numpy as np

from msimg_cli.simulation.cohort import FULL_SIZE
from raw_files import Scan, Task, linked, scans_of, write_andi, write_flex, write_mzml, write_mzxml
from timing import Row

PIXELS = 5000


@cache
def medium_run() -> list[Scan]:
    return scans_of(replace(FULL_SIZE, n_compounds=4000, noise_points=500))


def runs(path: Path, count: int) -> Task:
    return Task(linked(count, path), "runs", 70, 1050, 98_000)


def short_scans(folder: Path, count: int) -> Task:
    cohort = replace(FULL_SIZE, n_scans=20_000, scan_period_s=0.05, n_compounds=150, noise_points=40)
    return runs(write_mzml(folder / "run.mzML", scans_of(cohort), indexed=True), count)


def gzipped(folder: Path, count: int) -> Task:
    plain = {"mz": ("<f8", "none"), "intensity": ("<f4", "none")}
    return runs(write_mzml(folder / "run.mzML.gz", medium_run(), **plain), count)


def mzxml(folder: Path, count: int) -> Task:
    return runs(write_mzxml(folder / "run.mzXML", medium_run(), compressed=True), count)


def netcdf(folder: Path, count: int) -> Task:
    return runs(write_andi(folder / "run.cdf", medium_run(), records=True), count)


def imzml(folder: Path, count: int) -> Task:
    from pyimzml.ImzMLWriter import ImzMLWriter

    scans = medium_run()
    with ImzMLWriter(str(folder / "image.imzML"), mode="processed", spec_type="centroid") as image:
        for pixel in range(PIXELS):
            scan = scans[pixel % len(scans)]
            image.addSpectrum(scan.mz, scan.intensity, (pixel % 100 + 1, pixel // 100 + 1))
    return Task(linked(count, folder / "image.imzML", folder / "image.ibd"), "scans", 70, 1050, 1960)


def flex(folder: Path, count: int) -> Task:
    counts = np.random.default_rng(0).integers(0, 500, 21_000)
    for spot in range(count):
        write_flex(folder / f"plate/{spot:05}/1/1SLin", counts + spot, name="acqus")
    return Task(folder / "plate", "spectra", 1000, 9000, 6000)


# What is binned, how it is made, each file's size, the count of files when small and when large, the rival.
CASES: list[tuple[str, Callable[[Path, int], Task], str, tuple[int, int], str]] = [
    ("many short scans", short_scans, "20,000 scans of 46 points", (3, 24), "pymzdata"),
    ("gzipped mzML", gzipped, "1.4 M points", (4, 32), "pyopenms"),
    ("mzXML", mzxml, "1.4 M points", (8, 64), "pyopenms"),
    ("netCDF", netcdf, "1.4 M points", (12, 128), "SciPy"),
    ("imzML", imzml, f"{PIXELS:,} pixels of 690 centroids", (2, 16), "pymzdata"),
    ("Bruker flex", flex, "21,000 points", (384, 7680), "pyopenms"),
]


def run(folder: Path, large: bool) -> Iterator[Row]:
    for kind, make, size, counts, library in CASES:
        (folder / "case").mkdir()
        task = make(folder / "case", counts[large])
        ours, theirs = task.ours(), task.theirs(library)
        if make is not flex:  # of a profile we take the area, which is more work than the rival's sum
            task.check_equal()
        remark = f"{ours.cpu_s:.3g} against {theirs.cpu_s:.3g} CPU s"
        files = f"{counts[large]:,} files of {size}"
        yield Row(f"`bin`, {kind}", files, ours, library, theirs, 2 if large else 1, remark=remark)
        rmtree(folder / "case")
