"""How often a study with no difference between its classes has any marker with q below 0.05.

Simulated LC-MS studies are made anew each time. With --data, the labels of real sets are shuffled by group.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from msimg_cli import bin_files
from msimg_cli.markers.ion_levels import IonLevels
from msimg_cli.simulation.cohort import Cohort, write_cohort

SMALL = Cohort(n_scans=120, mz_max=160, n_compounds=60, noise_points=30, fold_change=1)
DESIGNS = {
    "8 runs": replace(SMALL, n_runs=8),
    "20 runs": replace(SMALL, n_runs=20),
    "10 subjects with 3 runs each": replace(SMALL, n_runs=30, replicates=3),
}


def finds_any(dataset) -> bool:
    return bool(IonLevels.of(dataset).tested.tests.q_values.min() < 0.05)


def shuffled(dataset, seed):
    firsts, groups = np.unique(dataset.groups, return_index=True, return_inverse=True)[1:]
    labels = np.random.default_rng(seed).permutation(np.array(dataset.labels)[firsts])[groups]
    by_id = dict(zip(dataset.ids, labels.tolist(), strict=True))
    return dataset.with_samples(lambda sample: replace(sample, label=by_id[sample.id]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--data", type=Path, help="a folder of wide tables")
    asked = parser.parse_args()
    for name, design in DESIGNS.items():
        count = 0
        for seed in range(asked.studies):
            with tempfile.TemporaryDirectory() as folder:
                sheet = write_cohort(Path(folder, "raw"), replace(design, seed=seed))
                count += finds_any(bin_files(sheet, Path(folder, "runs")))
        print(f"{name}, simulated: {count} of {asked.studies}", flush=True)
    for table in sorted(asked.data.glob("*.csv*")) if asked.data else ():
        with tempfile.TemporaryDirectory() as folder:
            dataset = bin_files(table, Path(folder, "spectra"))
            count = sum(finds_any(shuffled(dataset, seed)) for seed in range(asked.studies))
        print(f"{table.name}, shuffled: {count} of {asked.studies}", flush=True)


if __name__ == "__main__":
    main()
