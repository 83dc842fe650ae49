import io
import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

from builders.models import (
    CLASSES,
    STUDY,
    column,
    new_spectrum,
    new_table,
    probabilities_in,
    rows_in,
    run_quietly,
    save_spectrum,
)
from builders.mzml import write_mzml
from builders.scans import Scan
from msimg_cli import load_model
from msimg_cli.prediction import answers, reading
from msimg_cli.system import parallel

HEADER = "sample,file,label,confidence,status,p_class-01,p_class-02,p_class-03"
HEADER += ",reason,acquired_at,model,spot,batch_used"


def test_rows_are_in_input_order_with_the_most_probable_class(msimg, model, tmp_path):
    files = [save_spectrum(tmp_path / f"{name}.txt", new_spectrum(n)) for n, name in enumerate("cab")]
    outcome = msimg("predict", model, *files)
    rows = rows_in(outcome.out)
    assert (outcome.out.splitlines()[0], outcome.err) == (HEADER, "")
    assert column(rows, "sample") == ["c", "a", "b"]
    assert column(rows, "file") == list(map(str, files))
    assert column(rows, "label") == CLASSES
    assert column(rows, "status") == ["ok"] * 3
    assert_allclose(probabilities_in(rows).sum(axis=1), 1, atol=1e-6)
    assert_allclose(probabilities_in(rows).max(axis=1), np.array(column(rows, "confidence"), float))


def test_every_kind_of_input_gives_the_same_probabilities(msimg, model, tmp_path, monkeypatch):
    table = new_table(tmp_path / "table.csv", 3)
    msimg("bin", table, "-o", tmp_path / "dataset")
    texts = [save_spectrum(tmp_path / "text" / f"{n}.txt", new_spectrum(n)) for n in range(3)]
    mzml = [save_spectrum(tmp_path / f"{n}.mzML", new_spectrum(n)) for n in range(3)]
    (tmp_path / "sheet.csv").write_text("file\n0.mzML\ntext/1.txt\n2.mzML\n")
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{texts[0]}\n\n{mzml[1]}\r\n{texts[2]}"))
    expected = probabilities_in(rows_in(msimg("predict", model, table).out))
    for inputs in texts, mzml, *([tmp_path / name] for name in ("text", "sheet.csv", "dataset")), ["-"]:
        assert_allclose(probabilities_in(rows_in(msimg("predict", model, *inputs).out)), expected, atol=1e-5)


@pytest.mark.parametrize("jobs", [1, 3])
def test_bad_files_are_error_rows_and_stop_nothing(msimg, model, tmp_path, jobs):
    good = [save_spectrum(tmp_path / f"good{n}.mzML", new_spectrum(n)) for n in range(2)]
    (tmp_path / "empty.mzML").touch()
    (tmp_path / "short.mzML").write_bytes(good[0].read_bytes()[:-400])
    (tmp_path / "elsewhere.txt").write_text("50 1\n51 2\n52 1\n")
    save_spectrum(tmp_path / "zeros.txt", np.zeros(STUDY.n_points))
    bad = [
        tmp_path / name for name in ("missing.mzML", "empty.mzML", "short.mzML", "elsewhere.txt", "zeros.txt")
    ]
    outcome = msimg("predict", model, good[0], *bad, good[1], "--jobs", jobs, status=1)
    rows = rows_in(outcome.out)
    assert column(rows, "status") == ["ok", *["error"] * 5, "ok"]
    assert list(rows[1].values())[:8] == ["missing", str(bad[0]), "", "", "error", "", "", ""]
    assert [line.split(": ")[:2] for line in outcome.err.splitlines()] == [["error", str(f)] for f in bad]


