from dataclasses import replace

import numpy as np
import pytest

from builders.datasets import spectra_dataset
from msimg_cli import open_dataset
from msimg_cli.evaluation.findings_replicates import find_replicates
from msimg_cli.evaluation.result import Plan
from msimg_cli.simulation.spectra import SpectraSet, simulate_spectrum


def simulated(folder, **settings):
    study = SpectraSet(n_points=500, **settings)
    numbers = range(study.n_spectra)
    labels = [number // study.replicates % study.n_classes for number in numbers]
    return spectra_dataset(folder, [simulate_spectrum(study, number) for number in numbers], labels)


@pytest.mark.parametrize("replicates", [2, 3, 10])
def test_replicates_without_groups(tmp_path, replicates):
    (found,) = find_replicates(simulated(tmp_path, replicates=replicates), Plan())
    assert int(found["message"].split()[0]) > 40 and "of 60 samples look like" in found["message"]


@pytest.mark.parametrize(
    "settings", [{}, {"n_spectra": 12}, {"n_classes": 20, "n_markers": 20, "fold_change": 30}]
)
def test_independent_samples_and_tight_classes_are_no_replicates(tmp_path, settings):
    assert find_replicates(simulated(tmp_path, **settings), Plan()) == []


def test_samples_that_share_a_day_are_no_replicates(tmp_path):
    rng = np.random.default_rng(0)
    days = rng.lognormal(0, 1, (4, 200)).repeat(4, axis=0)
    dataset = spectra_dataset(tmp_path, days * rng.lognormal(0, 0.1, days.shape), list("abab" * 4))
    assert find_replicates(dataset, Plan()) == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("spectra/prostate-peaks.csv.gz", True),
        ("spectra/bacteria-isolates.csv.gz", True),
        ("spectra/ovarian.csv.gz", False),
        ("spectra/plant-pos.csv.gz", False),
        ("runs/faahko/samples.csv", False),
    ],
)
def test_public_data_without_their_groups(msimg, public_data, tmp_path, name, expected):
    msimg("bin", public_data / name, "-o", tmp_path / "data")
    dataset = open_dataset(tmp_path / "data")
    assert find_replicates(dataset, Plan()) == []
    ungrouped = dataset.with_samples(lambda sample: replace(sample, group=""))
    assert bool(find_replicates(ungrouped, Plan())) == expected
