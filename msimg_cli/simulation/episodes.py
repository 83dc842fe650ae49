"""Simulated studies as an instrument would give them, cut into episodes for pretraining."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from msimg_cli.simulation.abundances import Chance, abundances
from msimg_cli.training.pretrained.pretraining import Episodes

# Each size with its probability. There are few, because a GPU prepares its kernels anew for each.
_COLUMNS = {
    "spectra": {256: 0.2, 512: 0.35, 1024: 0.3, 2048: 0.15},
    "tables": {4: 0.01, 12: 0.03, 24: 0.04, 48: 0.1, 96: 0.2, 192: 0.2, 384: 0.2, 768: 0.14, 1536: 0.08},
}
_CLASSES = {2: 0.3, 3: 0.17, 4: 0.15, 6: 0.15, 8: 0.09, 12: 0.07, 20: 0.07}
_SAMPLES = 32, 48, 64, 96, 128, 192, 384
_MOST_LABELLED, _MOST_STUDIES = 320, 96


def _table(chance: Chance, amounts: Tensor, poorness: Tensor) -> Tensor:
    """Dilution, background, and missing values: some under a limit of detection, some at random."""
    shape = n_samples, n_columns = amounts.shape[1:]
    values = amounts * chance.factor(chance.between(0.02, 0.6), n_samples)
    background = chance.happens(0.4) * chance.between(0.01, 0.3)
    values = values + background * (chance.normal(*shape) + 3 * chance.uniform())
    typical = (values.abs() + 1e-9).log().mean(1, keepdim=True).exp() ** chance.uniform()
    limits = chance.happens(0.65) * chance.between(0.05, 2.5) * typical * chance.factor(0.5, 1, n_columns)
    missing = (values * chance.factor(0.5 * chance.uniform(), *shape) < limits) & (limits > 0)
    missing |= chance.uniform(*shape) < chance.happens(0.4) * chance.between(0.003, 0.15) * poorness
    lowest = torch.where(missing, values.amax(1, keepdim=True), values).amin(1, keepdim=True)
    return torch.where(missing, chance.happens(0.65) * lowest / 2, values)


def _peaks(chance: Chance, heights: Tensor, width: Tensor) -> Tensor:
    """Each column's ion as a peak that drifts, with isotopes and a tail. A `width` of 0 gives centroids."""
    shape = n_samples, n_columns = heights.shape[1:]
    columns, is_profile = chance.count(n_columns), width > 0
    along = columns / n_columns
    drift = chance.normal(n_samples) + chance.normal(n_samples) * along + 0.3 * chance.curve(*shape)
    wobble, fraction = chance.normal(*shape), chance.uniform(1, n_columns)
    smoothly = fraction + width * (chance.between(0.03, 0.9) * drift + 0.1 * chance.uniform() * wobble)
    # A centroid near the border of its bin falls now on one side, now on the other.
    jump = 0.7 * fraction + chance.between(0.05, 0.6) * (chance.uniform() * drift + wobble)
    places = columns + torch.where(is_profile, smoothly, (chance.happens(0.4) * jump).round())
    left, part = places.floor().long(), places - places.floor()
    sticks = torch.zeros_like(heights).scatter_add_(2, left % n_columns, heights * (1 - part))
    sticks.scatter_add_(2, (left + 1) % n_columns, heights * part)

    angles = 2 * math.pi * torch.fft.rfftfreq(n_columns, device=heights.device)
    spacing = torch.where(is_profile, width * chance.between(2, 10), 1)
    isotopes = (chance.happens(0.6) * chance.between(0.1, 0.8) * torch.exp(-1j * angles * spacing)).exp()
    tail = 1 / (1 + 1j * angles * width * chance.happens(0.5) * chance.between(0.3, 2))
    transform = torch.fft.rfft(sticks) * isotopes * tail
    blur = (angles * width * chance.factor(chance.between(0.02, 0.25), n_samples)) ** 2 / 2
    narrow, wide = (torch.fft.irfft(transform * (-scale * blur).exp(), n_columns) for scale in (0.6, 1.6))
    return torch.lerp(narrow, wide, along).clamp(min=0)


