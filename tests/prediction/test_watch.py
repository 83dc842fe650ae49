import os
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from builders.models import (
    CLASSES,
    column,
    new_spectrum,
    new_table,
    probabilities_in,
    rows_in,
    run_quietly,
    save_spectrum,
    spectrum_text,
)
from msimg_cli import load_model
from msimg_cli.prediction.answers import Answerer
from msimg_cli.prediction.rows import Rows
from msimg_cli.prediction.watch import ledger
from msimg_cli.prediction.watch.converter import Converter, split_command
from msimg_cli.prediction.watch.watcher import Watcher, WatchSettings
from msimg_cli.system.errors import MsimgError

SETTLE_S = 10


class Lab:
    """A watcher whose clock the test moves. Its output lies in the watched folder."""

    def __init__(self, model, folder):
        self.answerer, self.folder, self.output = (
            Answerer(load_model(model).model),
            folder,
            folder / "rows.csv",
        )
        self.now = 0.0
        self.restart()

    def restart(self, format="csv", force=False, **settings):
        settings = WatchSettings(self.folder, SETTLE_S, output=self.output, force=force, **settings)
        self.watcher = Watcher(self.answerer, Rows(CLASSES, format), settings, None, lambda: self.now)

    def after(self, seconds=3 * SETTLE_S):
        """The sample and label of every row, once the watcher has looked for that long."""
        for _ in range(3):
            self.watcher.look()
            self.now += seconds / 3
        self.watcher.look()
        return [(row["sample"], row["label"]) for row in rows_in(self.output.read_text(encoding="utf-8"))]


@pytest.fixture
def lab(model, tmp_path):
    (tmp_path / "incoming").mkdir()
    return Lab(model, tmp_path / "incoming")


def test_an_mzml_file_is_answered_as_soon_as_it_is_whole(lab, tmp_path):
    content = save_spectrum(tmp_path / "a.mzML", new_spectrum(0)).read_bytes()
    for size in 0, len(content) // 2:
        (lab.folder / "a.mzML").write_bytes(content[:size])
        assert lab.after(1.5 * SETTLE_S) == []
    (lab.folder / "a.mzML").write_bytes(content)
    assert lab.after(1) == lab.after() == [("a", "class-01")]


