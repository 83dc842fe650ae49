import pytest

from msimg_registry.baselines import forest
from msimg_registry.baselines.search import grid


@pytest.fixture
def small_forests(monkeypatch):
    """A grid of forests that takes no time to search."""
    axes = {"max_depth": forest.DEPTHS, "max_features": (0.5,), "n_estimators": (4,)}
    monkeypatch.setattr(forest, "FRACTIONS", axes["max_features"])
    monkeypatch.setattr(forest, "SIZES", axes["n_estimators"])
    monkeypatch.setattr(forest, "CANDIDATES", grid(**axes))
