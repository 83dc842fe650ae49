"""On simulated logarithms: 60 features, with a noise of 0.1, of which the first tells two classes apart."""

from dataclasses import replace

import numpy as np
import pytest

from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.study import Block, Study
from msimg_cli.steps.batch_correction import BatchCorrection


def batches(random, mixes, n_qcs=0, drift=0.0):
    """A block of samples followed by QCs, the samples' classes, and their values without batch effects."""
    facts = [(batch, place, own) for batch, mix in mixes.items() for place, own in enumerate(mix)]
    qcs = [(batch, place, 0.5) for batch, mix in mixes.items() for place in np.linspace(0, len(mix), n_qcs)]
    effects = {batch: random.normal(0, [[1], [drift]], (2, 60)) for batch in mixes}
    clean = random.normal(0, 0.1, (len(facts + qcs), 60))
    clean[:, 0] += [own for _, _, own in facts + qcs]
    added = [[1, place / len(mixes[batch]) - 0.5] @ effects[batch] for batch, place, _ in facts + qcs]
    samples = [
        Sample(str(row), batch=batch, order=place, role="sample" if row < len(facts) else "qc")
        for row, (batch, place, _) in enumerate(facts + qcs)
    ]
    block = Block((clean + added).astype(np.float32), Study.of(samples))
    return block, np.array([own for _, _, own in facts]), clean[: len(facts)]


def fitted(random, qc, centre, **settings):
    block, classes, clean = batches(random, {"a": [0, 0, 0, 1] * 8, "b": [0, 1, 1, 1] * 8}, **settings)
    step = BatchCorrection.of(block, np.eye(2)[classes], qc, centre)
    left = step.transform(block)[: len(clean)] - clean
    return step, left


def corrected(step, block):
    return BatchCorrection.restore(step.state(), None).for_batches(lambda: [block]).transform(block)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_centring_leaves_a_training_batch_its_own_mix_of_classes(random):
    _, left = fitted(random, qc=False, centre=True)
    assert left.std(axis=0).max() < 0.06  # taking out the batch's mean would leave 0.25 in the marker


def test_qcs_bring_a_drifting_plate_of_one_class_to_the_training_level(random):
    step, left = fitted(random, qc=True, centre=False, n_qcs=9, drift=1)
    block, _, clean = batches(random, {"new": [1] * 32}, n_qcs=9, drift=1)
    errors = corrected(step, block)[:32] - clean - left.mean(axis=0)
    assert np.sqrt(np.mean(errors**2)) < 0.15  # the offset is 1, and the drift alone 0.3


@pytest.mark.parametrize("mixes", [{"new": [0, 1, 1]}, {"": [0, 1] * 10}, {"a": [1]}])
def test_a_few_samples_or_an_unknown_batch_pass_unchanged(random, mixes):
    """The last has the name of a training batch, which says nothing about its effect."""
    step, block = fitted(random, qc=False, centre=True)[0], batches(random, mixes)[0]
    np.testing.assert_array_equal(corrected(step, block), block.samples)


def test_a_batch_is_corrected_alike_whatever_others_come_with_it(random):
    step, block = fitted(random, False, True)[0], batches(random, {"x": [0, 1] * 5, "y": [1] * 10})[0]
    alone = Block(block.samples[:10], block.study[:10])
    np.testing.assert_array_equal(corrected(step, block)[:10], corrected(step, alone))


def test_only_its_own_columns_are_corrected(random):
    step, block = fitted(random, False, True)[0], batches(random, {"x": [0, 1] * 5})[0]
    wide = Block(block.samples.repeat(2, axis=1), block.study)
    answer = corrected(replace(step, columns=np.arange(1, 120, 2)), wide)
    np.testing.assert_array_equal(answer[:, ::2], block.samples)
    np.testing.assert_allclose(answer[:, 1::2], corrected(step, block), atol=1e-5)
