"""The first half of a prediction: correct the m/z axis, prepare the members' inputs, look for outliers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from msimg_cli.datasets.study import Block, Study
from msimg_cli.models.ensemble import Ensemble
from msimg_cli.models.model import Model
from msimg_cli.models.novelty import Check
from msimg_cli.models.sample_summaries import summarise_all
from msimg_cli.steps.chain import Preparation
from msimg_cli.steps.recalibration import MOST_CORRECTED_PPM, Recalibration
from msimg_cli.steps.step import AFTER_REPRESENTATION, BEFORE_REPRESENTATION


@dataclass(frozen=True)
class Screened:
    """A block of samples. Each sequence but `inputs` has an item for each."""

    inputs: Sequence[Any]  # for each of the model's preparations: the block, up to its `first_batch_step`
    study: Study
    checks: Sequence[Check]
    shifts_ppm: np.ndarray
    summaries: np.ndarray | None = None

    def final_inputs(self, ensemble: Ensemble) -> list[Any]:
        """What each member's graph takes. Only a chain that corrects batches has steps left to run."""
        return ensemble.for_members(
            [
                chain.transform_block(Block(inputs, self.study), start=first_batch_step(chain))
                if chain.uses_batches
                else inputs
                for chain, inputs in zip(ensemble.preparations, self.inputs, strict=True)
            ]
        )


def first_batch_step(preparation: Preparation) -> str:
    """The step at which a sample must wait for the rest of its batch, or empty text."""
    names = (name for name in (*BEFORE_REPRESENTATION, *AFTER_REPRESENTATION) if name in preparation.steps)
    return next((name for name in names if preparation.steps[name].uses_batches), "")


def _inputs(ensemble: Ensemble, block: Block) -> list[Any]:
    return [chain.transform_block(block, until=first_batch_step(chain)) for chain in ensemble.preparations]


def _differ(one: np.ndarray, other: np.ndarray, floor: float) -> np.ndarray:
    return ~np.isclose(one, other, rtol=1e-2, atol=floor).reshape(len(one), -1).all(axis=1)


def _depend_on_strength(ensemble: Ensemble, block: Block) -> np.ndarray:
    """Min-max scaling clips a spectrum that is too strong. Most members divide by its level somewhere."""
    depends = np.zeros(len(block), bool)
    if isinstance(block.samples, np.ndarray):
        filled = np.nan_to_num(block.samples)
        plain, *scaled = (
            ensemble.for_members(_inputs(ensemble, Block(filled * factor, block.study)))
            for factor in (1, 1 / 256, 256)
        )
        for others in scaled:
            for member, own, other in zip(ensemble.members, plain, others, strict=True):
                if (changed := _differ(own, other, 1e-4)).any():
                    depends |= changed & _differ(member.graph.run(own), member.graph.run(other), 1e-30)
    return depends


def _drifts_ppm(step: Recalibration, samples: Any, checks: Sequence[Check], usual: float) -> np.ndarray:
    """The drift to take out of each sample, or 0. One within the tolerance can still make an outlier."""
    are_outliers = np.array([bool(check.outlier) for check in checks])
    sought = np.array([not check.is_empty for check in checks])
    if step.binning.mode == "scans":  # pixels are many, and one that looks as usual has not drifted far
        sought &= are_outliers | (np.array([check.distance for check in checks]) > usual)
    shifts = np.zeros(len(checks))
    if sought.any():
        shifts[sought] = step.shifts_ppm(list(compress(samples, sought)))
    return np.where(np.abs(shifts) > step.tolerance_ppm / (1 + are_outliers), shifts, 0)


def _with_drift(check: Check, shift_ppm: float) -> Check:
    """A drift is a reason of its own if it is too large to correct, and else goes with any other."""
    off = f"mass axis {float(f'{abs(shift_ppm):.2g}'):.0f} ppm off"
    if abs(shift_ppm) > MOST_CORRECTED_PPM:
        return check._replace(outlier=off)
    return check._replace(outlier=f"{check.outlier}; {off}") if check.outlier else check


def screen(model: Model, block: Block, found: np.ndarray | None = None) -> Screened:
    """`found` says which of the model's features the block's table has, if it lacks some."""
    novelty, ensemble, shifts = model.novelty, model.ensemble.lacking(found), np.zeros(len(block))
    if novelty is None:
        return Screened(_inputs(ensemble, block), block.study, [Check()] * len(block), shifts)
    # Of a dataset of tensors, training saw only the patches.
    patches = _inputs(ensemble, block) if model.config["kind"] == "tensors" else None
    summaries = summarise_all(patches[0] if patches else block.samples, novelty.columns)
    checks = novelty.check(summaries, found)
    if step := novelty.recalibration:
        shifts = _drifts_ppm(step, block.samples, checks, novelty.limits.usual_in_cohort)
        if shifts.any():
            block = Block(step.corrected(block.samples, shifts), block.study)
            checks = novelty.check(summaries := summarise_all(block.samples))
    if odd := [index for index, check in enumerate(checks) if check.odd_signal and not check.outlier]:
        doubtful = Block.of([block.samples[index] for index in odd], block.study[np.array(odd)])
        for index in np.array(odd)[_depend_on_strength(model.ensemble, doubtful)].tolist():
            checks[index] = checks[index]._replace(outlier=checks[index].odd_signal)
    for index in np.flatnonzero(np.abs(shifts) > (step.tolerance_ppm if step else 0)).tolist():
        checks[index] = _with_drift(checks[index], shifts[index])
    return Screened(patches or _inputs(ensemble, block), block.study, checks, shifts, summaries)


def is_outlier(model: Model, sample: Any) -> bool:
    with np.errstate(all="ignore"):
        return bool(screen(model, Block.of([sample])).checks[0].outlier)
