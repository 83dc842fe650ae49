"""torchvision's networks, with a stem of as many channels as patches, and their 1D versions for vectors.

Trunks keep torchvision's parameter names, so that published weights load as they are.
"""

from collections import OrderedDict
from typing import Any

from torch import nn
from torchvision import models

from msimg_cli.system.errors import MsimgError
from msimg_cli.training.network import Network

_DENSENET_LEAST_SIDE = 29  # its last pooling needs two cells to average


def _along_one_axis(value: Any, neutral: int) -> tuple[int, int]:
    return neutral, value if isinstance(value, int) else value[1]


def _reshape_kernels(trunk: nn.Module, shape: tuple[int, ...]) -> None:
    """Give the stem the input's channels and, for a vector, every kernel a height of one."""
    is_vector = len(shape) == 1
    layers = [m for m in trunk.modules() if isinstance(m, nn.Conv2d | nn.MaxPool2d | nn.AvgPool2d)]
    stem = next(layer for layer in layers if isinstance(layer, nn.Conv2d))
    stem.in_channels = 1 if is_vector else shape[0]
    for layer in layers if is_vector else [stem]:
        if is_vector:
            for name, neutral in (("kernel_size", 1), ("stride", 1), ("padding", 0)):
                setattr(layer, name, _along_one_axis(getattr(layer, name), neutral))
        if isinstance(layer, nn.Conv2d):
            size = layer.out_channels, layer.in_channels // layer.groups, *layer.kernel_size
            layer.weight = nn.Parameter(nn.init.kaiming_normal_(layer.weight.new_empty(size), mode="fan_out"))


def _network(layers: dict[str, nn.Module], head: nn.Module, shape: tuple[int, ...]) -> Network:
    trunk = nn.Sequential(OrderedDict(layers, avgpool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten()))
    _reshape_kernels(trunk, shape)
    return Network(trunk, head)


def _resnet(model: nn.Module, shape: tuple[int, ...]) -> Network:
    # ReLU commutes with max-pooling, and after it has a quarter of the cells to visit.
    names = "conv1", "bn1", "maxpool", "relu", "layer1", "layer2", "layer3", "layer4"
    return _network({name: model.get_submodule(name) for name in names}, model.get_submodule("fc"), shape)


def resnet18(shape: tuple[int, ...], n_classes: int, head: str) -> Network:
    return _resnet(models.resnet18(num_classes=n_classes), shape)


def resnet50(shape: tuple[int, ...], n_classes: int, head: str) -> Network:
    return _resnet(models.resnet50(num_classes=n_classes), shape)


def densenet121(shape: tuple[int, ...], n_classes: int, head: str) -> Network:
    side = min(shape[-2:])
    if side < _DENSENET_LEAST_SIDE:
        raise MsimgError(
            f"densenet121 needs at least {_DENSENET_LEAST_SIDE} cells a side, and the input has {side}; "
            "use larger patches or another backbone"
        )
    model = models.densenet121(num_classes=n_classes)
    return _network({"features": model.features, "relu": nn.ReLU(inplace=True)}, model.classifier, shape)


def efficientnet_b0(shape: tuple[int, ...], n_classes: int, head: str) -> Network:
    model = models.efficientnet_b0(num_classes=n_classes)
    return _network({"features": model.features}, model.classifier, shape)
