"""Nothing writes the vendors' formats, so most of these tests take public files."""

import json
import shutil

import pytest

from builders.mzml import write_mzml
from builders.scans import random_scans, read_back
from msimg_cli.readers import choose
from msimg_cli.readers.summary import summarise
from msimg_cli.system.errors import MsimgError

vendor = pytest.importorskip("msimg_cli.readers.vendor")


@pytest.fixture
def waters(public_data, tmp_path):
    source = public_data / "vendor/waters/091204_NFDM_008.raw"
    (folder := tmp_path / "a.raw").mkdir()
    for file in source.iterdir():
        shutil.copyfile(file, folder / file.name)
    return folder


def test_totals_are_those_of_the_vendors_conversions(public_data):
    for name, totals in json.loads((public_data / "vendor/expected.json").read_text("utf-8")).items():
        found, expected = summarise(public_data / "vendor" / name), totals.get("without_lock_mass", totals)
        for key in expected.keys() - {"totals_of", "polarities"}:
            assert found[key] == pytest.approx(expected[key], rel=1e-5), (name, key)
        assert found["polarities"] == ["positive"] and found["acquired_at"] and not found["ambiguity"]


def test_an_orbitrap_gives_its_centroids_when_asked(public_data):
    path = public_data / "vendor/thermo/sliced-raw.raw"
    profile, centroids = (next(choose.read_scans(path, centroids=asked)) for asked in (False, True))
    assert (profile.header.profile, centroids.header.profile) == (True, False)
    assert len(profile) == len(centroids) and len(centroids.mz) < len(profile.mz) / 4


@pytest.mark.parametrize("share", [0.0001, 0.5, 0.999])
def test_a_thermo_file_cut_short(public_data, tmp_path, share):
    whole = (public_data / "vendor/thermo/sliced-raw.raw").read_bytes()
    (path := tmp_path / "a.raw").write_bytes(whole[: int(share * len(whole))])
    assert not vendor.is_complete(path)
    with pytest.raises(MsimgError, match="cut short"):
        read_back(path)


@pytest.mark.parametrize("name", ["_FUNCTNS.INF", "_HEADER.TXT", "_FUNC001.IDX", "_FUNC001.DAT"])
@pytest.mark.parametrize("kept_bytes", [None, 0, 300])
def test_a_waters_folder_with_a_file_missing_or_cut_short(waters, name, kept_bytes):
    assert vendor.is_complete(waters) and waters / name in choose.companions(waters)
    content = (waters / name).read_bytes()
    (waters / name).unlink()
    if kept_bytes is not None:
        (waters / name).write_bytes(content[:kept_bytes])
    with pytest.raises(MsimgError, match="cut short"):
        read_back(waters)


def test_another_format_under_the_name(tmp_path):
    with pytest.raises(MsimgError, match="not Thermo raw data"):
        read_back(write_mzml(tmp_path / "a.raw", random_scans()))
