import hashlib
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants

from msimg_cli.models.config_checks import sealed

ADDRESS = "hf://lab/tissue"


def graph_name(repo):
    return next(name for name in repo.files if name.endswith(".onnx"))


def flipped(content):
    return content[:-1] + bytes([content[-1] ^ 1])


def commit_with(repo, name, content):
    """A model that is whole by its own hashes, with one more or another file."""
    config = json.loads(repo.files["config.json"])
    config["files"][name] = hashlib.sha256(content).hexdigest()
    repo.commit(repo.files | {name: content, "config.json": json.dumps(sealed(config)).encode()})


@pytest.fixture
def predict(msimg, study):
    return lambda model, **expected: msimg("predict", model, study.table, **expected)


def test_a_model_from_the_hub_answers_as_the_local_one_and_then_needs_no_network(hub, pushed, model, predict):
    assert predict(ADDRESS).out == predict(model).out
    hub.requests.clear()
    assert predict(ADDRESS).out == predict(model).out
    assert not hub.requests


def test_the_command_honours_the_environment(hub, pushed, model, predict, study, installed_command):
    def run(**variables):
        command = [installed_command, "predict", ADDRESS, study.table]
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)

    hub.requests.clear()
    refused = run(HF_HUB_OFFLINE="1")
    assert refused.returncode == 1
    assert refused.stderr == f"error: {ADDRESS}: needs the hub, and HF_HUB_OFFLINE is set; unset it\n"
    assert not hub.requests
    assert run(HF_HUB_ETAG_TIMEOUT="9" * 10).stdout.replace(ADDRESS + "@", "") == predict(model).out
    hub.stop()
    assert run(HF_HUB_OFFLINE="1").stdout.replace(ADDRESS + "@", "") == predict(model).out


def test_a_branch_stays_where_it_was_until_it_is_pulled(hub, pushed, study, model, msimg, predict):
    first = pushed.refs["main"]
    predict(ADDRESS)
    msimg("zoo", "push", study.model("rf"), "hf://lab/other")
    pushed.commit(hub.repos["lab/other"].files)
    assert predict(ADDRESS).out == predict(model).out
    msimg("zoo", "pull", ADDRESS)
    assert predict(ADDRESS).out == predict(study.model("rf")).out
    assert predict(f"{ADDRESS}@{first}").out == predict(model).out


def test_a_failed_update_leaves_the_earlier_model_in_use(hub, pushed, study, model, msimg, predict):
    predict(ADDRESS)
    msimg("zoo", "push", study.model("rf"), "hf://lab/other")
    pushed.commit(hub.repos["lab/other"].files)
    hub.garble[graph_name(pushed)] = flipped
    msimg("zoo", "pull", ADDRESS, status=1)
    hub.stop()
    assert predict(ADDRESS).out == predict(model).out


@pytest.mark.parametrize(
    ("name", "garble"),
    [
        (None, flipped),
        (None, lambda content: content[:100]),
        ("metrics.json", flipped),
        ("config.json", lambda content: content[:100]),
        ("config.json", lambda content: content.replace(b'"ill"', b'"all"')),
    ],
)
def test_a_corrupt_download_is_refused_and_not_kept(
    hub, pushed, model, msimg, predict, tmp_path, name, garble
):
    name = name or graph_name(pushed)
    hub.garble[name] = garble
    refusal = msimg("zoo", "pull", ADDRESS, "-o", tmp_path / "copy", status=1).err
    assert f"{name} does not match its hash" in refusal
    assert not (tmp_path / "copy").exists()
    assert not predict(ADDRESS, status=1).out
    hub.garble.clear()
    assert predict(ADDRESS).out == predict(model).out


def test_a_file_damaged_in_the_cache_is_fetched_again(pushed, model, msimg, predict):
    graph = Path(msimg("zoo", "pull", ADDRESS).out.strip()) / graph_name(pushed)
    graph.write_bytes(flipped(graph.read_bytes()))
    assert predict(ADDRESS).out == predict(model).out


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        (f"{ADDRESS}@v2", "no such revision"),
        (f"{ADDRESS}@{'0' * 40}", "no such revision"),
        ("hf://lab/absent", "no such repository"),
        ("hf://lab/empty", "has no config.json"),
        ("hf://lab/bert", "not an msimg-model file"),
        ("hf://lab", "not a hub address"),
        (f"{ADDRESS}@../main", "not a hub address"),
        ("s3://lab/tissue", "not a hub address"),
    ],
)
def test_what_is_not_a_model_gets_one_line(hub, pushed, msimg, address, cause):
    hub.add("lab/empty", {})
    hub.add("lab/bert", {"config.json": b'{"model_type": "bert"}'})
    last_line = msimg("zoo", "pull", address, status=1).err.splitlines()[-1]
    assert last_line.startswith(f"error: {address}")
    assert cause in last_line


