"""A file that is cut or damaged gives the right data or a clear error."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders.andi import write_andi
from builders.bruker_flex import write_flex
from builders.codecs import CODECS
from builders.mzml import write_imzml, write_mzml, write_mzmlb
from builders.mzxml import write_mzxml
from builders.scans import assert_same, random_scans, read_back
from msimg_cli.readers.choose import read_scans
from msimg_cli.system.errors import MsimgError

SCANS = random_scans(4, 30)
MIXED = [*SCANS[:2], replace(SCANS[0], level=2), *(replace(scan, polarity=-1) for scan in SCANS[2:])]
PIXELS = [replace(scan, rt=None, pixel=(n + 1, 1)) for n, scan in enumerate(SCANS)]

# Formats whose arrays carry a checksum. Elsewhere one value changed to another cannot be noticed.
CHECKED = {
    "a.mzML": lambda path: write_mzml(path, MIXED),
    "indexed.mzML": lambda path: write_mzml(
        path, MIXED, indexed=True, grouped=True, mz=("<f8", "linear+zlib")
    ),
    "a.mzML.gz": lambda path: write_mzml(path, MIXED),
    "a.mzXML": lambda path: write_mzxml(path, MIXED, compressed=True, nested=True),
    "a.cdf.gz": lambda path: write_andi(path, SCANS),
    "a.ibd": lambda path: write_imzml(path.with_suffix(".imzML"), PIXELS),
}
WRITERS = CHECKED | {
    "plain.mzML": lambda path: write_mzml(path, MIXED, mz=("<f8", "none"), intensity=("<f4", "pic")),
    "a.mzMLb": lambda path: write_mzmlb(path, SCANS),
    "a.cdf": lambda path: write_andi(path, SCANS),
    "records.cdf": lambda path: write_andi(path, SCANS, records=True),
    "a.imzML": lambda path: write_imzml(path, PIXELS),
    "fid": lambda path: write_flex(path.parent, range(200)),
    "acqu": lambda path: write_flex(path.parent, range(200)),
}


def refusals(tmp_path, name, damage, tries, compare=True):
    path = WRITERS[name](tmp_path / name)
    expected, sound = read_back(path), (tmp_path / name).read_bytes()
    rng, refused = np.random.default_rng(0), 0
    for at in rng.integers(len(sound), size=tries):
        (tmp_path / name).write_bytes(damage(sound, at, rng))
        try:
            if any(block.ambiguity for block in read_scans(path)):
                refused += 1
            elif compare:
                assert_same(read_back(path), expected)
        except MsimgError as failure:
            assert str(failure).startswith(f"{path}: ") and "\n" not in str(failure)
            refused += 1
    return refused


@pytest.mark.parametrize("name", WRITERS)
def test_cut_anywhere(tmp_path, name):
    assert refusals(tmp_path, name, lambda data, at, _: data[:at], 60) > 50


@pytest.mark.parametrize("name", CHECKED)
@pytest.mark.parametrize(
    "damage",
    [
        lambda data, at, rng: data[:at] + bytes(8) + data[at + 8 :],
        lambda data, at, rng: data[:at] + rng.bytes(16) + data[at + 16 :],
        lambda data, at, rng: data[:at] + data[at + 512 :],
    ],
    ids=["zeroed", "overwritten", "lost"],
)
def test_damaged_anywhere(tmp_path, name, damage):
    assert refusals(tmp_path, name, damage, 100) > 70


@pytest.mark.parametrize("name", ["a.mzML", "indexed.mzML", "a.mzXML"])
def test_a_flipped_bit_never_changes_which_points_are_binned(tmp_path, name):
    """Digits are left alone: a file that says 3 for 1 is another sound file."""

    def positive_points(blocks):
        return np.concatenate([block.select(block.polarity >= 0).intensity for block in blocks]).tolist()

    path, rng = WRITERS[name](tmp_path / name), np.random.default_rng(0)
    expected, sound = positive_points(read_scans(path)), path.read_bytes()
    for at in rng.choice([at for at, byte in enumerate(sound) if not chr(byte).isdigit()], 300):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << rng.integers(8)]) + sound[at + 1 :])
        with suppress(MsimgError):
            blocks = list(read_scans(path))
            assert blocks[-1].ambiguity or positive_points(blocks) == expected


@pytest.mark.parametrize("codec", [codec for codec in CODECS if "zlib" in codec])
@settings(max_examples=15)
@given(st.integers(0, 1000), st.floats(0, 1), st.sampled_from(["cut", "zeroed", "lost"]))
def test_damage_in_every_checked_encoding(tmp_path, codec, seed, place, kind):
    path = write_mzml(tmp_path / "a.mzML", random_scans(3, 200, seed), mz=("<f8", codec), indexed=True)
    expected, sound = read_back(path), path.read_bytes()
    at = int(place * len(sound))
    rest = {"cut": b"", "zeroed": bytes(8) + sound[at + 8 :], "lost": sound[at + 512 :]}[kind]
    path.write_bytes(sound[:at] + rest)
    with suppress(MsimgError):
        if not any(block.ambiguity for block in read_scans(path)):
            assert_same(read_back(path), expected)


@pytest.mark.parametrize("name", ["plain.mzML", "a.cdf", "records.cdf", "a.imzML", "acqu"])
def test_no_changed_byte_escapes_as_another_kind_of_error(tmp_path, name):
    def damage(data, at, rng):
        return data[:at] + rng.bytes(1) + data[at + 1 :]

    assert refusals(tmp_path, name, damage, 100, compare=False) > 5


@pytest.mark.parametrize(
    "name", ["a.mzML", "a.mzML.gz", "a.mzXML", "a.cdf", "a.cdf.gz", "a.mzMLb", "a.ibd", "fid"]
)
def test_a_cut_is_called_one(tmp_path, name):
    path, cut = WRITERS[name](tmp_path / name), tmp_path / name
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    with pytest.raises(MsimgError, match="cut short"):
        read_back(path)
