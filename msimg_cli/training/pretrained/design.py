"""The sizes of the few-shot learner's layers, and their weights before any training."""

import math

import numpy as np

from msimg_cli.system.arrays import Arrays
from msimg_cli.training.pretrained.head import N_COUNTS, N_SETTINGS, N_STATISTICS, ROUNDS
from msimg_cli.training.pretrained.trunk import DILATIONS

FEWSHOT = "fewshot"  # its name, where a network would have that of its backbone
KINDS = "spectra", "tables"


def untrained_weights(kind: str, seed: int) -> Arrays:
    """They pass the fixed views on and weigh all features nearly alike, which is a plain shrunken LDA."""
    channels, width, kernel, hidden = (5, 16, 5, 40) if kind == "spectra" else (4, 8, 1, 40)
    random = np.random.default_rng(seed)
    weights: Arrays = {"limits": np.zeros((2, channels, 1))}

    def add(name: str, *shape: int, gain: float = 1) -> None:
        weights[f"{name}.weight"] = random.normal(0, gain / math.sqrt(math.prod(shape[1:])), shape)
        weights[f"{name}.bias"] = np.zeros(shape[0])

    add("views", channels, channels, kernel, gain=0.1)
    weights["views.weight"][:, :, kernel // 2] += np.eye(channels)
    add("first", width, channels, kernel)
    add("whole", width, width, 1, gain=0.3)
    for number in range(len(DILATIONS)):
        add(f"layer{number}", width, width, kernel, gain=0.7)
    add("out", channels, width, 1, gain=0.1)
    for number in range(ROUNDS):
        add(f"{number}.in", hidden, N_STATISTICS * channels + (hidden if number else 0))
        add(f"{number}.near", hidden, hidden * (3 if kind == "spectra" else 1))
        add(f"{number}.study", hidden, 2 * hidden + N_COUNTS, gain=0.5)
        add(f"{number}.mix", hidden, hidden)
        add(f"{number}.features", 3 * channels, hidden, gain=0.1)
        add(f"{number}.sum", hidden, 2 * hidden + N_COUNTS)
        add(f"{number}.settings", N_SETTINGS, hidden, gain=0.05)
        weights[f"{number}.direct"] = np.zeros((3, N_STATISTICS))
    return {name: array.astype(np.float32) for name, array in weights.items()}
