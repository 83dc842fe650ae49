"""`msimg baseline`."""

import warnings
from typing import Annotated, Literal

from typer import Context, Option

from msimg_cli.commands import options


def run(
    context: Context,
    dataset: options.DatasetPath,
    output: options.ModelOutput,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="rf, svm, lda, logistic, plsda, or a plugin's name. With --target: pls."),
    ] = None,
    preprocess: Annotated[
        Literal["none", "maldiquant"],
        Option(help="maldiquant: log, SNIP baseline, unit area, warping and peak detection. Spectra only."),
    ] = "none",
    tune: Annotated[
        bool, Option("--tune", help="Choose the model's settings by a grid search inside each fold.")
    ] = False,
    representation: options.Representation = None,
    align: options.Align = False,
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
    seed: options.Seed = 0,
    force: options.Force = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Train and score a classical model: on scaled spectra, or on the peak lists of runs."""
    from msimg_cli import plugins
    from msimg_cli.datasets.dataset import open_dataset
    from msimg_cli.evaluation.result import Plan
    from msimg_cli.reports.terminal import print_summary
    from msimg_cli.system import parallel
    from msimg_cli.system.errors import UsageError
    from msimg_cli.training.baseline import BaselineLearner, default_representation
    from msimg_cli.training.job import Job, train_model

    if preprocess != "none" and representation not in (None, preprocess):
        raise UsageError(f"--preprocess {preprocess} is a representation itself; leave --representation out")
    if model is None and target is None:
        raise UsageError("choose a model with --model: rf, svm, lda, logistic or plsda")
    # Of collinear features and the like, which every spectrum has and no user can mend.
    warnings.filterwarnings("ignore", module=r"sklearn\.|scipy\.optimize")
    parallel.configure(jobs, cluster)
    samples = open_dataset(dataset)
    name = preprocess if preprocess != "none" else representation or default_representation(samples)
    learner = BaselineLearner(
        plugins.canonical_name("baselines", model or "pls"),
        plugins.canonical_name("representations", name),
        tune,
        plugins.RepresentationOptions(align=align),
    )
    threshold = positive, sensitivity, specificity, prevalence
    plan = Plan(protocol, folds, repeats, seed, ignore_groups, group_by, permutations, target, *threshold)
    print_summary(train_model(Job(samples, learner, plan, output, force, options.command_line(context))))
