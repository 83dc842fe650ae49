"""A vendor's file to a label, beside pymzml only reading the same MS1 scans from mzML.

The files are the public ones under MSIMG_TEST_DATA, as nothing else writes these formats. The model is
trained on conversions with noise added, and must answer the raw file as it answers the conversion.
"""

import csv
import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from msimg_cli.readers.choose import read_scans
from raw_files import Scan, write_mzml
from timing import Row, best, msimg, script

FILES = {"Thermo": "thermo/small.RAW", "Waters": "waters/091204_NFDM_008.raw"}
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


def compare(vendor: str, source: Path, folder: Path, count: int) -> Row:
    blocks = list(read_scans(source))
    taken = [
        Scan(*block.scan(index), time) for block in blocks for index, time in enumerate(block.rt_seconds)
    ]
    profile = bool(blocks[0].header.profile)
    model, converted = trained(folder / "training", taken, profile), folder / "converted.mzML"
    write_mzml(converted, taken, profile=profile)
    for side in "raw", "mzml":
        (folder / side).mkdir()
    for number in range(count):
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / f"raw/{number}.raw")
        shutil.copyfile(converted, folder / f"mzml/{number}.mzML")
    ours = best(lambda: msimg("predict", model, folder / "raw", "-o", folder / "raw.csv", "--force"))
    theirs = best(lambda: script(RIVAL, folder / "mzml"))
    msimg("predict", model, converted, "-o", folder / "converted.csv")
    assert answers(folder / "raw.csv") == answers(folder / "converted.csv")
    size = f"{count} × {sum(len(scan.mz) for scan in taken):,} points"
    remark = f"{ours.cpu_s:.3g} against {theirs.cpu_s:.3g} CPU s"
    return Row(
        f"`predict`, {vendor} file to label", size, ours, "pymzml, reading only", theirs, 1, remark=remark
    )


def run(folder: Path, large: bool) -> Iterator[Row]:
    if os.environ.get("MSIMG_TEST_DATA") and find_spec("openreadout"):
        for vendor, name in FILES.items():
            source = Path(os.environ["MSIMG_TEST_DATA"], "vendor", name)
            yield compare(vendor, source, folder / vendor, 200 if large else 1)
