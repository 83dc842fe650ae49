import pytest

from msimg_registry.baselines import forest


@pytest.fixture
def small_forests(monkeypatch):
    """A grid of forests that takes no time to search."""
    monkeypatch.setattr(forest, "FRACTIONS", (0.5,))
    monkeypatch.setattr(forest, "SIZES", (4,))