def test_a_large_table_keeps_its_order_and_its_bad_row(msimg, model, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_BLOCK_SPECTRA", 4)
    lines = new_table(tmp_path / "table.csv", 30).read_text().splitlines()
    lines[11] = ",".join(["nothing", "", "", *"0" * STUDY.n_points])
    (tmp_path / "table.csv").write_text("\n".join(lines))
    rows = rows_in(msimg("predict", model, tmp_path / "table.csv", "--jobs", 3, status=1).out)
    assert column(rows, "sample") == [line.split(",")[0] for line in lines[1:]]
    assert column(rows, "label") == [line.split(",")[1] for line in lines[1:]]


def test_json_lines_hold_numbers_and_the_cause_of_an_error(msimg, model, tmp_path):
    inputs = save_spectrum(tmp_path / "a.txt", new_spectrum(1)), tmp_path / "gone.txt"
    text = msimg("predict", model, *inputs, "--format", "jsonl", status=1).out
    good, bad = map(json.loads, text.splitlines())
    assert list(good) == HEADER.split(",")
    assert good["label"] == "class-02" and good["confidence"] == good["p_class-02"] > 0.9
    assert bad["confidence"] is None and "no such file" in bad["message"]
    msimg("predict", model, *inputs, "-o", tmp_path / "out.jsonl", status=1)
    assert (tmp_path / "out.jsonl").read_text() == text


def test_only_earlier_predictions_are_replaced_and_only_by_force(msimg, model, tmp_path):
    table, output = new_table(tmp_path / "table.csv"), tmp_path / "out" / "rows.csv"
    assert msimg("predict", model, table, "-o", output).out == ""
    assert "--force" in msimg("predict", model, table, "-o", output, status=1).err
    msimg("predict", model, table, "-o", output, "--force")
    assert len(rows_in(output.read_text())) == 6
    before = table.read_bytes()
    msimg("predict", model, table, "-o", table, "--force", status=1)
    assert table.read_bytes() == before


def test_a_name_stays_text_in_a_spreadsheet(msimg, model, tmp_path):
    save_spectrum(tmp_path / "=1+1.txt", new_spectrum(0))
    assert column(rows_in(msimg("predict", model, tmp_path).out), "sample") == ["'=1+1"]


def test_by_group_averages_replicates_and_keeps_failures_apart(msimg, model, tmp_path):
    for name, number in zip("abcd", (0, 1, 3, 2), strict=True):
        save_spectrum(tmp_path / f"{name}.txt", new_spectrum(number))
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("file,group\na.txt,P1\nb.txt,P2\ngone.txt,P2\nc.txt,P1\nd.txt,\n")
    each = rows_in(msimg("predict", model, sheet, status=1).out)
    groups = rows_in(msimg("predict", model, sheet, "--by-group", status=1).out)
    assert column(groups, "sample") == ["P1", "P2", "gone", "d"]
    assert column(groups, "label") == ["class-01", "class-02", "", "class-03"]
    assert_allclose(probabilities_in(groups[:1])[0], probabilities_in([each[0], each[3]]).mean(0), atol=1e-6)


def scans_file(path, numbers):
    return write_mzml(path, [Scan(STUDY.mz, new_spectrum(n) * 1.0, rt=at) for at, n in enumerate(numbers)])


def test_a_model_of_scans_gives_one_answer_for_a_file_or_one_for_each_scan(msimg, tmp_path):
    for number in range(9):
        (tmp_path / "raw" / CLASSES[number % 3]).mkdir(parents=True, exist_ok=True)
        scans_file(tmp_path / "raw" / CLASSES[number % 3] / f"{number}.mzML", range(number + 30, 300, 27))
    run_quietly("bin", tmp_path / "raw", "-o", tmp_path / "scans", "--as", "scans", "--bins", 200)
    run_quietly("baseline", tmp_path / "scans", "-o", tmp_path / "model", "--model", "lda", "--folds", 3)
    files = scans_file(tmp_path / "mixed.mzML", [0, 1, 3]), scans_file(tmp_path / "pure.mzML", [2, 5])
    each = rows_in(msimg("predict", tmp_path / "model", *files, "--per-scan").out)
    assert column(each, "sample") == ["mixed#1", "mixed#2", "mixed#3", "pure#1", "pure#2"]
    assert column(each, "label") == [CLASSES[n] for n in (0, 1, 0, 2, 2)]
    whole = rows_in(msimg("predict", tmp_path / "model", *files).out)
    assert [(row["sample"], row["label"], row["status"]) for row in whole] == [
        ("mixed", "class-01", "uncertain"),
        ("pure", "class-03", "ok"),
    ]
    assert_allclose(probabilities_in(whole)[0], probabilities_in(each[:3]).mean(axis=0), atol=1e-6)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["a.txt", "--watch", "."],
        ["a.txt", "--per-scan", "--by-group"],
        ["a.txt", "--convert", "x {input} {output}"],
        ["--watch", ".", "--by-group"],
    ],
)
def test_options_that_do_not_go_together_are_a_usage_error(msimg, model, arguments):
    outcome = msimg("predict", model, *arguments, status=2)
    assert outcome.out == "" and len(outcome.err.splitlines()) == 1


