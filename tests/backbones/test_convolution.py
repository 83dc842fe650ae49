import pytest
import torch
from torch.nn.functional import conv2d
from torch.testing import assert_close

from msimg_registry.backbones import convolution, fourier, narrow


@pytest.mark.parametrize("way", [fourier, narrow])
@pytest.mark.parametrize("kernel", [5, 11, 21])
@pytest.mark.parametrize("length", [1, 20, 44, 89, 300])
def test_values_and_gradients_equal_the_direct_convolution(way, kernel, length, monkeypatch):
    monkeypatch.setattr(convolution.Convolution, "_way", lambda *_: way)
    monkeypatch.setattr(fourier, "_TILES_AT_ONCE", 7)
    torch.manual_seed(0)
    layer = convolution.Convolution(5, 3, kernel).to(memory_format=torch.channels_last)
    batch, upstream = torch.randn(3, 5, 1, length, requires_grad=True), torch.randn(3, 3, 1, length)
    inputs = batch, layer.weight, layer.bias

    ours, theirs = layer(batch), conv2d(*inputs, padding=(0, kernel // 2))

    assert_close(ours, theirs, atol=1e-5, rtol=1e-5)
    gradients = (torch.autograd.grad(output, inputs, upstream) for output in (ours, theirs))
    assert_close(*gradients, atol=1e-4, rtol=1e-4)
