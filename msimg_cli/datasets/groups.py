"""Samples that must stay together."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np


def joined_groups(names: Sequence[Any], links: Sequence[Hashable]) -> np.ndarray:
    """Number the groups in the order of their `names`, merging those in which a link recurs."""
    parent = {name: name for name in names}

    def root(name: Any) -> Any:
        while parent[name] != name:
            parent[name] = parent[parent[name]]
            name = parent[name]
        return name

    first_with: dict[Hashable, Any] = {}
    for name, link in zip(names, links, strict=True):
        low, high = sorted([root(name), root(first_with.setdefault(link, name))])
        parent[high] = low
    roots = [root(name) for name in names]
    number = {name: rank for rank, name in enumerate(sorted(set(roots)))}
    return np.array([number[name] for name in roots], np.int64)
