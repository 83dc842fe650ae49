import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from builders.networks import random_stack
from msimg_cli.training.network import Network, Recipe
from msimg_cli.training.networks import trainer as module
from msimg_cli.training.networks.devices import CPU
from msimg_cli.training.networks.trainer import Examples, Trainer


def small_network(**recipe):
    torch.manual_seed(0)
    trunk = nn.Sequential(nn.Conv2d(2, 3, 3, bias=False), nn.BatchNorm2d(3), nn.ReLU(), nn.Flatten())
    return Network(trunk, nn.Linear(3 * 18 * 18, 2), Recipe(**recipe))


STACKS = [random_stack((2, 20, 20), seed) for seed in range(8)]
EXAMPLES = Examples(STACKS, np.array([0, 0, 0, 0, 0, 0, 1, 1]), np.arange(8))
DENSE, TARGETS = torch.from_numpy(np.array(STACKS)), torch.from_numpy(EXAMPLES.targets)


def test_epochs_equal_a_plain_loop():
    ours = small_network(augment=False, weight_decay=0.1)
    theirs, weights = copy.deepcopy(ours), np.array([2 / 3, 2], np.float32)
    trainer = Trainer(ours, weights, CPU, 0)
    adam = torch.optim.Adam(theirs.parameters(), 1e-3, weight_decay=0.1)
    for _ in range(3):
        adam.zero_grad()
        loss = nn.CrossEntropyLoss(torch.from_numpy(weights))(theirs(DENSE), TARGETS)
        loss.backward()
        adam.step()
        assert trainer.run_epoch(EXAMPLES, (1e-3, 1e-3)) == pytest.approx(loss.item(), rel=1e-4)
    assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-5, rtol=1e-4)


def test_batch_norm_statistics_are_those_of_the_present_weights():
    network = small_network(augment=False)
    Trainer(network, np.ones(2), CPU, 0).measure_norms(EXAMPLES, 8)
    convolved = network.trunk[0](DENSE)
    assert_close(network.trunk[1].running_mean, convolved.mean(dim=(0, 2, 3)))
    assert_close(network.trunk[1].running_var, convolved.var(dim=(0, 2, 3)))


def test_validation_is_not_augmented():
    network = small_network()
    figures = Trainer(network, np.ones(2), CPU, 0).validate(EXAMPLES)
    logits = network(DENSE)
    assert figures["validation_loss"] == pytest.approx(nn.CrossEntropyLoss()(logits, TARGETS).item())
    assert figures["validation_accuracy"] == (logits.argmax(dim=1) == TARGETS).float().mean()


@pytest.mark.parametrize("large", ["_LARGE_TRUNK", "_LARGE_HEAD"])
def test_mixed_precision_learns_as_float32_does(large, monkeypatch):
    def losses():
        trainer = Trainer(small_network(), np.ones(2), CPU, 0)
        return [trainer.run_epoch(EXAMPLES, (1e-3, 1e-3)) for _ in range(3)]

    exact = losses()
    monkeypatch.setattr(module, "half_precision", lambda _: torch.bfloat16)
    monkeypatch.setattr(module, large, 0)
    assert exact != losses() == pytest.approx(exact, abs=0.02)


def test_no_operation_of_a_step_would_make_a_gpu_wait():
    """torch tags the operations whose result the host must have before it can go on."""
    names, waiting = set(), set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), named=None):
            names.add(operation.name())
            waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags)
            if waits and "output_size" not in (named or {}):
                waiting.add(operation.name())
            return operation(*arguments, **(named or {}))

    trainer = Trainer(small_network(), np.ones(2), CPU, 0)
    with Watch():
        loss = trainer.step(EXAMPLES, EXAMPLES.rows, 1e-3, np.random.default_rng(0))
        assert not waiting and {"aten::index_put_", "aten::_fused_adam_"} <= names
        float(loss)
    assert waiting == {"aten::_local_scalar_dense"}
