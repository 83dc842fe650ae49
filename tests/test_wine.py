"""msimg on Windows' own Python and wheels, under Wine, from a bundle. `make test-windows` runs this."""

import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from builders.bruker_flex import write_flex
from builders.models import column, probabilities_in, rows_in, run_quietly, spectrum_text
from builders.mzml import write_mzml
from builders.scans import Scan
from msimg_cli.readers.choose import read_scans
from msimg_cli.system.csv_files import write_csv

MZ = np.arange(300, 2000, 0.5)
# Wine 8 lacks complex functions that NumPy calls. conda-forge's Python brings Microsoft's own C library.
DLLS = "mscoree,mshtml,winedbg.exe=;ucrtbase=n,b"


def spectrum(number, mz=MZ):
    """Simulated, of class `number % 2`."""
    peaks = sum(np.exp(-(((mz - at) / 4) ** 2)) for at in (445, 810, 1200 + 300 * (number % 2)))
    return np.random.default_rng(number).poisson(20 + 2000 * peaks).astype(float)


def on_windows(path):
    return "Z:" + str(path).replace("/", "\\")


@dataclass
class Pc:
    folder: Path  # as install.py has filled it
    variables: dict

    def start(self, program, *arguments, **variables):
        """All three streams are pipes, as Wine gives Python no other kind of handle."""
        words = [on_windows(word) if isinstance(word, Path) else str(word) for word in arguments]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = ["wine", self.folder / "Scripts" / program, *words]
        return subprocess.Popen(
            command, env=self.variables | variables, encoding="utf-8", errors="replace", **pipes
        )

    def run(self, *arguments, program="msimg.exe", sent="", status=0, **variables):
        """Gives stdout, or stderr if it is to fail."""
        process = self.start(program, *arguments, **variables)
        out, err = process.communicate(sent, timeout=600)
        assert process.returncode == status and "Traceback" not in err, err
        return err if status else out

    def kill_all(self):
        """Every program of this Wine prefix, as a power cut would."""
        for option in "-k9", "-w":
            subprocess.run(["wineserver", option], env=self.variables)

    def boot(self):
        """Or Wine's services would start with the first program, and keep its pipes open."""
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        self.variables["WINEPREFIX"].mkdir(exist_ok=True)
        subprocess.run(["wineserver", "-p"], env=self.variables, **quiet)
        subprocess.run(["wine", "winecfg", "-v", "win10"], env=self.variables, check=True, **quiet)

    def add_random_numbers(self):
        """Packages written in Rust need this one function of Windows 10, which Wine 8 has by another name."""
        system = self.variables["WINEPREFIX"] / "drive_c/windows/system32"
        if not (system / "bcryptprimitives.dll").exists():
            (system / "random.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
            link = "ld -m i386pep --shared --entry 0 random.def -o bcryptprimitives.dll"
            subprocess.run(link.split(), cwd=system, check=True)


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A folder with `raw` and with the `model` that Linux has trained on it."""
    if "MSIMG_WINDOWS_PYTHON" not in os.environ:
        pytest.skip("run by `make test-windows`")
    folder = tmp_path_factory.mktemp("study")
    for number in range(24):
        (raw := folder / "raw" / ("sain", "β-thal")[number % 2]).mkdir(parents=True, exist_ok=True)
        write_mzml(raw / f"s{number}.mzML", [Scan(MZ, spectrum(number))])
    run_quietly("bin", folder / "raw", "-o", folder / "dataset", "--bin-size", 2)
    run_quietly("train", folder / "dataset", "-o", folder / "model")
    return folder


@pytest.fixture(scope="session")
def pc(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pc")
    wine = {"WINEPREFIX": folder / "wine", "WINEDEBUG": "-all", "WINEDLLOVERRIDES": DLLS}
    pc = Pc(folder / "Mes données", {"PATH": os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8", **wine})
    bundle = folder / "clé USB"
    run_quietly("bundle", study / "model", "-o", bundle, "--platform", "windows", "--python", "3.11")
    pc.boot()
    try:
        pc.add_random_numbers()
        python = Path(os.environ["MSIMG_WINDOWS_PYTHON"]).absolute()
        assert "Installed" in pc.run(bundle / "install.py", pc.folder, program=python, PIP_COMPILE="0")
        limit = Path(__file__).with_name("builders") / "windows_path_limit.py"
        shutil.copyfile(limit, pc.folder / "Lib/site-packages/sitecustomize.py")
        yield pc
    finally:
        pc.kill_all()


def rows_when_there_are(count, path):
    deadline = time.monotonic() + 300
    while len(rows := rows_in(path.read_text("utf-8")) if path.exists() else []) < count:
        assert time.monotonic() < deadline, rows
        time.sleep(0.2)
    return rows


def test_a_watcher_answers_each_kind_of_file_as_linux_does_and_survives_a_kill(
    pc, msimg, tmp_path, public_data
):
    folder, output, page = tmp_path / "données du jour", tmp_path / "résultats.csv", tmp_path / "page.html"
    (deep := folder / ("très long " * 12 + "1") / ("très long " * 12 + "2")).mkdir(parents=True)
    command = "predict", pc.folder / "model", "--watch", folder, "-o", output, "--page", page, "--settle", 1
    assert any("watching" in line for line in pc.start("msimg.exe", *command).stderr)
    write_mzml(folder / "échantillon 腫瘍.mzML", [Scan(MZ, spectrum(100))])
    fid = write_flex(folder / "plaque/0_A1/1/1SLin", np.ones(20_000), DELAY=11_000, DW=1, SPOTNO="<A1>")
    counts = spectrum(101, next(read_scans(fid)).mz)
    write_flex(fid.parent, counts, DELAY=11_000, DW=1, SPOTNO="<A1>")
    rows_when_there_are(2, output)
    pc.kill_all()
    pc.boot()
    write_mzml(deep / "arrivé pendant l'arrêt.mzML", [Scan(MZ, spectrum(102))])
    assert any("watching" in line for line in pc.start("msimg.exe", *command).stderr)
    thermo = (public_data / "vendor/thermo/small.RAW").read_bytes()
    for size in len(thermo) // 2, len(thermo):
        (folder / "thermo é.RAW").write_bytes(thermo[:size])
        time.sleep(0.7)
    rows_when_there_are(4, output)
    time.sleep(3)
    rows = rows_when_there_are(4, output)
    pc.kill_all()
    pc.boot()
    files = [name.partition("Z:")[2].replace("\\", "/") for name in column(rows, "file")]
    on_linux = rows_in(msimg("predict", pc.folder / "model", *files).out)
    assert len(rows) == len(on_linux) == 4 and "error" not in column(rows, "status")
    for name in "label", "status", "spot", "acquired_at", "model":
        assert column(rows, name) == column(on_linux, name)
    np.testing.assert_allclose(probabilities_in(rows), probabilities_in(on_linux), atol=1e-5)
    assert "échantillon 腫瘍" in page.read_text("utf-8")


def test_a_model_of_lc_ms_runs_answers_as_on_linux(pc):
    stored = Path(__file__).parent / "stored/version-1"
    rows = rows_in(pc.run("predict", stored / "models/runs-auto", stored / "new"))
    expected = rows_in((stored / "answers/runs-auto.csv").read_text())
    np.testing.assert_allclose(probabilities_in(rows), probabilities_in(expected), atol=1e-4)


def test_pipes_are_utf8_and_a_catalogue_may_be_utf16(pc, study, tmp_path):
    shutil.make_archive(tmp_path / "modèle", "zip", study, "model")
    shutil.copytree(study / "model", tmp_path / "modèle")
    (tmp_path / "names.toml").write_text("[mine]\nsource = 'modèle'\n", "utf-16")
    sent = on_windows(study / "raw/β-thal/s1.mzML") + "\n"
    for model in "mine", tmp_path / "modèle.zip":
        out = pc.run("predict", model, "-", sent=sent, MSIMG_CATALOGUE=on_windows(tmp_path / "names.toml"))
        assert column(rows_in(out), "label") == ["β-thal"]


def test_an_output_that_another_program_holds_is_named_and_kept(pc, study, tmp_path):
    command = "predict", study / "model", study / "raw/sain", "-o", tmp_path / "rows.csv", "--force"
    pc.run(*command)
    holding = "import sys; file = open(sys.argv[1]); print(flush=True); input()"
    holder = pc.start("python.exe", "-c", holding, tmp_path / "rows.csv")
    holder.stdout.readline()
    assert "rows.csv: open in another program" in pc.run(*command, status=1)
    holder.communicate("\n")
    assert len(rows_in((tmp_path / "rows.csv").read_text("utf-8"))) == 12


def test_a_dataset_grows_and_is_replaced_at_a_long_path(pc, study, tmp_path):
    target = tmp_path / ("long " * 30 + "1") / ("long " * 30 + "2")
    pc.run("bin", *sorted(study.glob("raw/*/s?.mzML")), "-o", target, "--bin-size", 2)
    for force in [], ["--force"]:
        assert "24 samples" in pc.run("bin", study / "raw", "-o", target, "--bin-size", 2, *force)
    assert len(rows_in(pc.run("predict", study / "model", target))) == 24
    assert list(target.parent.iterdir()) == [target]


def test_a_model_its_inputs_and_its_outputs_may_lie_at_long_paths(pc, study, tmp_path):
    deep = shutil.copytree(study, tmp_path / ("long " * 30 + "1") / ("long " * 30 + "2"))
    (deep / "sheet.csv").write_text("file,label\nraw/sain/s2.mzML,sain\n")
    (deep / "s4.txt").write_text(spectrum_text(spectrum(4), MZ))
    write_csv(deep / "table.csv", [["sample", *MZ], ["s6", *spectrum(6)]])
    inputs = [deep / name for name in ("raw/sain/s0.mzML", "sheet.csv", "s4.txt", "table.csv", "raw/*/s8.*")]
    pc.run("predict", deep / "model", *inputs, "-o", deep / "rows.csv", "--page", deep / "page.html")
    rows = rows_in((deep / "rows.csv").read_text("utf-8"))
    assert [(row["sample"], row["label"]) for row in rows] == [(f"s{n}", "sain") for n in range(0, 10, 2)]
    assert "24" in pc.run("info", deep / "dataset")


def test_a_missing_visual_cpp_runtime_is_one_line(pc, study):
    said = pc.run("predict", study / "model", study / "raw", status=1, WINEDLLOVERRIDES=f"{DLLS};msvcp140=d")
    assert "Visual C++ Redistributable" in said and said.count("\n") == 1


WORKERS = """
import os, time
from msimg_cli.system import parallel
parallel.configure(2)
print(list(parallel.spread(lambda n: (time.sleep(1), -n)[1], [1, 2], "processes")), flush=True)
os._exit(0)
"""


def test_worker_processes_work_and_end_with_their_parent(pc):
    """The pipes close only when the last worker has ended."""
    assert json.loads(pc.start("python.exe", "-c", WORKERS).communicate(timeout=600)[0]) == [-1, -2]
