"""Simulated sections from imzML to a map: one of 100,000 pixels, and a faint one with `--smooth`."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from msimg_cli.simulation.sections import Sections, regions, write_section, write_sections
from timing import Row, best, msimg, script

RIVAL = Path(__file__).parents[1] / "rivals/map_pyimzml.py"
TRAINING = Sections(width=32, height=24)
LARGE = replace(TRAINING, width=400, height=250)
FAINT = Sections(counts=3, fold_change=1.6)


def share_right(answers: Path, study: Sections, number: int) -> float:
    """Of the pixels on the tissue."""
    truth, called = regions(study, number), np.zeros((study.height, study.width), int)
    with answers.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            called[int(row["y"]) - 1, int(row["x"]) - 1] = int(row["label"])
    return float((called == truth)[truth > 0].mean())


def smoothing(model: Path, answers: Path) -> Row:
    command = "predict", model, model.with_name("section-4.imzML"), "--per-scan", "-o", answers, "--force"
    msimg(*command)
    alone, cost = share_right(answers, FAINT, 4), msimg(*command, "--smooth")
    remark = (
        f"{share_right(answers, FAINT, 4):.1%} of the tissue's pixels are right, and {alone:.1%} without it"
    )
    return Row("`predict --smooth`", f"{FAINT.width * FAINT.height:,} faint pixels", cost, remark=remark)


def run(folder: Path, large: bool) -> Iterator[Row]:
    data, model, answers = folder / "data", folder / "model", folder / "pixels.csv"
    msimg("bin", write_sections(folder, TRAINING if large else FAINT), "-o", data)
    msimg("train", data, "-o", model)
    if not large:
        yield smoothing(model, answers)
        return
    script(RIVAL, "fit", data, folder / "rival.npz")
    section = write_section(folder / "large.imzML", LARGE, 5)
    options = "--per-scan", "--map", folder / "map.png", "-o", answers, "--force"
    ours = best(lambda: msimg("predict", model, section, *options), 2)
    theirs = best(lambda: script(RIVAL, "map", folder / "rival.npz", section, folder / "rival.csv"), 2)
    remark = f"{ours.cpu_s:.3g} against {theirs.cpu_s:.3g} CPU s; the rival flags no outliers; "
    remark += f"{share_right(answers, LARGE, 5):.1%} of the tissue's pixels are right"
    yield Row("`predict --map`", "100,000 pixels", ours, "pyimzML and scikit-learn", theirs, 2, remark=remark)
