"""A model's members, loaded: each prepares a sample in its own way, and their answers are blended."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from msimg_cli.models.calibration import soften
from msimg_cli.steps.chain import Preparation

if TYPE_CHECKING:
    from msimg_cli.models.runtime import Graph


@dataclass(frozen=True)
class LoadedMember:
    preparation: Preparation
    graph: Graph
    share: float
    fit: int = 0  # members of one fold's model are calibrated together


@dataclass(frozen=True)
class Ensemble:
    members: Sequence[LoadedMember]
    temperature: float | None  # None where a number is predicted

    @cached_property
    def preparations(self) -> list[Preparation]:
        """Each once, though several members may share it."""
        return list({id(member.preparation): member.preparation for member in self.members}.values())

    @cached_property
    def uses_batches(self) -> bool:
        return any(preparation.uses_batches for preparation in self.preparations)

    def corrects(self, batch: str) -> bool:
        """Whether the answers for this batch depend on the samples that `for_batches` has shown the steps."""
        steps: list[Any] = [step for chain in self.preparations for step in chain.steps.values()]
        return any(step.uses_batches and step.corrects(batch) for step in steps)

    def with_preparations(self, changed: Sequence[Preparation]) -> Ensemble:
        """The same members, with `changed` in place of `preparations`."""
        pairs = zip(self.members, self.for_members(changed), strict=True)
        return replace(self, members=[replace(member, preparation=new) for member, new in pairs])

    def lacking(self, found: np.ndarray | None) -> Ensemble:
        """For a table that has only the features `found`. One that it lacks is not taken for a non-detect."""
        if found is None:
            return self
        steps: list[Any] = [chain.steps["imputation"] for chain in self.preparations]
        pairs = zip(self.preparations, steps, strict=True)
        return self.with_preparations(
            [chain.with_step("imputation", step.lacking(~found)) for chain, step in pairs]
        )

    def for_members(self, items: Sequence[Any]) -> list[Any]:
        """From one item for each of `preparations`, one for each member."""
        by_preparation = dict(zip(map(id, self.preparations), items, strict=True))
        return [by_preparation[id(member.preparation)] for member in self.members]

    def outputs(self, inputs: Sequence[Any]) -> np.ndarray:
        """Calibrated (samples, classes) probabilities, or (samples, 1) values, from each member's inputs."""
        blends: dict[int, Any] = {}
        for member, features in zip(self.members, inputs, strict=True):
            blends[member.fit] = blends.get(member.fit, 0) + member.share * member.graph.run(features)
        if self.temperature is not None:
            for fit, blend in blends.items():
                share = sum(member.share for member in self.members if member.fit == fit)
                blends[fit] = share * soften(blend, self.temperature)
        return np.sum(list(blends.values()), axis=0) / sum(member.share for member in self.members)
