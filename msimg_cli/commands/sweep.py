"""`msimg sweep`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from msimg_cli.commands import options
from msimg_cli.system.errors import UsageError

_METHODS = ("daps", "grid")


def _numbers(text: str, option: str) -> tuple[int, ...]:
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() and int(word) > 0 for word in words):
        raise UsageError(f"{option} {text}: give whole numbers above 0, such as 16,32,64")
    return tuple(sorted(set(map(int, words))))


def _methods(text: str) -> tuple[str, ...]:
    words = text.lower().replace(",", " ").split()
    if not words or not set(words) <= set(_METHODS):
        raise UsageError(f"--method {text}: give daps, grid or daps,grid")
    return tuple(sorted(set(words)))


def run(
    dataset: options.DatasetPath,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="The folder for sweep.csv and sweep.png.")
    ],
    patches: Annotated[str, Option(metavar="N,N,...", help="Patch counts to try.")] = "4,16,64",
    patch_size: Annotated[
        str, Option("--patch-size", "--patch-sizes", metavar="N,N,...", help="Patch sizes to try.")
    ] = "56,112,224",
    method: Annotated[
        str, Option("--method", "--methods", metavar="NAME,NAME", help="Ways to place patches.")
    ] = "daps,grid",
    backbone: Annotated[
        str, Option(metavar="NAME", help="The network to train at each point, or auto.")
    ] = "patchnet",
    window: options.Window = 100,
    candidates: options.Candidates = 256,
    min_peaks: options.MinPeaks = None,
    rank_by: options.RankBy = "entropy",
    protocol: Annotated[
        Literal["cv", "holdout", "repeated"],
        Option(help="How points are scored. Only holdout looks at the test part of a split column."),
    ] = "cv",
    folds: options.Folds = 5,
    ignore_groups: options.IgnoreGroups = False,
    group_by: options.GroupBy = None,
    epochs: options.Epochs = None,
    device: options.Device = "auto",
    seed: options.Seed = 0,
    force: options.Force = False,
    jobs: options.Jobs = None,
) -> None:
    """Score a dataset of runs against patch count and patch size, DAPS beside grid."""
    from msimg_cli.datasets.dataset import open_dataset
    from msimg_cli.evaluation.result import Plan
    from msimg_cli.patches.settings import PatchSettings
    from msimg_cli.reports.wording import sweep_table
    from msimg_cli.system import console, parallel
    from msimg_cli.training.networks.settings import NetworkSettings
    from msimg_cli.training.networks.sweep import Sweep, run_sweep

    parallel.configure(jobs)
    sweep = Sweep(
        methods=_methods(method),
        counts=_numbers(patches, "--patches"),
        sizes=_numbers(patch_size, "--patch-size"),
        backbone=backbone,
        patches=PatchSettings(window=window, candidates=candidates, min_peaks=min_peaks, rank_by=rank_by),
        network=NetworkSettings(epochs=epochs, device=device),
        plan=Plan(protocol, folds, seed=seed, ignore_groups=ignore_groups, group_by=group_by),
    )
    points = run_sweep(open_dataset(dataset), sweep, output, force)
    console.result_table(sweep_table(points))
    console.note("The best of many scores is optimistic: confirm it on samples that the sweep did not see.")
    if not all(point["chance"] for point in points):
        raise Exit(1)
