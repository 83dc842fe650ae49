import pytest

from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.study_facts import with_facts
from msimg_cli.system.errors import MsimgError


def facts(fact, column, cells, labels=None):
    labels = labels or ["a", "b"] * len(cells)
    samples = [Sample(str(n), labels[n], columns={column: cell}) for n, cell in enumerate(cells)]
    return [getattr(sample, fact) for sample in with_facts(samples)]


@pytest.mark.parametrize("column", ["Patient ID", "subject", "DONOR_no", "mouse"])
def test_spellings_of_the_subject(column):
    assert facts("group", column, ["7", "8", "9", "7", "NA"]) == ["7", "8", "9", "7", ""]


def test_a_column_of_kinds_names_no_subject():
    assert facts("group", "animal", ["cow", "cow", "sheep", "sheep"]) == [""] * 4


@pytest.mark.parametrize("column", ["Batch ID", "plate", "Run day", "Site"])
def test_spellings_of_the_batch(column):
    assert facts("batch", column, ["x", "x", "y"]) == ["x", "x", "y"]


def test_the_order_comes_from_a_column_or_else_from_the_files():
    assert facts("order", "Injection order", ["inj_012", "3", ""]) == [12, 3, None]
    times = ["2024-03-02T08:00:00", "", "2024-03-01T09:00:00"]
    assert [sample.order for sample in with_facts([Sample(name) for name in "abc"], times)] == [2, None, 1]


def test_roles_come_from_a_column_or_the_label_unless_the_role_says_sample():
    assert facts("role", "Sample Type", ["Pooled QC", "serum", "Solvent blank"]) == ["qc", "sample", "blank"]
    labels = ["QC", "pool", "Blank", "QC", "case"]
    assert facts("role", "role", ["", "", "", "sample", ""], labels) == [
        "qc",
        "qc",
        "blank",
        "sample",
        "sample",
    ]


def test_an_unknown_role_is_refused():
    with pytest.raises(MsimgError, match="its role is 'qx'"):
        facts("role", "role", ["sample", "qx"])


def test_the_prefixes_of_gnps_and_mzmine_are_passed_over():
    columns = {"ATTRIBUTE_Subject_ID": "P1", "ATTRIBUTE_Batch": "b2", "mzmine_sample_type": "QC"}
    (sample,) = with_facts([Sample("one", columns=columns)])
    assert (sample.group, sample.batch, sample.role) == ("P1", "b2", "qc")
