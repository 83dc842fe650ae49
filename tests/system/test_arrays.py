import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from msimg_cli.system import arrays
from msimg_cli.system.arrays import matrix_reader, read_arrays, read_facts, write_arrays
from msimg_cli.system.errors import MsimgError

MATRIX = np.arange(1, 70, dtype=np.float32).reshape(23, 3)
OTHERS = {"odd": np.arange(3, dtype=np.uint16), "none": np.zeros((0, 2)), "one": np.array(7)}
FACTS = {"name": "é", "range": [0.1, 2]}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_CHECKED_BYTES", 40)
    write_arrays(tmp_path / "a", {"matrix": np.asfortranarray(MATRIX), **OTHERS}, FACTS)
    return tmp_path / "a"


def test_safetensors_reads_what_we_write_and_we_what_it_writes(path):
    np.testing.assert_equal(load_file(path), {"matrix": MATRIX, **OTHERS})
    np.testing.assert_equal(read_arrays(path), ({"matrix": MATRIX, **OTHERS}, FACTS))
    assert read_facts(path) == FACTS and list(read_arrays(path, names=["odd", "absent"])[0]) == ["odd"]
    save_file({"matrix": MATRIX}, path)
    np.testing.assert_equal(matrix_reader(path, "matrix")(4, 9), MATRIX[4:9])


@given(st.integers(0, 23), st.integers(0, 23))
def test_any_rows_can_be_read_alone(path, one, other):
    first, stop = sorted([one, other])
    np.testing.assert_equal(matrix_reader(path, "matrix")(first, stop), MATRIX[first:stop])


def test_a_changed_byte_or_a_cut_anywhere_is_refused_or_harmless(path):
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] if at % 7 else whole[:at])
        for read, expected in [
            (lambda: read_arrays(path)[0], {"matrix": MATRIX, **OTHERS}),
            (lambda: matrix_reader(path, "matrix")(5, 20), MATRIX[5:20]),
        ]:
            try:
                np.testing.assert_equal(read(), expected)
            except MsimgError as failure:
                assert "damaged" in str(failure)
