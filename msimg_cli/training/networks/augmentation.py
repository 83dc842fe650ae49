"""MSIMG's augmentation, the same for all channels of a sample.

Every choice is drawn on the host, so a GPU is never asked for a value in the middle of a step.
"""

import numpy as np
import torch
from torch import Tensor

MAX_SHIFT, SHIFT_CHANCE = 0.05, 0.7  # of each side
GAINS, GAIN_CHANCE = (0.9, 1.1), 0.7
NOISE_SD, NOISE_CHANCE = 0.01, 0.5
ERASED_AREAS, ERASED_ASPECTS, ERASE_CHANCE = (0.02, 0.1), (0.5, 2.0), 0.5


def _shift(image: Tensor, random: np.random.Generator) -> None:
    height, width = image.shape[:2]
    down, right = (round(side * random.uniform(-MAX_SHIFT, MAX_SHIFT)) for side in (height, width))
    kept = image[max(0, -down) : height - max(0, down), max(0, -right) : width - max(0, right)].clone()
    image.zero_()
    image[max(0, down) : height - max(0, -down), max(0, right) : width - max(0, -right)] = kept


def _erase(image: Tensor, random: np.random.Generator) -> None:
    height, width = image.shape[:2]
    area, aspect = height * width * random.uniform(*ERASED_AREAS), random.uniform(*ERASED_ASPECTS)
    rows, columns = min(height, round((area * aspect) ** 0.5)), min(width, round((area / aspect) ** 0.5))
    top, left = random.integers(height - rows + 1), random.integers(width - columns + 1)
    image[top : top + rows, left : left + columns].zero_()


def augment(batch: Tensor, random: np.random.Generator) -> None:
    """Change a (samples, channels, height, width) batch in place."""
    for image in batch.permute(0, 2, 3, 1):
        if random.random() < SHIFT_CHANCE:
            _shift(image, random)
        if random.random() < GAIN_CHANCE:
            image.mul_(random.uniform(*GAINS))
        if random.random() < NOISE_CHANCE:
            image.add_(torch.randn_like(image), alpha=NOISE_SD)
        if random.random() < ERASE_CHANCE:
            _erase(image, random)
