import numpy as np
import pytest
import torch
import torchvision
from torch.testing import assert_close

from builders.networks import random_stack
from msimg_cli import plugins
from msimg_cli.models.runtime import Graph
from msimg_cli.system.errors import MsimgError
from msimg_cli.training.network import parameter_count
from msimg_cli.training.networks.classifier import NetworkClassifier
from msimg_cli.training.networks.trainer import Examples, Trainer
from msimg_cli.training.networks.weights import load_trunk

NAMES = ["resnet50", "densenet121", "efficientnet-b0"]


@pytest.mark.parametrize("name", NAMES)
def test_the_network_is_torchvisions(name):
    torch.manual_seed(0)
    theirs = torchvision.models.get_model(name.replace("-", "_"), num_classes=3)
    ours, batch = plugins.load("backbones", name)((3, 48, 48), 3, "compact"), torch.rand(4, 3, 48, 48)
    load_trunk(ours.trunk, theirs.state_dict(), "torchvision")
    ours.head.load_state_dict((theirs.fc if name == "resnet50" else theirs.classifier).state_dict())

    outputs = []
    for network in ours, theirs:  # with the batch's own statistics, or little would reach the head
        torch.manual_seed(1)
        with torch.no_grad():
            outputs.append(network(batch))

    assert parameter_count(ours) == parameter_count(theirs)
    assert_close(*outputs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_a_vector_gets_one_dimensional_kernels(name):
    network = plugins.load("backbones", name)((75,), 3, "compact")
    assert {layer.kernel_size[0] for layer in network.modules() if isinstance(layer, torch.nn.Conv2d)} == {1}
    assert network(torch.rand(2, 75)).shape == (2, 3)


def test_a_trained_network_and_its_onnx_graph_agree():
    torch.manual_seed(0)
    name, shape = "resnet18", (2, 16, 16)
    features = [random_stack(shape, seed, 0.1) for seed in range(8)]
    network = plugins.load("backbones", name)(shape, 2, "compact")
    trainer = Trainer(network, np.ones(2), torch.device("cpu"), 0)
    examples = Examples(features, np.arange(8) % 2, np.arange(8))
    trainer.run_epoch(examples, (1e-4, 1e-4))
    trainer.measure_norms(examples, 8)
    classifier = NetworkClassifier(network, name, "compact", shape)

    expected, content = classifier.probabilities(features), classifier.to_onnx()

    assert np.ptp(expected[:, 0]) > 0.01 and b"site-packages" not in content
    np.testing.assert_allclose(Graph(content).run(features), expected, atol=1e-3)


def test_densenet_names_its_least_size():
    with pytest.raises(MsimgError, match="at least 29 cells"):
        plugins.load("backbones", "densenet121")((4, 16, 16), 2, "compact")
