"""The models of Seddiki et al. (2020): rat-brain, and from it the trunks of scenarios A and B."""

import shutil
from dataclasses import replace
from pathlib import Path

from msimg_cli.datasets.job_key import job_key
from msimg_cli.evaluation.result import Plan
from msimg_cli.models.hub.catalogue import BUILT_IN, VARIABLE, CatalogueEntry, catalogue_text, read_catalogue
from msimg_cli.models.model import CONFIG, sha256
from msimg_cli.system import console
from msimg_cli.system.outputs import FolderKind, output_folder
from msimg_cli.training.job import Job, train_model
from msimg_cli.training.transfer.stages import train_chain
from msimg_cli.training.transfer.trunks import read_trunk
from msimg_recipes.building import Build, describe
from msimg_recipes.mendeley import BEEF_LIVER, MICROORGANISMS, RAT_BRAIN, bin_set, find_files

N_BINS = 15_000
CATALOGUE = "catalogue.toml"
_HEADING = "# Written by `msimg zoo build rat-brain`."
_USES = {
    "rat-brain": "Every spectrum is from one section of one brain, so the scores say nothing about another.",
    "scenario-a": "The rat-brain trunk, fine-tuned on beef liver. The command above is scenario A.",
    "scenario-b": "The rat-brain trunk, fine-tuned on beef liver and then on microorganisms. For scenario B, "
    "add `--freeze all-but-last` to the command above.",
}
_CREDIT = (
    "Collected and labelled by Seddiki et al. (2020), who publish the spectra and their licence at "
    "https://data.mendeley.com/datasets/33cbb37cs2/1. These weights are not the authors' own."
)
_FOLDER = FolderKind("folder of models", CATALOGUE, _HEADING.encode(), frozenset({CATALOGUE, *_USES}))


def _train(download: Path, folder: Path, work: Path, build: Build) -> None:
    brain, *later = (
        bin_set(download, paper_set, build.n_bins or N_BINS, work / paper_set.name)
        for paper_set in (RAT_BRAIN, BEEF_LIVER, MICROORGANISMS)
    )
    learner, source = build.learner(), folder / RAT_BRAIN.name
    if not (source / CONFIG).is_file():
        plan = Plan("repeated", repeats=1, seed=build.seed, ignore_groups=True)
        command = "msimg zoo build rat-brain"
        train_model(Job(brain, learner.from_scratch(brain), plan, source, command=command))
    from_brain = replace(learner, trunk=read_trunk(source, RAT_BRAIN.name))
    stages = train_chain(from_brain, later, work / "stages", build.seed)
    for name, stage in zip(("scenario-a", "scenario-b"), stages, strict=True):
        shutil.copytree(stage, folder / name, dirs_exist_ok=True)


def build_models(download: Path, output: Path, build: Build, force: bool) -> None:
    """Write a folder of the three models, with a catalogue that names them."""
    files = [
        (path, label, (download / path).stat().st_size)
        for paper_set in (RAT_BRAIN, BEEF_LIVER, MICROORGANISMS)
        for path, label in find_files(download, paper_set).items()
    ]
    job = job_key(replace(build, device=""), download.resolve(), files)
    with output_folder(output, _FOLDER, force, job) as draft:
        work = draft / "work"
        work.mkdir(exist_ok=True)
        _train(download, draft, work, build)
        entries, built_in = [], read_catalogue(BUILT_IN)
        for name, use in _USES.items():
            describe(draft / name, f"## Data\n\n{use}\n\n{_CREDIT}")
            entries.append(
                CatalogueEntry(name, built_in[name].description, name, sha256(draft / name / CONFIG))
            )
        (draft / CATALOGUE).write_text(f"{_HEADING}\n\n{catalogue_text(entries)}", encoding="utf-8")
        shutil.rmtree(work)
    console.note(f"to use these by name, set {VARIABLE} to {(output / CATALOGUE).absolute()}")
    console.note(f"to publish them: msimg zoo push {output / CATALOGUE} hf://ORG")
