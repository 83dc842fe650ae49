import h5py
import hdf5plugin
import pytest

from builders.mzml import write_mzmlb
from builders.scans import Scan, assert_reads, random_scans, read_back
from msimg_cli.readers import mzmlb
from msimg_cli.system.errors import MsimgError

SCANS = [*random_scans(6), Scan([], [], 99.0)]


@pytest.mark.parametrize("codec", ["none", "zlib", "delta+zlib", "extrapolation+zlib", "linear+zlib"])
@pytest.mark.parametrize("window", [7, 1 << 20])
def test_round_trip(tmp_path, monkeypatch, codec, window):
    monkeypatch.setattr(mzmlb, "_WINDOW_VALUES", window)
    assert_reads(write_mzmlb(tmp_path / "a.mzMLb", SCANS, codec), SCANS)


def test_blosc(tmp_path):
    scans = random_scans(3, 2000)
    assert_reads(write_mzmlb(tmp_path / "a.mzMLb", scans, compression=hdf5plugin.Blosc()), scans)


def test_a_dataset_in_another_file_is_not_followed(tmp_path):
    write_mzmlb(tmp_path / "other.mzMLb", SCANS)
    with h5py.File(write_mzmlb(tmp_path / "a.mzMLb", SCANS), "r+") as file:
        del file["intensity array"]
        file["intensity array"] = h5py.ExternalLink(tmp_path / "other.mzMLb", "intensity array")
    with pytest.raises(MsimgError, match="lacks the dataset"):
        read_back(tmp_path / "a.mzMLb")


@pytest.mark.parametrize(("kept", "cause"), [(None, "lacks the dataset"), (30, "but declares")])
def test_missing_data(tmp_path, kept, cause):
    path = write_mzmlb(tmp_path / "a.mzMLb", SCANS)
    with h5py.File(path, "r+") as file:
        values = file.pop("intensity array")[:kept]
        if kept:
            file["intensity array"] = values
    with pytest.raises(MsimgError, match=cause):
        read_back(path)


@pytest.mark.parametrize("codec", ["linear+zlib", "pic", "slof"])
def test_numpress_as_psims_writes_it(tmp_path, codec):
    assert_reads(write_mzmlb(tmp_path / "a.mzMLb", SCANS, codec, as_psims=True), SCANS)


def test_blosc_without_its_filter(tmp_path, monkeypatch):
    path = write_mzmlb(tmp_path / "a.mzMLb", SCANS, compression=hdf5plugin.Blosc())
    monkeypatch.setattr(h5py.h5z, "filter_avail", lambda code: False)
    with pytest.raises(MsimgError, match="needs the extra blosc"):
        read_back(path)
