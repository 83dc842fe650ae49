"""`msimg zoo`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from msimg_cli.commands.options import Device, Epochs, Force, Jobs, ModelName, Seed
from msimg_cli.system.errors import UsageError

app = Typer(help="List, download, publish and build models.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_models() -> None:
    """List the catalogue: the built-in names, and those in the files that MSIMG_CATALOGUE names."""
    from msimg_cli.models.hub.catalogue import catalogue
    from msimg_cli.system import console

    rows = [(entry.name, entry.availability, entry.description) for entry in catalogue().values()]
    console.result_table([("name", "weights", "description"), *rows])


@app.command()
def pull(
    model: ModelName,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FOLDER", help="Also copy it here, to carry to an offline PC."),
    ] = None,
    force: Force = False,
) -> None:
    """Download or update a model, check its hashes, and print its folder."""
    from msimg_cli.models.hub.pull import checked_files, copy_model
    from msimg_cli.models.hub.resolve import resolve_model
    from msimg_cli.system import console

    folder = resolve_model(model, refresh=True)
    if output:
        copy_model(folder, output, force)
    else:
        checked_files(folder)
    console.result(str(output or folder))


@app.command()
def push(
    model: Annotated[str, Argument(metavar="MODEL", help="A model, or a catalogue file of local models.")],
    destination: Annotated[
        str, Argument(metavar="ADDRESS", help="hf://org/repo[@branch]; for a catalogue, hf://org.")
    ],
    public: Annotated[bool, Option("--public/--private", help="Who may read a new repository.")] = False,
    with_samples: Annotated[
        bool, Option("--with-samples", help="Allow a model that holds training samples, as an SVM does.")
    ] = False,
    card: Annotated[
        Path | None, Option(metavar="FILE", help="Upload this model card in place of the generated one.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the files, and upload nothing.")] = False,
) -> None:
    """Upload a model without sample names, predictions or paths, and print its pinned catalogue entry."""
    from msimg_cli.models.hub.catalogue import catalogue_text
    from msimg_cli.models.hub.push import PushSettings, push_models
    from msimg_cli.reports.publication import publication_of
    from msimg_cli.system import console

    settings = PushSettings(lambda opened: publication_of(opened, card), public, with_samples, dry_run)
    for entry in push_models(model, destination, settings):
        for line in catalogue_text([entry]).split("\n"):
            console.result(line)


@app.command()
def build(
    recipe: Annotated[
        Literal["fewshot", "cumulative", "rat-brain"],
        Argument(
            metavar="RECIPE",
            help="fewshot builds the weights named cumulative, from simulations. cumulative with DATA builds "
            "cumulative-BACKBONE. rat-brain also builds scenario-a and scenario-b.",
        ),
    ],
    output: Annotated[Path, Option("-o", "--output", metavar="FOLDER", help="The folder to write.")],
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="The folder of the recipe's public data.")
    ] = None,
    backbone: Annotated[
        Literal["lecun", "lenet", "vgg9"] | None, Option(help="The network. Default: lenet.")
    ] = None,
    bins: Annotated[
        int | None, Option(min=16, metavar="N", help="Bins of a raw spectrum. Default: the recipe's.")
    ] = None,
    epochs: Epochs = None,
    device: Device = "auto",
    seed: Seed = 0,
    jobs: Jobs = None,
    force: Force = False,
) -> None:
    """Train models of the built-in catalogue again."""
    is_simulated = recipe == "fewshot" or (recipe == "cumulative" and not (data or backbone or bins))
    if is_simulated and (data or backbone or bins):
        raise UsageError("fewshot learns from simulations: leave out DATA, --backbone and --bins")
    if not (is_simulated or data):
        raise UsageError(f"{recipe} needs DATA, the folder of its public data")
    from msimg_cli.system import console, parallel
    from msimg_recipes import cumulative, fewshot, rat_brain
    from msimg_recipes.building import Build

    parallel.configure(jobs)
    settings = Build(backbone or "lenet", bins, epochs, device, seed)
    if data:
        (cumulative if recipe == "cumulative" else rat_brain).build_models(data, output, settings, force)
    else:
        fewshot.build_models(output, settings, force)
    console.result(str(output))
