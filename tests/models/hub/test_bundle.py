"""What needs no package index. `make test-windows` makes a real bundle and installs it."""

import json
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata

from builders.processes import contents
from msimg_cli.models.hub import bundle


def wheel(folder, name, *requires):
    lines = [f"Name: {name}", "Version: 1", *(f"Requires-Dist: {text}" for text in requires)]
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{name}-1.dist-info/METADATA", "\n".join(lines))


def test_a_bundle_has_msimg_the_model_and_what_only_windows_needs(msimg, model, tmp_path, monkeypatch):
    def download(requirements, wheels, tags, python):
        assert (tags, python) == (["win_amd64"], "3.12")
        for name in [text for text in requirements if ".whl" not in text] or ["bars"]:
            on_windows = 'Colour_Ama; platform_system == "Windows"'
            wheel(wheels, name, on_windows, 'pty; os_name == "posix"', 'docs; extra == "docs"')

    monkeypatch.setattr(bundle, "_download", download)
    target = tmp_path / "out"
    msimg("bundle", model, "-o", target, "--platform", "windows", "--python", "3.12.4")
    assert sorted(name.split("-")[0] for name in contents(target / "wheels")) == [
        "Colour_Ama",
        "bars",
        "msimg_cli",
    ]
    assert contents(target / "model").items() <= contents(model).items()
    (own,) = metadata.distributions(path=list(map(str, target.glob("wheels/msimg*"))))
    assert "mzml" in own.entry_points.names and "msimg_cli/reports/page.html.jinja" in map(str, own.files)

    def refusal():
        command = [sys.executable, target / "install.py", tmp_path / "pc"]
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert "for 64-bit Python 3.12 on win32" in refusal()
    here = {"platform": sys.platform, "python": "{}.{}".format(*sys.version_info)}
    (target / "bundle.json").write_text(json.dumps(json.loads((target / "bundle.json").read_text()) | here))
    shutil.rmtree(target / "wheels")
    assert "copy it again" in refusal() and not (tmp_path / "pc").exists()
