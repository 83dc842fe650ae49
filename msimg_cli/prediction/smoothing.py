"""`predict --smooth`: each pixel of a section is answered together with the eight around it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product

import numpy as np

from msimg_cli.prediction.prediction import Prediction


def _neighbourhood_means(places: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """For each of the (n, 2) `places`, the mean of `outputs` over those in the 3 × 3 square around it."""
    keys = places @ [1, stride := int(np.ptp(places[:, 0])) + 2]
    order = np.argsort(keys)
    sums, counts = np.zeros(outputs.shape), np.zeros((len(keys), 1))
    for right, down in product((-1, 0, 1), repeat=2):
        wanted = keys + right + down * stride
        nearest = order[np.minimum(keys[order].searchsorted(wanted), len(keys) - 1)]
        is_there = (keys[nearest] == wanted)[:, None]
        sums, counts = sums + outputs[nearest] * is_there, counts + is_there
    return sums / counts


def _smoothed_section(section: Sequence[Prediction]) -> Iterator[Prediction]:
    """An outlier, such as the slide beside the tissue, stays as it is and has no say in its neighbours."""
    usable = {
        number: one.evidence
        for number, one in enumerate(section)
        if one.evidence and one.x is not None and one.status != "outlier"
    }
    places = np.array([(section[number].x, section[number].y) for number in usable])
    outputs = np.array([evidence.outputs for evidence in usable.values()])
    means = iter(_neighbourhood_means(places, outputs).tolist() if usable else ())
    for number, one in enumerate(section):
        yield one.with_evidence(usable[number]._replace(outputs=next(means))) if number in usable else one


def smoothed(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    for _, section in groupby(predictions, lambda one: one.file):
        yield from _smoothed_section(list(section))
