"""`msimg train` from Python."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal

from msimg_cli.datasets.dataset import Dataset, open_dataset
from msimg_cli.evaluation.result import Plan
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.system.json_files import Json
from msimg_cli.training.choice import choose_learner
from msimg_cli.training.job import Job, train_model
from msimg_cli.training.networks.settings import NetworkSettings


def train(
    dataset: Dataset | str | PathLike[str],
    output: str | PathLike[str],
    *,
    backbone: str = "auto",
    representation: str | None = None,
    correct: Literal["auto", "none", "qc", "centre"] = "auto",
    budget: int | None = None,
    epochs: int | None = None,
    align: bool = False,
    force: bool = False,
    **scoring: Any,
) -> Json:
    """Train and score a model, write its folder `output`, and return the content of its metrics.json.

    `dataset` is a dataset or its folder. The keywords are the options of `msimg train`. Those in `scoring`
    are `target`, `positive`, `sensitivity`, `specificity`, `prevalence`, `protocol`, `folds`, `repeats`,
    `group_by`, `ignore_groups`, `permutations` and `seed`. `load_model(output)` then predicts.
    Raises `MsimgError` with the cause and the remedy.

    >>> import numpy as np
    >>> from msimg_cli import bin_files, train
    >>> rng, rows = np.random.default_rng(0), ["sample,label,100,101,102,103"]
    >>> for number in range(20):
    ...     peaks = rng.uniform(90, 110, 4) * [1 + number % 2, 1, 1, 1]
    ...     rows.append(f"s{number},{('control', 'case')[number % 2]}," + ",".join(map(str, peaks)))
    >>> _ = Path("peaks.csv").write_text("\\n".join(rows))
    >>> train(bin_files(["peaks.csv"], "peaks"), "model", folds=2)["balanced_accuracy"]
    1.0
    """
    plan, options = Plan(**scoring), RepresentationOptions(align=align)
    learner = choose_learner(
        backbone, representation, options, NetworkSettings(epochs=epochs), budget, correct
    )
    samples = dataset if isinstance(dataset, Dataset) else open_dataset(dataset)
    return train_model(Job(samples, learner, plan, Path(output), force, "msimg_cli.train, in Python"))
