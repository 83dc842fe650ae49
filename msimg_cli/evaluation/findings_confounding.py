"""Whether the label can be told from something else that is known, by permutation tests over groups."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from msimg_cli.evaluation.findings_circumstances import Circumstance, circumstances_of, mid_ranks
from msimg_cli.evaluation.settling import Settled
from msimg_cli.system.json_files import Json

_MOST_UNITS = 1500
_P_LIMIT = 0.002  # a cohort takes up to ten tests
# For classes that lie wholly apart, the least p that so small a cohort can show:
_P_LIMIT_APART = 0.035  # four against four
_P_LIMIT_ONE_EACH = 0.12  # three against three; a batch for each class is confounded at any size
# Cramér's V of 0.3, squared. In a large cohort a slight imbalance is significant, yet tells little.
_LEAST_EXCESS = 0.09
_REMEDIES = {
    False: "only samples measured in mixed order, under the same conditions, can settle it",
    True: "samples that are matched in this can settle it",
}

Statistic = Callable[[np.ndarray], np.ndarray]  # from (shuffles, units) of classes, to one value each


@dataclass(frozen=True)
class _Test:
    statistic: Statistic
    p_limit: float
    example: str


def _classes(dataset: Settled) -> np.ndarray:
    """The labels, or the third in which each value lies."""
    if not dataset.study.has_values:
        return np.array(dataset.labels)
    thirds = (3 * mid_ranks(dataset.study.values) / len(dataset)).astype(int)
    return np.array([f"{third} {dataset.target}" for third in ("low", "middle", "high")])[thirds]


def find_confounders(dataset: Settled) -> list[Json]:
    classes, targets = np.unique(_classes(dataset), return_inverse=True)
    # One sample stands for each class of each group: replicates share a day without being evidence.
    shuffled = np.random.default_rng(0).permutation(len(dataset))
    firsts = np.unique((dataset.groups * len(classes) + targets)[shuffled], return_index=True)[1]
    units = shuffled[np.sort(firsts)][:_MOST_UNITS]
    subject = dataset.target or "The label"
    findings = (
        _judge(own, classes[targets[units]], subject) for own in circumstances_of(dataset.subset(units))
    )
    return list({finding["column"]: finding for finding in findings if finding}.values())


def _shuffles(targets: np.ndarray, within: np.ndarray, rounds: int) -> np.ndarray:
    rng, shuffles = np.random.default_rng(0), np.tile(targets, (rounds, 1))
    for own in (within == part for part in np.unique(within)):
        shuffles[:, own] = rng.permuted(shuffles[:, own], axis=1)
    return shuffles


def _judge(circumstance: Circumstance, labels: np.ndarray, subject: str) -> Json | None:
    known = circumstance.texts != ""
    if len(set(circumstance.texts[known])) < 2 or len(set(labels[known])) < 2:
        return None
    classes, targets = np.unique(labels[known], return_inverse=True)
    within = np.zeros_like(targets) if circumstance.within is None else circumstance.within[known]
    for test in _tests(circumstance, known, targets, classes, within):
        observed = test.statistic(targets[None])[0]
        # Most circumstances are cleared by a few shuffles, which show how far the statistic lies from chance.
        if observed - test.statistic(_shuffles(targets, within, 50)).mean() < _LEAST_EXCESS * len(targets):
            continue
        null = test.statistic(_shuffles(targets, within, int(np.clip(400_000 // len(targets), 999, 9999))))
        p_value = float((1 + np.count_nonzero(null >= observed - 1e-9)) / (1 + len(null)))
        if p_value <= test.p_limit:
            message = (
                f"{subject} can be told from {circumstance.title}: {test.example} (p = {p_value:.1g}). "
                f"The model may have learnt this instead; {_REMEDIES[circumstance.is_trait]}."
            )
            return {
                "kind": "confounded",
                "message": message,
                "column": circumstance.column,
                "p_value": p_value,
            }
    return None


def _tests(
    circumstance: Circumstance,
    known: np.ndarray,
    targets: np.ndarray,
    classes: np.ndarray,
    within: np.ndarray,
) -> Iterator[_Test]:
    texts, numbers = circumstance.texts[known], circumstance.numbers[known]
    if circumstance.scale == "names":
        yield _by_level(texts, texts, targets, classes)
        return
    if circumstance.scale == "days":
        days = np.array([text.split("T")[0] if text[:4].isdigit() else text for text in texts])
        yield _by_level(np.floor(numbers), days, targets, classes)
    yield _by_rank(numbers, texts, targets, classes)
    if circumstance.scale != "amount":
        yield _by_neighbours(numbers + within, targets, len(classes))  # shares of a batch lie below 1


def _sums(cells: np.ndarray, n_cells: int, weights: np.ndarray | None = None) -> np.ndarray:
    """`numpy.bincount` of each row."""
    flat = (cells + np.arange(len(cells))[:, None] * n_cells).ravel()
    tiled = None if weights is None else np.tile(weights, len(cells))
    return np.bincount(flat, tiled, len(cells) * n_cells).reshape(len(cells), n_cells)


def _by_level(values: np.ndarray, texts: np.ndarray, targets: np.ndarray, classes: np.ndarray) -> _Test:
    """Pearson's chi-square of class against level."""
    _, firsts, levels = np.unique(values, return_index=True, return_inverse=True)
    sizes = np.bincount(targets)
    expected = np.outer(np.bincount(levels), sizes) / len(targets)

    def chi_square(rows: np.ndarray) -> np.ndarray:
        parts = np.array_split(rows, 1 + len(rows) * expected.size // 4_000_000)
        counts = (_sums(levels * len(classes) + part, expected.size) for part in parts)
        return np.concatenate([count**2 @ (1 / expected.ravel()) for count in counts]) - len(targets)

    table = _sums((levels * len(classes) + targets)[None], expected.size).reshape(expected.shape)
    level, target = np.unravel_index(np.argmax((table - expected) / np.sqrt(expected)), table.shape)
    own = table[level, target]
    example = (
        f"{texts[firsts[level]]} holds {own} of the {sizes[target]} independent samples of {classes[target]} "
        f"and {table[level].sum() - own} of the other {len(targets) - sizes[target]}"
    )
    apart = (np.count_nonzero(table, axis=1) == 1).all()
    limit = _P_LIMIT_ONE_EACH if len(table) == len(classes) else _P_LIMIT_APART
    return _Test(chi_square, limit if apart else _P_LIMIT, example)


def _by_rank(numbers: np.ndarray, texts: np.ndarray, targets: np.ndarray, classes: np.ndarray) -> _Test:
    """Kruskal and Wallis's H: one class lies earlier or higher than another."""
    ranks = mid_ranks(numbers)
    ranks = (ranks - ranks.mean()) / (ranks.std() or 1)
    sizes = np.bincount(targets)

    def h(rows: np.ndarray) -> np.ndarray:
        return _sums(rows, len(classes), ranks) ** 2 @ (1 / sizes)

    def median(target: int) -> str:
        own = np.flatnonzero(targets == target)
        return f"{texts[own[np.argsort(numbers[own])[len(own) // 2]]]} for {classes[target]}"

    by_rank = np.argsort(np.bincount(targets, ranks) / sizes)
    spans = np.array([(numbers[targets == t].min(), numbers[targets == t].max()) for t in by_rank])
    example = f"the median is {median(by_rank[0])} and {median(by_rank[-1])}"
    return _Test(h, _P_LIMIT_APART if (spans[:-1, 1] < spans[1:, 0]).all() else _P_LIMIT, example)


def _by_neighbours(numbers: np.ndarray, targets: np.ndarray, n_classes: int) -> _Test:
    """Wald and Wolfowitz's runs: classes measured in blocks, even A, B, A, which no trend shows."""
    order = np.argsort(numbers, kind="stable")  # the units are shuffled, so ties fall at random

    def alike(rows: np.ndarray) -> np.ndarray:
        return np.count_nonzero(np.diff(rows[:, order], axis=1) == 0, axis=1)

    blocks = len(targets) - int(alike(targets[None])[0])
    example = f"{len(targets)} independent samples were measured in only {blocks} blocks of one class each"
    apart = blocks == n_classes and len(set(numbers)) == len(numbers)
    return _Test(alike, _P_LIMIT_APART if apart else _P_LIMIT, example)
