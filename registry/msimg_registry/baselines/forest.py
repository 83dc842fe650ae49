"""A random forest: with scikit-learn's defaults, or tuned as in Seddiki et al."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from msimg_cli.plugins import Problem
from msimg_cli.system.parallel import job_count
from msimg_registry.baselines.chi_square import best_columns
from msimg_registry.baselines.search import best_candidate, grid
from msimg_registry.baselines.voting_trees import VotingTrees

DEPTHS, FRACTIONS, SIZES = (10, 50, None), (0.5, 0.7, 0.9), (10, 30, 50, 70, 90)
CANDIDATES = grid(max_depth=DEPTHS, max_features=FRACTIONS, n_estimators=SIZES)


def _predict_grid(training: Problem, held: np.ndarray) -> np.ndarray:
    """Three forests stand for the 45 candidates.

    With one seed, a smaller forest is the first trees of a larger one, and a limit on depth changes only
    the trees that reach it.
    """
    columns, targets = best_columns(training), training.targets
    rows, held = np.asfortranarray(training.features[:, columns]), np.ascontiguousarray(held[:, columns])
    votes = np.empty((len(DEPTHS), len(FRACTIONS), max(SIZES), len(held), training.n_classes))
    for column, fraction in enumerate(FRACTIONS):
        forest = RandomForestClassifier(max(SIZES), max_features=fraction, random_state=training.seed)
        forest.fit(rows, targets)
        for index, (tree, drawn) in enumerate(zip(forest, forest.estimators_samples_, strict=True)):
            votes[:, column, index] = tree.predict_proba(held, check_input=False)
            for row, depth in enumerate(DEPTHS):
                if depth and tree.get_depth() >= depth:
                    short = DecisionTreeClassifier(
                        max_depth=depth, max_features=fraction, random_state=tree.random_state
                    ).fit(rows, targets, np.bincount(drawn, minlength=len(rows)), check_input=False)
                    votes[row, column, index] = short.predict_proba(held, check_input=False)
    sizes = np.array(SIZES)
    shares = np.cumsum(votes, axis=2, out=votes)[:, :, sizes - 1] / sizes[:, None, None]
    return shares.argmax(axis=-1).reshape(len(CANDIDATES), len(held))


def fit(problem: Problem, tune: bool) -> VotingTrees:
    width = problem.features.shape[1]
    chosen = best_candidate(problem, CANDIDATES, _predict_grid) if tune else None
    columns = best_columns(problem) if chosen else np.arange(width)
    parameters = {name: chosen[name] for name in CANDIDATES[0]} if chosen else {}
    forest = RandomForestClassifier(**parameters, random_state=problem.seed, n_jobs=job_count())
    forest.fit(problem.features[:, columns] if chosen else problem.features, problem.targets)
    return VotingTrees.of(forest, columns, width, {"name": "rf", **(chosen or {"n_estimators": len(forest)})})
