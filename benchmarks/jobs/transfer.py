"""`transfer` from the `lenet` trunk against the published recipe. The spectra are simulated."""

import json
from collections.abc import Iterator
from pathlib import Path

from msimg_cli.simulation.spectra import SpectraSet, write_spectra_table
from timing import Row, msimg, script

RIVAL = Path(__file__).parents[1] / "rivals" / "published_transfer.py"
FOLDS, RIVAL_FOLDS = 5, 1  # the rival takes a minute for each


def run(folder: Path, large: bool) -> Iterator[Row]:
    """The large input has the size of the paper's ovarian cohort."""
    n_spectra, n_points = (216, 4000) if large else (100, 1000)
    study = SpectraSet(n_spectra, 2, n_points, fold_change=1.4)
    dataset, model, result = folder / "dataset", folder / "model", folder / "accuracy.json"
    msimg("bin", write_spectra_table(folder / "table.csv", study), "-o", dataset)
    ours = msimg("transfer", dataset, "--from", "cumulative-lenet", "-o", model)
    theirs = script(RIVAL, dataset, model, RIVAL_FOLDS, result)
    accuracy = json.loads(result.read_text(encoding="utf-8"))
    yield Row(
        "`transfer --from cumulative-lenet`, for each fold",
        f"{n_spectra} × {n_points:,}",
        ours.per(FOLDS),
        "the published recipe in plain torch",
        theirs.per(RIVAL_FOLDS),
        10,
        remark=f"a fifth of the whole command, final fit and report included; the rival ran {RIVAL_FOLDS} of "
        f"the folds, on which accuracy is {accuracy['ours']:.2f} against its {accuracy['theirs']:.2f}",
    )
