import pytest
import torch
from torch import nn
from torch.nn.functional import conv2d
from torch.testing import assert_close

from msimg_cli.system.errors import MsimgError
from msimg_cli.training.networks.weights import adapt_stem, load_trunk


@pytest.mark.parametrize(("old", "new"), [(3, 1), (3, 2), (3, 3), (3, 64), (64, 16), (1, 5)])
def test_an_adapted_stem_gives_the_same_output_on_a_grey_image(old, new):
    torch.manual_seed(0)
    weight, grey = torch.randn(4, old, 3, 3), torch.rand(1, 1, 8, 8)
    expected = conv2d(grey.repeat(1, old, 1, 1), weight)
    assert_close(conv2d(grey.repeat(1, new, 1, 1), adapt_stem(weight, new)), expected, atol=1e-4, rtol=1e-4)


def test_kernels_are_dealt_out_in_turn():
    assert adapt_stem(torch.tensor([6.0, 10, 7]).view(1, 3, 1, 1), 5).flatten().tolist() == [3, 5, 7, 3, 5]


def test_weights_of_another_network_are_refused():
    with pytest.raises(MsimgError, match=r"other: its weights do not fit .* at weight"):
        load_trunk(nn.Conv2d(1, 4, 3), nn.Conv2d(1, 4, 5).state_dict(), "other")
