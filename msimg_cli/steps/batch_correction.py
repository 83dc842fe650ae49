"""Making batches alike, by their QCs and by centring. It works on what the representation gave."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.study import Block, Study
from msimg_cli.plugins import State
from msimg_cli.steps.batch_effects import drift_curves, interpolated, shrunk
from msimg_cli.steps.class_mix import ClassMix
from msimg_cli.steps.step import Step
from msimg_cli.system.algebra import class_means, floored
from msimg_cli.system.array_cache import ArrayCache

FEWEST_TO_CENTRE = 4  # independent samples
_FEWEST_FOR_DRIFT = 4  # QCs
_MOST_ROWS = 2000  # of a batch's samples, and of its QCs: more add nothing to an estimate
_MIX = "mix."


@dataclass(frozen=True)
class BatchEffect:
    offset: np.ndarray  # (features,)
    drift: tuple[np.ndarray, np.ndarray] | None = None  # places in the run order, and the drift at each

    def at(self, order: np.ndarray) -> np.ndarray:
        return self.offset + interpolated(order, *self.drift) if self.drift else self.offset


def _by_batch(study: Study, role: str) -> dict[str, np.ndarray]:
    """The positions in each batch that have this role. A sample with no batch is in none."""
    own = np.flatnonzero((study.roles == role) & (study.batches != ""))
    return {name: own[study.batches[own] == name] for name in dict.fromkeys(study.batches[own])}


@dataclass(frozen=True)
class BatchCorrection(Step):
    """Subtracts each batch's effect from `columns`. The other arrays have a value for each of those."""

    uses_batches = True

    columns: np.ndarray
    mean: np.ndarray  # of the corrected training samples
    variance: np.ndarray  # within their batches and classes
    shift: np.ndarray  # taken from every sample first; `adapt` sets it
    qc_mean: np.ndarray | None = None  # None if QCs are not used
    qc_variance: np.ndarray | None = None
    centres: bool = False
    mix: ClassMix | None = None  # without it, every batch is taken to be mixed like the training samples
    effects: Mapping[str, BatchEffect] = field(default_factory=dict)  # of the batches at hand; not stored

    @classmethod
    def of(cls, training: Block, memberships: np.ndarray, uses_qcs: bool, centres: bool) -> "BatchCorrection":
        """Fit on samples followed by their QCs. The result knows the effects of these batches.

        `memberships` (samples, classes) keep a training batch's mix of classes out of its offset.
        """
        values, study = training.samples, training.study
        samples, batches = values[: len(memberships)], _by_batch(study, "sample")
        variance = floored(samples.std(axis=0), 0.1) ** 2
        step = cls(np.arange(values.shape[1]), samples.mean(axis=0), variance, np.zeros_like(variance))
        if uses_qcs and (qcs := [values[own] for own in _by_batch(study, "qc").values()]):
            # Until QCs show otherwise, they vary half as much as samples.
            squares = variance / 2 + sum(len(own) * own.var(axis=0) for own in qcs)
            qc_variance = squares / (2 + sum(len(own) - 1 for own in qcs))
            qc_mean = np.mean([np.median(own, axis=0) for own in qcs], axis=0)
            step = replace(step, qc_mean=qc_mean, qc_variance=qc_variance).for_batches(lambda: [training])
            samples = step.transform(training)[: len(memberships)]
        # Generalised least squares, for batch effects that are about as large as the noise.
        both = np.hstack([memberships, samples]).astype(np.float32)
        for own in batches.values():
            both[own] -= (1 - (1 + len(own)) ** -0.5) * both[own].mean(axis=0)
        residuals = samples - memberships @ class_means(*np.hsplit(both, [memberships.shape[1]]))
        offsets = {name: residuals[own].mean(axis=0) for name, own in batches.items()}
        for name, own in batches.items():
            residuals[own] -= offsets[name]
        variance, effects = floored(residuals.std(axis=0), 0.1) ** 2 + 1e-6 * variance, dict(step.effects)
        mean = samples.mean(axis=0)
        for name, own in batches.items() if centres else ():
            offset = shrunk(offsets[name], variance / len(np.unique(study.groups[own])))
            effect = effects.get(name, BatchEffect(step.shift))
            effects[name] = replace(effect, offset=effect.offset + offset)
            mean -= offset * (len(own) / len(samples))
        return replace(step, mean=mean, variance=variance, centres=centres, effects=effects)

    @classmethod
    def restore(cls, state: State, binning: Binning) -> "BatchCorrection":
        arrays: dict[str, Any] = dict(state.arrays)
        mix = {name.removeprefix(_MIX): arrays.pop(name) for name in state.arrays if name.startswith(_MIX)}
        return cls(**arrays, **state.settings, mix=ClassMix(**mix) if mix else None, effects={})

    def state(self) -> State:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        mix = {_MIX + name: array for name, array in vars(self.mix).items()} if self.mix else {}
        return State({"centres": self.centres}, arrays | mix)

    def corrects(self, batch: str) -> bool:
        """Whether the answers for this batch depend on its other samples or its QCs."""
        return batch in self.effects

    def for_batches(self, blocks: Callable[[], Iterable[Block]]) -> "BatchCorrection":
        cache, parts = ArrayCache(), defaultdict(list)
        for block in blocks():
            for role in ("sample", "qc"):
                for name, own in _by_batch(block.study, role).items():
                    values = self._shifted(block.samples[own])
                    parts[name, role].append((cache.append(values), block.study[own]))

        def gathered(name: str, role: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """The values, run order and groups of a bounded number of them."""
            own = parts.get((name, role), [])
            step = 1 + sum(len(study) for _, study in own) // _MOST_ROWS
            empty = np.empty((0, len(self.columns)), np.float32), np.empty(0), np.empty(0)
            kept = [
                (cache[at][::step].copy(), study.order[::step], study.groups[::step]) for at, study in own
            ]
            values, order, groups = map(np.concatenate, zip(empty, *kept, strict=True))
            return values, order, groups

        names = dict.fromkeys(name for name, _ in parts)
        effects = {name: self._effect(*gathered(name, "sample"), *gathered(name, "qc")[:2]) for name in names}
        found = {name: effect for name, effect in effects.items() if effect}
        return replace(self, effects=found) if found or self.effects else self

    def _effect(
        self,
        samples: np.ndarray,
        order: np.ndarray,
        groups: np.ndarray,
        qcs: np.ndarray,
        qc_order: np.ndarray,
    ) -> BatchEffect | None:
        effect, n_groups = None, len(np.unique(groups))
        if self.qc_mean is not None and self.qc_variance is not None and len(qcs):
            offset = shrunk(np.median(qcs, axis=0) - self.qc_mean, self.qc_variance / len(qcs))
            effect = BatchEffect(offset, self._drift(samples, order, qcs, qc_order))
            samples = samples - effect.at(order)
        if not self.centres or n_groups < FEWEST_TO_CENTRE:
            return effect
        deviations = samples - self.mean
        if self.mix:
            offset = self.mix.offset(deviations, self.variance, n_groups)
        else:
            offset = shrunk(deviations.mean(axis=0), self.variance / n_groups)
        return replace(effect, offset=effect.offset + offset) if effect else BatchEffect(offset)

    def _drift(
        self, samples: np.ndarray, order: np.ndarray, qcs: np.ndarray, qc_order: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The QCs' drift, as far as the samples follow it. Conditioning injections drift on their own."""
        knots, first = np.unique(qc_order[np.isfinite(qc_order)], return_index=True)
        if len(knots) < _FEWEST_FOR_DRIFT:
            return None
        curves = drift_curves(knots, qcs[np.isfinite(qc_order)][first])
        if len(samples) >= FEWEST_TO_CENTRE:
            expected = interpolated(order, knots, curves)
            expected -= expected.mean(axis=0)
            weighted = expected / self.variance
            curves *= np.clip(np.vdot(weighted, samples) / (np.vdot(weighted, expected) or 1), 0, 1)
        return knots, curves

    def transform(self, block: Block) -> np.ndarray:
        values = self._shifted(block.samples)
        for name in self.effects.keys() & set(block.study.batches):
            own = block.study.batches == name
            values[own] -= self.effects[name].at(block.study.order[own])
        if values.shape == block.samples.shape:
            return values
        corrected = np.array(block.samples)
        for row, new in zip(corrected, values, strict=True):  # several times as fast as all rows at once
            row[self.columns] = new
        return corrected

    def _shifted(self, samples: np.ndarray) -> np.ndarray:
        is_whole = len(self.columns) == samples.shape[1]
        return (samples if is_whole else samples.take(self.columns, axis=1)) - self.shift
