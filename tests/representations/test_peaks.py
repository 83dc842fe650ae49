import numpy as np
import pytest

from builders.chromatograms import add_peak
from builders.datasets import run_from_dense, runs_dataset
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.steps.chain import Preparation
from msimg_cli.system.errors import MsimgError
from msimg_registry.representations.peaks import Peaks


def two_peaks(first, second):
    dense = np.zeros((100, 20))
    add_peak(dense, 30, 5, first)
    add_peak(dense, 70, 12, second)
    return dense


def fitted(folder, runs):
    return Peaks.fit(runs_dataset(folder, runs, ["a"] * len(runs)), RepresentationOptions())


def test_a_feature_is_the_root_of_a_share_over_its_training_maximum(tmp_path):
    peaks = fitted(tmp_path, [two_peaks(360, 640), two_peaks(1280, 720)])
    assert peaks.tallest == pytest.approx([0.8, 0.8])
    assert peaks.transform(run_from_dense(two_peaks(9, 16))) == pytest.approx([0.75, 1])


def test_a_run_with_none_of_the_peaks_is_refused(tmp_path):
    peaks = fitted(tmp_path, [two_peaks(1, 2), two_peaks(2, 1)])
    with pytest.raises(MsimgError, match="no signal at any of the model's peaks"):
        peaks.transform(run_from_dense(np.roll(two_peaks(1, 1), 3, axis=1)))


def test_runs_without_peaks_are_refused(tmp_path):
    with pytest.raises(MsimgError, match="no peak of five scans or more"):
        fitted(tmp_path, [np.eye(20), 2 * np.eye(20)])


def test_alignment_gives_a_drifting_compound_one_column(tmp_path):
    rng = np.random.default_rng(0)
    rows, runs = rng.integers(50, 350, 20), []
    for drift in (-20, -20, 0, 0, 20, 20):
        runs.append(np.zeros((400, 100)))
        for compound, row in enumerate(rows):
            add_peak(runs[-1], row + drift, 5 * compound, rng.uniform(500, 1000))
    dataset = runs_dataset(tmp_path, runs, "aaabbb")
    for align, columns in (False, 60), (True, 20):
        preparation = Preparation.fit("peaks", dataset, RepresentationOptions(align=align))
        features = preparation.transform(dataset.load(0))
        assert len(features) == columns
        assert np.count_nonzero(features > 0.5) == 20
