"""A backbone for spectra: one convolution under a linear head."""

from torch import nn

from msimg_cli import MsimgError
from msimg_cli.training.network import Network, Recipe

FILTERS, STRIDE = 8, 4


def tinynet(shape: tuple[int, ...], n_classes: int, head: str) -> Network:
    if len(shape) != 1:
        raise MsimgError("tinynet takes spectra, not images or patches")
    trunk = nn.Sequential(
        nn.Flatten(1, 2),  # a spectrum arrives as (batch, 1, 1, length)
        nn.Conv1d(1, FILTERS, kernel_size=9, stride=STRIDE, padding=4),
        nn.ReLU(),
    )
    positions = -(-shape[0] // STRIDE)
    linear = nn.Sequential(nn.Flatten(), nn.Linear(FILTERS * positions, n_classes))
    return Network(trunk, linear, Recipe(learning_rate=3e-3, batch_size=16, epochs=20))
