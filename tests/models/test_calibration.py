import numpy as np
import pytest

from msimg_cli.models.calibration import UNCERTAIN_BELOW, fit_temperature, soften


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
