"""The searches of `baseline --tune` as scikit-learn's GridSearchCV does them."""

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectPercentile, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


class PLSDA(PLSRegression):
    def fit(self, features, targets):
        return super().fit(features, np.eye(targets.max() + 1)[targets])

    def score(self, features, targets):
        return np.mean(self.predict(features).argmax(axis=1) == targets)


def search(model: str, features: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> dict:
    """The settings that are chosen. The best model is fitted again on every sample."""
    best_fifth = SelectPercentile(chi2, percentile=20)
    first, second, grid = {
        "svm": (best_fifth, SVC(), {"b__C": [0.01, 0.1, 1, 10], "b__gamma": [1e-4, 1e-3, 1e-2]}),
        "rf": (
            best_fifth,
            RandomForestClassifier(random_state=0),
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
            {"b__n_components": range(1, 2 * targets.max() + 19)},
        ),
    }[model]
    folds = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    found = GridSearchCV(Pipeline([("a", first), ("b", second)]), grid, cv=folds, error_score="raise")
    found.fit(features.astype(np.float64), targets, groups=groups)
    return {name[3:]: value for name, value in found.best_params_.items()}
