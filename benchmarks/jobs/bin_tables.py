"""`bin` on many text spectra and on a wide table. The data is simulated."""

from collections.abc import Iterator
from pathlib import Path
from shutil import rmtree

import numpy as np

from msimg_cli import open_dataset
from timing import Cost, Row, msimg, script

RIVALS = Path(__file__).parents[1] / "rivals"
LOW, HIGH, BINS = 100, 1100, 1000
DISTINCT = 50  # formatting every number afresh would take longer than the measurement


def write_spectra(folder: Path, n_files: int, n_points: int) -> None:
    random = np.random.default_rng(0)
    bodies = []
    for _ in range(DISTINCT):
        points = np.sort(random.uniform(LOW + 1, HIGH - 1, n_points)), random.gamma(2, 500, n_points)
        bodies.append("".join(f"{mz:.4f},{height:.1f}\n" for mz, height in zip(*points, strict=True)))
    for label in "ab":
        (folder / label).mkdir(parents=True)
    for n in range(n_files):
        text = f"mz,intensity\n{LOW}.5,{n + 1}\n{bodies[n % DISTINCT]}"
        (folder / "ab"[n % 2] / f"s{n:05}.csv").write_text(text, encoding="utf-8")


def write_table(path: Path, n_rows: int, n_columns: int) -> None:
    values = np.random.default_rng(0).gamma(2, 500, (DISTINCT, n_columns - 1))
    bodies = [",".join(f"{value:.1f}" for value in row) for row in values]
    with path.open("w", encoding="utf-8") as file:
        print("sample,label", *(f"{2000 + 0.75 * n:.2f}" for n in range(n_columns)), sep=",", file=file)
        for n in range(n_rows):
            file.write(f"s{n},{'ab'[n % 2]},{n},{bodies[n % DISTINCT]}\n")


def check_equal(folder: Path) -> None:
    """Compare the two results, then remove them."""
    ours = open_dataset(folder / "ours")
    with np.load(folder / "theirs.npz") as theirs:
        matrix, labels = theirs["matrix"], theirs["labels"].tolist()
    assert ours.labels == labels
    for row in range(0, len(ours), 37):
        np.testing.assert_allclose(ours[row], matrix[row], rtol=1e-6)
    rmtree(folder / "ours")
    (folder / "theirs.npz").unlink()


def text_files(folder: Path, n_points: int, rival: str) -> Row:
    write_spectra(folder / "spectra", 10_000, n_points)
    ours = msimg("bin", folder / "spectra", "-o", folder / "ours", "--mz", f"{LOW}:{HIGH}", "--bins", BINS)
    theirs = script(RIVALS / "bin_text.py", rival, folder / "spectra", folder / "theirs", LOW, HIGH, BINS)
    check_equal(folder)
    rmtree(folder / "spectra")
    size = f"10,000 files of {n_points:,} points"
    return Row("`bin`, text spectra", size, ours, rival, theirs, 2, remark=cpu(ours, theirs))


def wide_table(folder: Path, n_rows: int, n_columns: int) -> Row:
    write_table(folder / "table.csv", n_rows, n_columns)
    ours = msimg("bin", folder / "table.csv", "-o", folder / "ours")
    theirs = script(RIVALS / "bin_wide_polars.py", folder / "table.csv", folder / "theirs")
    check_equal(folder)
    memory = f"the result is {4e-6 * n_rows * n_columns:,.0f} MB; the rival peaks at {theirs.peak_mb:,.0f} MB"
    size = f"{n_rows:,} × {n_columns:,}"
    return Row(
        "`bin`, a wide table", size, ours, "polars", theirs, 2, remark=f"{cpu(ours, theirs)}; {memory}"
    )


def shortcut(folder: Path, name: str, instead: str, size: str, *arguments: object) -> Row:
    """A shortcut stays only while it makes the command 1.3 times as fast."""
    ours = msimg("bin", *arguments, "-o", folder / "with", threads=1)
    plain = script(
        RIVALS / "bin_without_shortcut.py", name, "bin", *arguments, "-o", folder / "without", threads=1
    )
    np.testing.assert_array_equal(*(open_dataset(folder / side)[7] for side in ("with", "without")))
    for side in ("with", "without"):
        rmtree(folder / side)
    return Row("`bin`, text", size, ours, instead, plain, 1.3, "cpu_s")


def shortcuts(folder: Path) -> Iterator[Row]:
    write_table(folder / "table.csv", 500, 15_000)
    yield shortcut(folder, "simdjson", "with loadtxt", "a table of 500 × 15,000", folder / "table.csv")
    write_spectra(folder / "few", 5_000, 500)
    axis = "--mz", f"{LOW}:{HIGH}", "--bins", BINS
    yield shortcut(folder, "blocks", "file by file", "5,000 files of 500 points", folder / "few", *axis)


def cpu(ours: Cost, theirs: Cost) -> str:
    return f"{ours.cpu_s:.3g} against {theirs.cpu_s:.3g} CPU s"


def run(folder: Path, large: bool) -> Iterator[Row]:
    # Each size has the quickest of NumPy, Arrow and Polars as its rival.
    yield text_files(folder, 5_000, "pyarrow") if large else text_files(folder, 500, "numpy")
    for n_rows in (2_500, 10_000) if large else (500,):
        yield wide_table(folder, n_rows, 15_000)
    if large:
        yield from shortcuts(folder)