def test_text_must_stay_unchanged_for_a_while(lab):
    text = spectrum_text(new_spectrum(1))
    (lab.folder / "a.txt").write_text(text[: text.index("\n", len(text) // 2) + 1])
    assert lab.after(0.9 * SETTLE_S) == []
    (lab.folder / "a.txt").write_text(text)
    assert lab.after(0.9 * SETTLE_S) == []
    assert lab.after(0.2 * SETTLE_S) == [("a", "class-02")]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not list open files")
def test_a_file_that_is_open_for_writing_waits_however_long_the_pause(lab):
    with save_spectrum(lab.folder / "a.txt", new_spectrum(0)).open("a"):
        assert lab.after(100 * SETTLE_S) == []
    assert lab.after(1) == [("a", "class-01")]


@pytest.mark.parametrize("name", ["thermo/small.RAW", "waters/091204_NFDM_008.raw"])
def test_vendor_data_gets_one_row_once_it_is_complete(msimg, tmp_path, public_data, name):
    msimg("bin", new_table(tmp_path / "table.csv", 12, mz_min=300, mz_max=1500), "-o", tmp_path / "dataset")
    msimg("baseline", tmp_path / "dataset", "-o", tmp_path / "model", "--model", "lda", "--folds", 2)
    (tmp_path / "incoming").mkdir()
    lab, source = Lab(tmp_path / "model", tmp_path / "incoming"), public_data / "vendor" / name
    copies = {source: lab.folder / source.name}
    if source.is_dir():
        copies[source].mkdir()
        assert lab.after() == []
        copies = {file: copies[source] / file.name for file in source.iterdir()}
    largest = max(copies, key=lambda file: file.stat().st_size)
    for file, copy in copies.items():
        copy.write_bytes(file.read_bytes()[: -1000 if file == largest else None])
    assert lab.after(1.5 * SETTLE_S) == []
    copies[largest].write_bytes(largest.read_bytes())
    (expected,) = rows_in(msimg("predict", tmp_path / "model", source).out)
    assert lab.after() == [(source.stem, expected["label"])]


def test_a_bad_file_gets_one_error_row_and_an_answer_once_it_is_mended(lab, capsys):
    (lab.folder / "a.mzML").write_text("<mzML")
    (lab.folder / "b.raw").write_bytes(b"\x01\xa1F\0i\0n\0n\0")
    save_spectrum(lab.folder / "day 2" / "c.mzML", new_spectrum(2))
    first = [("day 2/c", "class-03"), ("a", ""), ("b", "")]
    assert lab.after() == first and lab.watcher.failures == len(capsys.readouterr().err.splitlines()) == 2
    lab.restart()
    assert lab.after() == first
    save_spectrum(lab.folder / "a.mzML", new_spectrum(0))
    assert lab.after() == [*first, ("a", "class-01")]


def test_a_name_used_again_gets_a_new_row_and_a_file_only_touched_does_not(lab):
    path = save_spectrum(lab.folder / "=é, 1.mzML", new_spectrum(0))
    assert len(lab.after()) == 1
    os.utime(path, (1e9, 1e9))
    lab.restart()
    assert len(lab.after()) == 1
    save_spectrum(path, new_spectrum(1))
    lab.restart()
    assert [label for _, label in lab.after()] == CLASSES[:2]


def test_what_is_no_acquisition_is_passed_over(lab):
    for name in ".hidden.txt", "a.mzML.part", "b.txt", "c.mzML":
        save_spectrum(lab.folder / name, new_spectrum(0))
    (lab.folder / "sheet.csv").write_text("file,label\nb.txt,x\n")
    lab.restart(pattern="*.MZML")
    assert lab.after() == [("c", "class-01")]
    lab.restart()
    assert lab.after() == [("c", "class-01"), ("b", "class-01")]


class KilledError(Exception):
    pass


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize("share", [0, 0.5, 1])
@pytest.mark.parametrize("fatal_write", range(6))
def test_after_a_kill_in_any_write_no_row_is_repeated_or_skipped(
    lab, monkeypatch, format, share, fatal_write
):
    save_spectrum(lab.folder / "a.txt", new_spectrum(0))
    new_table(lab.folder / "table.csv", 5)

    def finished():
        for _ in range(2):
            lab.watcher.look()
            lab.now += SETTLE_S
        return lab.output.read_bytes()

    lab.restart(format, force=True)
    expected, append, writes = finished(), ledger._append, iter(range(6))
    assert expected.count(b"\n") == 6 + (format == "csv")

    def dies(path, text):
        if next(writes) == fatal_write:
            append(path, text[: int(share * len(text))])
            raise KilledError
        append(path, text)

    lab.restart(format, force=True)
    with monkeypatch.context() as patch, pytest.raises(KilledError):
        patch.setattr(ledger, "_append", dies)
        finished()
    lab.restart(format)
    assert finished() == expected


def test_the_output_alone_is_enough_to_carry_on(lab):
    save_spectrum(lab.folder / "a.mzML", new_spectrum(0))
    lab.after()
    (lab.folder / ".rows.csv.watched").unlink()
    save_spectrum(lab.folder / "b.mzML", new_spectrum(1))
    lab.restart()
    assert lab.after() == [("a", "class-01"), ("b", "class-02")]


def test_rows_that_predict_wrote_are_not_repeated(lab, msimg, model, monkeypatch):
    monkeypatch.chdir(save_spectrum(lab.folder / "a.mzML", new_spectrum(0)).parent)
    (lab.folder / ".rows.csv.watched").unlink()
    msimg("predict", model, "a.mzML", "-o", lab.output, "--force")
    for _ in range(2):
        lab.restart()
        assert lab.after() == [("a", "class-01")]


def test_a_table_that_grows_adds_only_its_new_rows(lab):
    for count in 2, 2, 5:
        header, *lines = new_table(lab.folder / "table.csv", count).read_text().splitlines()
        with_files = [f"file,{header}", *(f"s{n}.raw,{line}" for n, line in enumerate(lines))]
        (lab.folder / "table.csv").write_text("\n".join(with_files))
        lab.restart()
        assert [label for _, label in lab.after()] == (CLASSES * 2)[:count]


def test_rows_that_the_lab_has_taken_away_do_not_come_again(lab):
    save_spectrum(lab.folder / "a.mzML", new_spectrum(0))
    lab.after()
    lab.output.rename(lab.folder / "monday.csv")
    save_spectrum(lab.folder / "b.mzML", new_spectrum(1))
    assert lab.after() == [("b", "class-02")]
    lab.restart()
    assert lab.after() == [("b", "class-02")]


@pytest.mark.parametrize("lost", [".rows.csv.watched", "nothing"])
def test_another_model_with_the_same_classes_is_turned_away(lab, model, tmp_path, lost):
    save_spectrum(lab.folder / "a.mzML", new_spectrum(0))
    lab.after()
    lab.answerer = Answerer(load_model(shutil.copytree(model, tmp_path / "copy")).model)
    lab.restart()
    (lab.folder / lost).unlink(missing_ok=True)
    run_quietly(
        "baseline", model.parent / "dataset", "-o", tmp_path / "other", "--model", "lda", "--folds", 2
    )
    lab.answerer = Answerer(load_model(tmp_path / "other").model)
    with pytest.raises(MsimgError, match="another model"):
        lab.restart()
    lab.restart(force=True)
    assert lab.after() == [("a", "class-01")]


@pytest.mark.parametrize(
    "own",
    [
        "my notes",
        '{"run": 7, "status": "done"}\n',
        '{"sample": "a", "file": "a.raw", "label": "x", "confidence": 1, "status": "ok"}',
        '[\n{"sample": "a", "status": "ok"}\n]\n',
        "sample,file,label,confidence,status,p_a,p_b,my comment\n",
        "sample,file,label,confidence,status,p_a,p_b\nchecked on Monday\n",
    ],
)
def test_a_labs_own_file_is_never_replaced(msimg, model, tmp_path, own):
    (tmp_path / "own.jsonl").write_text(own)
    for inputs in ["--watch", tmp_path], [tmp_path / "a.txt"]:
        said = msimg("predict", model, *inputs, "-o", tmp_path / "own.jsonl", "--force", status=1).err
        assert "not such an output" in said and (tmp_path / "own.jsonl").read_text() == own


@pytest.mark.parametrize("place", ["incoming", "."])
def test_a_group_is_answered_when_its_sheet_is_complete(lab, msimg, model, tmp_path, place):
    text = "File;Patient ID\na1.mzML;Ann\nb1.mzML;Bo\nday 2\\A2;Ann\n"
    sheet = tmp_path / place / "sheet.csv"
    sheet.write_text(text)
    settings = {"by_group": True, "sheet": None if place == "incoming" else sheet}
    lab.restart(force=True, **settings)
    for name, number in ("a1", 0), ("b1", 1):
        save_spectrum(lab.folder / f"{name}.mzML", new_spectrum(number))
    assert lab.after() == [("Bo", "class-02")]
    lab.restart(**settings)
    save_spectrum(lab.folder / "day 2/a2.mzML", new_spectrum(3))
    assert lab.after() == [("Bo", "class-02"), ("Ann", "class-01")]
    (lab.folder / "sheet.csv").write_text(text)
    at_once = rows_in(msimg("predict", model, lab.folder / "sheet.csv", "--by-group").out)
    assert rows_in(lab.output.read_text())[::-1] == at_once


def test_groups_come_from_a_pattern_in_the_names(lab, msimg, model):
    settings = {"by_group": True, "group_pattern": re.compile("(.+)_rep"), "replicates": 2}
    with pytest.raises(MsimgError, match="--by-group"):
        lab.restart(**settings)
    lab.restart(force=True, **settings)
    seen = []
    for number, name in enumerate(["p1_rep1", "lone", "p2_rep1", "p1_rep2", "p2_rep2", "p1_rep3"]):
        save_spectrum(lab.folder / f"{name}.mzML", new_spectrum(number))
        lab.restart(**settings)
        seen.append(" ".join(sample for sample, _ in lab.after()))
    assert seen == ["", "lone", "lone", "lone p1", "lone p1 p2", "lone p1 p2 p1"]
    arguments = lab.folder / "*.mzML", "--by-group", "--group-pattern", "(.+)_rep"
    last = {row["sample"]: row for row in rows_in(lab.output.read_text())}
    at_once = rows_in(msimg("predict", model, *arguments).out)
    np.testing.assert_allclose(probabilities_in(last.values()), probabilities_in(at_once), atol=1e-6)
    assert "--group-pattern" in msimg("predict", model, "--watch", lab.folder, "--by-group", status=2).err


CONVERTER = """
import pathlib, sys
source, target = map(pathlib.Path, sys.argv[1:])
if not source.read_bytes().startswith(b"vendor"):
    sys.exit("no licence")
(target / "out.mzML" if target.is_dir() else target).write_bytes(source.read_bytes()[6:])
"""


@pytest.mark.parametrize("places", ["{input} {output}", "{input} {outdir}", ""])
def test_the_converter_gets_each_name_as_one_plain_word(lab, tmp_path, capsys, monkeypatch, places):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my converter.py").write_text(CONVERTER)
    name = "-a b; $(echo c) & {output}"
    content = save_spectrum(tmp_path / "a.mzML", new_spectrum(1)).read_bytes()
    (lab.folder / f"{name}.raw").write_bytes(b"vendor" + content)
    (lab.folder / "bad.raw").write_text("?")
    lab.restart(converter=Converter.parse(f'"{sys.executable}" -S "my converter.py" {places}'))
    assert lab.after() == [(f"'{name}", "class-02"), ("bad", "")]
    assert "bad.raw: the converter ended with status 1: no licence" in capsys.readouterr().err
    assert len(list(lab.folder.glob("[!.]*"))) == 3


def test_a_windows_command_keeps_its_backslashes():
    words = split_command(r'"C:\Program Files\pwiz\msconvert.exe" {input} --filter "msLevel 1" -o D:\out')
    assert words == [
        r"C:\Program Files\pwiz\msconvert.exe",
        "{input}",
        "--filter",
        "msLevel 1",
        "-o",
        r"D:\out",
    ]


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("no-such-converter {input} {output}", 1, "no such program"),
        ("x {input}", 2, "{output}"),
        ('"x', 2, "quot"),
    ],
)
def test_a_converter_that_cannot_work_is_refused_at_once(msimg, model, tmp_path, command, status, cause):
    assert cause in msimg("predict", model, "--watch", tmp_path, "--convert", command, status=status).err


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGINT for one process")
def test_the_command_carries_on_after_a_kill_and_ends_at_ctrl_c(installed_command, msimg, model, tmp_path):
    output = tmp_path / "out" / "rows.csv"
    arguments = ["predict", model, "--watch", tmp_path, "-o", output]
    for number, (ending, status) in enumerate([(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 0)]):
        save_spectrum(tmp_path / f"{number}.mzML", new_spectrum(number))
        with subprocess.Popen([installed_command, *arguments], stderr=subprocess.PIPE) as process:
            try:
                assert b"watching" in process.stderr.readline()
                assert "another msimg command" in msimg(*arguments, status=1).err
                for _ in range(1200):
                    if CLASSES[number] in column(rows_in(output.read_text()), "label"):
                        break
                    time.sleep(0.1)
                process.send_signal(ending)
                assert process.wait(60) == status and process.stderr.read() == b""
            finally:
                process.kill()
    assert column(rows_in(output.read_text()), "sample") == ["0", "1"]
