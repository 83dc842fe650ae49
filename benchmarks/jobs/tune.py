"""One search of `baseline --tune`, with its final fit, on one core. The spectra are simulated."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from msimg_cli import plugins
from msimg_cli.simulation.spectra import SpectraSet, simulate_spectrum
from msimg_cli.system import parallel
from rivals.grid_search import search
from timing import Row, call


def problem_of(n_spectra: int, n_points: int) -> plugins.Problem:
    study = SpectraSet(n_spectra, n_points=n_points, n_peaks=n_points // 25, fold_change=2, replicates=2)
    spectra = np.array([simulate_spectrum(study, number) for number in range(n_spectra)], np.float32)
    subjects = np.arange(n_spectra) // study.replicates
    features = minmax_scale(spectra).clip(0, 1)
    return plugins.Problem(features, subjects % study.n_classes, subjects, study.n_classes, 0)


def compare(model: str, problem: plugins.Problem) -> Row:
    fit, chosen = plugins.load("baselines", model), []
    ours = call(lambda: chosen.append(fit(problem, True).state().settings))
    theirs = call(lambda: chosen.append(search(model, problem.features, problem.targets, problem.groups)))
    assert chosen[1].items() <= chosen[0].items(), chosen
    job, size = f"`baseline --tune`, {model}", "{:,} spectra × {:,}".format(*problem.features.shape)
    return Row(job, size, ours, "GridSearchCV", theirs, 3, "cpu_s", "the same choice")


def run(folder: Path, large: bool) -> Iterator[Row]:
    parallel.configure(1)
    try:
        with threadpool_limits(1):
            problem = problem_of(300, 6000) if large else problem_of(150, 2000)
            for model in ("svm", "lda", "logistic", "plsda"):
                yield compare(model, problem)
            yield compare("rf", problem_of(120, 500) if large else problem_of(48, 200))
    finally:
        parallel.configure(None)
