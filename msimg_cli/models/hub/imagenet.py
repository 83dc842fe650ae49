"""ImageNet weights for the 2D backbones, each pinned to a commit and a hash."""

from msimg_cli.models.hub.address import Address
from msimg_cli.models.model import sha256
from msimg_cli.system.arrays import Arrays, copied, read_arrays
from msimg_cli.system.errors import UsageError

# timm's checkpoints of these three have torchvision's parameter names. Its EfficientNet does not.
SOURCES = {
    "resnet18": (
        Address("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"),
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "resnet50": (
        Address("timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef"),
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "densenet121": (
        Address("timm/densenet121.tv_in1k", "f0d0f2698a02cb133b09d48396db6e1e46fe9f3b"),
        "c894c6d9caa317a8ca1942986dee7a16a86c77734a4d691d2abe05389cfef358",
    ),
}


def imagenet_weights(backbone: str) -> Arrays:
    """The whole state of torchvision's network of that name, with its three-channel stem."""
    if backbone not in SOURCES:
        raise UsageError(f"{backbone} has no ImageNet weights; these do: {', '.join(SOURCES)}")
    from msimg_cli.models.hub.client import fetch

    address, expected = SOURCES[backbone]
    return copied(read_arrays(fetch(address, "model.safetensors", lambda path: sha256(path) == expected))[0])
