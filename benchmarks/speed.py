"""Time each job in `jobs/` beside its rival, and print the table of docs/speed.md."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from timing import Row

JOBS = sorted(path.stem for path in Path(__file__).with_name("jobs").glob("[a-z]*.py"))


def line(row: Row) -> str:
    unit = "CPU s" if row.clock == "cpu_s" else "s"
    ours = getattr(row.ours, row.clock)
    memory = f", {row.ours.peak_mb:,.0f} MB" if row.ours.peak_mb else ""
    cells = [row.job, row.input, f"{ours:.3g} {unit}{memory}", "", "", "", row.remark]
    if row.theirs:
        theirs = getattr(row.theirs, row.clock)
        cells[3:5] = f"{row.rival}: {theirs:.3g} {unit}", f"{theirs / ours:.1f} ×"
        if row.goal:
            cells[5] = f"{row.goal:g} ×" + ("" if theirs / ours >= row.goal else ", missed")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"default: all of {', '.join(JOBS)}")
    parser.add_argument("--small", action="store_true", help="only the small inputs")
    parser.add_argument("--large", action="store_true", help="only the large inputs")
    asked = parser.parse_args()
    sizes = [asked.large] if asked.small != asked.large else [False, True]
    print("| Job | Input | msimg | Rival | Ratio | Goal | Remark |\n" + "|---" * 7 + "|")
    for name in asked.jobs or JOBS:
        for large in sizes:
            with tempfile.TemporaryDirectory(prefix="msimg-bench-") as folder:
                for row in import_module(f"jobs.{name}").run(Path(folder), large):
                    print(line(row), flush=True)


if __name__ == "__main__":
    main()
