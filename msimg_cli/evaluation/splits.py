"""Stratified splits that never put one group on both sides."""

import warnings

import numpy as np

from msimg_cli.datasets.study import Study

Split = tuple[np.ndarray, np.ndarray]  # the positions to train on, and those held out
_MOST_LOST = 0.25  # of a training part, because its subjects recur in the batches that are held out
_CROSSED_FOLDS = 3
_MOST_BALANCED, _MOST_BALANCED_INNER = 2000, 100  # groups
_LEAST_TRAINING = 0.1  # of the samples: a model of fewer says nothing about a model of all


def groups_per_class(targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    span = groups.max() + 1
    return np.bincount(np.unique(targets * span + groups) // span)


def _may_be_held_out(targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The only group of a class must always be trained on."""
    return ~np.isin(groups, groups[groups_per_class(targets, groups)[targets] == 1])


def split_off(targets: np.ndarray, groups: np.ndarray, fraction: float, seed: int) -> Split:
    """Hold out whole groups, near `fraction` of each class.

    Every class keeps a group to train on and, if it has another, gets one held out.
    """
    classes = np.unique(targets, return_inverse=True)[1]
    names, members = np.unique(groups, return_inverse=True)
    counts = np.zeros((len(names), classes.max() + 1), np.int64)
    np.add.at(counts, (members, classes), 1)
    total = counts.sum(axis=0)
    wanted, held, chosen = total * fraction, np.zeros_like(total), []
    for group in np.random.default_rng(seed).permutation(len(names)) if fraction > 0 else ():
        if (held >= wanted).all():
            break
        after = held + counts[group]
        closer = np.abs(after - wanted) @ (1 / total) < np.abs(held - wanted) @ (1 / total)
        if (after < total).all() and (closer or ((held == 0) & (after > 0)).any()):
            held = after
            chosen.append(group)
    is_held = np.isin(members, chosen)
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def _balanced(targets: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each sample's fold, by scikit-learn's shuffled `StratifiedGroupKFold`."""
    from sklearn.model_selection import StratifiedGroupKFold

    fold_of = np.zeros(len(targets), np.int64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # "the least populated class has only..."
        splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
        for fold, (_, held) in enumerate(splitter.split(targets, targets, groups)):
            fold_of[held] = fold
    return fold_of


def _in_turn(targets: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each sample's fold. The groups go to the folds in turn, sorted by their rarest class and their size."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rarest = np.full(len(sizes), targets.max())
    np.minimum.at(rarest, members, np.argsort(np.argsort(np.bincount(targets)))[targets])
    order = np.lexsort([np.random.default_rng(seed).random(len(sizes)), sizes, rarest])
    return (np.argsort(order) % folds)[members]


def k_folds(
    targets: np.ndarray, groups: np.ndarray, folds: int, seed: int, most_balanced: int = _MOST_BALANCED
) -> list[Split]:
    """Stratified folds of whole groups, with every class in every training part.

    Up to `most_balanced` groups they are scikit-learn's, which takes 0.4 ms for each. With few groups there
    are fewer folds than asked, and with none to spare there are none.
    """
    free = np.flatnonzero(_may_be_held_out(targets, groups))
    if len(free) == 0:
        return []
    n_groups = len(np.unique(groups[free]))
    folds = min(folds, n_groups, int(np.bincount(targets[free]).max()))
    assign = _balanced if folds > 1 and n_groups <= most_balanced else _in_turn
    fold_of = np.full(len(targets), -1)
    fold_of[free] = assign(targets[free], groups[free], folds, seed)
    for target in np.unique(targets):
        own = np.flatnonzero(targets == target)
        if fold_of[own[0]] >= 0 and len(set(fold_of[own])) == 1:  # give one of its groups a new fold
            fold_of[groups == groups[own[0]]] = fold_of.max() + 1
    used = np.unique(fold_of[fold_of >= 0])
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in used]


def batch_folds(study: Study, folds: int, seed: int) -> list[Split]:
    """Folds in which no held-out sample shares a batch or a group with the training part.

    Where a few subjects recur in other batches, their samples there are kept out of training. Where most do,
    each third of the batches is held out with each third of the subjects, which makes up to nine folds.
    A sample with no batch is never held out. There are no folds unless two classes can be scored.
    """
    strata, groups = study.strata, study.groups
    known = np.flatnonzero(study.batches != "")
    batches = np.unique(study.batches[known].astype(str), return_inverse=True)[1]
    if not batches.any():
        return []
    classes = np.zeros_like(strata) if study.has_values else strata

    def held_batches(count: int) -> list[np.ndarray]:
        if count > batches.max():  # one each, which scikit-learn's dealing does not ensure
            return [known[batches == batch] for batch in range(batches.max() + 1)]
        return [known[held] for _, held in k_folds(classes[known], batches, count, seed)]

    def split(batch: np.ndarray, subjects: np.ndarray) -> Split:
        held = np.intersect1d(batch, subjects)
        return np.setdiff1d(np.flatnonzero(~np.isin(groups, groups[held])), batch), held

    splits = [split(batch, batch) for batch in held_batches(folds)]
    if any(len(rest) < (1 - _MOST_LOST) * (len(study) - len(held)) for rest, held in splits):
        shares = k_folds(strata, groups, _CROSSED_FOLDS, seed, _MOST_BALANCED_INNER)
        splits = [split(batch, share) for batch in held_batches(_CROSSED_FOLDS) for _, share in shares]
    n_classes = len(np.unique(classes))
    least = max(n_classes + 1, 3, _LEAST_TRAINING * len(study))
    splits = [
        (rest, held)
        for rest, held in splits
        if len(held) and len(rest) >= least and len(np.unique(classes[rest])) == n_classes
    ]
    scored = {target for _, held in splits for target in np.unique(classes[held])}
    return splits if len(scored) >= min(2, n_classes) else []


def inner_folds(study: Study, folds: int, seed: int, new_batches: bool = False) -> list[Split]:
    """Folds for a learner's own choices. For `new_batches` they leave batches out, if those allow it.

    Every training part has every class. A sample is held out at most once, and some may never be.
    """
    by_batch = batch_folds(study, folds, seed) if new_batches else []
    return by_batch or k_folds(study.strata, study.groups, folds, seed, _MOST_BALANCED_INNER)
