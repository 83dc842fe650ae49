"""msimg train"""

from typing import Annotated, Literal

from typer import Context, Option

from msimg_cli.commands import options
from msimg_cli.patches.settings import PatchSettings


def run(
    context: Context,
    dataset: options.DatasetPath,
    output: options.ModelOutput,
    backbone: Annotated[
        str,
        Option(metavar="NAME", help="A network from `msimg plugins`, or auto: the best of several models."),
    ] = "auto",
    representation: options.Representation = None,
    budget: Annotated[int | None, Option(min=1, metavar="N", help="Candidates that auto may try.")] = None,
    correct: options.Correct = "auto",
    target: options.Target = None,
    positive: options.Positive = None,
    sensitivity: options.Sensitivity = None,
    specificity: options.Specificity = None,
    prevalence: options.Prevalence = None,
    protocol: options.Protocol = None,
    folds: options.Folds = 5,
    repeats: options.Repeats = 10,
    ignore_groups: options.IgnoreGroups = False,
    group_by: options.GroupBy = None,
    permutations: options.Permutations = 0,
    head: options.Head = "compact",
    weights: Annotated[
        Literal["imagenet"] | None,
        Option(help="Start a 2D network from these weights. Default: from scratch."),
    ] = None,
    epochs: options.Epochs = None,
    batch_size: options.BatchSize = None,
    learning_rate: options.LearningRate = None,
    align: options.Align = False,
    patches: options.Patches = PatchSettings.patches,
    patch_size: options.PatchSize = PatchSettings.patch_size,
    window: options.Window = PatchSettings.window,
    intensity_threshold: options.IntensityThreshold = None,
    density_threshold: options.DensityThreshold = PatchSettings.density_threshold,
    candidates: options.Candidates = PatchSettings.candidates,
    min_peaks: options.MinPeaks = None,
    rank_by: options.RankBy = PatchSettings.rank_by,
    device: options.Device = "auto",
    seed: options.Seed = 0,
    force: options.Force = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Train a model, score it on samples that it has not seen, and write a model folder."""
    from msimg_cli import plugins
    from msimg_cli.datasets.dataset import open_dataset
    from msimg_cli.evaluation.result import Plan
    from msimg_cli.reports.terminal import print_summary
    from msimg_cli.system import parallel
    from msimg_cli.training.choice import choose_learner
    from msimg_cli.training.job import Job, train_model
    from msimg_cli.training.networks.settings import NetworkSettings

    plan = Plan(
        *(protocol, folds, repeats, seed, ignore_groups, group_by, permutations),
        *(target, positive, sensitivity, specificity, prevalence),
    )
    parallel.configure(jobs, cluster)
    patch_settings = PatchSettings(
        patches, patch_size, window, intensity_threshold, density_threshold, candidates, min_peaks, rank_by
    )
    learner = choose_learner(
        backbone,
        representation,
        plugins.RepresentationOptions(patch_settings, align),
        NetworkSettings(head, epochs, batch_size, learning_rate, device, weights),
        budget,
        correct,
    )
    job = Job(open_dataset(dataset), learner, plan, output, force, options.command_line(context))
    print_summary(train_model(job))
