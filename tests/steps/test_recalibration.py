import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from builders.datasets import run_from_dense
from builders.models import trained
from msimg_cli import load_model
from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.study import Block
from msimg_cli.simulation.spectra import SpectraSet, simulate_spectrum, write_spectra_table
from msimg_cli.steps.recalibration import Recalibration

BINNING = Binning("spectra", 2000, 4000, 0.5, 4000, profile=True)
PEAKS = np.random.default_rng(0).uniform(2100, 3900, 20)


def spectrum(ppm):
    peaks = np.exp(-0.5 * (BINNING.mz_centers[:, None] - PEAKS * (1 + ppm * 1e-6)) ** 2)
    return (10 + 1000 * peaks.sum(axis=1)).astype(np.float32)


STEP = Recalibration.of_profiles([spectrum(ppm) for ppm in (-60, 0, 60)], BINNING)


@given(st.floats(300, 2900), st.sampled_from([-1, 1]), st.floats(0.01, 100))
def test_a_drift_is_found_and_taken_out_at_any_gain(size, sign, gain):
    drifted = gain * spectrum(sign * size)[None]
    assert STEP.shifts_ppm(drifted)[0] == pytest.approx(sign * size, abs=40)
    assert np.corrcoef(STEP.transform(Block.of(drifted))[0], spectrum(0))[0, 1] > 0.98


def test_spectra_as_good_as_in_training_and_noise_stay_as_they_are():
    rows = np.stack([spectrum(40), np.random.default_rng(0).poisson(100, 4000), np.zeros(4000)])
    assert STEP.shifts_ppm(rows)[1:].tolist() == [0, 0] and STEP.transform(Block.of(rows)) is rows


@pytest.mark.parametrize("ppm", [-1500, 1500])
def test_a_run_keeps_its_rows_and_its_signal(ppm):
    dense = np.stack([spectrum(ppm), np.zeros(4000), 2 * spectrum(ppm) * (spectrum(ppm) > 50)])
    (moved,) = STEP.transform(Block.of([run_from_dense(dense)]))
    assert moved.to_scipy().has_canonical_format
    assert_allclose(moved.to_scipy().sum(axis=1), dense.sum(axis=1), rtol=1e-5)
    assert np.corrcoef(moved.to_scipy().toarray()[0], spectrum(0))[0, 1] > 0.95


def test_predict_corrects_a_drift_and_names_one_that_is_too_large(tmp_path):
    study = SpectraSet(n_spectra=30, n_points=4000, fold_change=6, variation=0.15)
    model = load_model(trained(write_spectra_table(tmp_path / "table.csv", study)))
    new = [simulate_spectrum(study, number) / 5 for number in range(30, 42)]
    answers = [model.predict_spectrum(study.mz * 1.001, one) for one in new]
    assert [one.label for one in answers] == model.classes * 4
    assert [one.status for one in answers].count("ok") >= 11
    assert np.median([one.mz_shift_ppm for one in answers]) == pytest.approx(1000, abs=100)
    blank = model.predict_spectrum(study.mz * 1.001, new[0] / 100)
    assert (blank.reason, blank.mz_shift_ppm) == ("signal far weaker than in training", 0)
    far = model.predict_spectrum(study.mz * 1.005, new[0])
    assert far.status == "outlier" and far.reason in [f"mass axis {n} ppm off" for n in (4900, 5000, 5100)]


def test_the_default_model_of_a_small_study_does_not_mind_the_gain(msimg, tmp_path):
    study = SpectraSet(n_spectra=18, n_points=400, n_peaks=24, fold_change=6, variation=0.15)
    msimg("bin", write_spectra_table(tmp_path / "table.csv", study), "-o", tmp_path / "dataset")
    msimg("train", tmp_path / "dataset", "-o", tmp_path / "model", "--folds", 2)
    model, spectrum = load_model(tmp_path / "model"), simulate_spectrum(study, 0)
    assert [model.predict_spectrum(study.mz, gain * spectrum).status for gain in (1 / 8, 30)] == ["ok", "ok"]
