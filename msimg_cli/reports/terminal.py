"""The short version of the report, on stdout."""

from msimg_cli import console
from msimg_cli.reports import wording
from msimg_cli.storage import Json

_MOST_CLASSES_IN_MATRIX = 8


def _confusion_table(metrics: Json) -> wording.Table:
    classes = metrics["classes"]
    if len(classes) > _MOST_CLASSES_IN_MATRIX:
        return []
    rows = zip(classes, metrics["confusion_matrix"], strict=True)
    return [["true \\ predicted", *classes], *([name, *map(str, counts)] for name, counts in rows)]


def print_summary(metrics: Json) -> None:
    console.result(wording.score_sentence(metrics))
    console.result(wording.basis_sentence(metrics))
    for sentence in wording.check_sentences(metrics):
        console.result(sentence)
    tables = (wording.score_table, wording.class_table, _confusion_table, wording.candidate_table)
    for table in filter(None, (make(metrics) for make in tables)):
        console.result()
        console.result_table(table)
    # Last, where the eye rests when the command ends.
    for finding in metrics.get("findings", []):
        console.result()
        console.result(f"{finding['kind']}: {finding['message']}")
