"""Install msimg and a model from this folder, with no network.

    python install.py [FOLDER]

Everything goes into FOLDER, by default `msimg` in your home folder. Delete it to uninstall.
"""

# `msimg bundle` copies this file as install.py. It runs before msimg is there, on any Python 3.

import argparse
import json
import os
import subprocess
import sys
import venv
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent


def run(*command: object) -> None:
    if subprocess.run(list(map(str, command)), input=b"", stdout=subprocess.PIPE).returncode:
        sys.exit("error: the installation is not complete; the cause is above")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path.home() / "msimg")
    target = parser.parse_args().folder.resolve()
    bundle = json.loads((BUNDLE / "bundle.json").read_bytes())
    python = f"{sys.version_info[0]}.{sys.version_info[1]}"
    if (bundle["platform"], bundle["python"]) != (sys.platform, python) or sys.maxsize < 2**32:
        sys.exit(
            f"error: this folder is for 64-bit Python {bundle['python']} on {bundle['platform']}, not for "
            f"{python} on {sys.platform}; use that Python, or make it again with --python and --platform"
        )
    if not all((BUNDLE / name).is_file() for name in bundle["files"]):
        sys.exit(f"error: {BUNDLE}: some of its files are missing; copy it again")
    if target.exists() and any(target.iterdir()) and not (target / "pyvenv.cfg").exists():
        sys.exit(f"error: {target}: holds other files; name a new folder")
    venv.create(target, with_pip=True)
    programs, model = target / ("Scripts" if os.name == "nt" else "bin"), target / "model"
    wheels = sorted((BUNDLE / "wheels").glob("*.whl"))
    offline = "--no-index", "--no-deps", "--force-reinstall"
    run(programs / "python", "-m", "pip", "install", "--quiet", *offline, *wheels)
    run(programs / "msimg", "zoo", "pull", BUNDLE / "model", "-o", model, "--force")
    run(programs / "msimg", "predict", model, "-")  # with no input, this only loads the model
    print(f'Installed. Next: "{programs / "msimg"}" predict "{model}" --watch FOLDER -o results.csv')


if __name__ == "__main__":
    main()
