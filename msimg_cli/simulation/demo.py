"""The demo's simulated studies, and the command lines that work through them."""

import csv
import os
from dataclasses import replace
from pathlib import Path

from msimg_cli.simulation.cohort import Cohort, simulate_run, write_cohort
from msimg_cli.simulation.mzml import write_mzml
from msimg_cli.simulation.sections import write_sections
from msimg_cli.simulation.spectra import SpectraSet, write_spectra_table
from msimg_cli.system.json_files import write_json
from msimg_cli.system.outputs import FolderKind, output_folder

_COHORT = Cohort(n_runs=40)
_TUTORIAL = Cohort(n_runs=60, n_markers=2, fold_change=2.2, marker_adducts=True, batch_effect=0.2)
_NEW_RUNS = 8
_SPECTRA = {
    "source": SpectraSet(n_spectra=120, n_classes=4, n_markers=12, seed=1),
    "middle": SpectraSet(n_spectra=60, n_classes=3, seed=2),
    "target": SpectraSet(n_spectra=24, n_classes=2, seed=3),
}

# A word that starts with @ is a path in the demo's folder.
STEPS = {
    "An LC-MS study becomes a dataset of sparse runs": [
        "info @simulated/cohort/simulated-0001.mzML",
        "bin @simulated/cohort/samples.csv -o @runs",
    ],
    "MSIMG: patches where the signal is densest, and a network on their stack": [
        "select-patches @runs -o @patches.json --patches 16 --patch-size 48 --window 24"
        " --test-fraction 0.25 --plot @patches.png",
        "build-tensors @runs --patches @patches.json -o @tensors",
        "train @tensors -o @network --backbone patchnet --folds 2",
    ],
    "The default model sees the whole run, and its markers can be named": [
        "train @runs -o @model",
        "explain @model @runs -o @markers.csv --top 6 --plot @markers.png",
    ],
    "Cumulative learning: a trunk learns from two studies, then a head from 24 spectra": [
        *(f"bin @simulated/{name}.csv -o @{name}" for name in _SPECTRA),
        "cumulate @source @middle @target -o @cumulative --backbone lecun --epochs 8",
    ],
    "New runs, which training never saw": [
        "predict @network @simulated/new/samples.csv -o @network.csv",
        "predict @model @simulated/new/samples.csv -o @model.csv",
    ],
}

_WRITTEN = {
    word[1:].split("/")[0] for lines in STEPS.values() for word in " ".join(lines).split() if word[0] == "@"
}
_DEMO_FOLDER = FolderKind(
    "demo", "demo.json", b"msimg-demo", frozenset({"demo.json", "raw", "new", "sections", *_WRITTEN})
)


def write_studies(target: Path, force: bool) -> None:
    with output_folder(target, _DEMO_FOLDER, force, "demo") as folder:
        write_cohort(folder / "simulated/cohort", _COHORT)
        write_cohort(folder / "simulated/new", replace(_COHORT, n_runs=_NEW_RUNS, first_run=_COHORT.n_runs))
        for name, study in _SPECTRA.items():
            write_spectra_table(folder / f"simulated/{name}.csv", study)
        write_json(folder / _DEMO_FOLDER.marker, {"format": "msimg-demo", "data": "simulated"})


def write_tutorial(target: Path, force: bool) -> None:
    """Six days of runs in `raw`, and in `new` a few of a seventh day, with a blank and a file cut short."""
    with output_folder(target, _DEMO_FOLDER, force, "tutorial") as folder:
        write_cohort(folder / "raw", _TUTORIAL)
        later = replace(_TUTORIAL, n_runs=4, first_run=_TUTORIAL.n_runs)
        new = write_cohort(folder / "new", later).parent
        write_mzml(new / "blank.mzML", simulate_run(replace(later, n_compounds=0, n_markers=0), 70))
        write_mzml(cut := new / "cut-short.mzML", simulate_run(later, 71))
        os.truncate(cut, cut.stat().st_size // 2)
        write_sections(folder / "sections")
        write_json(folder / _DEMO_FOLDER.marker, {"format": "msimg-demo", "data": "simulated"})


def arguments_of(line: str, folder: Path) -> list[str]:
    return [str(folder / word[1:]) if word[0] == "@" else word for word in line.split()]


def answers(folder: Path) -> list[list[str]]:
    """A table of each new run's true class beside what the two models said."""

    def read(name: str) -> list[dict[str, str]]:
        with (folder / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    table = [["sample", "truth", "network", "default model"]]
    for truth, *said in zip(
        *map(read, ("simulated/new/samples.csv", "network.csv", "model.csv")), strict=True
    ):
        cells = [f"{row['label']} ({float(row['confidence']):.2f}, {row['status']})" for row in said]
        table.append([said[0]["sample"], truth["label"], *cells])
    return table
