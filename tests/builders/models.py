"""Small models of simulated studies, trained once for all the tests that only read them."""

import csv
import io
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace

import numpy as np
import pytest

from builders.mzml import write_mzml
from builders.scans import Scan
from msimg_cli import cli
from msimg_cli.simulation.spectra import SpectraSet, simulate_spectrum, write_spectra_table
from msimg_cli.system.csv_files import write_csv

STUDY = SpectraSet(n_spectra=90, n_points=400, n_peaks=24, fold_change=6, variation=0.15)
CLASSES = ["class-01", "class-02", "class-03"]


def run_quietly(*arguments):
    """For fixtures that outlive a test, and so cannot use `msimg`."""
    said = io.StringIO()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(said), redirect_stderr(said):
        patch.setenv("MSIMG_NO_REPORT", "1")
        patch.setenv("MSIMG_JOBS", "1")
        status = cli.run([str(argument) for argument in arguments])
    assert status == 0, said.getvalue()


def spectra_model(tmp_path_factory):
    """LDA on min-max scaled spectra of `STUDY`. Beside it lie `training.csv` and `dataset`."""
    folder = tmp_path_factory.getbasetemp() / "spectra-study"
    if (folder / "model").exists():
        return folder / "model"
    run_quietly("bin", write_spectra_table(folder / "training.csv", STUDY), "-o", folder / "dataset")
    training = "--model", "lda", "--representation", "minmax"
    run_quietly("baseline", folder / "dataset", "-o", folder / "model", *training)
    return folder / "model"


def new_spectrum(number):
    """One that training has not seen, of the class `CLASSES[number % 3]`."""
    return simulate_spectrum(STUDY, 300 + number)


def new_table(path, count=6, **changes):
    """Of `new_spectrum(0)` and those after it."""
    return write_spectra_table(path, replace(STUDY, first=300, n_spectra=count, **changes))


def spectrum_text(intensity, mz=STUDY.mz):
    return "".join(f"{point}\t{height}\n" for point, height in zip(mz, intensity, strict=True))


def save_spectrum(path, intensity):
    """As mzML or as text, by the ending."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".mzML":
        write_mzml(path, [Scan(STUDY.mz, np.asarray(intensity, float))])
    else:
        path.write_text(spectrum_text(intensity), encoding="utf-8")
    return path


def rows_in(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def column(rows, name):
    return [row[name] for row in rows]


def probabilities_in(rows):
    return np.array([[float(cell) for name, cell in row.items() if name.startswith("p_")] for row in rows])


FEATURES = [f"compound {letter}{number}" for letter in "abcd" for number in range(10)]


def feature_values(labels, seed, shift=0.0):
    """Simulated intensities. Class "a" has more of features 0 to 3, "b" of 4 to 7, and so on.

    `shift` is the spread of a batch effect on the log scale, which `seed` fixes.
    """
    random = np.random.default_rng([seed, 1])
    logs = random.normal(0, 0.2, (len(labels), 40)) + np.random.default_rng(0).normal(10, 1, 40)
    for row, label in zip(logs, labels, strict=True):
        row[4 * "abc".find(label) :][: 4 * (label in "abc")] += 0.5
    return np.exp(logs + shift * np.random.default_rng([seed, 2]).normal(size=40))


def feature_table(path, values, labels, names=FEATURES, **columns):
    """A wide table. Samples are named after the file, so that no two tables share one."""
    cells = zip(labels, *columns.values(), *np.round(values, 4).T.tolist(), strict=True)
    rows = [[f"{path.stem}{number}x", *row] for number, row in enumerate(cells)]
    write_csv(path, [["sample", "label", *columns, *names], *rows])
    return path


def trained(table, *options):
    """The default learner, kept quick. The model lies beside the table."""
    dataset, model = table.with_suffix(".dataset"), table.with_suffix(".model")
    run_quietly("bin", table, "-o", dataset)
    run_quietly("train", dataset, "-o", model, "--folds", 3, "--budget", 2, *options)
    return model