def _spectra(chance: Chance, amounts: Tensor, poorness: Tensor) -> Tensor:
    """Profiles or centroids, with uneven sensitivity, a baseline, saturation, noise and a threshold."""
    shape = n_samples, n_columns = amounts.shape[1:]
    is_profile = chance.happens(0.55) > 0
    width = is_profile * chance.between(0.5, 4)
    density = torch.where(is_profile, chance.between(0.04, 0.6) / width.clamp(min=1), chance.between(0.1, 2))
    decay = 3 * chance.uniform() * chance.count(n_columns) / n_columns
    envelope = (chance.between(0.2, 1.3) * chance.curve(1, n_columns) - decay).exp()
    values = _peaks(chance, amounts * chance.happens(density, 1, n_columns) * envelope, width)
    values = values / (values.mean((1, 2), keepdim=True) + 1e-9)
    sensitivity = (chance.between(0.08, 0.6) * poorness.sqrt() * chance.curve(*shape)).exp()
    values = values * sensitivity * chance.factor(chance.between(0.15, 0.8), n_samples) / poorness

    baseline = chance.happens(0.6) * chance.between(0.05, 10) * envelope ** chance.uniform()
    baseline = baseline * torch.where(is_profile, 1, 0.1 * chance.factor(0.5, 1, n_columns))
    baseline = baseline * chance.factor(0.3, n_samples) * (0.2 * chance.curve(*shape)).exp()
    values = values + baseline
    ceiling = values.amax((1, 2), keepdim=True) * chance.between(0.1, 1) + 1e-9
    values = values / (1 + chance.happens(0.25) * values / ceiling)

    noise = chance.normal(*shape)
    noise = noise + 0.7 * is_profile * chance.happens(0.5) * (noise.roll(1, 2) + noise.roll(-1, 2))
    values = values + chance.between(0.005, 0.25) * (values + chance.between(0.003, 0.3)).sqrt() * noise
    values = values - chance.happens(0.3) * baseline
    has_threshold = chance.happens(torch.where(is_profile, 0.1, 0.5))
    threshold = has_threshold * chance.between(0.02, 2) * envelope ** chance.uniform()
    keeps_negatives = (1 - has_threshold) * chance.happens(0.3) > 0
    return values * (keeps_negatives | (values * chance.factor(0.4 * chance.uniform(), *shape) > threshold))


def _roots(values: Tensor) -> Tensor:
    return values.sign() * values.abs().sqrt()


def _as_exported(chance: Chance, values: Tensor) -> Tensor:
    """Some tables hold logarithms or roots already."""
    kind, logs = chance.uniform(), torch.asinh(values * chance.between(3, 1000))
    return torch.where(kind < 0.04, logs, torch.where(kind < 0.08, _roots(values), values))


def _membership(chance: Chance, subjects: Tensor, n_classes: int, uneven: range) -> Tensor:
    """Subjects take the classes in turn. In some studies, the samples in `uneven` favour a few classes."""
    turns = (subjects.unique(return_inverse=True)[1] % n_classes).repeat(chance.studies, 1)
    favoured = chance.factor(1, 1, n_classes) / -chance.uniform(len(uneven), n_classes).log()
    part = slice(uneven.start, uneven.stop)
    turns[:, part] = torch.where(chance.happens(0.25)[:, 0] > 0, favoured.argmax(2), turns[:, part])
    return functional.one_hot(turns[:, subjects], n_classes).float()


def simulated_episodes(kind: str, cells: int, seed: int, device: torch.device) -> Iterator[Episodes]:
    """Endless batches of about `cells` values, of "spectra" or "tables", with 1 to 150 samples a class."""
    random, generator = np.random.default_rng(seed), torch.Generator(device).manual_seed(seed)
    while True:
        n_columns, n_classes = (
            int(random.choice(list(sizes), p=list(sizes.values()))) for sizes in (_COLUMNS[kind], _CLASSES)
        )
        each = math.exp(random.uniform(*np.log((1.8, 14) if random.random() < 0.75 else (10, 150))))
        n_labelled = min(round(n_classes * each), _MOST_LABELLED)
        n_samples = next(size for size in _SAMPLES if size >= n_labelled + max(20, 2 * n_classes))
        while n_samples * n_columns > 2.5 * cells:
            n_columns //= 2
        replicates = (
            int(random.integers(2, 5)) if random.random() < 0.2 and n_labelled >= 8 * n_classes else 1
        )

        chance = Chance(int(np.clip(cells // (n_samples * n_columns), 1, _MOST_STUDIES)), generator)
        order = chance.count(n_samples)
        subjects = torch.where(order < n_labelled, order // replicates * replicates, order)
        fewest = min(n_labelled, n_classes * replicates * int(random.choice([1, 2, 2, 2])))
        membership = _membership(chance, subjects, n_classes, range(fewest, n_labelled))
        is_mislabelled = chance.happens(0.06 * chance.happens(0.2), n_samples)[:, subjects] > 0
        truth = torch.where(is_mislabelled, membership.roll(1, 2), membership)
        measure = _spectra if kind == "spectra" else _table
        values = _as_exported(chance, measure(chance, *abundances(chance, truth, subjects, n_columns)))
        yield Episodes(_roots(values), membership, n_labelled, replicates)
