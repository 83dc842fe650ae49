"""Install msimg as a user would, into a new environment outside the checkout, and use it there.

python benchmarks/clean_install.py

It takes the last commit, as a wheel and as a git URL. The train extra is several GB, so its packages are
installed once, and only msimg is replaced between the two.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_PROGRAMS = "Scripts" if os.name == "nt" else "bin"


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder, self.programs = folder, folder / "venv" / _PROGRAMS
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)

    def run(self, program: str, *arguments: object, status: int = 0) -> subprocess.CompletedProcess[str]:
        command, start = [str(self.programs / program), *map(str, arguments)], time.perf_counter()
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        if program == "msimg":
            variables["HF_HUB_OFFLINE"] = "1"
        ended = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True)
        print(
            f"{time.perf_counter() - start:6.1f} s  exit {ended.returncode}  {program}",
            *arguments,
            flush=True,
        )
        if ended.returncode != status:
            sys.exit(f"expected exit {status}:\n{ended.stdout[-2000:]}\n{ended.stderr[-4000:]}")
        return ended

    def pip(self, *arguments: object) -> None:
        self.run("python", "-m", "pip", "--quiet", *arguments)

    def write_table(self) -> None:
        code = (
            "import pathlib, msimg_cli.simulation.spectra as s; "
            "s.write_spectra_table(pathlib.Path('spectra.csv'), s.SpectraSet())"
        )
        self.run("python", "-c", code)


def train_in_checkout(folder: Path) -> None:
    """A network from another machine, for the install that cannot train one."""
    command = ["transfer", "spectra", "--from", "cumulative", "-o", "model"]
    subprocess.run([sys.executable, "-m", "msimg_cli", *command], cwd=folder, check=True, capture_output=True)


def check_base(environment: Environment, wheel: Path) -> None:
    environment.pip("install", wheel)
    files = (path for path in (environment.folder / "venv/lib").rglob("*") if path.is_file())
    print(f"the base install takes {sum(path.stat().st_size for path in files) / 1e6:,.0f} MB")
    environment.run("python", "-c", "import torch", status=1)
    environment.write_table()
    environment.run("msimg", "bin", "spectra.csv", "-o", "spectra")
    train_in_checkout(environment.folder)
    assert len(environment.run("msimg", "predict", "model", "spectra.csv").stdout.splitlines()) == 61
    refusal = environment.run("msimg", "train", "spectra", "-o", "other", status=1).stderr
    assert "[train]" in refusal and "Traceback" not in refusal, refusal
    environment.run("msimg", "plugins", "--check")


def check_training(environment: Environment, source: str, name: str) -> None:
    """The tutorial's `predict` is given a broken file, and so exits with 1."""
    environment.pip("uninstall", "--yes", "msimg-cli")
    environment.pip("install", "--no-compile", f"msimg-cli[train,vendor] @ {source}")
    for line in re.findall(r"^msimg (.*)", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), re.M):
        environment.run("msimg", *shlex.split(line), "--force", status=int(line.startswith("predict")))
    environment.run("msimg", "transfer", "spectra", "--from", "cumulative", "-o", f"transfer-{name}")
    assert "needs" not in environment.run("msimg", "plugins", "--check").stdout


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        environment = Environment(Path(folder))
        git_url = ROOT.as_uri().replace("file://", "git+file://localhost")  # older pips insist on a host
        environment.pip("wheel", "--no-deps", git_url)
        (wheel,) = Path(folder).glob("*.whl")
        print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB")
        check_base(environment, wheel)
        check_training(environment, wheel.as_uri(), "wheel")
        check_training(environment, git_url, "git")
    print("all passed")


if __name__ == "__main__":
    main()
