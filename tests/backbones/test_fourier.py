import pytest
import torch
from torch.nn.functional import conv2d
from torch.testing import assert_close

from msimg_registry.backbones import fourier


@pytest.mark.parametrize("kernel", [5, 11, 21])
@pytest.mark.parametrize("length", [1, 20, 44, 89, 300])
def test_values_and_gradients_equal_the_direct_convolution(kernel, length, monkeypatch):
    for name, value in ("_LEAST_WEIGHTS", 0), ("_LEAST_POSITIONS", 0), ("_TILES_AT_ONCE", 7):
        monkeypatch.setattr(fourier, name, value)
    torch.manual_seed(0)
    layer = fourier.Convolution(5, 3, kernel)
    batch, upstream = torch.randn(3, 5, 1, length, requires_grad=True), torch.randn(3, 3, 1, length)
    inputs = batch, layer.weight, layer.bias

    ours, theirs = layer(batch), conv2d(*inputs, padding=(0, kernel // 2))

    assert "Convolution" not in ours.grad_fn.name()
    assert_close(ours, theirs, atol=1e-5, rtol=1e-5)
    gradients = (torch.autograd.grad(output, inputs, upstream) for output in (ours, theirs))
    assert_close(*gradients, atol=1e-4, rtol=1e-4)
