import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from builders.networks import random_stack
from msimg_cli.training.networks.batches import load_batch, shuffled
from msimg_cli.training.networks.devices import CPU

sides = st.integers(1, 9)


@given(st.tuples(sides, sides, sides), st.sampled_from([0, 0.2, 1]))
def test_expanded_stacks_equal_the_dense_ones(shape, share):
    stacks = [random_stack(shape, seed, share) for seed in range(3)]
    batch = load_batch(stacks, [2, 0], CPU)
    np.testing.assert_array_equal(batch, [np.asarray(stacks[2]), np.asarray(stacks[0])])
    assert batch.dtype == torch.float32 and batch.is_contiguous(memory_format=torch.channels_last)


def test_a_batch_can_be_changed_without_changing_its_samples():
    images = [np.ones((1, 3, 3), np.float32)]
    load_batch(images, [0], CPU).zero_()
    assert images[0].all()


@given(st.integers(2, 70), st.integers(2, 40))
def test_each_row_comes_once_and_never_alone(count, batch_size):
    rows = np.arange(count) * 3
    batches = shuffled(rows, batch_size, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(rows)
    assert all(2 <= len(batch) <= max(batch_size, 3) for batch in batches)
