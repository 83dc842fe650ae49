import zlib

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from builders.codecs import CODECS, NUMBER_TYPES, encode
from builders.mzml import write_mzml
from builders.scans import Scan, assert_reads, random_scans
from msimg_cli.readers.codecs import Encoding
from msimg_cli.system.errors import MsimgError

# Whole numbers, which every number type and every codec but `slof` holds exactly.
POINTS = st.lists(st.tuples(st.integers(1, 4000), st.integers(0, 500_000)), max_size=12)


@pytest.mark.parametrize("codec", CODECS)
@settings(max_examples=10)
@given(
    st.lists(POINTS, min_size=1, max_size=4),
    st.tuples(*[st.sampled_from(list(NUMBER_TYPES))] * 2),
    st.booleans(),
)
def test_round_trip(tmp_path, codec, spectra, types, grouped):
    scans = [
        Scan(*np.reshape(points, (-1, 2)).T, float(n)) for n, points in enumerate([*spectra, [], [(7, 9)]])
    ]
    path = tmp_path / ("run.mzML.gz" if grouped else "run.mzML")
    write_mzml(path, scans, mz=(types[0], codec), intensity=(types[1], codec), grouped=grouped)
    assert_reads(path, scans, rtol=3e-4 if "slof" in codec else 0)


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=8),
    st.sampled_from(["none", "zlib", "shuffle+zstd", "dictionary+zstd"]),
)
def test_lossless_codecs_keep_every_bit(tmp_path, values, codec):
    scans = [Scan(np.fmod(values, 1e7), values)]
    assert_reads(write_mzml(tmp_path / "a.mzML", scans, mz=("<f8", codec), intensity=("<f8", codec)), scans)


def test_a_dictionary_of_many_values(tmp_path):
    scans = random_scans(2, 2000)
    assert_reads(write_mzml(tmp_path / "a.mzML", scans, intensity=("<f4", "dictionary+zstd")), scans)


@pytest.mark.parametrize(
    ("transform", "stored", "values"),
    [("delta", [10, 12, 13, 11], [10, 12, 15, 16]), ("extrapolation", [10, 12, 13, 10], [10, 12, 15, 16])],
)
def test_prediction_worked_by_hand(transform, stored, values):
    decoded = Encoding("<f8", transform=transform).decode(np.array(stored, "<f8").tobytes(), 4)
    assert np.frombuffer(decoded).tolist() == values


@pytest.mark.parametrize("method", ["linear", "pic", "slof"])
def test_damaged_numpress_never_aborts_the_process(method):
    rng = np.random.default_rng(0)
    sound = encode([100, 250, 251, 4000, 90000], "<f8", method)
    refused = 0
    for _ in range(3000):
        stored = sound[: rng.integers(len(sound) + 1)] + rng.bytes(rng.integers(4))
        try:
            assert len(Encoding("<f8", transform=method).decode(stored, 5)) == 40
        except MsimgError:
            refused += 1
    assert refused > 2000


@pytest.mark.parametrize(
    ("compression", "pack"),
    [
        ("zlib", zlib.compress),
        ("zstd", zstandard.compress),
        ("zstd", zstandard.ZstdCompressor(write_content_size=False).compress),
    ],
)
def test_nothing_unpacks_beyond_its_declared_size(compression, pack):
    assert Encoding("<f8", compression).decode(pack(bytes(80)), 10) == bytes(80)
    with pytest.raises(MsimgError, match="longer than the 10 values declared"):
        Encoding("<f8", compression).decode(pack(bytes(1 << 20)), 10)
