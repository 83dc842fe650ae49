"""Fitting a tuned discriminant model on every training sample, however many there are."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.subsampling import thinned
from msimg_cli.evaluation.learner import Member, Task
from msimg_cli.steps.chain import Preparation
from msimg_cli.steps.features import keep, prepare
from msimg_cli.training.auto.class_balance import Lift, noise_of_means
from msimg_cli.training.auto.classifier import DiscriminantClassifier
from msimg_cli.training.auto.discriminant import fit_discriminants, fit_in_one_pass
from msimg_cli.training.auto.distance_discount import Damping
from msimg_cli.training.auto.embedding import Design, Embedder, Embedding
from msimg_cli.training.auto.pooling import Pooling

# Up to so many samples are solved for at once. Of more, so many fit the embedding, which keeps
# `STREAMED_MARKERS` features, and then all pass through it.
MOST_AT_ONCE, STREAMED_MARKERS = 4096, 2048
_BLOCK = 1024  # samples


@dataclass(frozen=True)
class Tuning:
    design: Design
    penalty: float
    scale: float = 1.0  # from the discriminant's scores to logits
    lift: Lift = field(default_factory=Lift)


def vectors_of(preparation: Preparation, dataset: Dataset) -> tuple[Pooling, Sequence[Any]]:
    features = prepare(preparation, dataset)
    pooling = Pooling(tuple(features[0].shape))
    return pooling, features if len(pooling.shape) == 1 else keep(map(pooling.apply, features))


class DiscriminantFit:
    """The final fits on one view. It holds a screened matrix of bounded size, and not the vectors."""

    def __init__(self, preparation: Preparation, task: Task, pooling: Pooling) -> None:
        self._preparation, self._task, self._pooling = preparation, task, pooling
        self._embedder: Embedder | None = None

    def start_from(self, samples: Dataset, vectors: Sequence[Any]) -> Embedder:
        self._embedder = Embedder(vectors, samples.targets(self._task.classes), self._task.seed)
        return self._embedder

    def _blocks(self, embedding: Embedding) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for block in self._task.training.in_parts(_BLOCK):
            yield embedding.apply(vectors_of(self._preparation, block)[1]), block.targets(self._task.classes)

    def member(self, name: str, tuning: Tuning) -> Member:
        training, design, embedder = self._task.training, tuning.design, self._embedder
        if embedder is None:
            samples = thinned(training, MOST_AT_ONCE, self._task.seed)
            embedder = self.start_from(samples, vectors_of(self._preparation, samples)[1])
        streamed = len(embedder.targets) < len(training)
        embedding, matrix = embedder.embed(design, STREAMED_MARKERS if streamed else None)
        damping = Damping.fit(matrix, embedder.targets)
        if streamed:
            head = fit_in_one_pass(self._blocks(embedding), damping.means, tuning.penalty)
        else:
            [head] = fit_discriminants(matrix, embedder.targets, [tuning.penalty])
        lifts = tuning.lift.at(noise_of_means(training.targets(self._task.classes), training.groups))
        head = replace(head, weights=tuning.scale * head.weights, bias=tuning.scale * (head.bias + lifts))
        settings = {"name": f"{name} LDA", "penalty": tuning.penalty, **asdict(design)}
        classifier = DiscriminantClassifier(self._pooling, embedding, head, damping, settings)
        return Member(self._preparation, classifier)
