"""predictions.csv: what was said of each sample by a model that had not seen it."""

from pathlib import Path

from msimg_cli.evaluation.result import Scored
from msimg_cli.storage import write_csv


def write_predictions(path: Path, scored: Scored) -> None:
    header = ["sample", "group", "fold", "truth", "label", "confidence"]
    rows = [
        [
            *(entry.sample.id, entry.sample.group, fold, entry.sample.label),
            *(scored.classes[probabilities.argmax()], f"{probabilities.max():.6g}"),
            *(f"{probability:.6g}" for probability in probabilities),
            f"x{entry.digest}",
        ]
        for entry, fold, probabilities in zip(
            scored.entries, scored.folds.tolist(), scored.probabilities, strict=True
        )
    ]
    write_csv(path, [[*header, *(f"p_{name}" for name in scored.classes), "digest"], *rows])
