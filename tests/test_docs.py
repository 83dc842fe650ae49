"""The README and the manual: their commands run, and their links lead somewhere."""

import csv
import io
import os
import re
import runpy
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

from builders.mzml import write_imzml
from builders.scans import Scan
from builders.studies import rows_of
from msimg_cli import cli
from msimg_cli.simulation.cohort import Cohort, write_cohort
from msimg_cli.simulation.sections import Sections, write_sections
from msimg_cli.simulation.spectra import SpectraSet, write_spectra_table
from msimg_cli.system.csv_files import write_csv

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# These need a hub, a cluster, a download, a plugin or an end. Other tests run them; here they are parsed.
ONLY_PARSED = re.compile(r"hf://|imagenet|--cluster|--watch|cuda|zoo build|tinynet|^demo|--head paper")
# The pages' sizes suit real data. The last of a repeated option wins.
FEW_FOLDS, SMALL_PATCHES = ["--folds", "2"], ["--patches", "4", "--patch-size", "32"]
SMALLER = {
    "select-patches": SMALL_PATCHES,
    "train": [*FEW_FOLDS, *SMALL_PATCHES, "--epochs", "1", "--repeats", "2"],
    "transfer": [*FEW_FOLDS, "--epochs", "1", "--repeats", "2"],
    "cumulate": [*FEW_FOLDS, "--epochs", "1", "--repeats", "2"],
    "baseline": FEW_FOLDS,
    "sweep": [*FEW_FOLDS, "--patches", "2,4", "--patch-size", "32"],
}
SPECTRA = SpectraSet(n_spectra=24, n_classes=2, n_points=400, n_peaks=12)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(line.split(" > ")[0], comments=True)[1:] for line in lines if line.startswith("msimg ")
    ]


def write_inputs():
    """Simulated files under the names that the pages use."""
    small = {"n_scans": 60, "n_compounds": 30, "noise_points": 10, "mz_max": 140}
    rows = list(csv.reader(write_cohort(Path("raw"), Cohort(n_runs=20, **small)).read_text().splitlines()))[
        1:
    ]
    sheet = [
        [f"raw/{file}", f"patient-{n}", label, group, n // 4, label]
        for n, (file, label, group) in enumerate(rows)
    ]
    write_csv(Path("samples.csv"), [["file", "sample", "label", "group", "batch", "diagnosis"], *sheet])
    names = [f"{Path(row[0]).name} Peak area" for row in sheet]
    areas = np.random.default_rng(0).integers(1, 999, (12, 20)).tolist()
    features = [[n + 1, 100.5 + n, 2.5 + n, *row] for n, row in enumerate(areas)]
    write_csv(Path("quantification.csv"), [["row ID", "row m/z", "row retention time", *names], *features])

    later = write_cohort(Path("new"), Cohort(n_runs=4, first_run=20, **small)).read_text()
    Path("new-cohort.csv").write_text(later.replace("simulated-", "new/simulated-"))
    for name in ("run.mzML", "sample.mzML", "new/unknown.mzML"):
        shutil.copy("new/simulated-0021.mzML", name)

    write_spectra_table(Path("spectra.csv"), SPECTRA)
    write_spectra_table(Path("new.csv"), SpectraSet(**vars(SPECTRA) | {"first": 24}))
    write_sections(Path("sections"), Sections(width=14, height=10, n_ions=40, n_markers=9))
    write_imzml(Path("section.imzML"), [Scan([200, 300], [x, 1], pixel=(x, 1)) for x in (1, 2, 3)])
    write_csv(Path("pixels.csv"), [["x", "y", "label"], [1, 1, "tumour"], [3, 1, "stroma"]])


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("MSIMG_NO_REPORT", "1")
        write_inputs()
        for line in [
            "bin samples.csv -o runs",
            "bin spectra.csv -o spectra",
            "train runs -o model --folds 2 --budget 1",
        ]:
            assert cli.run(line.split()) == 0
        for name in ("auto-model", "forest-model", "network-model", "models/first", "models/second"):
            shutil.copytree("model", name)
    return folder


@pytest.fixture
def workspace(prepared, tmp_path, monkeypatch):
    shutil.copytree(prepared, tmp_path / "work", copy_function=os.link)
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"run.mzML\n")))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) and page != TUTORIAL], ids=lambda page: page.name
)
def test_commands_run(msimg, workspace, page):
    for arguments in commands(page):
        if ONLY_PARSED.search(" ".join(arguments)):
            command, rest = get_command(cli.build_app()), list(arguments)
            while hasattr(command, "commands"):
                command = command.commands[rest.pop(0)]
            command.make_context("msimg", rest)
            continue
        if "-o" in arguments:
            shutil.rmtree(arguments[arguments.index("-o") + 1], ignore_errors=True)
        msimg(*(word.replace("resnet50", "resnet18") for word in arguments), *SMALLER.get(arguments[0], []))


def test_the_tutorial_finds_what_it_says(msimg, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, said = TUTORIAL.read_text(encoding="utf-8"), {}
    for name, *arguments in commands(TUTORIAL):
        quicker = ["--budget", 2, "--folds", 3] if name == "train" else []
        said[name] = msimg(name, *arguments, *quicker, status=int(name == "predict")).out
    assert said["bin"] in text and said["train"].startswith("With whole batches left out")
    compounds = re.compile(r"\d+\.\d{4} \[M\S+")
    assert sorted(compounds.findall(said["explain"])) == sorted(compounds.findall(text)) != []
    answers = {row["sample"]: row for row in rows_of(Path("answers.csv"))}
    assert (answers.pop("blank")["status"], answers.pop("cut-short")["status"]) == ("outlier", "error")
    assert all(f"| {name} | {row['label']} |" in text for name, row in answers.items())


def test_the_examples_of_training_in_python_run(workspace):
    """tests/prediction/test_api.py runs the others, which predict."""
    y = np.arange(24) // 2 % 2
    names = {"X": np.random.default_rng(0).uniform(9, 11, (24, 5)), "y": y, "subjects": np.arange(24) // 2}
    names["X"][:, 0] += 20 * y
    exec("".join(blocks(ROOT / "docs/python.md", "py")), names)
    assert names["metrics"]["n_samples"] == 20 and names["scores"].tolist() == [1, 1, 1]


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_command_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs/write_commands.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run python docs/write_commands.py"
