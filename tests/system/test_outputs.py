import errno
import os
import subprocess

import pytest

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


def test_a_kill_between_the_two_renames_is_undone(tmp_path):
    write(tmp_path / "out", "first")
    (tmp_path / "out").rename(tmp_path / ".out.old")
    recover_folder(tmp_path / "out", KIND)
    assert (tmp_path / "out/thing.json").read_text() == "a-thing first"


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
