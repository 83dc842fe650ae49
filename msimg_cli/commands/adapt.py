"""msimg adapt"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from msimg_cli.commands import options
from msimg_cli.commands.evaluate import NewSubjects


def run(
    model: options.ModelName,
    inputs: options.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model folder to write.")],
    label_column: options.LabelColumn = "label",
    relabel: options.Relabel = None,
    exclude: options.Exclude = None,
    new_subjects: NewSubjects = False,
    force: options.Force = False,
    jobs: options.Jobs = None,
) -> None:
    """Update a model with a few labelled samples from a new batch, or of a new class."""
    from msimg_cli.datasets.inputs.labelling import parse_labelling
    from msimg_cli.datasets.inputs.resolve import resolve_inputs
    from msimg_cli.prediction.api import load_model
    from msimg_cli.reports.terminal import print_summary
    from msimg_cli.system import console, parallel
    from msimg_cli.training.adapt.job import adapt_model, check_adaptable

    parallel.configure(jobs)
    labelling = parse_labelling(label_column, relabel, exclude)
    source = load_model(model).model
    check_adaptable(source)
    sources = resolve_inputs(inputs, labelling, source.binning)
    metrics = adapt_model(source, sources, output, force, new_subjects)
    if "intervals" in metrics:
        print_summary(metrics)
    else:
        console.result("Adapted, but not scored: that takes 6 new subjects, and 2 of each new class.")
    if before := metrics.get("before"):
        figures = ", ".join(f"{name.replace('_', ' ')} {score:.3f}" for name, score in before.items())
        console.result()
        console.result(f"Before it was adapted, on those of these samples that it could answer: {figures}.")
    if metrics["failed"]:
        raise Exit(1)
