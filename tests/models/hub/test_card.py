import html
import json
import re

from hypothesis import given
from hypothesis import strategies as st

from msimg_cli.reports.card import as_text, model_card
from msimg_cli.system.console import printable


def stored(model):
    return (json.loads((model / name).read_text()) for name in ("config.json", "metrics.json"))


def test_the_card_gives_the_input_the_scores_and_the_limits(model):
    card = (model / "README.md").read_text(encoding="utf-8")
    assert card.startswith("---\nlibrary_name: msimg\n")
    assert "| Classes | ill, well |" in card
    assert "40 points" in card
    assert "24 samples in 12 groups" in card
    assert re.search(r"\| balanced accuracy \| 1.000 \(0.\d+ to 1.000\) \|", card)
    assert "not a medical device" in card
    assert "secret" not in card


def test_the_card_says_what_inflates_a_score(model):
    config, metrics = stored(model)
    assert "both sides" not in model_card(config, metrics)
    metrics["plan"]["ignore_groups"] = True
    metrics["findings"] = [{"kind": "confounded", "message": "secret"}]
    metrics["batches_left_out"] = metrics | {"balanced_accuracy": 0.512}
    card = model_card(config, metrics)
    assert "both sides" in card
    assert "which bear on the scores: confounded" in card
    assert "0.512" in card


def test_a_label_stays_text(model):
    config, metrics = stored(model)
    config["classes"] = ["<b>ill</b> | [x](y)", "well\n# heading"]
    (row,) = [line for line in model_card(config, metrics).splitlines() if "heading" in line]
    assert row.count("|") == 3
    assert not set("<>[]") & set(row)


@given(st.text(st.characters(max_codepoint=127)))
def test_escaping_changes_nothing_that_is_shown(text):
    assert html.unescape(as_text(text)) == printable(text)
    assert not set("<>[]|*_`#&") & set(re.sub(r"&#\d+;", "", as_text(text)))
