"""Prediction from Python. The `predict` command is a thin layer over this."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from msimg_cli.datasets.dataset import Dataset, open_dataset
from msimg_cli.datasets.inputs.sources import Source, StoredDataset, WideTable
from msimg_cli.datasets.samples import Sample
from msimg_cli.models.hub.resolve import resolve_model
from msimg_cli.models.model import Model
from msimg_cli.prediction import voting
from msimg_cli.prediction.answers import Answerer
from msimg_cli.prediction.input_stream import arriving_sources
from msimg_cli.prediction.prediction import Prediction
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.system.tiles import TiledMatrix

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Input = str | os.PathLike[str]
Inputs = Input | Iterable[Input] | Dataset


def _arrivals(inputs: Inputs) -> Iterable[list[Source]]:
    if isinstance(inputs, Dataset):  # perhaps a subset
        position = {name: index for index, name in enumerate(open_dataset(inputs.path).ids)}
        return [[StoredDataset(inputs.path, {position[e.sample.id]: e.sample for e in inputs.entries})]]
    names = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return arriving_sources([os.fspath(name) for name in names])


@dataclass(frozen=True)
class Predictor:
    """A model that is ready to answer. Several threads may share one."""

    model: Model

    @property
    def classes(self) -> list[str]:
        return self.model.classes

    def predict(self, inputs: Inputs, *, per_scan: bool = False, by_group: bool = False) -> list[Prediction]:
        """One prediction for each sample, in order.

        `inputs` is an open dataset, or one or several of what `msimg predict` takes: files, folders, globs,
        sheets, wide tables, datasets. A bad file raises nothing: its prediction has the status "error".
        """
        return list(self.stream(inputs, per_scan=per_scan, by_group=by_group))

    def stream(
        self, inputs: Inputs, *, per_scan: bool = False, by_group: bool = False
    ) -> Iterator[Prediction]:
        """As `predict`, but each prediction comes as soon as it is ready."""
        if per_scan and by_group:
            raise UsageError("ask for answers either per scan or by group")
        answerer = Answerer(self.model, per_scan)
        predictions = chain.from_iterable(map(answerer.predictions, _arrivals(inputs)))
        return voting.by_group(predictions) if by_group else predictions

    def predict_spectrum(self, mz: ArrayLike, intensity: ArrayLike, name: str = "spectrum") -> Prediction:
        """Classify one spectrum in memory: two vectors of one length, on any m/z axis."""
        points, values = np.asarray(mz, np.float64), np.asarray(intensity, np.float32)
        if points.ndim != 1 or points.shape != values.shape or not len(points):
            raise MsimgError(f"{name}: mz and intensity must be vectors of one length")
        if not (np.isfinite(points).all() and np.isfinite(values).all()):
            raise MsimgError(f"{name}: holds NaN or infinity")
        order = np.argsort(points, kind="stable")
        table = WideTable(Path(name), [Sample(name)], points[order], TiledMatrix.of(values[None, order]))
        return next(Answerer(self.model).predictions([table]))


def load_model(model: Input, device: Literal["cpu", "cuda"] = "cpu") -> Predictor:
    """Open a model folder, a zoo name or `hf://org/repo[@revision]`, and check its files' hashes.

    Raises `MsimgError` if it is missing or damaged, or if CUDA is asked for and cannot be used.
    """
    if device not in ("cpu", "cuda"):
        raise UsageError(f"unknown device {device!r}; choose cpu or cuda")
    given = os.fspath(model)
    opened = Model.open(resolve_model(given), device, given if "://" in given else Path(given).resolve().name)
    opened.load()
    return Predictor(opened)
