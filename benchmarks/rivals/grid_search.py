"""`msimg baseline ARGUMENTS...`, with the search of `--tune` left to scikit-learn's GridSearchCV."""

import sys

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectPercentile, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from msimg_cli import cli
from msimg_registry.baselines import forest, lda, logistic, pls, svm


class PLSDA(PLSRegression):
    def fit(self, features, targets):
        return super().fit(features, np.eye(targets.max() + 1)[targets])


def balanced_accuracy(model, features, targets):
    answers = model.predict(features)
    return balanced_accuracy_score(targets, answers.argmax(axis=1) if answers.ndim > 1 else answers)


def search(model: str, problem) -> dict:
    """The settings that are chosen."""
    best_fifth = SelectPercentile(chi2, percentile=20)
    first, second, grid = {
        "svm": (best_fifth, SVC(), {"b__C": [0.01, 0.1, 1, 10], "b__gamma": [1e-4, 1e-3, 1e-2]}),
        "rf": (
            best_fifth,
            RandomForestClassifier(random_state=problem.seed),
            {
                "b__max_depth": [10, 50, None],
                "b__max_features": [0.5, 0.7, 0.9],
                "b__n_estimators": [10, 30, 50, 70, 90],
            },
        ),
        "lda": (
            PCA(svd_solver="full"),  # the randomised solver would choose otherwise from seed to seed
            LinearDiscriminantAnalysis(),
            {"a__n_components": [2, 5, 10, 20, 40, 80]},
        ),
        "logistic": (
            StandardScaler(),
            LogisticRegression(class_weight="balanced", solver="newton-cg", tol=1e-7),  # as ours is solved
            {"b__C": [1e-3, 1e-2, 0.1, 1, 10, 100]},
        ),
        "plsda": (
            StandardScaler(),
            PLSDA(scale=False),
            {"b__n_components": range(1, 2 * problem.n_classes + 17)},
        ),
    }[model]
    folds = StratifiedGroupKFold(5, shuffle=True, random_state=problem.seed)
    pipeline = Pipeline([("a", first), ("b", second)])
    found = GridSearchCV(pipeline, grid, scoring=balanced_accuracy, cv=folds, refit=False)
    found.fit(problem.features.astype(np.float64), problem.targets, groups=problem.groups)
    return {name[3:]: value for name, value in found.best_params_.items()}


if __name__ == "__main__":
    asked = sys.argv[sys.argv.index("--model") + 1]
    for baseline in forest, lda, logistic, pls, svm:
        baseline.best_candidate = lambda problem, *_: search(asked, problem)
    sys.exit(cli.run(["baseline", *sys.argv[1:]]))
