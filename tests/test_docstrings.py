"""Every public function and estimator has an example in its docstring, and it runs."""

import doctest

import pytest

import msimg_cli


@pytest.mark.parametrize(
    "name", sorted(set(msimg_cli.__all__) - {"MsimgError", "Dataset", "Prediction", "Predictor"})
)
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(getattr(msimg_cli, name), name):
        runner.run(example)
    assert runner.tries and not runner.failures
