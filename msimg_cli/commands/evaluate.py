"""msimg evaluate"""

from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

from msimg_cli.commands import options

NewSubjects = Annotated[
    bool, Option("--new-subjects", help="Group names that training also had are other subjects here.")
]


def run(
    context: Context,
    model: options.ModelName,
    inputs: options.Inputs,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="For the metrics, predictions and report.")
    ],
    label_column: options.LabelColumn = "label",
    relabel: options.Relabel = None,
    exclude: options.Exclude = None,
    new_subjects: NewSubjects = False,
    device: options.RuntimeDevice = "cpu",
    force: options.Force = False,
    jobs: options.Jobs = None,
) -> None:
    """Score a trained model on a new labelled cohort. Subjects that it was trained on are left out."""
    from msimg_cli.datasets.inputs.labelling import parse_labelling
    from msimg_cli.datasets.inputs.resolve import resolve_inputs
    from msimg_cli.prediction.api import load_model
    from msimg_cli.prediction.scoring import score_cohort
    from msimg_cli.reports.terminal import print_summary
    from msimg_cli.system import parallel

    parallel.configure(jobs)
    labelling = parse_labelling(label_column, relabel, exclude)
    predictor = load_model(model, device)
    sources = resolve_inputs(inputs, labelling, predictor.model.binning)
    metrics = score_cohort(
        predictor.model, sources, output, force, options.command_line(context), new_subjects
    )
    print_summary(metrics)
    if metrics["not_scored"]["failed"] or metrics["not_scored"]["unknown_label"]:
        raise Exit(1)
