"""`msimg cumulate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from msimg_cli.commands import options
from msimg_cli.commands.transfer import NewSubjects
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.system.errors import UsageError


def run(
    context: Context,
    datasets: Annotated[
        list[Path], Argument(metavar="DATASET...", help="The chain, oldest first. The last is the target.")
    ],
    output: options.ModelOutput,
    source: Annotated[
        str | None, Option("--from", metavar="MODEL", help=f"{options.SOURCE_HELP} Default: from scratch.")
    ] = None,
    scenario: Annotated[
        Literal["A", "B"],
        Option(
            case_sensitive=False, help="On the target, A freezes the trunk and B trains its last convolution."
        ),
    ] = "A",
    compare: Annotated[
        bool,
        Option("--compare", help="Also score scratch, an untrained trunk and transfer on the same folds."),
    ] = False,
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
    """Train one trunk through several datasets in turn, then a head on the last."""
    if len(datasets) < 2 and not source:
        raise UsageError("give two datasets or more, or --from MODEL; `msimg train` learns from a single one")
    from msimg_cli.datasets.dataset import open_dataset
    from msimg_cli.evaluation.result import Plan
    from msimg_cli.evaluation.settling import settle
    from msimg_cli.reports.terminal import print_summary
    from msimg_cli.system import parallel
    from msimg_cli.training.networks.settings import Freeze, NetworkSettings
    from msimg_cli.training.pretrained.design import FEWSHOT
    from msimg_cli.training.transfer.choice import learner_on, note_unused
    from msimg_cli.training.transfer.cumulative import Cumulation, cumulate
    from msimg_cli.training.transfer.trunks import descends, open_trunk

    plan = Plan(
        *(protocol, folds, repeats, seed, ignore_groups, group_by, permutations),
        *(None, positive, sensitivity, specificity, prevalence),
    )
    parallel.configure(jobs, cluster)
    settings = NetworkSettings(head, epochs, batch_size, learning_rate, device)
    freeze: Freeze = "all" if scenario == "A" else "all-but-last"
    *earlier, last = map(open_dataset, datasets)
    target = settle(last, plan)
    trunk = open_trunk(source or "untrained:", backbone, seed, descends(freeze, settings))
    chosen = trunk.options(patches, patch_size, rank_by, align)
    learner = learner_on(trunk, freeze, representation, chosen, settings, target)
    if trunk.backbone == FEWSHOT:
        note_unused(settings)
    cumulation = Cumulation(earlier, target, learner, plan, compare, new_subjects)
    print_summary(cumulate(cumulation, output, force, options.command_line(context)))
