"""msimg select-patches"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from msimg_cli.commands import options
from msimg_cli.patches.settings import PatchSettings


def run(
    dataset: options.DatasetPath,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The patches.json to write.")],
    method: Annotated[
        Literal["daps", "grid"], Option(help="Places where the signal is densest, or tiles.")
    ] = "daps",
    patches: options.Patches = PatchSettings.patches,
    patch_size: options.PatchSize = PatchSettings.patch_size,
    window: options.Window = PatchSettings.window,
    intensity_threshold: options.IntensityThreshold = None,
    density_threshold: options.DensityThreshold = PatchSettings.density_threshold,
    candidates: options.Candidates = PatchSettings.candidates,
    min_peaks: options.MinPeaks = None,
    rank_by: options.RankBy = PatchSettings.rank_by,
    test_fraction: Annotated[
        float,
        Option(min=0, max=0.9, metavar="X", help="The share to set aside, unless there is a split column."),
    ] = 0.2,
    align: options.Align = False,
    plot: options.Plot = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Choose where patches are cut, without looking at the test part."""
    from msimg_cli.datasets.dataset import open_dataset
    from msimg_cli.datasets.shared_range import shared_axes
    from msimg_cli.evaluation.folds import set_aside
    from msimg_cli.evaluation.result import Plan
    from msimg_cli.evaluation.settling import settle
    from msimg_cli.patches.patch_file import FORMAT, describe_patches
    from msimg_cli.plugins import RepresentationOptions
    from msimg_cli.steps.chain import Preparation, check_accepts
    from msimg_cli.system import console, parallel
    from msimg_cli.system.json_files import write_json
    from msimg_cli.system.outputs import output_file

    settings = PatchSettings(
        patches, patch_size, window, intensity_threshold, density_threshold, candidates, min_peaks, rank_by
    )
    parallel.configure(jobs, cluster)
    runs = open_dataset(dataset)
    check_accepts(method, runs)
    runs = settle(runs, Plan())
    runs = runs.on_axes(shared_axes(runs))
    training, test = set_aside(runs, test_fraction, seed)
    with output_file(output, force, FORMAT.encode()) as draft, ExitStack() as pictures:
        if plot:
            from msimg_cli.reports.figures import picture_file
            from msimg_cli.reports.patch_plots import plot_patches

            picture = pictures.enter_context(picture_file(plot, force))
        preparation = Preparation.fit(method, training, RepresentationOptions(settings, align))
        described = describe_patches(preparation, settings, training, test)
        write_json(draft, described)
        if plot:
            plot_patches(training, preparation, picture, settings)
    console.result(
        f"{output}: {len(described['centers'])} patches of {patch_size} × {patch_size}, "
        f"chosen from {len(training)} runs; {len(test)} set aside for testing"
    )
