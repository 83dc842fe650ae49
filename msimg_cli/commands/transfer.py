"""`msimg transfer`."""

from typing import Annotated, Literal

from typer import Context, Option

from msimg_cli.commands import options
from msimg_cli.patches.settings import PatchSettings

NewSubjects = Annotated[
    bool, Option("--new-subjects", help="Group names that earlier datasets also had are other subjects here.")
]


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
    positive: options.Positive = None,
    sensitivity: options.Sensitivity = None,
    specificity: options.Specificity = None,
    prevalence: options.Prevalence = None,
    new_subjects: NewSubjects = False,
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
    """Learn a dataset with pretrained weights, for any classes and any m/z axis."""
    import numpy as np

    from msimg_cli.datasets.dataset import open_dataset
    from msimg_cli.evaluation.result import Plan
    from msimg_cli.evaluation.settling import settle
    from msimg_cli.reports.terminal import print_summary
    from msimg_cli.system import parallel
    from msimg_cli.training.job import Job, train_model
    from msimg_cli.training.networks.settings import NetworkSettings
    from msimg_cli.training.transfer.choice import learner_on, note_unused
    from msimg_cli.training.transfer.trunks import descends, open_trunk, seen_subjects

    plan = Plan(
        *(protocol, folds, repeats, seed, ignore_groups, group_by, permutations),
        *(None, positive, sensitivity, specificity, prevalence),
    )
    parallel.configure(jobs, cluster)
    settings = NetworkSettings(head, epochs, batch_size, learning_rate, device)
    target = settle(open_dataset(dataset), plan)
    trunk = open_trunk(source, backbone, seed, descends(freeze, settings))
    chosen = trunk.options(patches, patch_size, rank_by, align)
    learner = learner_on(trunk, freeze, representation, chosen, settings, target)
    if not descends(freeze, learner.settings):
        note_unused(settings)
    unscored = (
        trunk.trained_on if new_subjects else np.union1d(trunk.trained_on, seen_subjects(trunk, target))
    )
    command = options.command_line(context)
    job = Job(target, learner, plan, output, force, command, trunk.lineage, unscored, earlier=trunk.folder)
    print_summary(train_model(job))
