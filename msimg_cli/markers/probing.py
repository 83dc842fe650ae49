"""How far a model's answer moves when a sample is edited."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from msimg_cli.datasets.stack import Stack
from msimg_cli.models.model import Model
from msimg_cli.system.errors import MsimgError


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, Stack):
        return np.array_equal(one.values, other.values) and np.array_equal(one.columns, other.columns)
    return np.array_equal(one, other)


def answers(model: Model, sample: Any, edited: Iterable[Any]) -> np.ndarray:
    """(edits, 2, members, classes): each member's probabilities before and after each edit."""
    plain = model.prepare(sample)
    before = [member.graph.run([feature])[0] for member, feature in zip(model.members, plain, strict=True)]
    pairs = []
    for changed in edited:
        try:
            features = model.prepare(changed)
        except MsimgError:  # the edit took away the only peak, and the representation refuses what is left
            features = plain
        # An ion that lies in no patch changes nothing, and a large network is not asked again.
        after = [
            answer if _same(old, new) else member.graph.run([new])[0]
            for member, old, new, answer in zip(model.members, plain, features, before, strict=True)
        ]
        pairs.append([before, after])
    return np.nan_to_num(np.array(pairs))


def log_odds_lost(model: Model, pairs: np.ndarray, own: np.ndarray, rival: np.ndarray) -> np.ndarray:
    """For each pair of `answers`, the fall in the calibrated log-odds of class `own` against `rival`."""
    # A forest's 0 means "under one vote", a network's "under 1e-38": each member sets its own floor.
    floors = np.where(pairs > 0, pairs, 1).min(axis=(0, 1, 3), keepdims=True) / 2
    logs = np.log(np.maximum(pairs, floors))
    shares = np.array([member.share for member in model.members])
    lost = np.einsum("emc,m->ec", logs[:, 0] - logs[:, 1], shares) / model.config["temperature"]
    each = np.arange(len(lost))
    return lost[each, own] - lost[each, rival]
