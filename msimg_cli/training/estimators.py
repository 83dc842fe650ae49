"""The default model as scikit-learn estimators, over the same code as `msimg train`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset, dataset_of
from msimg_cli.datasets.samples import Sample
from msimg_cli.evaluation.learner import Task
from msimg_cli.evaluation.splits import batch_folds
from msimg_cli.training.auto.inner_folds import FOLDS
from msimg_cli.training.auto.learner import AutoLearner

_ARRAYS: dict[str, Any] = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


class _Auto(BaseEstimator):
    def __init__(
        self, spectra: bool = False, budget: int | None = None, random_state: int | None = 0
    ) -> None:
        self.spectra, self.budget, self.random_state = spectra, budget, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _dataset(self, matrix: np.ndarray, **facts: Any) -> Dataset:
        """Each of `facts` is a field of `Sample`, with a value for every row, or None."""
        given = {name: np.asarray(values) for name, values in facts.items() if values is not None}
        check_consistent_length(matrix, *given.values())
        columns = {name: (v if name == "value" else v.astype(str)).tolist() for name, v in given.items()}
        samples = [
            Sample(str(row), **{name: v[row] for name, v in columns.items()}) for row in range(len(matrix))
        ]
        binning = Binning("spectra", 0, width := matrix.shape[1], 1, width, may_lack_values=True)
        names = () if self.spectra else tuple(map(str, range(width)))
        return dataset_of(matrix, samples, replace(binning, feature_names=names))

    def _fit(self, dataset: Dataset, classes: Sequence[str]) -> Self:
        seed = self.random_state or 0
        with TemporaryDirectory() as folder:
            task = Task(dataset, classes, seed, "", Path(folder, "fit"))
            task = replace(task, new_batches=bool(batch_folds(dataset.study, FOLDS, seed)))
            self.blend_ = AutoLearner(self.budget).fit(task)
        self.candidates_ = self.blend_.details["candidates"]
        return self

    def _answers(self, X: ArrayLike, batches: ArrayLike | None) -> np.ndarray:
        check_is_fitted(self)
        return self.blend_.probabilities(
            self._dataset(validate_data(self, X, reset=False, **_ARRAYS), batch=batches)
        )


class AutoClassifier(ClassifierMixin, _Auto):
    """The classifier that `msimg train` makes, for an array of intensities (samples, features).

    NaN is a value that was not detected. `spectra` says that the columns are neighbouring points of a
    spectrum, and not separate features. `budget` is as `--budget`. After `fit`, `candidates_` lists the
    name, inner score and share of each candidate. All classes are taken to be equally common.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).lognormal(5, 0.1, (40, 30))
    >>> y = np.array(["control", "case"] * 20)
    >>> X[y == "case", 7] *= 2
    >>> AutoClassifier().fit(X[:36], y[:36]).predict(X[36:]).tolist()
    ['control', 'case', 'control', 'case']
    """

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, batches: ArrayLike | None = None
    ) -> Self:
        """`groups` and `batches` have a name for each sample, as those columns of a sample sheet do."""
        matrix, labels = validate_data(self, X, y, **_ARRAYS)
        check_classification_targets(labels)
        self.classes_, targets = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class; a classifier needs two or more")
        names = np.array([f"{number:09}" for number in range(len(self.classes_))])
        return self._fit(
            self._dataset(matrix, label=names[targets], group=groups, batch=batches), names.tolist()
        )

    def predict_proba(self, X: ArrayLike, batches: ArrayLike | None = None) -> np.ndarray:
        """(samples, classes), in the order of `classes_`. Without `batches`, each sample is judged alone."""
        probabilities = self._answers(X, batches)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike, batches: ArrayLike | None = None) -> np.ndarray:
        best = self.predict_proba(X, batches).argmax(axis=1)
        return self.classes_[best]


class AutoRegressor(RegressorMixin, _Auto):
    """What `msimg train --target` makes: `AutoClassifier`'s counterpart for a number.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).lognormal(5, 0.1, (60, 30))
    >>> dose = np.arange(60) % 10
    >>> X[:, 7] *= 1.3**dose
    >>> AutoRegressor().fit(X[:40], dose[:40]).score(X[40:], dose[40:]) > 0.9
    True
    """

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, batches: ArrayLike | None = None
    ) -> Self:
        """`groups` and `batches` have a name for each sample, as those columns of a sample sheet do."""
        matrix, values = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2, **_ARRAYS)
        return self._fit(self._dataset(matrix, value=values.astype(float), group=groups, batch=batches), ())

    def predict(self, X: ArrayLike, batches: ArrayLike | None = None) -> np.ndarray:
        """(samples,). Without `batches`, each sample is judged alone."""
        return self._answers(X, batches)[:, 0]
