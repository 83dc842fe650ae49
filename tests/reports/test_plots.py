"""The numbers behind the pictures, and the commands that draw them."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imread
from sklearn import metrics
from sklearn.decomposition import PCA

from builders.datasets import run_from_dense
from builders.models import new_spectrum, save_spectrum, spectra_model
from builders.studies import PATCHES, peak_table, runs_study
from msimg_cli.patches.cutting import cut
from msimg_cli.reports.embedding import principal_components, t_sne
from msimg_cli.reports.figures import short
from msimg_cli.reports.patch_plots import channel_covariance
from msimg_cli.reports.score_plots import roc_curve


def texts_in(svg):
    return re.findall(r">([^<>]+)</text>", svg.read_text(encoding="utf-8"))


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=30))
def test_roc_curves_are_scikit_learns(pairs):
    scores, positive = map(np.array, zip(*pairs, (1, True), (2, False), strict=True))
    expected = metrics.roc_curve(positive, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_curve(scores / 5, positive), expected)


def test_principal_components_are_scikit_learns():
    vectors = np.random.default_rng(0).normal(size=(12, 50))
    (scores, shares), theirs = principal_components(vectors, 3), PCA(3).fit(vectors)
    np.testing.assert_allclose(np.abs(scores), np.abs(theirs.transform(vectors)), atol=1e-8)
    np.testing.assert_allclose(shares[:3], theirs.explained_variance_ratio_)


def test_the_map_keeps_clusters_together():
    rng = np.random.default_rng(0)
    places = t_sne(rng.normal(size=(4, 50)).repeat(8, axis=0) + rng.normal(0, 0.3, (32, 50)))
    nearest = np.argsort(np.linalg.norm(places[:, None] - places, axis=2))[:, 1:8]
    assert (nearest // 8 == np.arange(32)[:, None] // 8).all()


def test_channel_covariance_is_numpys():
    runs = np.random.default_rng(0).random((3, 20, 30))
    stacks = [cut(run_from_dense(run * (run > 0.6)), np.array([[4, 4], [6, 5], [18, 25]]), 8) for run in runs]
    channels = np.hstack([np.asarray(stack).reshape(3, -1) for stack in stacks])
    np.testing.assert_allclose(channel_covariance(stacks), np.cov(channels, bias=True), atol=1e-7)


def test_long_names_keep_both_ends_and_any_name_can_be_drawn():
    assert short("Staphylococcus aureus MRSA 17", 16) == "Staphylo…MRSA 17"
    assert short("caf\udce9\n") == "caf\ufffd\\n"


def test_select_patches_draws_the_map_the_gallery_and_the_redundancy(msimg, tmp_path_factory, tmp_path):
    runs, svg = runs_study(tmp_path_factory) / "runs", tmp_path / "patches.svg"
    msimg("select-patches", runs, "-o", tmp_path / "patches.json", *PATCHES, "--align", "--plot", svg)
    texts = "\n".join(texts_in(svg))
    assert "16 patches on the mean of 16 training runs" in texts and "in 24 × 24" in texts
    assert len(re.findall(r"^\d+\. m/z", texts, re.MULTILINE)) == 16
    assert re.search(r"\d+ of 16 principal components", texts) and "mean |r|" in texts


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        ("raw/simulated-0001.mzML", {"Greatest intensity in any scan", "Total ion count", "Ion map"}),
        ("runs", {"Mean total ion chromatogram", "Principal components", "Mean run", "case", "control"}),
        ("tensors", {"tensors (tensors: 20)", "Mean run"}),
    ],
)
def test_info_draws_runs(msimg, tmp_path_factory, tmp_path, name, titles):
    msimg("info", runs_study(tmp_path_factory) / name, "--plot", tmp_path / "info.svg")
    assert titles <= set(texts_in(tmp_path / "info.svg"))


@pytest.mark.parametrize("labels", [[""], [f"class {number}" for number in range(40)]], ids=["one", "forty"])
def test_info_draws_spectra_of_any_number_of_classes(msimg, tmp_path, labels):
    msimg("info", peak_table(tmp_path / "data", labels).path, "--plot", tmp_path / "info.svg")
    assert (labels[0] or "no label") in texts_in(tmp_path / "info.svg")


def test_one_sample_is_drawn_over_its_class_and_the_rival(msimg, tmp_path_factory, tmp_path):
    model, sample = spectra_model(tmp_path_factory), save_spectrum(tmp_path / "new.mzML", new_spectrum(1))
    options = "--sample", sample, "--top", 3, "--plot", tmp_path / "why.svg"
    assert "why class-02" in msimg("explain", model, model.with_name("dataset"), *options).err
    texts = texts_in(tmp_path / "why.svg")
    assert texts.count("this sample") == texts.count("class-02") == 3


def test_a_picture_replaces_only_a_picture_of_ours(msimg, tmp_path):
    spectrum, png = save_spectrum(tmp_path / "one.txt", new_spectrum(0)), tmp_path / "one.png"
    msimg("info", spectrum, "--plot", png)
    assert imread(png)[..., :3].std() > 0.05
    assert "--force" in msimg("info", spectrum, "--plot", png, status=1).err
    msimg("info", spectrum, "--plot", png, "--force")
    png.write_bytes(b"a photograph")
    msimg("info", spectrum, "--plot", png, "--force", status=1)
    assert png.read_bytes() == b"a photograph"
    assert ".png or .svg" in msimg("info", spectrum, "--plot", tmp_path / "one.jpg", status=2).err
