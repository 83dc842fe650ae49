"""One answer from several: the scans of a file, or the replicates of a patient."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, mode

import numpy as np

from msimg_cli.datasets.samples import Sample
from msimg_cli.prediction.prediction import Evidence, Prediction
from msimg_cli.system.console import warn


def mean_answer(sample: Sample, parts: Sequence[Prediction]) -> Prediction:
    """The mean of the answers. Outliers have no vote; if they are the majority, the whole is one.

    The parts are not independent evidence, so their agreement adds no confidence.
    """
    if failed := [part for part in parts if part.evidence is None]:
        return Prediction.failed(sample, failed[0].message, failed[0].model)
    voters = [part for part in parts if part.status != "outlier"]
    outlier = (
        mode(part.reason for part in parts if part.status == "outlier")
        if 2 * len(voters) < len(parts)
        else ""
    )
    voters = voters or list(parts)
    evidence = [part.evidence for part in voters if part.evidence]
    # Probabilities have been lowered already, while an interval is widened anew.
    outputs = np.mean([part.outputs for part in voters], axis=0).tolist()
    remoteness = fmean(one.remoteness for one in evidence) if evidence[0].rules.target else 0
    summaries = [part.summary for part in voters if part.summary is not None]
    return Prediction.of(
        sample,
        Evidence(evidence[0].rules, outputs, outlier, mode(one.doubt for one in evidence), remoteness),
        digests=tuple(digest for part in parts for digest in part.digests),
        acquired_at=max(part.acquired_at for part in parts),
        spot=";".join(dict.fromkeys(part.spot for part in parts if part.spot)),
        batch_used=";".join(dict.fromkeys(part.batch_used for part in parts if part.batch_used)),
        mz_shift_ppm=fmean(part.mz_shift_ppm for part in voters),
        signal=None if voters[0].signal is None else fmean(part.signal or 0 for part in voters),
        summary=np.mean(summaries, axis=0) if summaries else None,
    )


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
