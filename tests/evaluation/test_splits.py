import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold

from msimg_cli.evaluation.splits import k_folds, split_off

rows = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 14)), min_size=2, max_size=50)


def study(listed, pure):
    """Targets and groups. Unless `pure`, a group may hold several classes."""
    targets, groups = np.array(listed).T
    return np.unique(groups % 4 if pure else targets, return_inverse=True)[1], groups


def assert_sound(targets, groups, training, held):
    assert sorted([*training, *held]) == list(range(len(targets)))
    assert not set(groups[training]) & set(groups[held])
    assert set(targets[training]) == set(targets)


@given(rows, st.booleans(), st.integers(2, 6), st.integers(0, 9), st.sampled_from([0, 100]))
def test_folds_keep_groups_whole_and_train_on_every_class(listed, pure, folds, seed, most_balanced):
    targets, groups = study(listed, pure)
    splits = k_folds(targets, groups, folds, seed, most_balanced)
    for training, held in splits:
        assert_sound(targets, groups, training, held)
    scored = [index for _, held in splits for index in held]
    assert len(scored) == len(set(scored))
    if all(len(set(groups[targets == target])) > 1 for target in targets):
        assert len(scored) == len(targets)


@given(rows, st.booleans(), st.sampled_from([0, 0.2, 0.9]), st.integers(0, 9))
def test_a_part_set_aside_keeps_groups_whole_and_leaves_every_class(listed, pure, fraction, seed):
    targets, groups = study(listed, pure)
    assert_sound(targets, groups, *split_off(targets, groups, fraction, seed))


def test_a_fifth_of_each_class_is_set_aside():
    targets = np.repeat([0, 1], [80, 20])
    assert np.bincount(targets[split_off(targets, np.arange(100), 0.2, 0)[1]]).tolist() == [16, 4]


def test_the_folds_of_many_groups_are_even_in_every_class():
    groups = np.arange(30_000).repeat(np.arange(30_000) % 4 + 1)
    targets = (groups < 1500).astype(int)
    counts = [np.bincount(targets[held]) for _, held in k_folds(targets, groups, 5, 0)]
    assert len(counts) == 5 and np.ptp(counts, axis=0).max() <= 4


def test_the_usual_folds_are_scikit_learns():
    groups = np.arange(90) // 3
    expected = StratifiedGroupKFold(5, shuffle=True, random_state=7).split(groups, groups % 3, groups)
    assert [held.tolist() for _, held in k_folds(groups % 3, groups, 5, 7)] == [
        h.tolist() for _, h in expected
    ]
