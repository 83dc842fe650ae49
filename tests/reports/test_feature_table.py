"""msimg export"""

import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from builders.mzml import Scan, write_mzml
from msimg_cli import open_dataset
from msimg_cli.simulation.spectra import SpectraSet, write_spectra_table
from msimg_cli.system.csv_files import write_csv

TABLE = [
    ["sample", "label", "age", "batch", "role", "M100T50", "M200T60"],
    ["=s,1", "case", "40", "1", "sample", "0.1", ""],
    ["s2", "control", "51", "2", "sample", "123456.7", "3"],
]


def read(path, delimiter=","):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def data(msimg):
    Path("given.csv").write_text("".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in TABLE))
    msimg("bin", "given.csv", "-o", "data")
    return "data"


def test_a_table_comes_back_as_given_and_bins_alike(msimg, data):
    msimg("export", data, "-o", "out.csv")
    assert read("out.csv") == [TABLE[0], ["'=s,1", *TABLE[1][1:-1], "NA"], TABLE[2]]
    msimg("bin", "out.csv", "-o", "again")
    assert_array_equal(list(open_dataset("again")), list(open_dataset(data)))


def test_the_facts_can_go_into_a_table_of_their_own(msimg, data):
    msimg("export", data, "-o", "out.tsv", "--facts", "facts.csv")
    assert read("out.tsv", "\t")[::2] == [
        ["sample", "label", "M100T50", "M200T60"],
        ["s2", "control", "123456.7", "3"],
    ]
    assert read("facts.csv")[::2] == [TABLE[0][:5], TABLE[2][:5]]


def test_force_replaces_an_export_and_no_other_table(msimg, data):
    write_csv(Path("own.csv"), TABLE)
    msimg("export", data, "-o", "out.csv")
    msimg("export", data, "-o", "out.csv", "--force")
    for name in ("own.csv", "given.csv"):
        assert "not such an output" in msimg("export", data, "-o", name, "--force", status=1).err


def test_a_model_prepares_the_features(msimg):
    msimg("bin", write_spectra_table(Path("spectra.csv"), SpectraSet(12, 2, 50)), "-o", "data")
    msimg("baseline", "data", "--model", "lda", "--representation", "minmax", "--folds", 2, "-o", "model")
    msimg("export", "data", "--model", "model", "-o", "out.csv")
    (header, *rows), spectra = read("out.csv"), np.array(list(open_dataset("data")))
    assert header[:4] == ["sample", "label", "group", "2000"]
    expected = (spectra - spectra.min(axis=0)) / np.ptp(spectra, axis=0)
    assert_allclose(np.array([row[3:] for row in rows], float), expected, atol=1e-6)


def test_runs_give_the_areas_of_their_peaks(msimg):
    peak = np.exp(-0.5 * ((np.arange(80) - 40) / 3) ** 2)
    for height in (1000, 3000):
        write_mzml(
            Path(f"raw/{height}.mzML"), [Scan([250.123], [height * p], 2 * n) for n, p in enumerate(peak)]
        )
    msimg("bin", "raw", "-o", "data")
    msimg("export", "data", "-o", "out.csv")
    header, *rows = read("out.csv")
    assert header == ["sample", "label", "250.1250@80.0s"]
    assert [float(row[2]) for row in rows] == pytest.approx(np.array([2000, 6000]) * peak.sum(), rel=0.03)
