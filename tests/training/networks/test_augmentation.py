import numpy as np
import pytest
import torch

from msimg_cli.training.networks import augmentation

SIDE, COUNT = 60, 400


@pytest.fixture
def only(monkeypatch):
    """Augment copies of an image of two equal channels, with one change at its own chance and no other."""

    def augmented(chance, image):
        for name in {"SHIFT_CHANCE", "GAIN_CHANCE", "NOISE_CHANCE", "ERASE_CHANCE"} - {chance}:
            monkeypatch.setattr(augmentation, name, 0)
        batch = image.repeat(COUNT, 2, 1, 1).contiguous(memory_format=torch.channels_last)
        augmentation.augment(batch, np.random.default_rng(0))
        changed = batch[(batch != image).flatten(1).any(dim=1)]
        if chance != "NOISE_CHANCE":
            assert torch.equal(changed[:, 0], changed[:, 1])
        return changed.numpy()

    return augmented


def test_shifts_reach_five_percent_and_do_not_wrap(only):
    image = torch.arange(1.0, SIDE * SIDE + 1).view(SIDE, SIDE)
    changed, padded, moves = only("SHIFT_CHANCE", image)[:, 0], np.pad(image.numpy(), 3), set()
    for shifted in changed:
        down, right = np.argwhere(shifted == image[30, 30].item())[0] - 30
        np.testing.assert_array_equal(shifted, padded[3 - down :, 3 - right :][:SIDE, :SIDE])
        moves |= {down, right}
    assert moves == set(range(-3, 4))
    assert len(changed) / COUNT == pytest.approx(0.7, abs=0.07)


def test_gain(only):
    gains = only("GAIN_CHANCE", torch.ones(SIDE, SIDE))[:, 0, 0, 0]
    assert 0.9 <= gains.min() < 0.91 and 1.09 < gains.max() <= 1.1
    assert len(gains) / COUNT == pytest.approx(0.7, abs=0.07)


def test_noise_is_new_for_each_sample(only):
    noise = only("NOISE_CHANCE", torch.zeros(SIDE, SIDE)).reshape(-1, 2 * SIDE * SIDE)
    assert noise.std() == pytest.approx(0.01, rel=0.01)
    assert np.abs(np.corrcoef(noise) - np.eye(len(noise))).max() < 0.07
    assert len(noise) / COUNT == pytest.approx(0.5, abs=0.07)


def test_erased_rectangles(only):
    erased = only("ERASE_CHANCE", torch.ones(SIDE, SIDE))[:, 0] == 0
    rows, columns = erased.any(axis=2).sum(axis=1), erased.any(axis=1).sum(axis=1)
    np.testing.assert_array_equal(erased.sum(axis=(1, 2)), rows * columns)
    areas, aspects = rows * columns / SIDE**2, rows / columns
    assert [areas.min(), areas.max()] == pytest.approx([0.02, 0.1], abs=0.006)
    assert [aspects.min(), aspects.max()] == pytest.approx([0.5, 2], rel=0.12)
    assert len(erased) / COUNT == pytest.approx(0.5, abs=0.07)
