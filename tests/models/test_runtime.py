import numpy as np
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from builders.models import new_table, probabilities_in, rows_in
from msimg_cli.datasets.stack import Stack
from msimg_cli.models.runtime import Graph
from msimg_cli.system.errors import MsimgError


def convolving_graph(shape, kernel):
    """Its output is every cell of one convolution."""
    random = np.random.default_rng(0)
    arrays = {"w": random.normal(size=(5, shape[0], kernel, kernel)), "b": random.normal(size=5)}
    nodes = [
        helper.make_node("Conv", ["x", *arrays], ["c"], kernel_shape=[kernel] * 2),
        helper.make_node("Flatten", ["c"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "one convolution",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", *shape])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in arrays.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def random_stack(shape, density):
    random = np.random.default_rng(1)
    lines = (random.random(shape) * (random.random(shape) < density)).astype(np.float16).reshape(-1, shape[2])
    counts, columns = np.count_nonzero(lines, axis=1), np.nonzero(lines)[1]
    return Stack(shape, counts.astype(np.uint16), columns.astype(np.uint16), lines[lines != 0])


def test_sparse_and_dense_patches_give_what_the_reference_gives():
    shape = 10, 9, 9
    graph = convolving_graph(shape, 3)
    stacks = [random_stack(shape, density) for density in (0, 0.1, 0.9)]
    (expected,) = ReferenceEvaluator(graph).run(None, {"x": np.array(stacks, np.float32)})
    loaded = Graph(graph.SerializeToString())
    assert_allclose(loaded.run(stacks), expected, atol=2e-4)
    assert_allclose(loaded.run([np.asarray(stacks[1])])[0], expected[1], atol=2e-4)


def test_what_is_no_graph_is_refused():
    with pytest.raises(MsimgError, match="does not load"):
        Graph(b"not a graph")


def has_cuda():
    import torch

    return torch.cuda.is_available()


def test_cuda_that_cannot_be_used_is_one_line_and_no_rows(msimg, model, tmp_path):
    if has_cuda():
        pytest.skip("this machine has CUDA")
    outcome = msimg("predict", model, new_table(tmp_path / "table.csv"), "--device", "cuda", status=1)
    assert outcome.out == "" and "use --device cpu" in outcome.err.splitlines()[-1]


@pytest.mark.cuda
def test_cuda_gives_the_probabilities_of_the_cpu(msimg, model, tmp_path):
    if not has_cuda():
        pytest.skip("no CUDA device")
    table = new_table(tmp_path / "table.csv")
    cpu, cuda = (rows_in(msimg("predict", model, table, "--device", name).out) for name in ("cpu", "cuda"))
    assert_allclose(probabilities_in(cuda), probabilities_in(cpu), atol=1e-4)
