import pytest
import torch
from torch.testing import assert_close

from msimg_cli import plugins
from msimg_cli.training.transfer.freezing import freeze

LAST = {
    ("lecun", (50,)): ["2.weight", "2.bias"],
    ("vgg9", (50,)): ["10.weight", "10.bias"],
    ("resnet18", (3, 32, 32)): ["layer4.1.conv2.weight"],
    ("densenet121", (3, 32, 32)): ["features.denseblock4.denselayer16.conv2.weight"],
    ("efficientnet-b0", (3, 32, 32)): ["features.8.0.weight"],
    ("patchnet", (3, 32, 32)): ["1.0.weight"],
}


@pytest.mark.parametrize(("name", "shape"), LAST)
def test_the_two_parts_are_the_network_and_only_its_last_convolution_is_free(name, shape):
    network, batch = plugins.load("backbones", name)(shape, 2, "compact").eval(), torch.rand(2, *shape)
    expected = network.features(batch)

    frozen, rest = freeze(network, "all-but-last")

    kept = frozen(batch)
    assert len(kept) == 2 and not kept.requires_grad
    assert_close(rest.train().features(kept), expected, atol=0, rtol=0)
    assert [key for key, value in network.trunk.named_parameters() if value.requires_grad] == LAST[
        name, shape
    ]
    assert not any(layer.training for layer in network.train().trunk.modules())
