import numpy as np
import pytest

from msimg_cli.models.calibration import (
    UNCERTAIN_BELOW,
    decide,
    fit_margin,
    fit_temperature,
    ok_threshold,
    soften,
)


def test_softening_takes_a_root_of_the_odds():
    np.testing.assert_allclose(soften(np.array([[0.9, 0.1], [1, 0]]), 2), [[0.75, 0.25], [1, 0]], atol=1e-12)


@pytest.mark.parametrize("exaggeration", [0.3, 1, 5])
def test_the_temperature_undoes_an_exaggeration(exaggeration):
    random = np.random.default_rng(0)
    true = random.dirichlet([0.7] * 4, 5000)
    targets = random.multinomial(1, true).argmax(axis=1)
    found = fit_temperature(soften(true, 1 / exaggeration), targets, np.arange(5000))
    assert found == pytest.approx(exaggeration, rel=0.08)


@pytest.mark.parametrize(("n_groups", "confidence"), [(4, 5 / 6), (16, 17 / 18)])
def test_flawless_answers_support_only_as_much_confidence_as_their_groups(n_groups, confidence):
    targets = np.arange(32) % 2
    said = np.where(np.eye(2, dtype=bool)[targets], 0.999, 0.001)
    temperature = fit_temperature(said, targets, np.arange(32) % n_groups)
    assert soften(said, temperature).max() == pytest.approx(confidence, abs=0.01)


def test_sure_guesses_become_uncertain():
    said = np.eye(2)[np.arange(40) // 20]
    assert soften(said, fit_temperature(said, np.arange(40) % 2, np.arange(40))).max() < UNCERTAIN_BELOW


def test_two_large_sections_can_support_a_confident_answer():
    targets = np.arange(1000) % 2
    said = np.where(np.eye(2, dtype=bool)[targets], 0.999, 0.001)
    assert soften(said, fit_temperature(said, targets, np.arange(1000) // 500)).max() > 0.95


def test_under_a_threshold_the_others_are_called_by_their_own_probabilities():
    said, threshold = np.array([[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]]), {"positive": "c", "probability": 0.2}
    assert decide(said, "abc", threshold).tolist() == [2, 2]
    assert decide(said, "abc", threshold | {"probability": 0.8}).tolist() == [0, 1]


def test_a_weaker_model_needs_more_confidence_for_ok():
    assert [ok_threshold(score) for score in (1, 0.75, 0.68, 0.5)] == [0.75, 0.75, 0.82, 0.9]


def test_a_margin_counts_each_group_once():
    errors = np.arange(1.0, 20)  # the 18th of 19 leaves two in twenty outside
    assert fit_margin(errors, np.arange(19)) == pytest.approx(18)
    assert fit_margin(np.r_[errors, [1.0] * 500], np.r_[np.arange(19), [0] * 500]) == pytest.approx(18)
