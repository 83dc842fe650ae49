"""Every baseline survives awkward input, and its ONNX graph gives its probabilities."""

import numpy as np
import onnx
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from builders.problems import noisy_problem
from msimg_cli import plugins
from msimg_cli.models.runtime import Graph
from msimg_cli.plugins import Problem
from msimg_cli.system.json_files import json_text
from msimg_registry.baselines import forest

MODELS = ("rf", "svm", "lda", "logistic", "plsda")

pytestmark = [pytest.mark.usefixtures("small_forests"), pytest.mark.filterwarnings("ignore")]


def exported(classifier, features):
    """The probabilities, once the graph is seen to give them too."""
    own, content = classifier.probabilities(features), classifier.to_onnx()
    onnx.checker.check_model(content, full_check=True)
    json_text(classifier.state().settings)
    assert own.sum(axis=1) == pytest.approx(1)
    assert Graph(content).run(features) == pytest.approx(own, abs=1e-4)
    return own


@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("model", MODELS)
def test_the_graph_gives_the_probabilities(model, n_classes, tune):
    problem, new = noisy_problem(n_classes, per_class=10, effect=0.3)
    classifier = plugins.load("baselines", model)(problem, tune)
    assert exported(classifier, new).shape == (len(new), n_classes)
    assert exported(classifier, new[:1]).shape == (1, n_classes)


def test_a_threshold_between_neighbouring_floats_still_parts_them():
    low = np.nextafter(np.float32(1000), np.float32(2000))  # odd, so the midpoint rounds up
    features = np.repeat([[low], [np.nextafter(low, np.float32(2000))]], 10, axis=0)
    targets = np.repeat([0, 1], 10)
    classifier = forest.fit(Problem(features, targets, np.arange(20), 2, 0), False)
    assert (exported(classifier, features).argmax(axis=1) == targets).all()


@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_one_sample_a_class_is_learnt(model, tune):
    features, targets = np.eye(3, 8, dtype=np.float32) - 0.5, np.arange(3)
    classifier = plugins.load("baselines", model)(Problem(features, targets, targets, 3, 0), tune)
    assert (exported(classifier, features).argmax(axis=1) == targets).all()


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=12, phases=[Phase.generate])
@given(data=st.data(), sizes=st.lists(st.integers(1, 3), min_size=2, max_size=3), tune=st.booleans())
def test_tiny_classes_and_constant_or_negative_features(model, data, sizes, tune):
    targets = np.repeat(np.arange(len(sizes)), sizes)
    shape = len(targets), data.draw(st.integers(1, 7))
    features = data.draw(arrays(np.float32, shape, elements=st.sampled_from([-1, 0, 0.25, 1])))
    problem = Problem(features, targets, np.arange(len(targets)), len(sizes), 0)
    assert np.isfinite(exported(plugins.load("baselines", model)(problem, tune), features)).all()
