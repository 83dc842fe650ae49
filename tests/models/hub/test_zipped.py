import zipfile

import pytest

from builders.models import column, rows_in
from builders.processes import contents
from msimg_cli.system.csv_files import write_csv


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(("top", "slash"), [("", "/"), ("mon modèle/", "/"), ("a\\model\\", "\\")])
def test_a_zipped_model_answers_as_its_folder_does(msimg, model, study, tmp_path, top, slash):
    files = {top + name.replace("/", slash): content for name, content in contents(model).items()}
    path = zipped(
        tmp_path / "m.ZIP",
        {"__MACOSX/._config.json": b"", "../stray": b"", f"{top}members{slash}": b"", **files},
    )
    assert msimg("predict", path, study.table).out == msimg("predict", model, study.table).out
    msimg("zoo", "pull", path, "-o", tmp_path / "unzipped")
    assert contents(tmp_path / "unzipped").items() <= contents(model).items()


def test_a_zipped_or_copied_model_still_knows_its_training_subjects(msimg, model, study, tmp_path):
    rows = [
        [f"new{n}", ("ill", "well")[n % 2], f"secret-patient-{n}", *(row + row[::-1] / 5)]
        for n, row in enumerate(study.spectra)
    ]
    write_csv(tmp_path / "new.csv", [["sample", "label", "group", *range(100, 140)], *rows])
    path = zipped(tmp_path / "m.zip", contents(model))
    msimg("zoo", "pull", path, "-o", tmp_path / "copy")
    for source in path, tmp_path / "copy":
        msimg("evaluate", source, tmp_path / "new.csv", "-o", tmp_path / "scores", "--force")
        scored = rows_in((tmp_path / "scores/predictions.csv").read_text())
        assert column(scored, "sample") == [f"new{n}" for n in range(12, 24)]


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
