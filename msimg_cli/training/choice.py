"""The learner that a backbone's name stands for."""

from msimg_cli import plugins
from msimg_cli.evaluation.learner import Learner
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.system.console import note
from msimg_cli.system.errors import UsageError
from msimg_cli.training.networks.settings import NetworkSettings


def choose_learner(
    backbone: str,
    representation: str | None,
    options: RepresentationOptions,
    settings: NetworkSettings,
    budget: int | None = None,
    correct: str = "auto",
) -> Learner:
    representation = representation and plugins.canonical_name("representations", representation)
    if backbone.lower() != "auto":
        if budget:
            raise UsageError("--budget counts the candidates of --backbone auto")
        if correct not in ("auto", "none"):
            raise UsageError(f"--correct {correct} is a part of --backbone auto")
        backbone = plugins.canonical_name("backbones", backbone)
        from msimg_cli.training.networks.learner import NetworkLearner

        return NetworkLearner(backbone, representation, options, settings)
    from msimg_cli.training.auto.learner import AutoLearner

    if settings != NetworkSettings(device=settings.device):
        note("auto sets up its own candidates; options such as --epochs apply to a named --backbone")
    return AutoLearner(budget, options, representation, settings.device, correct)
