"""How many new spectra are right and `ok` when they read 1,000 ppm too high at a fifth of the gain.

    python benchmarks/mass_drift.py WIDE_TABLE

The default model is trained on two thirds of the groups, three times. The drift is simulated.
"""

import argparse
import os
import tempfile
from pathlib import Path

from msimg_cli import bin_files, load_model
from msimg_cli.evaluation.splits import k_folds
from new_batches import trained

CHANGES = (0, 1.0), (1000, 0.2)  # ppm and gain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    table = parser.parse_args().table
    os.environ["MSIMG_NO_REPORT"] = "1"
    with tempfile.TemporaryDirectory(prefix="msimg-bench-") as folder:
        dataset, right = bin_files(table, Path(folder, "dataset")), dict.fromkeys(CHANGES, 0)
        for number, (rest, held) in enumerate(k_folds(dataset.study.strata, dataset.groups, 3, 0)):
            model = load_model(trained(dataset.subset(rest), Path(folder, f"model-{number}")))
            for ppm, gain in CHANGES:
                mz = dataset.binning.mz_centers * (1 + ppm * 1e-6)
                for index in held.tolist():
                    answer = model.predict_spectrum(mz, gain * dataset.load(index))
                    right[ppm, gain] += (answer.label, answer.status) == (dataset.labels[index], "ok")
        for (ppm, gain), count in right.items():
            print(f"{ppm} ppm, gain {gain}: {count} of {len(dataset)} right and ok")


if __name__ == "__main__":
    main()
