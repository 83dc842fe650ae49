import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msimg_cli.steps.spectra.peak_clusters import cluster_peaks


def plain_clusters(peaks, tolerance):
    mz, spectra = np.transpose(peaks)
    if len(set(spectra)) == len(peaks) and (np.abs(mz - mz.mean()) <= tolerance * mz.mean()).all():
        return [mz]
    cut = np.argmax(np.diff(mz)) + 1
    return plain_clusters(peaks[:cut], tolerance) + plain_clusters(peaks[cut:], tolerance)


@given(st.lists(st.sets(st.integers(1000, 1030), min_size=1), min_size=1, max_size=6))
def test_it_cuts_at_the_widest_gap_until_each_part_is_one_peak(spectra):
    expected = plain_clusters(sorted((mz, i) for i, peaks in enumerate(spectra) for mz in peaks), 0.002)
    found = cluster_peaks([np.array(sorted(peaks), float) for peaks in spectra], 0.002)
    assert found.mean_mz == pytest.approx([part.mean() for part in expected])
    assert found.n_spectra.tolist() == [len(part) for part in expected]
    assert found.lowest_mz.tolist() == [part[0] for part in expected]
    assert found.highest_mz.tolist() == [part[-1] for part in expected]


def test_no_peaks_give_no_clusters():
    assert len(cluster_peaks([np.empty(0)], 0.002).mean_mz) == 0