def test_a_file_is_read_while_the_model_runs_on_another(model, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_PARCEL_FILES", 1)
    files = [save_spectrum(tmp_path / f"{n}.txt", new_spectrum(n)) for n in range(2)]
    judging, was_read, extract, judge = threading.Event(), threading.Event(), reading.extract, answers.screen

    def second_waits_for_the_model(source, binning):
        if source.path == files[1]:
            assert judging.wait(30)
            was_read.set()
        return extract(source, binning)

    def waits_for_the_second(*arguments):
        judging.set()
        assert was_read.wait(30)
        return judge(*arguments)

    monkeypatch.setattr(reading, "extract", second_waits_for_the_model)
    monkeypatch.setattr(answers, "screen", waits_for_the_second)
    parallel.configure(2)
    assert [one.label for one in load_model(model).predict(files)] == CLASSES[:2]


def test_a_path_on_stdin_is_answered_before_the_next_arrives(installed_command, model, tmp_path):
    command = [installed_command, "predict", model, "-", "--format", "jsonl"]
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, env=buffered, **pipes) as process:
        deadline = threading.Timer(120, process.kill)
        deadline.start()
        for number in range(2):  # two files of one name
            path = save_spectrum(tmp_path / str(number) / "a.txt", new_spectrum(number))
            print(path, file=process.stdin, flush=True)
            row = json.loads(process.stdout.readline())
            assert (row["sample"], row["label"]) == (str(path) if number else "a", CLASSES[number])
        process.stdout.close()  # as `head` does
        print(path, file=process.stdin, flush=True)
        process.stdin.close()
        assert process.stderr.read() == ""
        deadline.cancel()


_OBSERVED = """
import json, os, sys
from msimg_cli.cli import run
seen = []
def observe(event, arguments):
    if event.startswith("socket."):
        seen.append(event)
    if event == "import" and arguments[0] == "onnxruntime" and not os.environ.get("ORT_DISABLE_TELEMETRY"):
        seen.append("telemetry")
sys.addaudithook(observe)
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
status = run(sys.argv[1:])
print(json.dumps([status, seen, list(sys.modules)]))
"""


def test_spectra_are_answered_with_no_heavy_library_and_no_network(model, tmp_path):
    run_quietly("train", model.with_name("dataset"), "-o", tmp_path / "auto", "--folds", 2)
    files = [save_spectrum(tmp_path / name, new_spectrum(0)) for name in ("a.txt", "b.mzML")]
    for folder in model, tmp_path / "auto":
        ended = subprocess.run(
            [sys.executable, "-c", _OBSERVED, "predict", folder, *files], capture_output=True
        )
        status, seen, modules = json.loads(ended.stdout.splitlines()[-1])
        assert (status, seen) == (0, [])
        heavy = {
            "numba",
            "scipy",
            "pandas",
            "torch",
            "sklearn",
            "onnx",
            "pyarrow",
            "joblib",
            "huggingface_hub",
        }
        assert not heavy & set(modules)
