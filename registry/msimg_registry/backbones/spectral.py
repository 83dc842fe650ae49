"""The three 1D networks of Seddiki et al. (2020), with their published heads or a compact one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from torch import nn

from msimg_cli.system.errors import MsimgError
from msimg_cli.training.network import Network, Recipe
from msimg_registry.backbones.norm_pool import NormPool
from msimg_registry.backbones.wide_linear import WideLinear

PAPER_RECIPE = Recipe(
    learning_rate=1e-3,
    weight_decay=0,
    batch_size=256,
    epochs=50,
    slow_after=10,
    stop_after=20,
    keep_best="accuracy",
    min_steps=0,
)
COMPACT_RECIPE = replace(
    PAPER_RECIPE, batch_size=32, slow_after=5, stop_after=10, keep_best="loss", min_steps=150
)
COMPACT_CHANNELS = 8
LEAK = 0.3  # Keras's default

Layers = list[nn.Module]


def _convolution(channels: int, filters: int, kernel: int) -> nn.Conv2d:
    """Along the last axis of (samples, channels, 1, length), with same padding."""
    return nn.Conv2d(channels, filters, (1, kernel), padding=(0, kernel // 2))


def _rectified(channels: int, filters: int, kernel: int, pool: bool = True) -> Layers:
    return [_convolution(channels, filters, kernel), NormPool(filters, rectify=True, pool=pool)]


def _leaky(channels: int, filters: int, kernel: int) -> Layers:
    return [_convolution(channels, filters, kernel), NormPool(filters, slope=LEAK)]


def _he_normal(module: nn.Module) -> None:
    if isinstance(module, nn.Conv2d | nn.Linear) and not isinstance(module, WideLinear):
        nn.init.kaiming_normal_(module.weight)
        if module.bias is not None:
            nn.init.zeros_(module.bias)


def _compact_head(channels: int, length: int, n_classes: int) -> Layers:
    """Fewer channels, but every position: the output layer still knows a peak's m/z."""
    mix = nn.Conv2d(channels, COMPACT_CHANNELS, 1)
    return [mix, nn.Flatten(), nn.Dropout(0.25), WideLinear(COMPACT_CHANNELS * length, n_classes)]


def _backbone(
    name: str, trunk: Callable[[], Layers], dense: Sequence[tuple[int, bool, float]]
) -> Callable[[tuple[int, ...], int, str], Network]:
    """`dense` is the published head: each hidden layer's width, whether it has ReLU, and its dropout."""

    def build(shape: tuple[int, ...], n_classes: int, head: str) -> Network:
        if len(shape) != 1:
            raise MsimgError(
                f"{name} takes spectra or peak lists, not images or patches; use patchnet or resnet50"
            )
        layers = trunk()
        channels = [layer.out_channels for layer in layers if isinstance(layer, nn.Conv2d)][-1]
        length = -(-shape[0] // math.prod(layer.step for layer in layers if isinstance(layer, NormPool)))
        if head == "paper":
            widths = [channels * length, *(width for width, _, _ in dense)]
            top: Layers = [nn.Flatten()]
            for inputs, (width, rectified, dropout) in zip(widths, dense, strict=False):
                top += [
                    nn.Linear(inputs, width),
                    nn.ReLU() if rectified else nn.Identity(),
                    nn.Dropout(dropout),
                ]
            top.append(nn.Linear(widths[-1], n_classes))
        else:
            top = _compact_head(channels, length, n_classes)
        recipe = PAPER_RECIPE if head == "paper" else COMPACT_RECIPE
        return Network(nn.Sequential(*layers), nn.Sequential(*top), recipe).apply(_he_normal)

    return build


def _lecun_trunk() -> Layers:
    return [*_rectified(1, 6, 21), *_rectified(6, 16, 5)]


def _lenet_trunk() -> Layers:
    return [*_leaky(1, 16, 21), *_leaky(16, 32, 11), *_leaky(32, 64, 5)]


def _vgg9_trunk() -> Layers:
    layers: Layers = []
    for channels, filters, kernel in (1, 64, 21), (64, 128, 11), (128, 256, 5):
        layers += [*_rectified(channels, filters, kernel, pool=False), *_rectified(filters, filters, kernel)]
    return layers


lecun = _backbone("lecun", _lecun_trunk, [(120, True, 0), (84, False, 0)])
lenet = _backbone("lenet", _lenet_trunk, [(2050, True, 0.5)])
vgg9 = _backbone("vgg9", _vgg9_trunk, [(4096, True, 0.5)] * 2)
