"""The tests of markers, against SciPy's and against studies with no difference."""

import numpy as np
import pytest
from scipy import stats

from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.study import Study
from msimg_cli.markers import significance
from msimg_cli.markers.significance import Design


def tested(logs, **facts):
    samples = [
        Sample(str(n), **{name: values[n] for name, values in facts.items()}) for n in range(len(logs))
    ]
    logs = np.array(logs, np.float32).reshape(len(logs), -1)
    return significance.Tests(logs, Design.of(Study.of(samples)), np.ones(logs.shape[1], bool))


tested.__test__ = False
LOGS = np.random.default_rng(0).normal(size=12) + np.arange(12) % 2


def test_independent_samples_get_an_analysis_of_variance():
    expected = stats.f_oneway(LOGS[::3], LOGS[1::3], LOGS[2::3]).pvalue
    assert tested(LOGS, label="abc" * 4).p_values == pytest.approx([expected], rel=1e-4)


def test_replicates_count_once():
    found = tested(LOGS.repeat(3), label="aaabbb" * 6, group=[f"g{n // 3}" for n in range(36)])
    assert found.p_values == pytest.approx([stats.ttest_ind(LOGS[::2], LOGS[1::2]).pvalue], rel=1e-4)


def test_subjects_in_both_classes_are_paired():
    found = tested(LOGS + np.arange(12) // 2 * 5, label="ab" * 6, group=[f"g{n // 2}" for n in range(12)])
    assert found.p_values == pytest.approx([stats.ttest_rel(LOGS[::2], LOGS[1::2]).pvalue], rel=1e-3)


def test_a_number_gets_a_test_of_slope():
    values = np.arange(12.0) ** 2
    expected = stats.linregress(values, LOGS).pvalue
    assert tested(LOGS, value=values.tolist()).p_values == pytest.approx([expected], rel=1e-4)


def test_a_batch_effect_is_no_marker():
    label, batch, shifted = "aaaaab" + "abbbbb", "111111222222", LOGS + 30 * (np.arange(12) > 5)
    plain = tested(LOGS, label=label, batch=batch).p_values
    assert tested(shifted, label=label, batch=batch).p_values == pytest.approx(plain, rel=1e-3)
    assert np.isnan(tested(shifted, label="aaaaaabbbbbb", batch=batch).q_values).all()


def test_q_values_are_at_least_benjamini_and_hochbergs():
    logs = np.random.default_rng(0).normal(size=(30, 400))
    logs[::2, :20] += 3
    found = tested(logs, label="ab" * 15)
    assert (found.q_values >= stats.false_discovery_control(found.p_values) * 0.9999).all()
    assert (found.q_values[:20] < 0.01).all()


@pytest.mark.parametrize("label", ["ab" * 6, "a" * 27 + "b" * 3])
@pytest.mark.parametrize("kind", ["normal", "on or off", "skewed"])
def test_few_studies_without_a_difference_find_one(label, kind):
    random, shape = np.random.default_rng(0), (len(label), 300)
    extras = {
        "normal": lambda: 0,
        "on or off": lambda: 10 * (random.random(shape) < random.random(300)),
        "skewed": lambda: random.lognormal(0, 1.5, shape),
    }
    studies = (tested(random.normal(size=shape) + extras[kind](), label=label) for _ in range(60))
    assert sum(study.q_values.min() < 0.05 for study in studies) <= 5  # 3 are expected at most