def test_a_private_model_needs_the_token(pushed, msimg, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    assert "if it is private, set HF_TOKEN" in msimg("zoo", "pull", ADDRESS, status=1).err


def test_with_the_hub_down_a_pulled_model_works_and_another_says_why_not(hub, pushed, msimg, monkeypatch):
    folder = msimg("zoo", "pull", ADDRESS).out
    hub.stop()
    again = msimg("zoo", "pull", ADDRESS)
    assert (again.out, "using the copy pulled before" in again.err) == (folder, True)
    assert f"no hub answers at {hub.url}" in msimg("zoo", "pull", "hf://lab/other", status=1).err
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert msimg("zoo", "pull", ADDRESS).out == folder


def test_a_copy_is_plain_files_that_work_without_the_cache(pushed, model, msimg, predict, tmp_path):
    copy = tmp_path / "stick" / "tissue"
    msimg("zoo", "pull", ADDRESS, "-o", copy)
    assert "add --force" in msimg("zoo", "pull", ADDRESS, "-o", copy, status=1).err
    (tmp_path / "hf").rename(tmp_path / "gone")
    assert not any(path.is_symlink() for path in copy.rglob("*"))
    assert predict(copy).out == predict(model).out


def test_a_model_folder_uploaded_by_other_means_works(hub, model, predict):
    hub.add("lab/plain", {p.relative_to(model).as_posix(): p.read_bytes() for p in model.rglob("*.*")})
    assert predict("hf://lab/plain").out == predict(model).out


def test_only_the_files_that_the_model_lists_are_fetched(hub, pushed, predict):
    pushed.commit(pushed.files | {"setup.py": b"", "model.pkl": b""})
    predict(ADDRESS)
    assert not [request for request in hub.requests if request.endswith((".py", ".pkl"))]


@pytest.mark.parametrize("name", ["../x.onnx", "/x.onnx", "members/../../x.onnx", r"..\x.onnx", "C:x.onnx"])
def test_a_model_names_no_file_outside_its_folder(hub, pushed, predict, name):
    commit_with(pushed, name, b"outside")
    assert "names a file outside the model's folder" in predict(ADDRESS, status=1).err
    assert not [request for request in hub.requests if "x.onnx" in request]


def test_a_graph_reads_no_file_beside_it(pushed, predict, tmp_path, monkeypatch):
    import onnx
    from onnx import TensorProto, helper

    monkeypatch.chdir(tmp_path)
    np.ones((40, 2), np.float32).tofile("local.bin")
    weights = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[40, 2])
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="local.bin")
    nodes = [helper.make_node("MatMul", ["x", "w"], ["z"]), helper.make_node("Softmax", ["z"], ["y"])]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", "m"]) for name in "xy")
    graph = helper.make_graph(nodes, "external", [x], [y], [weights])
    content = helper.make_model(graph, opset_imports=[onnx.OperatorSetIdProto(version=17)], ir_version=9)
    commit_with(pushed, graph_name(pushed), content.SerializeToString())
    assert "External data path" in predict(ADDRESS, status=1).err


def test_a_model_cannot_name_code_to_run(pushed, predict):
    config = json.loads(pushed.files["config.json"])
    config["members"][0]["preparation"]["name"] = "builtins:print"
    pushed.commit(pushed.files | {"config.json": json.dumps(sealed(config)).encode()})
    assert "unknown representation 'builtins:print'" in predict(ADDRESS, status=1).err


@pytest.mark.parametrize("status", [400, 403])
def test_a_failed_xet_transfer_is_one_line_and_no_telemetry_is_sent(hub, pushed, installed_command, status):
    hub.xet_status = status
    hub.agents.clear()
    variables = {name: value for name, value in os.environ.items() if "HF_HUB_DISABLE" not in name}
    command = [installed_command, "zoo", "pull", ADDRESS]
    ended = subprocess.run(command, env=variables, capture_output=True, text=True)
    said = [line for line in ended.stderr.splitlines() if not line.startswith("downloading")]
    assert ended.returncode == 1 and len(said) == 1 and f"{ADDRESS}@" in said[0] and "transfer" in said[0]
    assert any("/xet/" in request for request in hub.requests)
    assert not any("telemetry" in request for request in hub.requests)
    assert not any("torch/" in agent for agent in hub.agents)
