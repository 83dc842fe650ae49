"""The short version of the report, on stdout."""

from msimg_cli.evaluation.result import headline
from msimg_cli.reports import wording
from msimg_cli.system import console
from msimg_cli.system.json_files import Json

_MOST_CLASSES_IN_MATRIX, _MOST_CLASSES_LISTED = 8, 20


def _confusion_table(metrics: Json) -> wording.Table:
    classes = metrics["classes"]
    if not classes or len(classes) > _MOST_CLASSES_IN_MATRIX:
        return []
    rows = zip(classes, headline(metrics)["confusion_matrix"], strict=True)
    return [["true \\ predicted", *classes], *([name, *map(str, counts)] for name, counts in rows)]


def print_summary(metrics: Json) -> None:
    console.result(wording.score_sentence(metrics))
    console.result(wording.basis_sentence(metrics))
    for sentence in wording.check_sentences(metrics):
        console.result(sentence)
    tables = [
        *(wording.score_table(metrics), wording.class_table(metrics, _MOST_CLASSES_LISTED)),
        *(_confusion_table(metrics), wording.candidate_table(metrics)),
        *(wording.retention_table(metrics), wording.transfer_table(metrics)),
    ]
    for table in filter(None, tables):
        console.result()
        console.result_table(table)
    # Last, where the eye rests when the command ends.
    for finding in metrics.get("findings", []):
        console.result()
        console.result(f"{finding['kind']}: {finding['message']}")
