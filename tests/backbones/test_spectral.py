import pytest
import torch
from torch import nn
from torch.testing import assert_close

from msimg_cli.system.errors import MsimgError
from msimg_cli.training.network import parameter_count
from msimg_cli.training.networks.devices import CPU, place
from msimg_registry.backbones import spectral


def described(name):
    """The trunks as the paper words them, in torch's own layers."""

    def convolution(channels, filters, kernel):
        return nn.Conv1d(channels, filters, kernel, padding="same")

    def rectified(channels, filters, kernel):
        return [convolution(channels, filters, kernel), nn.ReLU(), nn.BatchNorm1d(filters)]

    def leaky(channels, filters, kernel):
        return [convolution(channels, filters, kernel), nn.BatchNorm1d(filters), nn.LeakyReLU(0.3), pool]

    def double(channels, filters, kernel):
        return [*rectified(channels, filters, kernel), *rectified(filters, filters, kernel), pool]

    pool = nn.MaxPool1d(2, ceil_mode=True)
    if name == "lecun":
        return nn.Sequential(*rectified(1, 6, 21), pool, *rectified(6, 16, 5), pool)
    block, widths = (leaky, (16, 32, 64)) if name == "lenet" else (double, (64, 128, 256))
    return nn.Sequential(*block(1, widths[0], 21), *block(*widths[:2], 11), *block(*widths[1:], 5))


@pytest.mark.parametrize(("name", "millions"), [("lecun", 7.2), ("lenet", 246), ("vgg9", 1984)])
def test_published_parameter_counts_at_15000_bins(name, millions):
    with torch.device("meta"):
        published, compact = (getattr(spectral, name)((15_000,), 2, head) for head in ("paper", "compact"))
    assert round(parameter_count(published) / 1e6, 1 if millions < 10 else 0) == millions
    assert parameter_count(compact.head) < 100_000


def test_the_trunk_of_lenet_has_16544_parameters():
    assert parameter_count(spectral.lenet((10,), 2, "compact").trunk) == 16_544


@pytest.mark.parametrize("name", ["lecun", "lenet", "vgg9"])
def test_outputs_and_gradients_equal_the_described_trunk(name):
    torch.manual_seed(0)
    ours, theirs = place(getattr(spectral, name)((37,), 2, "compact"), CPU), described(name).double()
    pairs = list(zip(ours.trunk.parameters(), theirs.parameters(), strict=True))
    for own, plain in pairs:
        plain.data.copy_(own.view(plain.shape))
    batch = torch.rand(6, 37)

    got, expected = ours.features(batch)[:, :, 0], theirs(batch[:, None].double())
    upstream = torch.randn(got.shape)
    got.backward(upstream)
    expected.backward(upstream.double())

    assert_close(got, expected.float(), atol=1e-3, rtol=1e-3)
    own, plain = (torch.cat([pair[side].grad.flatten() for pair in pairs]) for side in (0, 1))
    assert (own - plain).norm() < 0.05 * plain.norm()  # rounding may decide a near tie in pooling otherwise
    assert_close(ours.eval().features(batch)[:, :, 0], theirs.eval()(batch[:, None].double()).float())


@pytest.mark.parametrize("head", ["compact", "paper"])
@pytest.mark.parametrize("length", [1, 2, 9, 33])
def test_any_length_trains(head, length):
    logits = place(spectral.lenet((length,), 3, head), CPU)(torch.rand(4, length))
    logits.sum().backward()
    assert logits.shape == (4, 3)


def test_the_compact_head_knows_where_a_peak_lies():
    torch.manual_seed(0)
    network = spectral.lenet((400,), 2, "compact").eval()
    nn.init.normal_(network.head[-1].weight)
    here, there = network(torch.eye(400)[[160, 240]])
    assert (here - there).abs().max() > 0.1


def test_patches_are_refused():
    with pytest.raises(MsimgError, match="lecun takes spectra"):
        spectral.lecun((4, 16, 16), 2, "compact")
