"""One answer from several: the scans of a file, or the replicates of a patient."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from msimg_cli.datasets.samples import Sample
from msimg_cli.prediction.prediction import Prediction
from msimg_cli.system.console import warn


def mean_answer(sample: Sample, parts: Sequence[Prediction]) -> Prediction:
    """The mean of the probabilities. Outliers have no vote; if they are the majority, the whole is one.

    The parts are not independent evidence, so their agreement adds no confidence.
    """
    if failed := [part for part in parts if part.status == "error"]:
        return Prediction.failed(sample, failed[0].message)
    typical = [part for part in parts if part.status != "outlier"]
    mean = np.mean([list(part.probabilities.values()) for part in typical or parts], axis=0)
    digests = tuple(digest for part in parts for digest in part.digests)
    return Prediction.of(sample, list(parts[0].probabilities), mean, 2 * len(typical) < len(parts), digests)


def by_group(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    """One answer for each group, where it first occurs. Failures and samples with no group stay apart."""
    members: dict[str | int, list[Prediction]] = {}
    for position, prediction in enumerate(predictions):
        group = prediction.source.group if prediction.status != "error" else ""
        members.setdefault(group or position, []).append(prediction)
    if all(isinstance(key, int) for key in members):
        warn("no sample has a group, so each stands alone; give a sample sheet with a `group` column")
    for key, parts in members.items():
        if isinstance(key, int):
            yield parts[0]
        else:
            files = ";".join(dict.fromkeys(part.file for part in parts))
            yield mean_answer(Sample(key, group=key, file=files), parts)
