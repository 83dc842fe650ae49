import zipfile

import pytest

from builders.processes import contents


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(("top", "slash"), [("", "/"), ("mon modèle/", "/"), ("a\\model\\", "\\")])
def test_a_zipped_model_answers_as_its_folder_does(msimg, model, study, tmp_path, top, slash):
    files = {top + name.replace("/", slash): content for name, content in contents(model).items()}
    path = zipped(tmp_path / "m.ZIP", {"__MACOSX/._config.json": b"", "../stray": b"", **files})
    assert msimg("predict", path, study.table).out == msimg("predict", model, study.table).out
    msimg("zoo", "pull", path, "-o", tmp_path / "unzipped")
    assert contents(tmp_path / "unzipped").items() <= contents(model).items()


def test_a_bad_zip_file_is_named_with_its_fault(msimg, model, study, tmp_path):
    files, path = contents(model), tmp_path / "m.zip"
    for bad, cause in [
        ({"notes.txt": b""}, "0 model folders"),
        ({f"{top}/{name}": content for top in "ab" for name, content in files.items()}, "2 model folders"),
        ({name: content for name, content in files.items() if ".onnx" not in name}, "missing"),
    ]:
        said = msimg("predict", zipped(path, bad), study.table, status=1).err
        assert said.startswith(f"error: {path}") and cause in said
    path.write_bytes(path.read_bytes()[:-100])
    assert "cannot be unzipped" in msimg("predict", path, study.table, status=1).err
