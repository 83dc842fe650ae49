from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from builders.datasets import run_from_dense, spectra_dataset
from builders.models import STUDY, new_spectrum, run_quietly
from msimg_cli import load_model, open_dataset
from msimg_cli.evaluation.splits import k_folds
from msimg_cli.models.sample_summaries import summarise, summarise_all
from msimg_cli.simulation.spectra import simulate_spectrum
from msimg_cli.training.novelty_fit import fit_novelty


def status_of(model, intensity):
    return load_model(model).predict_spectrum(STUDY.mz, intensity).status


def flagged(novelty, spectra):
    return np.array([bool(c.outlier) for c in novelty.check(summarise_all(list(spectra), novelty.columns))])


def test_few_spectra_of_the_known_classes_are_outliers(model):
    predictor = load_model(model)
    statuses = [predictor.predict_spectrum(STUDY.mz, new_spectrum(n)).status for n in range(300)]
    assert statuses.count("outlier") <= 15


NOISE = np.random.default_rng(0).poisson(100, STUDY.n_points)
STRANGERS = {
    "flat": np.full(STUDY.n_points, 100),
    "noise": NOISE,
    "strong noise": 10 * NOISE,
    "baseline": NOISE + 300 * np.exp(-np.linspace(0, 3, STUDY.n_points)),
    "carry-over": new_spectrum(0) / 100,
    "half": new_spectrum(0) * (STUDY.mz < 4000),
    "miscalibrated": np.roll(new_spectrum(0), 6),
    "another study": simulate_spectrum(replace(STUDY, seed=1), 0),
}


@pytest.mark.parametrize("kind", STRANGERS)
def test_what_is_unlike_the_training_data_is_an_outlier(model, kind):
    assert status_of(model, STRANGERS[kind]) == "outlier"


def test_a_strong_spectrum_is_an_outlier_only_if_the_model_depends_on_scale(model, tmp_path):
    training = "--model", "lda", "--representation", "root", "--folds", 2
    run_quietly("baseline", model.with_name("dataset"), "-o", tmp_path / "root", *training)
    assert status_of(model, 20 * new_spectrum(0)) == "outlier"
    assert status_of(tmp_path / "root", 20 * new_spectrum(0)) == "ok"


def test_failed_spots_in_training_do_not_make_a_blank_acceptable(tmp_path):
    spectra = np.array([new_spectrum(n) for n in range(60)])
    spectra[:6] = np.random.default_rng(1).poisson(100, (6, STUDY.n_points))
    novelty = fit_novelty(spectra_dataset(tmp_path, spectra, np.arange(60) % 3))
    assert flagged(novelty, [NOISE, 10 * NOISE, new_spectrum(61)]).tolist() == [True, True, False]


@pytest.mark.parametrize(("labels", "groups"), [("ab", None), ("aabb", "xxyy"), ("aab", None)])
def test_the_smallest_training_sets_still_tell_noise(tmp_path, labels, groups):
    spectra = [new_spectrum("ab".index(label) + 3 * n) for n, label in enumerate(labels)]
    novelty = fit_novelty(spectra_dataset(tmp_path, spectra, labels, groups))
    assert flagged(novelty, [NOISE, spectra[0]]).tolist() == [True, False]


@pytest.mark.parametrize("shape", [(1, 3), (7, 512), (200, 1300)])
def test_the_summary_of_a_run_keeps_its_signal_and_its_place(shape):
    dense = np.zeros(shape)
    dense[0, 0], dense[-1, -1] = 2, 3
    grid = summarise(run_from_dense(dense)).reshape(6, -1)
    assert_allclose(grid.sum(axis=0)[[0, -1]], [2, 3])
    assert grid[:, 0].argmax() <= grid[:, -1].argmax() and np.isclose(grid.sum(), 5)


def test_an_unseen_species_is_flagged_and_known_ones_are_not(public_data, tmp_path):
    run_quietly("bin", public_data / "spectra" / "bacteria-species.csv.gz", "-o", tmp_path / "species")
    dataset = open_dataset(tmp_path / "species")
    is_new = np.array(dataset.labels) == "species2"
    known, flags = dataset.subset(np.flatnonzero(~is_new)), []
    for rest, held in k_folds(np.unique(known.labels, return_inverse=True)[1], known.groups, 4, 0):
        novelty = fit_novelty(known.subset(rest))
        flags += flagged(novelty, known.subset(held)).tolist()
        assert flagged(novelty, dataset.subset(np.flatnonzero(is_new))).all()
    assert np.mean(flags) <= 0.05
