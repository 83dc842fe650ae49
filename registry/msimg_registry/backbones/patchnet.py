"""A light network made for patches.

The patches of a stack come from unrelated places in a run, so one small trunk looks at each patch alone,
and they meet only in the output layer, which knows the patch and the place in it of every feature.
"""

from torch import Tensor, nn

from msimg_cli.system.errors import MsimgError
from msimg_cli.training.network import Network, Recipe
from msimg_registry.backbones.wide_linear import WideLinear

RECIPE = Recipe(
    learning_rate=1e-3,
    weight_decay=1e-3,
    batch_size=16,
    epochs=48,
    augment=False,
    min_steps=60,
    fixed_layers=1,
)
ROWS, COLUMNS = 16, 32  # a patch is summed down to at most this many cells before the convolution
FILTERS, TIME_POOL, MZ_POOL = 8, 4, 2
_FAINT = 1e-3  # on the normalised scale; above it the network sees ratios


class _Summary(nn.Module):
    """Each patch averaged over cells, on a log scale."""

    def __init__(self, cell: tuple[int, int]) -> None:
        super().__init__()
        self.pool = nn.AvgPool2d(cell, ceil_mode=True)

    def forward(self, batch: Tensor) -> Tensor:
        return (self.pool(batch).relu() / _FAINT).log1p()


class _EachPatchAlone(nn.Sequential):
    """Its layers see a patch as a sample of one channel. The output is (samples, features)."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, 1)[:, None]).reshape(input.shape[0], -1)


def patchnet(shape: tuple[int, ...], n_classes: int, head: str) -> Network:
    if len(shape) != 3:
        raise MsimgError("patchnet takes patches or images, not spectra or peak lists; use lenet")
    patches, height, width = shape
    cell = -(-height // ROWS), -(-width // COLUMNS)
    features = patches * FILTERS * -(-height // (cell[0] * TIME_POOL)) * -(-width // (cell[1] * MZ_POOL))
    layers = _EachPatchAlone(
        nn.Conv2d(1, FILTERS, 3, padding=1, bias=False),
        nn.BatchNorm2d(FILTERS),
        nn.MaxPool2d((TIME_POOL, MZ_POOL), ceil_mode=True),  # retention time drifts; m/z hardly does
        nn.ReLU(),
    )
    trunk = nn.Sequential(_Summary(cell), layers)
    return Network(trunk, nn.Sequential(nn.Dropout(0.25), WideLinear(features, n_classes)), RECIPE)
