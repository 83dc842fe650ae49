"""What `--force` and `-o` keep, seen through the commands."""

import stat
import subprocess
import time

from builders.models import new_table, rows_in

LDA = "--model", "lda", "--folds", 2


def test_a_model_replaced_in_the_working_folder_stays_private_and_keeps_added_files(
    msimg, model, own_model, tmp_path, monkeypatch
):
    (own_model / "members").mkdir(exist_ok=True)
    added = [own_model / name for name in ("notes.txt", "members/mine.onnx")]
    for path in added:
        path.write_text("mine")
    own_model.chmod(0o700)
    monkeypatch.chdir(own_model)
    msimg("baseline", model.parent / "dataset", "-o", ".", *LDA, "--force")
    assert [path.read_text() for path in added] == ["mine", "mine"]
    assert stat.S_IMODE(own_model.stat().st_mode) == 0o700
    assert len(rows_in(msimg("predict", ".", new_table(tmp_path / "new.csv")).out)) == 6


def test_a_folder_of_the_users_is_not_taken_for_an_output(msimg, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = new_table(tmp_path / "new.csv")
    for command in ["bin", table], ["baseline", model.parent / "dataset", *LDA], ["predict", model, table]:
        msimg(*command, "-o", ".", "--force", status=1)
    assert list(tmp_path.iterdir()) == [table]


def test_a_second_predict_to_the_same_file_is_turned_away(msimg, installed_command, model, tmp_path):
    table, output = new_table(tmp_path / "new.csv"), tmp_path / "rows.csv"
    with subprocess.Popen(
        [installed_command, "predict", model, "-", "-o", output], stdin=subprocess.PIPE
    ) as first:
        while not any(tmp_path.glob(".rows.csv.*draft*")) and first.poll() is None:
            time.sleep(0.02)
        assert (
            "another msimg command" in msimg("predict", model, table, "-o", output, "--force", status=1).err
        )
        first.communicate(bytes(table))
    assert first.returncode == 0 and len(rows_in(output.read_text())) == 6
