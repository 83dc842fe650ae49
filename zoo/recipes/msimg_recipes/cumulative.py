"""The trunks of Seddiki's three networks: plasma SELDI spectra, then two sets of bacterial MALDI spectra."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from msimg_cli.datasets.building.axes import BinRequest
from msimg_cli.datasets.building.build import build_dataset
from msimg_cli.datasets.dataset import Dataset, open_dataset
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.datasets.job_key import job_key
from msimg_cli.models.model import MODEL_FOLDER, SUBJECTS
from msimg_cli.reports.card import table
from msimg_cli.system.errors import MsimgError, ReportedError
from msimg_cli.system.outputs import output_folder
from msimg_cli.training.transfer.stages import train_chain
from msimg_recipes.building import Build, describe

N_BINS = 2000  # of the raw sets: a peak is then a few bins wide, as it is in most tables
LICENCE = "GPL-3.0-or-later"
TERMS = (
    "The weights are under the GNU General Public License, version 3 or later, which is the one licence that "
    "all three sets allow. Its text is GPL-3.0.txt in msimg's zoo. None of the spectra is distributed with "
    "them."
)


@dataclass(frozen=True)
class Stage:
    name: str
    content: str
    credit: str
    package: str  # the R package that distributes it
    licence: str
    is_raw: bool


STAGES = (
    Stage("breast", "plasma, SELDI", "A. Miron's laboratory", "ProData (Bioconductor)", "GPL", True),
    Stage("bacteria-species", "bacteria, MALDI", "B. R. Thoma", "MALDIquantExamples", "GPL 3 or later", True),
    Stage(
        "bacteria-isolates",
        "bacteria, MALDI",
        "J. Palarea-Albaladejo",
        "MALDIrppa (CRAN)",
        "GPL 2 or later",
        False,
    ),
)


def table_path(tables: Path, name: str) -> Path:
    for path in tables / f"{name}.csv", tables / f"{name}.csv.gz":
        if path.is_file():
            return path
    raise MsimgError(f"{tables}: has no {name}.csv or {name}.csv.gz, the wide table of that set")


def bin_table(path: Path, target: Path, n_bins: int | None = None) -> Dataset:
    """With no `n_bins` the table keeps its own axis."""
    if build_dataset(resolve_inputs([str(path)]), target, BinRequest(n_bins=n_bins), force=True).failures:
        raise ReportedError
    return open_dataset(target)


def _about(datasets: list[Dataset], build: Build) -> str:
    rows = [
        (
            stage.name,
            stage.content,
            len(data),
            data.binning.n_bins,
            stage.credit,
            stage.package,
            stage.licence,
        )
        for stage, data in zip(STAGES, datasets, strict=True)
    ]
    given = {"backbone": build.backbone, "bins": build.n_bins, "epochs": build.epochs, "seed": build.seed}
    options = " ".join(f"--{name} {value}" for name, value in given.items() if value)
    parts = [
        "## Data",
        "The trunk learnt from every spectrum of these public sets, in this order, each under a new head.",
        table(("Set", "Sample", "Spectra", "Bins", "Collected and labelled by", "From", "Licence"), rows),
        TERMS,
        f"Built by `msimg zoo build cumulative TABLES {options} -o MODEL`.",
    ]
    return "\n\n".join(parts)


def build_models(tables: Path, output: Path, build: Build, force: bool) -> None:
    """Write one trunk-only model, from the folder that holds a wide table for each of `STAGES`."""
    paths = [table_path(tables, stage.name) for stage in STAGES]
    job = job_key(replace(build, device=""), [(path.stat().st_size, path.stat().st_mtime) for path in paths])
    learner = build.learner()
    with output_folder(output, MODEL_FOLDER, force, job) as draft:
        work = draft / "work"
        work.mkdir(exist_ok=True)
        datasets = [
            bin_table(path, work / stage.name, (build.n_bins or N_BINS) if stage.is_raw else None)
            for stage, path in zip(STAGES, paths, strict=True)
        ]
        last = train_chain(learner, datasets, work / "stages", build.seed)[-1]
        shutil.copytree(last, draft, dirs_exist_ok=True, ignore=shutil.ignore_patterns(SUBJECTS))
        describe(draft, _about(datasets, build), LICENCE)
        del datasets  # Windows cannot remove a file that is mapped
        shutil.rmtree(work)
