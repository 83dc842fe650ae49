"""A vendor's file to a label, beside pymzml only reading all its MS1 scans from mzML.

The files are the public ones under MSIMG_TEST_DATA, as nothing else writes these formats. The model is
trained on conversions with noise added, and must answer the raw file as it answers the conversion.
"""

import csv
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from msimg_cli.readers.choose import read_scans, stored_scans
from msimg_cli.readers.scans import Scans
from raw_files import Scan, write_mzml
from timing import Row, best, msimg, script

FILES = {
    "Thermo Orbitrap": "thermo/sliced-raw.raw",
    "Thermo hybrid": "thermo/small.RAW",
    "Waters": "waters/091204_NFDM_008.raw",
}
RIVAL = Path(__file__).parents[1] / "rivals/read_pymzml.py"


def trained(folder: Path, scans: list[Scan], profile: bool) -> Path:
    """The second class has a brighter upper half of the m/z range."""
    random, middle, rows = np.random.default_rng(0), np.median(scans[0].mz), ["file,label"]
    for number in range(12):
        gains = random.lognormal(0, 0.2, 2) * (1, 1 + number % 2)
        varied = [replace(scan, intensity=scan.intensity * gains[1 * (scan.mz > middle)]) for scan in scans]
        write_mzml(folder / f"{number}.mzML", varied, profile=profile)
        rows.append(f"{number}.mzML,{'ab'[number % 2]}")
    (folder / "samples.csv").write_text("\n".join(rows), "utf-8")
    msimg("bin", folder / "samples.csv", "-o", folder / "dataset", "--as", "spectra", "--bins", 15_000)
    msimg("baseline", folder / "dataset", "-o", folder / "model", "--model", "logistic", "--ignore-groups")
    return folder / "model"


def answers(path: Path) -> set[tuple[str, float]]:
    with path.open(encoding="utf-8-sig") as file:
        return {(row["label"], round(float(row["confidence"]), 3)) for row in csv.DictReader(file)}


def scans_in(blocks: Iterable[Scans]) -> list[Scan]:
    return [Scan(*block.scan(index), time) for block in blocks for index, time in enumerate(block.rt_seconds)]


def compare(vendor: str, source: Path, folder: Path, count: int) -> Row:
    """Both sides decode the scans of every channel, and the model takes the evident one."""
    taken, stored = scans_in(read_scans(source)), scans_in(stored_scans(source))
    profile = bool(next(read_scans(source)).header.profile)
    whole = write_mzml(folder / "whole.mzML", stored, profile=profile)
    model, converted = trained(folder / "training", taken, profile), folder / "converted.mzML"
    write_mzml(converted, taken, profile=profile)
    for side in "raw", "mzml":
        (folder / side).mkdir()
    for number in range(count):
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / f"raw/{number}.raw")
        shutil.copyfile(whole, folder / f"mzml/{number}.mzML")
    ours = best(lambda: msimg("predict", model, folder / "raw", "-o", folder / "raw.csv", "--force"))
    theirs = best(lambda: script(RIVAL, folder / "mzml"))
    msimg("predict", model, converted, "-o", folder / "converted.csv")
    assert answers(folder / "raw.csv") == answers(folder / "converted.csv")
    size = f"{count} × {sum(len(scan.mz) for scan in stored):,} points"
    remark = f"{ours.cpu_s:.3g} against {theirs.cpu_s:.3g} CPU s"
    return Row(
        f"`predict`, {vendor} file to label", size, ours, "pymzml, reading only", theirs, 1, remark=remark
    )


def run(folder: Path, large: bool) -> Iterator[Row]:
    if os.environ.get("MSIMG_TEST_DATA") and find_spec("openreadout"):
        for vendor, name in FILES.items():
            source = Path(os.environ["MSIMG_TEST_DATA"], "vendor", name)
            (folder / vendor).mkdir()
            yield compare(vendor, source, folder / vendor, 100 if large else 1)
