"""What differs on Windows, as far as another system can show it."""

import io
import os
import subprocess
import sys

from builders.models import CLASSES, column, new_spectrum, rows_in, save_spectrum, spectra_model


def cohort(folder, labels=CLASSES, count=6):
    names = [f"{labels[n % 3]}/s{n}.txt" for n in range(count)]
    for number, name in enumerate(names):
        save_spectrum(folder / name, new_spectrum(number))
    return names


def test_pipes_and_files_are_utf8_where_the_system_has_cp1252(installed_command, tmp_path):
    labels = ["sain-é", "β-thal", "腫瘍"]
    cohort(tmp_path / "raw", labels, 18)
    # A file opened without an encoding would be cp1252 on Windows, and is an error here.
    environment = os.environ | {
        "PYTHONIOENCODING": "cp1252",
        "PYTHONWARNDEFAULTENCODING": "1",
        "PYTHONWARNINGS": "always::EncodingWarning",
    }

    def run(*arguments, status=0, sent=""):
        ended = subprocess.run(
            [installed_command, *arguments],
            input=sent.encode(),
            capture_output=True,
            cwd=tmp_path,
            env=environment,
        )
        warned = [
            line for line in ended.stderr.splitlines() if b"EncodingWarning" in line and b"msimg_" in line
        ]
        assert ended.returncode == status and not warned and b"Traceback" not in ended.stderr, ended.stderr
        return ended.stdout.decode()

    run("bin", "raw", "-o", "données")
    run("baseline", "données", "-o", "modèle", "--model", "lda", "--folds", "2")
    shown = rows_in(run("predict", "modèle", "raw", "-", status=1, sent="δ.txt"))
    assert set(column(shown, "label")) == {*labels, ""} and shown[-1]["file"] == "δ.txt"
    run("predict", "modèle", "raw", "-o", "rows.csv")
    assert set(column(rows_in((tmp_path / "rows.csv").read_text(encoding="utf-8")), "label")) == set(labels)


def test_globs_that_no_shell_has_expanded(msimg, tmp_path, tmp_path_factory, monkeypatch):
    cohort(tmp_path / "raw")
    monkeypatch.chdir(tmp_path)
    model = spectra_model(tmp_path_factory)
    for pattern in "raw/*/*.txt", "raw\\*\\*.txt", "raw/**/s?.txt":
        assert column(rows_in(msimg("predict", model, pattern).out), "sample") == [f"s{n}" for n in "031425"]
    assert "no spectra match" in msimg("predict", model, "raw/*.mzML", status=1).err


def test_a_sheet_from_excel_with_backslashes(msimg, tmp_path, tmp_path_factory):
    lines = [".\\raw\\" + name.replace("/", "\\") + ";" + name[:8] for name in cohort(tmp_path / "raw")]
    (tmp_path / "sheet.csv").write_bytes("\r\n".join(["file;label", *lines, ""]).encode("utf-8-sig"))
    rows = rows_in(msimg("predict", spectra_model(tmp_path_factory), tmp_path / "sheet.csv").out)
    assert [(row["sample"], row["label"]) for row in rows] == [(f"s{n}", CLASSES[n % 3]) for n in range(6)]


def test_paths_on_stdin_as_powershell_sends_them(msimg, tmp_path, tmp_path_factory, monkeypatch):
    cohort(tmp_path / "my data")
    sent = '\ufeff"my data\\class-01\\s0.txt"\r\nmy data\\class-02\\s1.txt\r\n\r\n'
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(sent.encode())), "utf-8"))
    assert column(rows_in(msimg("predict", spectra_model(tmp_path_factory), "-").out), "label") == CLASSES[:2]
