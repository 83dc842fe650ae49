import pytest
import torch

from msimg_cli.system.errors import MsimgError
from msimg_registry.backbones.patchnet import patchnet


def test_a_patch_changes_only_its_own_features():
    torch.manual_seed(0)
    network, batch = patchnet((5, 50, 50), 2, "compact").eval(), torch.rand(1, 5, 50, 50).repeat(2, 1, 1, 1)
    batch[1, 3] *= 0.01
    one, other = network.features(batch).view(2, 5, -1)
    assert (one != other).any(dim=1).tolist() == [False, False, False, True, False]


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 7, 7), (2, 33, 65), (1, 224, 224)])
def test_any_shape(shape):
    assert patchnet(shape, 4, "compact")(torch.rand(2, *shape)).shape == (2, 4)


def test_spectra_are_refused():
    with pytest.raises(MsimgError, match="patchnet takes patches"):
        patchnet((100,), 2, "compact")
