import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.estimator_checks import check_estimator

from msimg_cli.training.estimators import AutoClassifier, AutoRegressor


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [AutoClassifier, AutoRegressor])
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator())


def test_in_a_pipeline_under_grouped_validation():
    random, groups = np.random.default_rng(0), np.arange(60) // 3
    matrix = random.lognormal(5, 0.3, (20, 40))[groups] * random.lognormal(0, 0.01, (60, 40))
    pipeline = make_pipeline(Normalizer(), AutoClassifier(budget=2))
    settings = {"cv": GroupKFold(2).split, "params": {"autoclassifier__groups": groups}}

    def score():
        splits = settings["cv"](matrix, groups=groups)
        return cross_val_score(pipeline, matrix, groups // 10, cv=splits, params=settings["params"]).mean()

    assert score() < 0.8
    inner = pipeline.fit(matrix, groups // 10, **settings["params"])[-1].candidates_
    assert max(candidate["score"] for candidate in inner) < 0.8
    matrix[groups >= 10, :3] *= 5
    assert score() == 1
