"""Options that several commands share, declared once."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from typer import Argument, Context, Option

from msimg_cli.patches.settings import Ranking

Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT",
        help="A sample sheet, files, folders, globs, a wide table, a dataset, or - for paths on stdin.",
    ),
]
DatasetPath = Annotated[Path, Argument(metavar="DATASET", help="A dataset folder.")]
ModelName = Annotated[
    str,
    Argument(
        metavar="MODEL", help="A model folder or a zip file of one, a zoo name, or hf://org/repo[@revision]."
    ),
]
ModelOutput = Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model folder to write.")]
DatasetOutput = Annotated[
    Path, Option("-o", "--output", metavar="DATASET", help="The dataset folder to write.")
]
Force = Annotated[bool, Option("--force", help="Replace an earlier output of msimg.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use. Default: all.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Send the work to this Dask scheduler. Needs shared storage.")
]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, metavar="N", help="Seed for splits and training.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where networks run.")]
RuntimeDevice = Annotated[Literal["cpu", "cuda"], Option(help="Where the model runs.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Also draw a picture: .png or .svg.")]
Reader = Annotated[
    str | None, Option(metavar="NAME", help="The reader plugin to use. Default: by the file's ending.")
]

LabelColumn = Annotated[str, Option(metavar="NAME", help="The sheet's column that holds the labels.")]
Relabel = Annotated[
    list[str] | None, Option(metavar="A,B=C", help="Give samples labelled A or B the label C. Repeatable.")
]
Exclude = Annotated[list[str] | None, Option(metavar="QC,blank", help="Leave out samples with these labels.")]

Protocol = Annotated[
    Literal["cv", "holdout", "repeated"] | None,
    Option(help="How the model is scored. Default: holdout if the dataset has a split column, else cv."),
]
Folds = Annotated[int, Option(min=2, metavar="N", help="Folds of cv and holdout.")]
Repeats = Annotated[int, Option(min=1, metavar="N", help="Splits of the repeated protocol.")]
IgnoreGroups = Annotated[
    bool,
    Option("--ignore-groups", help="Treat every sample as independent. Replicates then inflate the score."),
]
GroupBy = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Also keep samples that share this column together, e.g. batch."),
]
Permutations = Annotated[
    int,
    Option(min=0, metavar="N", help="Repeat the evaluation with N shuffles of the labels, for a p-value."),
]
Target = Annotated[
    str | None, Option(metavar="COLUMN", help="Predict the number in this column, in place of the label.")
]
Positive = Annotated[str | None, Option(metavar="CLASS", help="The class that counts as a positive result.")]
Sensitivity = Annotated[
    float | None, Option(metavar="X", help="Set the threshold to find this share of the positives, e.g. 0.9.")
]
Specificity = Annotated[
    float | None, Option(metavar="X", help="Set the threshold to clear this share of the others, e.g. 0.95.")
]
Prevalence = Annotated[
    float | None, Option(metavar="X", help="The share of positives in practice, for predictive values.")
]
Correct = Annotated[
    Literal["auto", "none", "qc", "centre"],
    Option(help="How batches are made alike. auto keeps what helps when batches are left out."),
]

Representation = Annotated[
    str | None, Option(metavar="NAME", help="How a sample is prepared; see `msimg plugins`.")
]
Align = Annotated[
    bool, Option("--align/--no-align", help="Align retention times to a reference made from training runs.")
]
Patches = Annotated[int, Option(min=1, metavar="N", help="Patches to keep.")]
PatchSize = Annotated[int, Option(min=1, metavar="N", help="The side of a patch, in cells.")]
Window = Annotated[int, Option(min=1, metavar="W", help="The side of the density window, in cells.")]
IntensityThreshold = Annotated[
    float | None,
    Option(
        min=0,
        max=1,
        metavar="X",
        help="Normalised intensity that counts as signal. Default: 10th percentile.",
    ),
]
DensityThreshold = Annotated[
    float, Option(min=0, metavar="X", help="A candidate's density must be above this.")
]
Candidates = Annotated[int, Option(min=1, metavar="N", help="Most candidates from one run.")]
MinPeaks = Annotated[
    int | None,
    Option(
        min=1, metavar="N", help="Least candidates around a place. Default: a quarter of the runs, 1 to 10."
    ),
]
RankBy = Annotated[Ranking, Option(help="How places are ranked. contrast uses the training labels.")]

Head = Annotated[Literal["compact", "paper"], Option(help="The dense layers of lecun, lenet and vgg9.")]
Epochs = Annotated[
    int | None, Option(min=1, metavar="N", help="Most epochs. Default: the backbone's recipe.")
]
BatchSize = Annotated[int | None, Option(min=2, metavar="N", help="Default: the backbone's recipe.")]
LearningRate = Annotated[float | None, Option(min=0, metavar="X", help="Default: the backbone's recipe.")]

SOURCE_HELP = "A model folder, a zoo name, hf://org/repo, untrained:BACKBONE or imagenet:BACKBONE."
SourceBackbone = Annotated[
    str | None, Option(metavar="NAME", help="The network. Default: that of --from, or else lenet.")
]
NewHead = Annotated[
    Literal["ridge", "compact", "paper"],
    Option(help="ridge is solved in closed form; paper is the published head, scaling and recipe."),
]
SourcePatches = Annotated[
    int | None, Option(min=1, metavar="N", help="Patches to keep. Default: as the source.")
]
SourcePatchSize = Annotated[
    int | None, Option(min=1, metavar="N", help="The side of a patch. Default: as the source.")
]


class Invocation(NamedTuple):
    """What a command finds in `Context.obj`."""

    arguments: list[str]
    run: Callable[[list[str]], int]  # runs another command line, and gives its exit status


def command_line(context: Context) -> str:
    """The command as it was typed, for the methods paragraph of the report."""
    return shlex.join(["msimg", *context.obj.arguments])
