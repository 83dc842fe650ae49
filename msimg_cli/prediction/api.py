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
from msimg_cli.models.model import CARD, FINDINGS, Model
from msimg_cli.prediction import voting
from msimg_cli.prediction.answers import Answerer
from msimg_cli.prediction.input_stream import arriving_sources
from msimg_cli.prediction.prediction import Prediction
from msimg_cli.system.console import note, warn
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.system.paths import real_path
from msimg_cli.system.tiles import TiledMatrix

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Input = str | os.PathLike[str]
Inputs = Input | Iterable[Input] | Dataset


def _sources(inputs: Inputs, model: Model) -> Iterable[list[Source]]:
    if isinstance(inputs, Dataset):  # perhaps a subset
        position = {name: index for index, name in enumerate(open_dataset(inputs.path).ids)}
        return [[StoredDataset(inputs.path, {position[e.sample.id]: e.sample for e in inputs.entries})]]
    names = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return arriving_sources([os.fspath(name) for name in names], model.binning)


def _noting_drift(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    """A corrected sample can be "ok", so its row does not show that the instrument needs calibrating."""
    shifts, count = [], 0
    for prediction in predictions:
        count += 1
        if prediction.mz_shift_ppm and prediction.status != "outlier":
            shifts.append(prediction.mz_shift_ppm)
        yield prediction
    if 2 * len(shifts) > count:
        note(f"recalibrated {len(shifts):,} of {count:,} samples, which read {np.median(shifts):+,.0f} ppm")


@dataclass(frozen=True)
class Predictor:
    """A model that is ready to answer, from `load_model`. Several threads may share one."""

    model: Model

    @property
    def classes(self) -> list[str]:
        """In the order of the probabilities. A model of a number has none."""
        return self.model.classes

    def predict(self, inputs: Inputs, *, per_scan: bool = False, by_group: bool = False) -> list[Prediction]:
        """One prediction for each sample, in order.

        Args:
            inputs: An open dataset, or one or several of what `msimg predict` takes: files, folders, globs,
                sheets, wide tables, datasets. A bad file raises nothing: its status is "error".
            per_scan: Answer for each scan or pixel of a file.
            by_group: Answer for each `group` of the sheet, with the mean of its samples.
        """
        return list(self.stream(inputs, per_scan=per_scan, by_group=by_group))

    def stream(
        self, inputs: Inputs, *, per_scan: bool = False, by_group: bool = False, keep_summaries: bool = False
    ) -> Iterator[Prediction]:
        """As `predict`, but each prediction comes as soon as it is ready.

        Samples with a `batch` wait until all have been read. `keep_summaries` fills `Prediction.summary`.
        """
        if per_scan and by_group:
            raise UsageError("ask for answers either per scan or by group")
        answerer = Answerer(self.model, per_scan, keep_summaries)
        predictions = _noting_drift(
            chain.from_iterable(map(answerer.predictions, _sources(inputs, self.model)))
        )
        return voting.by_group(predictions) if by_group else predictions

    def predict_spectrum(self, mz: ArrayLike, intensity: ArrayLike, name: str = "spectrum") -> Prediction:
        """Answer for one spectrum in memory: two vectors of shape (points,), on any m/z axis."""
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

    Example, on made-up spectra in which one class has a peak at m/z 105:

    >>> import numpy as np, msimg_cli
    >>> mz, labels = np.arange(100, 140), ["case", "control"] * 10
    >>> spectra = np.random.default_rng(0).uniform(9, 11, (21, 40)) + 50 * (mz % 8 == 0)
    >>> spectra[::2, 5] += 30
    >>> rows = [["sample", "label", *mz], *([f"s{n}", labels[n], *spectra[n]] for n in range(20))]
    >>> np.savetxt("table.csv", rows, fmt="%s", delimiter=",")
    >>> _ = msimg_cli.train(msimg_cli.bin_files("table.csv", "spectra"), "classifier")
    >>> answer = msimg_cli.load_model("classifier").predict_spectrum(mz, spectra[20])
    >>> answer.label, answer.status
    ('case', 'ok')
    >>> [one.label for one in msimg_cli.load_model("classifier").predict("table.csv")[:2]]
    ['case', 'control']
    """
    if device not in ("cpu", "cuda"):
        raise UsageError(f"unknown device {device!r}; choose cpu or cuda")
    given = os.fspath(model)
    opened = Model.open(
        resolve_model(given), device, given if "://" in given else real_path(Path(given)).name
    )
    opened.load()
    for kind in filter(opened.findings.__contains__, FINDINGS):
        warn(f"{given}: {FINDINGS[kind]}; see its {CARD}")
    return Predictor(opened)
