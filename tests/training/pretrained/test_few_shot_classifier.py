import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from msimg_cli.models.runtime import Graph
from msimg_cli.simulation.episodes import simulated_episodes
from msimg_cli.training.pretrained import classifier, head, pretraining
from msimg_cli.training.pretrained.classifier import Encoder, FewShotClassifier
from msimg_cli.training.pretrained.design import KINDS, untrained_weights
from msimg_cli.training.pretrained.learner import bundled_trunk

CPU = torch.device("cpu")


def bundled(kind):
    weights = bundled_trunk().weights
    return {name.removeprefix(f"{kind}."): own for name, own in weights.items() if name.startswith(kind)}


def fitted(weights, roots, targets):
    return FewShotClassifier.fit(Encoder.fit(weights, roots), roots, targets, np.arange(len(targets)))


def marked(targets, n_columns, seed=0):
    """Roots in which class k has column 3k raised."""
    roots = np.random.default_rng(seed).uniform(1, 1.3, (len(targets), n_columns)).astype(np.float32)
    roots[np.arange(len(targets)), 3 * targets] += 1
    return roots


@pytest.mark.parametrize("kind", KINDS)
def test_numpy_onnx_and_torch_give_the_same_answers(kind):
    targets = np.arange(20) % 3
    roots = np.random.default_rng(0).normal(2, 1, (20, 130)).astype(np.float32)
    model = fitted(bundled(kind), roots[:11], targets[:11])
    episode = pretraining.Episodes(torch.tensor(roots)[None], torch.eye(3)[targets][None], 11)
    tensors = {name: torch.tensor(own) for name, own in bundled(kind).items()}
    in_torch = pretraining.logits(tensors, episode)[0].softmax(1).numpy()
    assert np.allclose(model.probabilities(roots[11:]), in_torch, atol=1e-3)
    assert np.allclose(Graph(model.to_onnx()).run(roots[11:]), in_torch, atol=1e-3)


def test_the_lda_is_that_of_the_textbook():
    random = np.random.default_rng(0)
    residuals, means = random.normal(size=(1, 6, 15)), random.normal(size=(1, 3, 15))
    ridge = 0.5 * ((residuals**2).sum(2).mean() + 1e-3 * (means**2).sum(2).mean())
    covariance = residuals[0].T @ residuals[0] / ridge + np.eye(15)
    found = head._Lda.fit(np, residuals, 6, means, 0.5).directions[0]
    assert np.allclose(found, means[0] @ np.linalg.inv(covariance), atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_of_samples_and_classes_and_the_unit_of_intensity_do_not_matter(kind):
    targets = np.arange(12) % 3
    roots, new = marked(targets, 110), marked(targets, 110, seed=1) / 2 + 0.6
    plain = fitted(bundled(kind), roots, targets).probabilities(new)
    changed = fitted(bundled(kind), 1e4 * roots[::-1], 2 - targets[::-1]).probabilities(1e4 * new)
    assert np.allclose(plain, changed[:, ::-1], atol=1e-3)


@settings(max_examples=15)
@given(st.sampled_from(KINDS), st.integers(1, 9), st.integers(2, 7), st.sampled_from([0, 1e-12, -1, 1e15]))
def test_degenerate_studies_get_finite_probabilities(kind, n_columns, n_samples, level):
    """One sample a class, one column, all zeros, all negative, and a new sample unlike any."""
    roots = level * np.random.default_rng(0).integers(0, 3, (n_samples, n_columns)).astype(np.float32)
    new = np.vstack([roots, np.zeros_like(roots[0]), np.full_like(roots[0], 1e3)])
    model = fitted(bundled(kind), roots, np.arange(n_samples) % 2)
    assert np.allclose(model.probabilities(new).sum(axis=1), 1)


def test_a_table_of_one_compound_is_learnt_from_its_level():
    targets = np.arange(20) % 2
    roots = (1 + targets + np.random.default_rng(0).uniform(0, 0.3, 20)).astype(np.float32)[:, None]
    model = fitted(bundled("tables"), roots[:10], targets[:10])
    assert model.probabilities(roots[10:]).argmax(axis=1).tolist() == targets[10:].tolist()


def test_many_samples_are_fitted_in_parts_that_each_hold_the_rare_class(monkeypatch):
    monkeypatch.setattr(classifier, "MOST_AT_ONCE", 30)
    targets = np.r_[np.arange(95) % 2, [2] * 4]
    parts = list(classifier._parts(targets))
    assert len(parts) == 4 and set(np.concatenate(parts)) == set(range(99))
    assert all((targets[part] == 2).sum() == 4 for part in parts)
    model = fitted(bundled("tables"), marked(targets, 20), targets)
    assert model.probabilities(marked(targets, 20, seed=1)).argmax(axis=1).tolist() == targets.tolist()


def test_of_too_many_columns_the_strongest_are_kept(monkeypatch):
    monkeypatch.setattr(classifier, "_MOST_CELLS", 1)
    monkeypatch.setattr(classifier, "_FEWEST_COLUMNS", 10)
    targets = np.arange(12) % 2
    roots = np.hstack([np.full((12, 30), 0.01, np.float32), marked(targets, 10)])
    model = fitted(bundled("tables"), roots, targets)
    assert model.encoder.columns.tolist() == list(range(30, 40))
    assert Graph(model.to_onnx()).run(roots).argmax(axis=1).tolist() == targets.tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_the_bundled_weights_beat_untrained_ones_on_new_simulated_studies(kind):
    losses = []
    for _, batch in zip(range(12), simulated_episodes(kind, 10_000, 99, CPU), strict=False):
        assert batch.roots.isfinite().all() and batch.membership[:, : batch.n_labelled].sum(1).min() >= 1
        losses.append(
            [
                pretraining.loss({name: torch.tensor(own) for name, own in weights.items()}, batch).item()
                for weights in (bundled(kind), untrained_weights(kind, 0))
            ]
        )
    trained, untrained = np.mean(losses, axis=0)
    assert trained < 0.8 * untrained
