"""Each command on one core, on simulated data of the usual size and of ten times that."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pyimzml.ImzMLWriter import ImzMLWriter

import timing
from msimg_cli.simulation.cohort import Cohort, write_cohort
from msimg_cli.simulation.demo import arguments_of
from msimg_cli.simulation.spectra import SpectraSet, simulate_spectrum, write_spectra_table

# A word that starts with @ is a path in the working folder.
COMMANDS = {
    "runs": [
        "bin @raw/samples.csv -o @data",
        "select-patches @data -o @patches.json --patches 16 --patch-size 64",
        "build-tensors @data --patches @patches.json -o @tensors",
        "train @data -o @model",
        "train @tensors -o @network --backbone patchnet --folds 2 --epochs 2",
        "baseline @data -o @baseline --model lda",
        "predict @model @raw/samples.csv",
        "explain @model @data",
    ],
    "spectra": [
        "bin @table.csv -o @data",
        "train @data -o @model",
        "train @data -o @network --backbone lecun --folds 2 --epochs 1",
        "transfer @data -o @transferred --from cumulative --backbone lecun --folds 2 --epochs 1",
        "baseline @data -o @baseline --model lda",
        "baseline @data -o @latent --model plsda",
        "predict @model @table.csv",
        "evaluate @model @new.csv -o @scores",
        "explain @model @data",
        "bin @image.imzML -o @pixels --as scans --bins 2000",
        "predict @model @image.imzML --per-scan",
    ],
}
USUAL = {"runs": 100, "spectra": 10_000}


def write_image(path: Path, count: int) -> None:
    study = SpectraSet()
    with ImzMLWriter(str(path), mode="continuous", spec_type="profile") as image:
        for pixel in range(count):
            image.addSpectrum(study.mz, simulate_spectrum(study, pixel), (pixel % 500 + 1, pixel // 500 + 1))


def costs(kind: str, count: int) -> Iterator[timing.Cost]:
    with tempfile.TemporaryDirectory(prefix="msimg-scale-") as name:
        folder = Path(name)
        if kind == "runs":
            write_cohort(folder / "raw", Cohort(n_runs=count))
        else:
            write_spectra_table(folder / "table.csv", SpectraSet(n_spectra=count))
            write_spectra_table(folder / "new.csv", SpectraSet(n_spectra=count, first=count))
            write_image(folder / "image.imzML", count)
        for line in COMMANDS[kind]:
            yield timing.msimg(*arguments_of(line, folder), threads=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(COMMANDS), help="runs, spectra, or both")
    for kind in parser.parse_args().kinds:
        count = USUAL[kind]
        print(f"\n| Command | {count:,} {kind} | {10 * count:,} {kind} |\n|---|---|---|")
        for line, *pair in zip(
            COMMANDS[kind], list(costs(kind, count)), costs(kind, 10 * count), strict=True
        ):
            words = [word for word in line.split() if word[0] != "@" and word not in ("-o", "--patches")]
            shown = " ".join(words[:1] if words[0] == "select-patches" else words)
            cells = [f"{cost.cpu_s:.1f} CPU s, {cost.peak_mb:,.0f} MB" for cost in pair]
            print(f"| `{shown}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
