"""The model card: README.md of a model folder. It names no sample and no path, so it can be published."""

import re
from collections.abc import Iterable, Sequence

from msimg_cli.reports import wording
from msimg_cli.system.console import printable
from msimg_cli.system.json_files import Json

_FRONT_MATTER = "---\nlibrary_name: msimg\n{licence}tags:\n- mass-spectrometry\n---"
# What Markdown, HTML, a table, a formula or an automatic link would act on.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|&#!~$@:]|(?<=www)\.", re.IGNORECASE)


def as_text(value: object) -> str:
    """Markdown that shows `value` as it is."""
    return _ACTIVE.sub(lambda match: f"&#{ord(match.group())};", printable(str(value)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([as_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def holds_samples(config: Json) -> bool:
    """Whether a fitted state keeps training samples whole, as an SVM keeps its support vectors."""
    states = [(member["classifier"], member["preparation"]["settings"]) for member in config["members"]]
    return any(state.get("holds_samples") for pair in states for state in pair)


def _input(config: Json) -> str:
    binning = config["binning"]
    rows = [
        ("Sample", {"runs": "an LC-MS run", "scans": "one scan or pixel"}.get(binning["mode"], "a spectrum"))
    ]
    if binning.get("feature_names"):
        rows.append(("Features", binning["n_bins"]))
    else:
        bins = "points" if binning.get("mz_points") else f"bins of {binning['bin_size_da']:.6g} Da"
        rows.append(("m/z", f"{binning['mz_min']:g} to {binning['mz_max']:g}, {binning['n_bins']:,} {bins}"))
    if binning["mode"] == "runs":
        end = binning["rt_min_s"] + (binning["n_rows"] - 1) * binning["row_period_s"]
        rows.append(("Time", f"{binning['rt_min_s']:.0f} to {end:.0f} s, {binning['n_rows']:,} rows"))
    if binning.get("polarity"):
        rows.append(("Polarity", "positive" if binning["polarity"] > 0 else "negative"))
    rows.append(
        ("Predicts", config["target"]["column"])
        if "target" in config
        else ("Classes", ", ".join(config["classes"]))
    )
    return table(("Input and output", ""), rows)


def _scores(metrics: Json) -> list[str]:
    if "intervals" not in metrics:
        return ["This model was not scored."]
    sentences = wording.score_sentence(metrics), wording.basis_sentence(metrics)
    ungrouped = "**Samples of one group stood on both sides of the splits, which inflates the scores.**"
    return [
        as_text(" ".join([*sentences, *wording.check_sentences(metrics)])),
        *([ungrouped] if metrics.get("plan", {}).get("ignore_groups") else []),
        *(
            table(rows[0], rows[1:])
            for rows in (wording.score_table(metrics), wording.class_table(metrics))
            if rows
        ),
    ]


def _limits(metrics: Json) -> list[str]:
    # A finding's message may name samples; its kind never does.
    kinds = dict.fromkeys(finding["kind"] for finding in metrics.get("findings", ()))
    named = ", ".join(as_text(kind.replace("_", " ")) for kind in kinds)
    return [
        *([f"**Training raised these findings, which bear on the scores: {named}.**"] if kinds else []),
        "The scores hold for samples prepared and measured as the training samples were. Before relying on "
        "the model with another instrument, site or population, score it there with `msimg evaluate`. "
        "It is for research, and is not a medical device.",
    ]


def _classifier(config: Json, metrics: Json) -> list[str]:
    noun = "regression model" if "target" in config else "classifier"
    embedded = "**This model's files hold training samples, which any reader can recover.**"
    return [
        f"# Mass-spectrometry {noun}: {as_text(config.get('learner', 'msimg'))}",
        "```sh\nmsimg predict MODEL sample.mzML   # MODEL is this folder, or its hf://org/repo address\n```",
        _input(config),
        *("## Scores", *_scores(metrics)),
        *("## Limits", *_limits(metrics)),
        *([embedded] if holds_samples(config) else []),
    ]


def _trunk(config: Json) -> list[str]:
    return [
        f"# Pretrained trunk for mass spectra: {as_text(config['members'][0]['classifier']['name'])}",
        "Pretrained weights with no classes of their own: they cannot `predict` until they are given "
        "labelled samples. They take any number of columns and any m/z range.",
        "```sh\nmsimg transfer DATASET --from MODEL -o my-model   # MODEL is this folder, or its name\n```",
    ]


def model_card(config: Json, metrics: Json) -> str:
    """`config["about"]`, if a recipe wrote one, is Markdown about the data and its credit."""
    stages = [
        (number, stage.get("learner", ""), stage.get("n_samples", ""), len(stage.get("classes", ())))
        for number, stage in enumerate(config["lineage"], 1)
    ]
    versions = ", ".join(f"{name} {version}" for name, version in config.get("versions", {}).items())
    is_trunk = any(member["onnx"] is None for member in config.get("members", ()))
    licences = dict.fromkeys(stage["licence"] for stage in config["lineage"] if "licence" in stage)
    own = re.sub(r"-or-later$|[^\w.-]", "", config["lineage"][-1].get("licence", "").lower())
    parts = [
        _FRONT_MATTER.format(licence=f"license: {own}\n" if own else ""),
        *(_trunk(config) if is_trunk else _classifier(config, metrics)),
        *([config["about"]] if "about" in config else []),
        *("## Training", table(("Stage", "Learner", "Samples", "Classes"), stages)),
        *(f"It holds pretrained weights that are under the licence {as_text(name)}." for name in licences),
        *([f"Made with {as_text(versions)}."] if versions else []),
    ]
    return "\n\n".join(parts) + "\n"
