from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders.mzml import cv, save, write_mzml
from builders.mzxml import mzxml_text, write_mzxml
from builders.scans import Scan, assert_reads, read_back
from msimg_cli.readers import blocks
from msimg_cli.readers.choose import read_scans
from msimg_cli.readers.summary import summarise
from msimg_cli.system.errors import MsimgError

FULL = "FTMS + p ESI Full ms [100.00-900.00]"
SIM = "FTMS + p ESI SIM ms [300.00-302.00]"


def series(times, scan_filter="", **more):
    if scan_filter:
        more |= {"terms": [cv("MS:1000512", "filter string", scan_filter)]}
        more |= {"attributes": f'filterLine="{scan_filter}"'}
    return [Scan([100.0 + time], [1.0], float(time), **more) for time in times]


def function(number, times, form="function={} process=0 scan={}", **more):
    return [replace(scan, id=form.format(number, scan.rt)) for scan in series(times, **more)]


def faims(volts, times):
    term = cv("MS:1001581", "FAIMS compensation voltage", volts)
    return series(times, terms=[term], attributes=f'compensationVoltage="{volts}"')


def by_time(*parts):
    return sorted((scan for part in parts for scan in part), key=lambda scan: scan.rt)


@pytest.fixture(params=[("a.mzML", write_mzml), ("a.mzXML", write_mzxml)], ids=["mzML", "mzXML"])
def write(request, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SCANS", 3)
    name, writer = request.param
    return lambda *parts: writer(tmp_path / name, by_time(*parts))


def ambiguity(path, channel=None):
    return list(read_scans(path, channel=channel))[-1].ambiguity


def test_faims_voltages_need_a_choice(write):
    low, high = faims(-45.0, range(0, 60, 2)), faims(-65.0, range(1, 60, 2))
    path = write(low, high)
    assert "FAIMS voltages; choose one with --channel: -45V (30 scans), -65V (30 scans)" in ambiguity(path)
    for name in ("-65V", "-65", "CV=-65.0"):
        assert_reads(path, high, channel=name)
        assert not ambiguity(path, name)
    assert_reads(path, by_time(low, high), channel="all")
    assert not ambiguity(path, "all")
    with pytest.raises(MsimgError, match=r"a\.mz.*: has no channel '-55'; its channels are -45V, -65V"):
        read_back(path, channel="-55")


@pytest.mark.parametrize(
    "marks",
    [
        {"scan_filter": SIM},
        {"scan_filter": "ITMS + p NSI d Z ms [321.00-331.00]"},
        {"terms": [cv("MS:1000582", "SIM spectrum")], "attributes": 'scanType="SIM"'},
        {"terms": [cv("MS:1000497", "zoom scan")], "attributes": 'scanType="zoom"'},
    ],
)
def test_full_scans_are_taken_before_sim_and_zoom_scans(write, marks):
    full, narrow = series(range(30, 70)), series([*range(25), 40.5, 80], **marks)
    assert_reads(write(full, narrow), full)
    assert summarise(write(full, narrow))["ms1_spectra"] == len(full)
    assert_reads(write(narrow), narrow)


def test_sim_scans_can_be_asked_for(write):
    sim = series(range(1, 9, 2), SIM)
    assert_reads(write(series(range(0, 9, 2), FULL), sim), sim, channel="sim")


@pytest.mark.parametrize(
    ("other", "name"), [("ITMS + p ESI Full ms [100.00-900.00]", "ITMS"), (FULL.replace("9", "4"), "100-400")]
)
def test_the_better_analyser_or_wider_window_is_taken_and_that_is_said(write, other, name):
    full, lesser = series(range(1, 80, 2), FULL), series(range(0, 80, 2), other)
    path = write(full, lesser)
    assert_reads(path, full)
    assert f"left out {name}" in list(read_scans(path))[-1].notice
    assert_reads(path, lesser, channel=name)
    assert summarise(path)["ms1_spectra"] == 80 and summarise(path)["channels"][name] == 40


def test_windows_need_a_choice_only_if_they_alternate(write):
    high = "FTMS + p ESI Full ms [800.00-1500.00]"
    assert "m/z windows" in ambiguity(write(series(range(0, 9, 2), FULL), series(range(1, 9, 2), high)))
    segments = series(range(5), FULL), series(range(5, 9), FULL.replace("9", "4"))
    assert_reads(write(*segments), by_time(*segments))
    assert not ambiguity(write(*segments))


def windowed(times, low, high, **more):
    limits = (
        cv("MS:1000501", "scan window lower limit", low),
        cv("MS:1000500", "scan window upper limit", high),
    )
    return series(times, terms=list(limits), **more)


def test_windows_that_only_their_limits_state(tmp_path):
    low, high = windowed(range(0, 9, 2), 50, "400.0"), windowed(range(1, 9, 2), 100, 900)
    path = write_mzml(tmp_path / "a.mzML", by_time(low, high))
    assert "m/z windows; choose one with --channel: 50-400 (5 scans), 100-900 (4 scans)" in ambiguity(path)
    assert_reads(path, low, channel="50-400")


@pytest.mark.parametrize("beyond", [0, 0.013], ids=["unit resolution", "of the profile"])
def test_the_range_of_a_scans_points_is_no_window(tmp_path, beyond):
    scans = [windowed([time], 100, 100 + time % 7 + beyond)[0] for time in range(20)]
    scans = [replace(scan, mz=[100 + scan.rt % 7]) for scan in scans]
    assert_reads(write_mzml(tmp_path / "a.mzML", scans), scans)
    assert not ambiguity(tmp_path / "a.mzML")


def test_each_polarity_has_its_own_channel(write):
    negative = series(range(1, 9, 2), "FTMS - p ESI Full ms [200.00-800.00]", polarity=-1)
    path = write(series(range(0, 9, 2), FULL), negative)
    assert len(read_back(path)) == 9 and not ambiguity(path)


def test_a_channel_that_starts_late_is_never_dropped_silently(write):
    trap = series(range(100), "ITMS + p ESI Full ms [100.00-900.00]")
    assert "analysers" in ambiguity(write(trap, series([90.5, 95.5], FULL)))


@pytest.mark.parametrize("form", ["function={} process=0 scan={}", "merged={1} function={0} block={1}"])
@pytest.mark.parametrize(
    "times", [range(20), [0, 10, 20], [7], [30]], ids=["MSe", "lock", "one", "one later"]
)
def test_waters_functions_need_a_choice(tmp_path, form, times):
    sample = function(1, range(20), form)
    path = write_mzml(tmp_path / "a.mzML", sample + function(3, times, form))
    assert "lock mass" in ambiguity(path) and "function1 (20 scans)" in ambiguity(path)
    assert_reads(path, sample, channel="Function 1")


def test_functions_that_follow_each_other_and_a_marked_lock_mass(tmp_path):
    sample = function(1, range(20)) + function(2, range(20, 60, 10))
    lock_mass = function(3, [0, 10], terms=[cv("MS:1000928", "calibration spectrum")])
    assert_reads(write_mzml(tmp_path / "a.mzML", sample + lock_mass), sample)
    assert not ambiguity(tmp_path / "a.mzML")


@pytest.mark.parametrize(("functions", "is_clear"), [(2, True), (3, False)])
def test_mzxml_of_more_waters_functions_than_it_tells_apart(tmp_path, functions, is_clear):
    parents = "".join(f'<parentFile fileName="a.raw/_FUNC00{n + 1}.DAT"/>' for n in range(functions))
    text = mzxml_text(series(range(5)) + series([5], level=2))
    path = save(tmp_path / "a.mzXML", text.replace("<msInstrument>", parents + "<msInstrument>"))
    assert ("lock mass" not in ambiguity(path)) == is_clear and not ambiguity(path, "all")


@given(st.lists(st.sampled_from([-45, -55, -65]), min_size=1, max_size=40))
def test_the_channels_share_out_every_scan(tmp_path, voltages):
    scans = [faims(volts, [time])[0] for time, volts in enumerate(voltages)]
    path = write_mzml(tmp_path / "a.mzML", scans)
    assert bool(ambiguity(path)) == (len(set(voltages)) > 1)
    for volts in set(voltages):
        assert_reads(
            path, [s for s, own in zip(scans, voltages, strict=True) if own == volts], channel=str(volts)
        )
