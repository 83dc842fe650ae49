import errno
import json
import os
import stat
import subprocess
from itertools import count
from pathlib import Path

import pytest

from builders.processes import contents
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.outputs import FolderKind, output_file, output_folder, recover_folder

KIND = FolderKind("thing", "thing.json", b"a-thing", frozenset({"thing.json", "part"}))


def write(target, text, force=False, job="job"):
    with output_folder(target, KIND, force, job) as folder:
        (folder / "thing.json").write_text(f"a-thing {text}")


def test_a_folder_is_replaced_only_by_force_and_keeps_what_the_user_added(tmp_path):
    target = tmp_path / "deep/out"
    write(target, "first")
    (target / "notes.txt").write_text("mine")
    (target / "part").write_text("of the first")
    with pytest.raises(MsimgError, match="--force"):
        write(target, "second")
    write(target, "second", force=True)
    assert {p.name: p.read_text() for p in target.iterdir()} == {
        "thing.json": "a-thing second",
        "notes.txt": "mine",
    }
    assert list(target.parent.iterdir()) == [target]


def test_force_never_replaces_what_msimg_did_not_write(tmp_path):
    own = tmp_path / "thing.json"
    own.write_text("the user's")
    for target in (tmp_path, own):
        with pytest.raises(MsimgError, match="another name"):
            write(target, "new", force=True)
    with pytest.raises(MsimgError, match="another name"), output_file(own, True, b"a-thing"):
        pass
    assert own.read_text() == "the user's"


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_interrupted_job_keeps_the_old_output_and_resumes(tmp_path, stop):
    target = tmp_path / "out"
    write(target, "first")
    with pytest.raises(type(stop)), output_folder(target, KIND, True, "job") as folder:
        (folder / "part").write_text("done")
        raise stop
    assert (target / "thing.json").read_text() == "a-thing first"
    write(target, "second", force=True)
    assert (target / "part").read_text() == "done"


def test_another_job_does_not_inherit_a_draft(tmp_path):
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path / "out", KIND, False, "job") as folder:
        (folder / "part").write_text("stale")
        raise KeyboardInterrupt
    write(tmp_path / "out", "new", job="another")
    assert not (tmp_path / "out/part").exists()


def fill(target, version):
    """As a model: the marker lists the files of `part`, and a stage is such a folder itself."""
    with output_folder(target, KIND, True, "job") as folder:
        for where in folder, folder / "part/stage":
            (where / "part").mkdir(parents=True)
            (where / f"part/{version}.onnx").write_text(version)
            marker = {"format": "a-thing", "files": [f"part/{version}.onnx"]}
            (where / "thing.json").write_text(json.dumps(marker))


def test_replacing_keeps_the_folder_its_mode_and_files_added_at_any_depth(tmp_path, monkeypatch):
    target = tmp_path / "out"
    target.mkdir(0o700)
    monkeypatch.chdir(target)
    fill(Path(), "first")
    for name in "part/mine.onnx", "part/stage/part/mine.onnx", "part/second.onnx":
        Path(name).write_text("mine")
    fill(Path(), "second")
    assert {name: text for name, text in contents(Path()).items() if "thing" not in name} == {
        **dict.fromkeys(["part/mine.onnx", "part/stage/part/mine.onnx", "part/second.onnx.old"], b"mine"),
        **dict.fromkeys(["part/second.onnx", "part/stage/part/second.onnx"], b"second"),
    }
    assert stat.S_IMODE(target.stat().st_mode) == 0o700 and list(tmp_path.iterdir()) == [target]


@pytest.mark.parametrize("nth", range(1, 14))
def test_a_kill_at_any_step_of_replacing_leaves_the_old_or_the_new(tmp_path, monkeypatch, nth):
    for name, version in ("out", "first"), ("first", "first"), ("second", "second"):
        fill(tmp_path / name, version)
        (tmp_path / name / "part/mine").write_text("mine")
    steps = count(1)

    def fatal(step):
        def run(path, *arguments, **named):
            if ".lock" not in str(path) and next(steps) == nth:
                raise KeyboardInterrupt
            return step(path, *arguments, **named)

        return run

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        for name in "rename", "unlink", "rmdir":
            patch.setattr(os, name, fatal(getattr(os, name)))
        fill(tmp_path / "out", "second")
    recover_folder(tmp_path / "out", KIND)
    assert contents(tmp_path / "out") == contents(tmp_path / ("first" if nth < 3 else "second"))


def test_a_file_that_only_mentions_a_format_is_not_ours(tmp_path):
    (tmp_path / "thing.json").write_text('{"folder": "D:/a-thing"}')
    with pytest.raises(MsimgError, match="another name"):
        write(tmp_path, "new", force=True)


def test_a_file_has_one_writer_and_stays_private(tmp_path):
    (tmp_path / "out").touch(0o600)
    (tmp_path / ".out.12-34.draft").write_text("of a killed command")
    with output_file(tmp_path / "out", True) as draft:
        with pytest.raises(MsimgError, match="another msimg command"), output_file(tmp_path / "out", True):
            pass
        draft.write_text("first")
    assert contents(tmp_path) == {"out": b"first"} and (tmp_path / "out").stat().st_mode & 0o777 == 0o600


def test_a_second_writer_is_turned_away(tmp_path):
    with output_folder(tmp_path / "out", KIND, False, "job") as folder:
        (folder / "thing.json").write_text("a-thing first")
        with pytest.raises(MsimgError, match="another msimg command"):
            write(tmp_path / "out", "second", force=True)
    assert (tmp_path / "out/thing.json").read_text() == "a-thing first"


def test_a_file_appears_whole_or_not_at_all(tmp_path):
    target = tmp_path / "out.json"
    target.write_text("a-thing first")
    with pytest.raises(KeyboardInterrupt), output_file(target, True, b"a-thing") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "a-thing first"


def test_a_closed_pipe_is_quiet(installed_command):
    reading, writing = os.pipe()
    os.close(reading)
    ended = subprocess.run([installed_command, "plugins"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert ended.stderr == b""
