"""Write the small simulated examples of a new format version, and their answers: write_version.py FOLDER.

The folder of a released version is never written again. Every later release must open it as it is.
"""

import json
import os
import shutil
import sys
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np

from msimg_cli import cli, open_dataset
from msimg_cli.simulation.cohort import Cohort, write_cohort
from msimg_cli.simulation.spectra import SpectraSet, write_spectra_table
from msimg_cli.system.csv_files import write_csv

COHORT = Cohort(n_runs=8, n_scans=30, mz_max=110, n_compounds=4, noise_points=1, n_markers=2)
SPECTRA = SpectraSet(n_spectra=12, n_classes=2, n_points=200, n_peaks=6, n_markers=2)
STEPS = [
    "bin raw/samples.csv -o runs --bin-size 0.5",
    "bin raw/samples.csv -o packed-spectra --as spectra",
    "bin table.csv -o spectra",
    "bin features.csv -o features",
    "select-patches runs -o patches.json --patches 2 --patch-size 8 --window 4 --align",
    "build-tensors runs --patches patches.json -o tensors",
]
MODELS = {
    "runs-auto": "train runs",
    "runs-peaks": "baseline runs --model logistic --representation peaks --align",
    "runs-image": "train runs --representation image --patch-size 8 --budget 1",
    "runs-patchnet": "train tensors --backbone patchnet --epochs 8",
    "spectra-auto": "train spectra --budget 3",
    "spectra-maldiquant": "baseline spectra --model lda --preprocess maldiquant",
    "spectra-lecun": "train spectra --backbone lecun --representation minmax --epochs 8",
    "spectra-cumulative": "transfer spectra --from cumulative",
    "features-corrected": "train features --correct centre --budget 2",
    "features-threshold": "train features --budget 1 --positive b --sensitivity 0.8",
    "features-number": "train features --budget 1 --target dose",
}
NEW = {"runs": "new/simulated-0009.mzML", "spectra": "new.csv", "features": "new-features.csv"}


def msimg(line):
    assert cli.run(line.split()) == 0


def write_features(path, numbers):
    """Ten to a batch, with a value missing here and there."""
    rows = [["sample", "label", "batch", "dose", *(f"M{200 + n}.1T{300 + n}" for n in range(12))]]
    for number in numbers:
        values = np.random.default_rng(number).lognormal(8, 0.1, 12)
        values *= np.random.default_rng(1000 + number // 10).lognormal(0, 0.3, 12)
        values[:2] *= 1 + 2 * (number % 2), 1 + number % 5
        cells = ["" if (number + n) % 17 == 0 and n > 1 else round(value) for n, value in enumerate(values)]
        rows.append([f"s{number}", "ab"[number % 2], f"day {number // 10}", number % 5, *cells])
    write_csv(Path(path), rows)


def write_examples():
    write_cohort(Path("raw"), COHORT)
    write_cohort(Path("new"), replace(COHORT, n_runs=1, first_run=8))
    write_spectra_table(Path("table.csv"), SPECTRA)
    write_spectra_table(Path("new.csv"), replace(SPECTRA, n_spectra=2, first=12))
    write_features("features.csv", range(40))
    write_features("new-features.csv", range(40, 50))
    for line in STEPS:
        msimg(line)
    sums = {}
    for name in ("runs", "packed-spectra", "spectra", "features", "tensors"):
        sheet, dataset = Path(name, "samples.csv"), open_dataset(name)
        sheet.write_text(sheet.read_text().replace(f"{Path.cwd()}/", ""))
        sums[name] = {
            id: float(np.nansum(sample.sum() if name == "runs" else sample))
            for id, sample in zip(dataset.ids, dataset, strict=True)
        }
    Path("sums.json").write_text(json.dumps(sums, indent=1))
    for name, line in MODELS.items():
        msimg(f"{line} -o models/{name} --folds 2")
        msimg(f"predict models/{name} {NEW[name.split('-')[0]]} -o answers/{name}.csv")
    msimg("adapt models/features-corrected new-features.csv -o models/features-adapted")
    msimg("predict models/features-adapted new-features.csv -o answers/features-adapted.csv")
    shutil.rmtree("raw")
    for name in ("table.csv", "features.csv", "new/samples.csv", "new/markers.csv"):
        Path(name).unlink()


if __name__ == "__main__":
    os.environ["MSIMG_NO_REPORT"] = "1"
    Path(sys.argv[1]).mkdir()
    with chdir(sys.argv[1]):
        write_examples()
