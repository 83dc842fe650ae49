"""How far a model's answer moves when a sample is edited."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.stack import Stack
from msimg_cli.datasets.study import Block, Study
from msimg_cli.models.model import Model
from msimg_cli.steps.alignment import Alignment
from msimg_cli.steps.chain import REPRESENTED, Preparation
from msimg_cli.steps.step import BEFORE_REPRESENTATION
from msimg_cli.system.errors import MsimgError

HIGH, LOW = "high ", "low "  # the halves of a number's range go by these and its name


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, Stack):
        return np.array_equal(one.values, other.values) and np.array_equal(one.columns, other.columns)
    return np.array_equal(one, other)


def _inputs(preparation: Preparation, sample: Any, facts: Study, edits: Sequence[Any]) -> Iterator[Any]:
    """The model's input for the sample, then for each edit of it."""

    def prepared(one: Any, start: str = "") -> Any:
        return preparation.transform_block(Block.of([one], facts), start=start)[0]

    changed = getattr(preparation.representation, "transform_changed", None)
    if changed and set(preparation.steps) & set(BEFORE_REPRESENTATION) <= {"alignment"}:
        alignment = preparation.alignment
        warp = alignment.warp_of(sample) if isinstance(alignment, Alignment) else lambda run: run
        with_change = changed(warp(sample))
        yield prepared(with_change(None), REPRESENTED)
        yield from (prepared(with_change(warp(edit.change_to(sample))), REPRESENTED) for edit in edits)
        return
    plain = prepared(sample)
    yield plain
    for edit in edits:
        try:
            yield prepared(edit if isinstance(edit, np.ndarray) else edit.applied_to(sample))
        except MsimgError:  # the edit took away the only peak, and the representation refuses what is left
            yield plain


class Probe:
    """A model whose steps know the batches of `cohort`."""

    def __init__(self, model: Model, cohort: Dataset) -> None:
        self._model = model
        self._ensemble = model.ensemble.with_preparations(
            [preparation.for_dataset(cohort) for preparation in model.ensemble.preparations]
        )

    def answers(self, sample: Any, facts: Study, edits: Sequence[Any]) -> np.ndarray:
        """(edits, 2, members, outputs): each member's answer before and after each edit."""
        members = self._ensemble.members
        found = np.empty((1 + len(edits), len(members), max(len(self._model.classes), 1)))
        for chain in self._ensemble.preparations:
            own = [number for number, member in enumerate(members) if member.preparation is chain]
            plain = None
            for row, features in enumerate(_inputs(chain, sample, facts.without_targets(), edits)):
                if row and _same(features, plain):  # the ion lies in no patch: a network is not asked again
                    found[row, own] = found[0, own]
                else:
                    found[row, own] = [members[number].graph.run([features])[0] for number in own]
                    plain = plain if row else features
        return np.nan_to_num(np.stack([np.broadcast_to(found[0], found[1:].shape), found[1:]], axis=1))

    def answer(self, one: Block) -> np.ndarray:
        """The calibrated probabilities of one sample, or its number."""
        inputs = [chain.transform_block(one) for chain in self._ensemble.preparations]
        return self._ensemble.outputs(self._ensemble.for_members(inputs))[0]

    def falls(self, pairs: np.ndarray, own: Sequence[str], rival: Sequence[str]) -> np.ndarray:
        """For each pair of `answers`, the fall in the calibrated log-odds of class `own` against `rival`.

        For a model of a number, the fall in its value if `own` is the upper half, and otherwise the rise.
        """
        model = self._model
        shares = np.array([member.share for member in model.members])
        if not model.classes:
            signs = np.where([name.startswith(HIGH) for name in own], 1, -1)
            return signs * ((pairs[:, 0, :, 0] - pairs[:, 1, :, 0]) @ shares)
        # A forest's 0 means "under one vote", a network's "under 1e-38": each member sets its own floor.
        floors = np.where(pairs > 0, pairs, 1).min(axis=(0, 1, 3), keepdims=True) / 2
        logs = np.log(np.maximum(pairs, floors))
        lost = np.einsum("emc,m->ec", logs[:, 0] - logs[:, 1], shares) / model.config["temperature"]
        each, (one, other) = np.arange(len(lost)), (list(map(model.classes.index, x)) for x in (own, rival))
        return lost[each, one] - lost[each, other]


def in_halves(dataset: Dataset, column: str) -> Dataset:
    """Samples with a number, labelled by the half that it lies in. Tests still use the number itself."""
    values = dataset.study.values
    border = max(np.median(values), np.unique(values)[:2][-1])
    return dataset.with_samples(
        lambda one: replace(one, label=(HIGH if one.value >= border else LOW) + column)
    )
