import numpy as np
import pytest

from msimg_cli.models.runtime import Graph
from msimg_cli.training.auto.pooling import Pooling
from msimg_cli.training.graphs import GraphBuilder


def test_a_window_gives_the_signed_root_of_its_sum():
    patch = np.zeros((1, 28, 2), np.float32)
    patch[0, :2] = [[4, -1], [5, -3]]
    assert Pooling(patch.shape).apply([patch])[0].tolist() == [3, -2] + [0] * 26


@pytest.mark.parametrize("shape", [(7,), (3, 5), (1, 9, 4), (3, 33, 21), (40, 29, 301)])
def test_the_graph_pools_alike(shape):
    features = np.random.default_rng(0).normal(1, 0.5, (2, *shape)).astype(np.float32)
    pooling, node = Pooling(shape), GraphBuilder(shape)
    expected = pooling.apply(features)
    graph = Graph(node.finish(pooling.write(node), expected.shape[1]))
    np.testing.assert_allclose(graph.run(list(features)), expected, atol=1e-4)
