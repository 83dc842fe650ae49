"""Samples as one view shows them, with everything fitted on the training part alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.study import Block
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.steps.batch_correction import BatchCorrection
from msimg_cli.steps.chain import Preparation, state_key
from msimg_cli.steps.feature_filter import FeatureFilter
from msimg_cli.steps.features import prepared_blocks
from msimg_cli.system import array_cache
from msimg_cli.training.auto.candidates import Correction, View
from msimg_cli.training.auto.embedding import SOFT_LIMIT, Embedding, FourierFeatures
from msimg_cli.training.auto.pooling import Pooling
from msimg_cli.training.auto.statistics import Relevance, Statistics

_MATRIX_CELLS = 1 << 25
_FEWEST_COLUMNS, _MOST_COLUMNS = 1 << 10, 1 << 15
_BLOCK_CELLS = 1 << 22


class Vectors:
    """The prepared samples of a dataset as rows. Beyond a bound they lie in a temporary file."""

    def __init__(self, preparation: Preparation, dataset: Dataset) -> None:
        blocks = prepared_blocks(preparation, dataset)
        first = next(blocks)
        self.pooling = Pooling(tuple(first[0].shape))
        self._blocks, waiting = array_cache.ArrayCache(), list[np.ndarray]()
        for block in map(self.pooling.apply, chain([first], blocks)):
            if len(waiting) * block.size >= _BLOCK_CELLS:
                self._blocks.append(np.concatenate(waiting))
                waiting.clear()
            waiting.append(block)
        self._blocks.append(np.concatenate(waiting))
        self.width, self.n_bytes = block.shape[1], 4 * len(dataset) * block.shape[1]

    def _parts(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each block, with which of `rows` it holds and where they lie in it."""
        start = 0
        for block in self._blocks:
            own = np.flatnonzero((start <= rows) & (rows < start + len(block)))
            yield block, own, rows[own] - start
            start += len(block)

    def take(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        matrix = np.empty((len(rows), len(columns)), np.float32)
        for block, own, places in self._parts(rows):
            matrix[own] = (block if len(columns) == self.width else block.take(columns, axis=1))[places]
        return matrix

    def screened(self, rows: np.ndarray, memberships: np.ndarray) -> np.ndarray:
        """All the columns or, if those would make a large matrix, the most relevant in these rows."""
        most = int(np.clip(_MATRIX_CELLS // len(rows), _FEWEST_COLUMNS, _MOST_COLUMNS))
        if self.width <= most:
            return np.arange(self.width)
        origin = self.take(rows[:1], np.arange(self.width))  # sums about a sample stay precise in float32
        sums, squares = np.zeros((memberships.shape[1], self.width), np.float32), np.zeros_like(origin[0])
        for block, own, places in self._parts(rows):
            shifted = block[places]
            shifted -= origin
            sums += memberships[own].T.astype(np.float32) @ shifted
            squares += np.einsum("ij,ij->j", shifted, shifted)
        counts = memberships.T @ memberships
        means = np.linalg.pinv(counts).astype(np.float32) @ sums
        return Relevance.of(counts, means, squares - np.einsum("ij,ij->j", means, sums)).best(most)


@dataclass(frozen=True)
class TrainingPart:
    """Training samples, prepared, screened to `columns` and corrected."""

    preparation: Preparation  # without `correction`
    correction: BatchCorrection | None  # of the screened columns; it knows the training batches
    pooling: Pooling
    columns: np.ndarray
    values: np.ndarray  # (samples, columns)
    memberships: np.ndarray
    variation: np.ndarray  # (any number, columns): the directions in which batches and QCs differ
    seed: int

    def embedded(self, with_kernel: bool) -> tuple[Embedding, Statistics]:
        embedding, matrix, statistics = self._linear
        if not with_kernel:
            return embedding, statistics
        kernel = FourierFeatures.fit(matrix, self.seed)
        return replace(embedding, kernel=kernel), Statistics.of(kernel.beside(matrix), self.memberships)

    @cached_property
    def _linear(self) -> tuple[Embedding, np.ndarray, Statistics]:
        embedding = Embedding.fit(self.values, self.columns, self.variation)
        matrix = embedding.limited(self.values)
        return embedding, matrix, Statistics.of(matrix, self.memberships).with_variation(self.variation)


def _in_memory(samples: Dataset) -> Dataset:
    """Each fold and view reads the samples again, which is slow when they lie far apart on disk."""
    whole = samples.with_controls()
    if samples.kind != "spectra" or len(whole) * samples.binning.n_bins > _MATRIX_CELLS:
        return samples
    entries = [replace(entry, row=row) for row, entry in enumerate(whole.entries)]
    held = Dataset(samples.path, "spectra", samples.binning, entries, matrix=whole.block(slice(None)).samples)
    return replace(held, entries=entries[: len(samples)], controls=entries[len(samples) :])


class Views:
    """Of one dataset. Samples are prepared again only when a fold has changed the preparation."""

    def __init__(self, samples: Dataset, options: RepresentationOptions, seed: int) -> None:
        samples = _in_memory(samples)
        self.samples, self._options, self._seed = samples, options, seed
        self._everyone = replace(
            samples, controls=[c for c in samples.controls if c.sample.role == "qc"]
        ).with_controls()
        self._cache: dict[str, Vectors] = {}
        self._subsets: dict[bytes, Dataset] = {}

    def _preparation(self, view: View, filters: bool, kept: np.ndarray) -> Preparation:
        if kept.tobytes() not in self._subsets:  # each works out its study once
            self._subsets[kept.tobytes()] = self.samples.subset(kept)
        training, options = self._subsets[kept.tobytes()], view.options(self._options)
        if not filters:
            return Preparation.fit(view.representation, training, options)
        step = FeatureFilter.fit(training)
        filtered = training.mapped(step.transform, state_key(step.state()))
        return Preparation.fit(view.representation, filtered, options).with_step("feature_filter", step)

    def _vectors(self, preparation: Preparation) -> Vectors:
        if preparation.key not in self._cache:
            while sum(one.n_bytes for one in self._cache.values()) > array_cache.IN_MEMORY_BYTES:
                del self._cache[next(iter(self._cache))]
            self._cache[preparation.key] = Vectors(preparation, self._everyone)
        return self._cache[preparation.key]

    def _block(self, vectors: Vectors, rows: np.ndarray, columns: np.ndarray, with_qcs: bool) -> Block:
        study, qcs = self._everyone.study, np.arange(len(self.samples), len(self._everyone))
        if with_qcs:
            rows = np.r_[rows, qcs[np.isin(study.batches[qcs], list(set(study.batches[rows])))]]
        return Block(vectors.take(rows, columns), study[rows].without_targets())

    def training(
        self, view: View, correction: Correction, kept: np.ndarray, memberships: np.ndarray
    ) -> TrainingPart:
        preparation = self._preparation(view, correction.filters, kept)
        vectors = self._vectors(preparation)
        columns = vectors.screened(kept, memberships)
        block = self._block(vectors, kept, columns, correction.qc)
        step, values, variation = None, block.samples, np.empty((0, len(columns)), np.float32)
        if (correction.qc or correction.centre) and len(vectors.pooling.shape) == 1:
            step = BatchCorrection.of(block, memberships, correction.qc, correction.centre)
            values = step.transform(block)
            variation = _variation(block, values, step)
        return TrainingPart(
            preparation,
            step,
            vectors.pooling,
            columns,
            values[: len(kept)],
            memberships,
            variation,
            self._seed,
        )

    def held_out(self, part: TrainingPart, held: np.ndarray, correction: Correction) -> np.ndarray:
        """Other samples as `part.values` has its own. Their whole batches give the effects, by no label."""
        vectors, batches = self._vectors(part.preparation), self.samples.study.batches
        if part.correction is None:
            return vectors.take(held, part.columns)
        others = np.setdiff1d(np.flatnonzero(np.isin(batches, list(set(batches[held]) - {""}))), held)
        block = self._block(vectors, np.r_[held, others], part.columns, correction.qc)
        step = replace(part.correction, centres=correction.centre)
        return step.for_batches(lambda: [block]).transform(block)[: len(held)]


def _variation(block: Block, corrected: np.ndarray, step: BatchCorrection) -> np.ndarray:
    """The batches' offsets and the QCs' scatter, as residuals for the discriminant to discount.

    The offsets keep the model sound for a sample that comes alone, and so cannot be corrected.
    """
    is_qc, rows = block.study.roles == "qc", [np.empty((0, len(step.mean)), np.float32)]
    for name, effect in step.effects.items():
        own = block.study.batches == name
        rows.append(np.sqrt((own & ~is_qc).sum()) * effect.offset)
        if len(qcs := corrected[own & is_qc]) > 1:
            limit = SOFT_LIMIT * np.sqrt(step.variance)
            rows.append(limit * np.tanh((qcs - qcs.mean(axis=0)) / limit))
    return np.vstack(rows).astype(np.float32)
