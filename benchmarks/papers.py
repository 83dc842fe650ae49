"""Print the tables of both papers, as Markdown. Run it again after a stop, and it goes on where it was."""

import argparse
import sys
from pathlib import Path

from msimg_cli.evaluation.result import Plan
from msimg_cli.patches.settings import PatchSettings
from msimg_cli.simulation.cohort import Cohort
from msimg_cli.system.errors import MsimgError
from msimg_cli.training.networks.settings import NetworkSettings
from paper_tables.runs import cohort_table
from paper_tables.scores import Scorer, simulated_sheet
from paper_tables.spectra import SpectraStudy, spectra_tables

CHAIN = "bacteria-isolates", "bacteria-species", "prostate-peaks"
TARGETS = "ovarian", "plant-pos", "plant-neg", "prostate-peaks", "breast"
SIMULATED = Cohort(n_runs=48, n_compounds=100, fold_change=2, drift_s=6)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, default=Path("build/papers"), help="keeps datasets, trunks and scores")
    add("--spectra", type=Path, metavar="FOLDER", help="holds a wide table NAME.csv[.gz] for each set")
    add("--chain", nargs=3, default=CHAIN, metavar="NAME", help="the source and two intermediate sets")
    add("--targets", nargs="+", default=TARGETS, metavar="NAME", help="the first is also that of Table 4")
    add("--most-bins", type=int, metavar="N", help="rebin longer spectra to this many bins")
    add("--head", choices=["ridge", "compact", "paper"], default="ridge", help="as in `msimg transfer`")
    add("--runs", type=Path, nargs="+", default=[], metavar="INPUT", help="a sheet or dataset a cohort")
    add("--simulated", action="store_true", help=f"add a cohort of {SIMULATED.n_runs} simulated runs")
    add("--patches", type=int, default=PatchSettings.patches, metavar="N")
    add("--patch-size", type=int, default=PatchSettings.patch_size, metavar="N")
    add("--protocol", choices=["cv", "holdout", "repeated"], help="default: each paper's own")
    add("--folds", type=int, default=Plan.folds, metavar="N")
    add("--repeats", type=int, default=Plan.repeats, metavar="N")
    add("--epochs", type=int, metavar="N", help="default: each network's recipe")
    add("--seed", type=int, default=Plan.seed, metavar="N")
    add("--skip", nargs="+", default=[], metavar="REGEX", help="leave out cells, named as they are on stderr")
    return parser


def _wide_table(folder: Path, name: str) -> Path:
    found = sorted(folder.glob(f"{name}.*"))
    if len(found) != 1:
        raise MsimgError(f"{folder}: holds {len(found)} files named {name}.*, and needs one")
    return found[0]


def _print_tables(asked: argparse.Namespace) -> None:
    def scorer(papers_protocol: str) -> Scorer:
        plan = Plan(asked.protocol or papers_protocol, asked.folds, asked.repeats, asked.seed)
        return Scorer(plan, asked.work, asked.skip)

    if asked.spectra:
        chain, targets = (
            [_wide_table(asked.spectra, n) for n in own] for own in (asked.chain, asked.targets)
        )
        settings = NetworkSettings(asked.head, asked.epochs)
        for table in spectra_tables(
            SpectraStudy(chain, targets, asked.most_bins, settings, scorer("repeated"))
        ):
            print(table, flush=True)
    simulated = [simulated_sheet(asked.work / "simulated", SIMULATED)] if asked.simulated else []
    patches, settings = PatchSettings(asked.patches, asked.patch_size), NetworkSettings(epochs=asked.epochs)
    for cohort in [*asked.runs, *simulated]:
        print(cohort_table(cohort, patches, settings, scorer("holdout")), flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    asked = parser.parse_args(arguments)
    if not (asked.spectra or asked.runs or asked.simulated):
        parser.error("give --spectra, --runs or --simulated")
    try:
        _print_tables(asked)
    except MsimgError as failure:
        sys.exit(f"error: {failure}")


if __name__ == "__main__":
    main()
