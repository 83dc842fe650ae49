"""`msimg transfer`."""

from typing import Annotated, Literal

from typer import Context, Option

from msimg_cli.commands import options
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.system.console import note


def run(
    context: Context,
    dataset: options.DatasetPath,
    output: options.ModelOutput,
    source: Annotated[str, Option("--from", metavar="MODEL", help=options.SOURCE_HELP)],
    freeze: Annotated[
        Literal["all", "all-but-last", "none"],
        Option(help="The convolutions of the trunk that stay as they are."),
    ] = "all",
    backbone: options.SourceBackbone = None,
    head: options.NewHead = "ridge",
    representation: options.Representation = None,
    protocol: options.Protocol = None,
    folds: options.Folds = 5,
    repeats: options.Repeats = 10,
    ignore_groups: options.IgnoreGroups = False,
    group_by: options.GroupBy = None,
    permutations: options.Permutations = 0,
    epochs: options.Epochs = None,
    batch_size: options.BatchSize = None,
    learning_rate: options.LearningRate = None,
    align: options.Align = False,
    patches: options.SourcePatches = None,
    patch_size: options.SourcePatchSize = None,
    rank_by: options.RankBy = PatchSettings.rank_by,
    device: options.Device = "auto",
    seed: options.Seed = 0,
    force: options.Force = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Train a new head on the trunk of a trained network, for any classes and any m/z axis."""
    from msimg_cli import plugins
    from msimg_cli.datasets.dataset import open_dataset
    from msimg_cli.evaluation.result import Plan
    from msimg_cli.reports.terminal import print_summary
    from msimg_cli.system import parallel
    from msimg_cli.training.job import Job, train_model
    from msimg_cli.training.networks.settings import NetworkSettings
    from msimg_cli.training.transfer.learner import TransferLearner
    from msimg_cli.training.transfer.trunks import open_trunk

    parallel.configure(jobs, cluster)
    samples, trunk = open_dataset(dataset), open_trunk(source, backbone, seed)
    learner = TransferLearner(
        trunk,
        freeze,
        representation and plugins.canonical_name("representations", representation),
        trunk.options(patches, patch_size, rank_by, align),
        NetworkSettings(head, epochs, batch_size, learning_rate, device),
    ).suited_to(samples)
    if (epochs or batch_size or learning_rate) and not learner.descends:
        note("a ridge head on a frozen trunk is solved, not trained: --epochs and the like have no effect")
    plan = Plan(protocol, folds, repeats, seed, ignore_groups, group_by, permutations)
    command = options.command_line(context)
    print_summary(
        train_model(Job(samples, learner, plan, output, force, command, trunk.lineage, trunk.trained_on))
    )
