"""What new samples learn from the others of their batch: its correction, and how far it has shifted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

import numpy as np

from msimg_cli.datasets.building.extract import Extracted
from msimg_cli.datasets.study import Block, Study
from msimg_cli.datasets.study_facts import with_facts
from msimg_cli.models.ensemble import Ensemble
from msimg_cli.models.novelty import Check
from msimg_cli.models.screening import Screened, first_batch_step
from msimg_cli.prediction.prediction import Prediction
from msimg_cli.prediction.reading import Item
from msimg_cli.steps.features import Fetched
from msimg_cli.system.array_cache import ArrayCache

UNLIKE = "batch unlike training: adapt with reference samples"
_LEAST_SAMPLES = 4


@dataclass(frozen=True)
class Waiting:
    """A block of samples that have been screened, in order with those that could not be read."""

    items: Sequence[Item]
    screened: Screened | None = None

    @property
    def good(self) -> list[Extracted]:
        return [item for item, _ in self.items if not item.error]


def _set_aside(block: Waiting, cache: ArrayCache) -> Waiting:
    """The block without its raw intensities. What does not fit in memory waits on disk."""
    if block.screened is None:
        return block
    inputs = Fetched(cache.__getitem__, [cache.append(np.asarray(one)) for one in block.screened.inputs])
    items = [(replace(item, data=None), file) for item, file in block.items]
    return Waiting(items, replace(block.screened, inputs=inputs))


def _outliers_as_blanks(study: Study, items: Sequence[Extracted], checks: Sequence[Check]) -> Study:
    """A failed injection, or the slide around a section, must not count towards its batch's correction.

    Where most samples are outliers, it is the batch that has shifted, and they all count.
    """
    is_sample = study.roles == "sample"
    is_outlier = is_sample & np.array([bool(check.outlier) for check in checks], bool)
    batches = np.unique(study.batches.astype(str), return_inverse=True)[1]
    is_rare = (2 * np.bincount(batches, is_outlier) <= np.bincount(batches, is_sample))[batches]
    is_pixel = np.array([item.pixel is not None for item in items], bool)
    return replace(study, roles=np.where(is_outlier & (is_rare | is_pixel), "blank", study.roles))


def _with_one_study(blocks: Sequence[Waiting]) -> Iterator[Waiting]:
    """Groups reach across blocks, and the run order may be known only once every file has been read."""
    items = [item for block in blocks for item in block.good]
    samples = [item.sample for item in items]
    if all(sample.order is None for sample in samples):
        samples = with_facts(samples, [item.header.acquired_at for item in items])
    checks = [check for block in blocks if block.screened for check in block.screened.checks]
    study, start = _outliers_as_blanks(Study.of(samples), items, checks), 0
    for block in blocks:
        own, start = study[start : start + len(block.good)], start + len(block.good)
        yield replace(block, screened=block.screened and replace(block.screened, study=own))


def gather_batches(blocks: Iterable[Waiting], ensemble: Ensemble) -> tuple[list[Waiting], Ensemble]:
    """Every block, and the ensemble whose steps have seen them all, without their labels."""
    cache = ArrayCache()
    gathered = list(_with_one_study([_set_aside(block, cache) for block in blocks]))

    def inputs_of(number: int) -> Iterator[Block]:
        return (Block(one.screened.inputs[number], one.screened.study) for one in gathered if one.screened)

    if any(block.screened for block in gathered):
        chains = enumerate(ensemble.preparations)
        ensemble = ensemble.with_preparations(
            [
                chain.for_batches(partial(inputs_of, number), first_batch_step(chain))
                for number, chain in chains
            ]
        )
    return gathered, ensemble


def with_batch_shifts(answers: Iterable[Prediction]) -> list[Prediction]:
    """Confidence falls throughout a shifted batch, and none is "ok" in a batch that is mostly outliers.

    The batch's median shows a shift that one sample's own scatter would hide. Pixels are not judged so, as
    most of a section may be bare slide.
    """
    predictions, batches = list(answers), defaultdict(list)
    for index, one in enumerate(predictions):
        if one.evidence and one.source.batch and one.source.role == "sample" and one.x is None:
            batches[one.source.batch].append((index, one.evidence))
    for batch, members in batches.items():
        shift = median(evidence.remoteness for _, evidence in members)
        if len(members) < _LEAST_SAMPLES or shift <= 1:
            continue
        is_unlike = 2 * sum(bool(evidence.outlier) for _, evidence in members) > len(members)
        for index, evidence in members:
            revised = evidence._replace(remoteness=max(shift, evidence.remoteness), remote_reason=UNLIKE)
            if is_unlike:
                outlier = evidence.outlier and f"{UNLIKE}; {evidence.outlier}"
                revised = revised._replace(outlier=outlier, doubt=evidence.doubt or UNLIKE)
            predictions[index] = predictions[index].with_evidence(revised, batch_used=batch)
    return predictions
