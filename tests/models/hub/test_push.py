import hashlib
import json
import tomllib

import pytest

from msimg_cli.models.config_checks import sealed
from msimg_cli.models.model import Model
from msimg_cli.reports.publication import publication_of


def edit(path, change):
    stored = json.loads(path.read_text())
    change(stored)
    path.write_text(json.dumps(sealed(stored) if path.name == "config.json" else stored))


def test_a_push_is_private_has_a_card_and_prints_its_pinned_entry(hub, model, msimg):
    printed = tomllib.loads(msimg("zoo", "push", model, "hf://lab/tissue").out)
    repo = hub.repos["lab/tissue"]
    assert repo.private
    assert "msimg predict" in repo.files["README.md"].decode()
    digest = hashlib.sha256(repo.files["config.json"]).hexdigest()
    assert printed == {"tissue": {"source": f"hf://lab/tissue@{repo.refs['main']}", "sha256": digest}}


def test_no_name_prediction_or_path_is_uploaded(hub, study, model, msimg):
    (model / "report.html").write_text("secret-sample-1")
    (model / "notes.txt").write_text("secret")
    (model / "members" / "copy.csv").write_text("secret")
    (model / "README.md").write_text("secret")
    edit(model / "config.json", lambda config: config.update(added_later="secret"))
    edit(model / "metrics.json", lambda metrics: metrics.update(added_later="secret"))
    finding = {"kind": "replicates", "message": "secret-sample-3 is like secret-sample-4"}
    edit(model / "metrics.json", lambda metrics: metrics["findings"].append(finding))
    msimg("zoo", "push", model, "hf://lab/tissue")

    files = hub.repos["lab/tissue"].files
    assert {name for name in files if not name.startswith("members/fit")} == {
        *(".gitattributes", "README.md", "config.json", "metrics.json"),
        *("novelty.safetensors", "trained-on.safetensors"),
    }
    assert (model / "subjects.json").exists() and b"secret" not in hub.received
    assert str(study.folder.parent).encode() not in hub.received
    assert not any(spectrum[:8].tobytes() in hub.received for spectrum in study.spectra)
    assert "replicates" in files["README.md"].decode()
    assert json.loads(files["metrics.json"])["balanced_accuracy"] == 1


@pytest.mark.parametrize(
    "text", ["secret-sample-5", "secret-patient-2", "/home/lab/runs", r"D:\runs", r"\\server\runs"]
)
def test_a_state_that_holds_a_name_or_a_path_is_not_uploaded(hub, model, msimg, text):
    edit(model / "config.json", lambda c: c["members"][0]["preparation"]["settings"].update(reference=text))
    assert "not published" in msimg("zoo", "push", model, "hf://lab/tissue", status=1).err
    assert not hub.requests


def test_support_vectors_are_uploaded_only_with_consent(hub, study, msimg):
    assert "holds training samples" in msimg("zoo", "push", study.model("svm"), "lab/svm", status=1).err
    assert not hub.requests
    msimg("zoo", "push", study.model("svm"), "lab/svm", "--with-samples")
    assert "hold training samples" in hub.repos["lab/svm"].files["README.md"].decode()


def test_a_public_repository_takes_a_push_only_when_that_is_asked_for(hub, model, msimg):
    hub.add("lab/open", {})
    assert "add --public" in msimg("zoo", "push", model, "hf://lab/open", status=1).err
    assert not hub.received
    msimg("zoo", "push", model, "hf://lab/open", "--public")
    msimg("zoo", "push", model, "hf://lab/new", "--public")
    assert "config.json" in hub.repos["lab/open"].files
    assert not hub.repos["lab/new"].private


def test_a_model_of_another_library_is_not_overwritten(hub, model, msimg):
    hub.add("lab/bert", {"config.json": b'{"model_type": "bert"}'}, private=True)
    assert "not msimg's" in msimg("zoo", "push", model, "hf://lab/bert", status=1).err
    assert not hub.received


def test_a_second_push_replaces_the_model_and_keeps_other_files(hub, pushed, study, msimg):
    pushed.commit(pushed.files | {"members/fit9-1.onnx": b"old", "protocol.pdf": b"ours"})
    before = msimg("predict", "hf://lab/tissue", study.table).out
    msimg("zoo", "push", study.model("rf"), "hf://lab/tissue")
    assert "members/fit9-1.onnx" not in pushed.files
    assert pushed.files["protocol.pdf"] == b"ours"
    after = msimg("predict", "hf://lab/tissue", study.table).out
    assert before != after == msimg("predict", study.model("rf"), study.table).out


def test_a_push_to_a_branch_leaves_main_alone(pushed, study, msimg):
    main = pushed.refs["main"]
    msimg("zoo", "push", study.model("rf"), "hf://lab/tissue@trial")
    assert pushed.refs["main"] == main != pushed.refs["trial"]


def test_a_push_without_a_token_says_how_to_log_in(hub, model, msimg, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    assert "set HF_TOKEN" in msimg("zoo", "push", model, "hf://lab/tissue", status=1).err


def test_a_changed_model_is_not_uploaded(hub, model, msimg):
    next(model.glob("members/*.onnx")).write_bytes(b"changed")
    assert "changed since the model was saved" in msimg("zoo", "push", model, "lab/tissue", status=1).err
    assert not hub.requests


def test_a_dry_run_lists_the_files_and_sends_nothing(hub, model, msimg):
    assert "config.json" in msimg("zoo", "push", model, "hf://lab/tissue", "--dry-run").err
    assert not hub.requests


def test_a_card_of_ones_own_is_uploaded_as_it_is(hub, model, msimg, tmp_path):
    (tmp_path / "card.md").write_text("# Grüße", encoding="utf-8")
    msimg("zoo", "push", model, "hf://lab/tissue", "--card", tmp_path / "card.md")
    assert hub.repos["lab/tissue"].files["README.md"].decode() == "# Grüße"


def test_a_pulled_model_is_published_again_unchanged(pushed, msimg, tmp_path):
    msimg("zoo", "pull", "hf://lab/tissue", "-o", tmp_path / "copy")
    again = publication_of(Model.open(tmp_path / "copy")).files
    assert all(again[name] == pushed.files[name] for name in ("config.json", "metrics.json", "README.md"))
