"""A light network made for patches.

The patches of a stack come from unrelated places in a run, so one small trunk looks at each patch alone,
and they meet only in the output layer, which knows the patch and the place in it of every feature.
"""

from torch import Tensor, nn

from msimg_cli.errors import MsimgError
from msimg_cli.training.network import Network, Recipe
from msimg_registry.backbones.heads import WideLinear

RECIPE = Recipe(learning_rate=1e-3, weight_decay=1e-3, batch_size=16, epochs=48, augment=False, min_steps=60)
ROWS, COLUMNS = 16, 32  # a patch is summed down to at most this many cells before the convolution
FILTERS, TIME_POOL, MZ_POOL = 8, 4, 2
_FAINT = 1e-3  # on the normalised scale; above it the network sees ratios


class _EachPatchAlone(nn.Module):
    """(samples, patches, height, width) to (samples × patches, 1, rows, columns), on a log scale."""

    def __init__(self, cell: tuple[int, int]) -> None:
        super().__init__()
        self.pool = nn.AvgPool2d(cell, ceil_mode=True)

    def forward(self, batch: Tensor) -> Tensor:
        pooled = self.pool(batch)
        return (pooled.relu() / _FAINT).log1p().reshape(-1, 1, *pooled.shape[2:])


class _Regroup(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, batch: Tensor) -> Tensor:
        return batch.reshape(-1, self.width)


def patchnet(shape: tuple[int, ...], n_classes: int, head: str) -> Network:
    if len(shape) != 3:
        raise MsimgError("patchnet takes patches or images, not spectra or peak lists; use lenet")
    patches, height, width = shape
    cell = -(-height // ROWS), -(-width // COLUMNS)
    features = patches * FILTERS * -(-height // (cell[0] * TIME_POOL)) * -(-width // (cell[1] * MZ_POOL))
    trunk = nn.Sequential(
        _EachPatchAlone(cell),
        nn.Conv2d(1, FILTERS, 3, padding=1, bias=False),
        nn.BatchNorm2d(FILTERS),
        nn.MaxPool2d((TIME_POOL, MZ_POOL), ceil_mode=True),  # retention time drifts; m/z hardly does
        nn.ReLU(),
        _Regroup(features),
    )
    return Network(trunk, nn.Sequential(nn.Dropout(0.25), WideLinear(features, n_classes)), RECIPE)
