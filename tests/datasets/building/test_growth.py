"""`bin` on an existing dataset equals a fresh one of the same inputs, or is refused and changes nothing."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from numpy.testing import assert_allclose, assert_array_equal

from builders.mzml import write_mzml
from builders.processes import contents
from builders.scans import Scan, random_scans
from msimg_cli import cli, open_dataset
from msimg_cli.datasets.layout import write_entries
from msimg_cli.system.csv_files import write_csv

STORED = Path(__file__).parents[2] / "stored/version-1"


def write_run(path, seed, n_scans=12, top=900.0):
    scans = random_scans(n_scans, 6, seed)
    scans[0] = Scan([100.5, top], [seed + 1, 5], rt=scans[0].rt)
    return write_mzml(path, scans)


def described(folder):
    dataset = open_dataset(folder)
    cells = [sample.toarray() if dataset.kind == "runs" else sample for sample in dataset]
    samples = {
        entry.sample.id: (entry.sample, own.tolist())
        for entry, own in zip(dataset.entries, cells, strict=True)
    }
    return dataset.binning, samples


class GrowingCohort(RuleBasedStateMachine):
    """The cohort is raw files in class folders, those files with a sheet, or one table."""

    labels, picks = st.sampled_from("abc"), st.integers(0, 20)

    def __init__(self):
        super().__init__()
        self.folder, self.rows, self.count = Path(tempfile.mkdtemp()), [], 0

    def teardown(self):
        shutil.rmtree(self.folder)

    def fresh_number(self):
        self.count += 1
        return self.count

    def path_of(self, row):
        return self.folder / "raw" / (row["label"] if self.kind == "folder" else "") / f"{row['name']}.mzML"

    def save(self, row):
        if self.kind != "table":
            write_run(self.path_of(row), row["seed"], 12 + row["seed"] % 4, 900 + 70 * (row["seed"] % 3))

    def moved(self, pick, **changes):
        row = self.rows[pick % len(self.rows)]
        before = self.path_of(row)
        row |= changes
        if self.kind != "table":
            self.path_of(row).parent.mkdir(exist_ok=True)
            before.rename(self.path_of(row))

    @initialize(kind=st.sampled_from(["folder", "sheet", "table"]), mode=st.sampled_from(["runs", "spectra"]))
    def start(self, kind, mode):
        self.kind, self.axis = kind, [] if kind == "table" else ["--as", mode, "--bin-size", "50"]
        for label in "aab":
            self.add(label)
        self.bin([], None)

    @rule(label=labels)
    def add(self, label):
        self.rows.append({"name": f"s{self.fresh_number()}", "label": label, "seed": self.count})
        self.save(self.rows[-1])

    @rule(pick=picks)
    def change(self, pick):
        self.rows[pick % len(self.rows)]["seed"] = self.fresh_number()
        self.save(self.rows[pick % len(self.rows)])

    @rule(pick=picks)
    def rename(self, pick):
        self.moved(pick, name=f"s{self.fresh_number()}")

    @rule(pick=picks, label=labels)
    def relabel(self, pick, label):
        self.moved(pick, label=label)

    @precondition(lambda self: len(self.rows) > 3)
    @rule(pick=picks)
    def remove(self, pick):
        self.path_of(self.rows.pop(pick % len(self.rows))).unlink(missing_ok=True)

    def inputs(self):
        if self.kind == "folder":
            return self.folder / "raw"
        if self.kind == "sheet":
            rows = [
                ["file", "label", "group"],
                *([self.path_of(r), r["label"], r["seed"] // 2] for r in self.rows),
            ]
        else:
            rows = [
                ["sample", "label", 100.5, 101.5],
                *([r["name"], r["label"], r["seed"], 7] for r in self.rows),
            ]
        write_csv(self.folder / "cohort.csv", rows)
        return self.folder / "cohort.csv"

    @rule(relabel=st.sampled_from([[], ["a=b", "b=a"], ["a=x"]]), exclude=st.none() | labels)
    def bin(self, relabel, exclude):
        options = [
            *self.axis,
            *(f"--relabel={one}" for one in relabel),
            *[f"--exclude={exclude}"] * bool(exclude),
        ]
        command, grown, fresh = (
            ["bin", str(self.inputs()), *options, "-o"],
            self.folder / "grown",
            self.folder / "fresh",
        )
        before = contents(grown)
        if cli.run([*command, str(grown)]):
            assert contents(grown) == before
            cli.run([*command, str(grown), "--force"])
        elif not any(entry.outlived for entry in open_dataset(grown).entries):
            assert cli.run([*command, str(fresh), "--force"]) == 0
            assert described(grown) == described(fresh)
        else:  # every earlier sample was replaced, so the inputs count as a new delivery
            assert not {row["seed"] for row in self.rows} & self.binned
            cli.run([*command, str(grown), "--force"])
        self.binned = {row["seed"] for row in self.rows if row["name"] in open_dataset(grown).ids}


TestGrowingCohort = GrowingCohort.TestCase
TestGrowingCohort.settings = settings(max_examples=15, stateful_step_count=14)


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["a/one", "a/two", "b/three", "b/four"]):
        write_run(Path(f"raw/{name}.mzML"), seed)
    write_run(Path("later/b/five.mzML"), 5)


def sheet(**labels):
    rows = [
        [next(Path().glob(f"*/*/{name}.mzML"), f"raw/a/{name}.mzML"), label, f"p-{name}"]
        for name, label in labels.items()
    ]
    write_csv(Path("sheet.csv"), [["file", "label", "group"], *rows])
    return "sheet.csv"


def labels():
    dataset = open_dataset("data")
    return dict(zip(dataset.ids, dataset.labels, strict=True))


def test_swapped_labels_do_not_swap_back(msimg, cohort):
    swap = "--relabel", "a=b", "--relabel", "b=a"
    msimg("bin", "raw", "-o", "data", *swap)
    msimg("bin", "later", "-o", "data", *swap)
    assert labels() == {"one": "b", "two": "b", "three": "a", "four": "a", "five": "a"}


def as_format_1():
    """That format did not record sheets, first labels, or the options that were given."""
    Path("data/dataset.json").write_text(Path("data/dataset.json").read_text().replace('"asked"', '"_"'))
    dataset = open_dataset("data")
    write_entries(dataset.path, [replace(entry, sheet="", given_label="") for entry in dataset.entries])


def test_a_swap_is_not_applied_to_earlier_samples_on_a_guess(msimg, cohort):
    swap = "--relabel", "a=b", "--relabel", "b=a"
    msimg("bin", "raw", "-o", "data", *swap)
    as_format_1()
    assert "also turn its earlier" in msimg("bin", "later", "-o", "data", *swap, status=1).err
    msimg("bin", "raw", "later", "-o", "data", *swap)
    assert labels() == {"one": "b", "two": "b", "three": "a", "four": "a", "five": "a"}


def test_a_sample_that_is_now_excluded_goes(msimg, cohort):
    msimg("bin", sheet(one="a", two="a", three="b"), "-o", "data")
    msimg("bin", sheet(one="a", two="bad", three="b"), "-o", "data", "--exclude", "bad")
    assert labels() == {"one": "a", "three": "b"}


@pytest.mark.parametrize("is_format_1", [False, True])
def test_binning_the_folder_keeps_what_the_sheet_said(msimg, cohort, is_format_1):
    msimg("bin", sheet(one="x", two="y", three="x"), "-o", "data")
    if is_format_1:
        as_format_1()
    msimg("bin", "raw", "-o", "data")
    msimg("bin", Path("raw").rename("archive"), "-o", "data")
    assert labels() == {"one": "x", "two": "y", "three": "x", "four": "b"}
    assert {entry.sample.group for entry in open_dataset("data").entries} == {"p-one", "p-two", "p-three", ""}


def test_a_new_table_under_an_old_name_deletes_nothing(msimg, cohort):
    def table(*rows):
        write_csv(
            Path("table.csv"), [["sample", "label", 100.5, 101.5], *([name, "a", n, 1] for name, n in rows)]
        )
        return "table.csv"

    msimg("bin", table(("s1", 1), ("s2", 2)), "-o", "data")
    assert "other values" in msimg("bin", table(("s1", 3), ("s2", 4)), "-o", "data", status=1).err
    for _ in range(2):
        msimg("bin", table(("s3", 3), ("s4", 4)), "-o", "data")
        assert [spectrum[0] for spectrum in open_dataset("data")] == [1, 2, 3, 4]


def test_a_renamed_file_is_one_sample_with_its_new_label(msimg, cohort):
    msimg("bin", "raw", "-o", "data")
    Path("raw/a/two.mzML").rename("raw/b/second.mzML")
    msimg("bin", "raw", "-o", "data")
    assert labels() == {"one": "a", "second": "b", "three": "b", "four": "b"}


def test_a_sample_whose_file_is_missing_follows_its_sheet(msimg, cohort):
    msimg("bin", sheet(one="a", two="a", three="b"), "-o", "data")
    Path("raw/a/two.mzML").unlink()
    assert "no such file" in msimg("bin", sheet(one="a", two="b", three="b"), "-o", "data", status=1).err
    assert labels() == {"one": "a", "two": "b", "three": "b"}


def test_a_sample_that_its_folder_has_lost_stays_only_when_asked(msimg, cohort):
    msimg("bin", "raw", "-o", "data")
    before = contents(Path("data"))
    Path("raw/a/two.mzML").unlink()
    write_run(Path("raw/a/six.mzML"), 6)
    assert "no longer give two" in msimg("bin", "raw", "-o", "data", status=1).err
    assert contents(Path("data")) == before
    msimg("bin", "raw", "-o", "data", "--keep-absent")
    msimg("bin", "raw", "-o", "data")
    assert sorted(labels()) == ["four", "one", "six", "three", "two"]


@pytest.mark.parametrize("mode", ["runs", "spectra"])
def test_a_longer_and_wider_run_is_not_cut(msimg, cohort, mode):
    write_mzml(Path("later/b/five.mzML"), [Scan([40.5, 1200.5], [3, 4], rt=1.5 * n + 1) for n in range(40)])
    msimg("bin", "raw", "-o", "data", "--as", mode, "--bin-size", 1)
    msimg("bin", "raw", "later", "-o", "fresh", "--as", mode, "--bin-size", 1)
    shutil.rmtree("raw")
    msimg("bin", "later", "-o", "data")
    assert open_dataset("data")[4].sum() == 280
    assert described("data") == described("fresh")


def test_a_range_that_was_asked_for_stays(msimg, cohort):
    msimg("bin", "raw", "-o", "data", "--mz", "200:600", "--bins", 4)
    assert "outside m/z 200 to 600" in msimg("bin", "later", "-o", "data").err
    assert open_dataset("data").binning.mz_edges.tolist() == [200, 300, 400, 500, 600]


def test_a_dataset_of_format_1_grows(msimg, tmp_path):
    before = open_dataset(shutil.copytree(STORED / "runs", tmp_path / "data"))
    sums = [run.sum() for run in before]
    msimg("bin", STORED / "new", "-o", before.path)
    after = open_dataset(before.path)
    assert [entry.sample for entry in after.entries[:-1]] == [entry.sample for entry in before.entries]
    assert_array_equal(after.binning.mz_edges, before.binning.mz_edges)
    assert_allclose([run.sum() for run in after][:-1], sums, rtol=0.02)
    assert after.ids[-1] == "simulated-0009"


@pytest.mark.parametrize("mode", ["runs", "spectra"])
def test_a_damaged_shard_is_refused_and_then_made_again(msimg, cohort, mode):
    msimg("bin", "raw", "-o", "data", "--as", mode, "--bins", 8)
    before = contents(Path("data"))
    for shard in Path("data/shards").iterdir():
        content = shard.read_bytes()
        shard.write_bytes(
            content[:-64] + bytes(byte ^ 4 for byte in content[-64:])
            if mode == "spectra"
            else content[:-400] + bytes(400)
        )
    assert "damaged" in msimg("export", "data", "-o", "table.csv", status=1).err
    msimg("bin", "raw", "-o", "data")
    assert contents(Path("data")) == before
