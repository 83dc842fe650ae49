import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from msimg_registry.backbones.norm_pool import NormPool

LAYOUTS = pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)


@LAYOUTS
@given(
    st.sampled_from([1, 6, 16, 37]),
    st.sampled_from([2, 7, 128, 301]),
    st.booleans(),
    st.sampled_from([0.3, 1.0]),
    st.booleans(),
)
def test_fused_training_equals_the_separate_layers(layout, channels, length, rectify, slope, pool):
    torch.manual_seed(0)
    fused, norm = NormPool(channels, rectify, slope, pool), nn.BatchNorm2d(channels)
    nn.init.normal_(fused.weight)  # a negative gain makes the smaller neighbour win
    nn.init.normal_(fused.bias)
    norm.load_state_dict(fused.state_dict())
    first = nn.ReLU() if rectify else nn.Identity()
    last = nn.MaxPool2d((1, 2), ceil_mode=True) if pool else nn.Identity()
    plain = nn.Sequential(first, norm, nn.LeakyReLU(slope), last).double()
    batch = (torch.randn(4, channels, 1, length) * 3).round().add(1)  # with ties
    batch = batch.contiguous(memory_format=layout).requires_grad_()
    wide = batch.detach().double().requires_grad_()

    ours, theirs = fused(batch), plain(wide)
    upstream = torch.randn(theirs.shape)
    ours.backward(upstream)
    theirs.backward(upstream.double())

    pairs = [(ours, theirs), (batch.grad, wide.grad)]
    pairs += [(fused.weight.grad, norm.weight.grad), (fused.bias.grad, norm.bias.grad)]
    pairs += [(fused.running_mean, norm.running_mean), (fused.running_var, norm.running_var)]
    pairs += [(fused.eval()(batch), plain.eval()(wide))]
    with torch.inference_mode():
        pairs += [(fused(batch), plain(wide))]
    for got, expected in pairs:
        assert_close(got, expected.float(), atol=1e-4, rtol=1e-4)


@LAYOUTS
def test_a_small_variance_survives_a_large_mean(layout):
    torch.manual_seed(0)
    batch, layer = (1000 + torch.randn(8, 4, 1, 5000)).contiguous(memory_format=layout), NormPool(4)
    layer.momentum = 1
    layer(batch)
    assert_close(layer.running_var, batch.double().var(dim=(0, 2, 3)).float(), atol=1e-4, rtol=0)
