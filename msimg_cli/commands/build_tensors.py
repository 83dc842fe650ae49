"""msimg build-tensors"""

from pathlib import Path
from typing import Annotated

from typer import Option

from msimg_cli.commands import options


def run(
    dataset: options.DatasetPath,
    patches: Annotated[Path, Option(metavar="FILE", help="A patches.json from `msimg select-patches`.")],
    output: options.DatasetOutput,
    force: options.Force = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
) -> None:
    """Cut each run's patches into a dataset of tensors."""
    from msimg_cli.datasets.dataset import open_dataset
    from msimg_cli.patches.patch_file import read_patches
    from msimg_cli.patches.tensors import build_tensors
    from msimg_cli.steps.chain import check_accepts
    from msimg_cli.system import console, parallel

    parallel.configure(jobs, cluster)
    runs = open_dataset(dataset)
    check_accepts("daps", runs)
    build_tensors(*read_patches(patches, runs), output, force)
    tensors = open_dataset(output)
    shape, tested = tensors.load(0).shape, sum(entry.sample.split == "test" for entry in tensors.entries)
    console.result(f"{output}: {len(tensors)} tensors of {' × '.join(map(str, shape))}, {tested} for testing")
