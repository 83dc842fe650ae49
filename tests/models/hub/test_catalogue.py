import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from msimg_cli.models.hub.catalogue import CatalogueEntry, catalogue_text, read_catalogue
from msimg_cli.models.hub.resolve import resolve_model


@pytest.fixture
def use(tmp_path, monkeypatch):
    def write(*texts):
        paths = [tmp_path / f"catalogue-{number}.toml" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        monkeypatch.setenv("MSIMG_CATALOGUE", os.pathsep.join(map(str, paths)))

    return write


def weights(listing):
    return dict(line.split()[:2] for line in listing.splitlines()[1:])


def test_the_list_tells_weights_from_recipes(hub, msimg):
    assert weights(msimg("zoo", "list").out) == {
        **dict.fromkeys(["cumulative", "cumulative-lecun", "cumulative-lenet", "cumulative-vgg9"], "bundled"),
        **dict.fromkeys(["rat-brain", "scenario-a", "scenario-b"], "recipe"),
    }
    assert not hub.requests


@pytest.mark.parametrize("name", ["rat-brain", "scenario-a", "Scenario-B"])
def test_asking_for_a_recipe_says_how_to_build_it(msimg, name):
    (line,) = msimg("zoo", "pull", name, status=1).err.splitlines()
    assert "33cbb37cs2" in line
    assert "`msimg zoo build rat-brain DOWNLOAD -o seddiki`" in line
    assert 'source = "hf://org/repo"' in line


def test_what_push_prints_is_a_catalogue(hub, study, model, msimg, use):
    use(msimg("zoo", "push", model, "hf://lab/tissue").out)
    msimg("zoo", "push", study.model("rf"), "hf://lab/tissue")
    assert weights(msimg("zoo", "list").out)["tissue"].startswith("hf://lab/tissue@")
    assert msimg("predict", "tissue", study.table).out == msimg("predict", model, study.table).out


def test_a_wrong_pin_is_refused_and_costs_the_cache_nothing(hub, pushed, msimg, use):
    folder = msimg("zoo", "pull", "hf://lab/tissue").out
    use(f'[tissue]\nsource = "hf://lab/tissue"\nsha256 = "{"0" * 64}"')
    assert "not the model whose sha256" in msimg("zoo", "pull", "tissue", status=1).err
    hub.stop()
    assert msimg("zoo", "pull", "hf://lab/tissue").out == folder


def test_a_folder_is_relative_to_its_catalogue_and_may_be_pinned(model, msimg, use):
    use(f'\ufeff[rat-brain]\nsource = "model"\n[pinned]\nsource = "model"\nsha256 = "{"0" * 64}"')
    assert resolve_model("rat-brain") == model
    assert "not the model whose sha256" in msimg("zoo", "pull", "pinned", status=1).err


def test_the_first_catalogue_wins(msimg, use):
    use('[a]\nsource = "hf://lab/first"', '[a]\nsource = "hf://lab/second"\n[b]\nsame_as = "a"')
    listed = weights(msimg("zoo", "list").out)
    assert listed["a"] == listed["b"] == "hf://lab/first"


def test_a_local_model_comes_before_a_name_and_another_folder_does_not(model, use, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    use('[model]\nsource = "hf://lab/never"\n[data]\nsource = "model"')
    (tmp_path / "data").mkdir()
    assert resolve_model("model").resolve() == resolve_model("data") == model


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[a]\nsource = "D:\\models"', "a Windows path goes in single quotes"),
        ('[a]\nsorce = "x"', "has 'sorce'"),
        ('[a]\ndescription = "x"', "has no source"),
        ('source = "x"', "is not an entry"),
        ('[a]\nsame_as = "a"', "same_as must name"),
        ('[a]\nsource = "nowhere"', "is not a model"),
    ],
)
def test_a_faulty_catalogue_is_named(msimg, use, text, cause):
    use(text)
    (line,) = msimg("zoo", "pull", "a", status=1).err.splitlines()
    assert "catalogue-0.toml" in line
    assert cause in line


def test_an_unknown_name_points_to_the_list(msimg):
    assert "msimg zoo list" in msimg("zoo", "pull", "mouse-brain", status=1).err


@given(st.from_regex(r"[a-z0-9][a-z0-9._-]{0,8}", fullmatch=True), st.text())
def test_an_entry_is_read_as_it_was_written(tmp_path, name, description):
    path = tmp_path / "catalogue.toml"
    entry = CatalogueEntry(name, description, r"D:\models", catalogue=path)
    path.write_text(catalogue_text([entry]), encoding="utf-8")
    assert read_catalogue(path) == {name: entry}
