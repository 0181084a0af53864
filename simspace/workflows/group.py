"""The group: published matrices to a compromise, decoding and tests."""

from typing import Any

from simspace.interfaces import (
    Demoss,
    GroupAccuracy,
    GroupSearchlight,
    IndividualDifferences,
    ModelComparison,
    StackMatrices,
    Statis,
)
from simspace.interfaces.offline import engine
from simspace.settings import Settings
from simspace.workflows.nodes import NodeMaker, collect_results, identity, same


def init_group_wf(
    settings: Settings | None = None,
    name: str = "group_wf",
    n_threads: int = 1,
    mem_gb: float = 2.0,
) -> Any:
    """Build the group level. From matrices alone, set ``no_classification``.

    Inputs of ``inputnode``, with a file for each participant
        ``similarity_files``, which may be plain matrices with a ``kind`` and a ``labels_file``;
        ``classification_files`` unless classification is off; ``condition_patterns_files`` for
        STATIS on patterns; ``searchlight_files`` if there is a searchlight.

    Outputs of ``outputnode``
        ``weights_file``, ``demoss_file``, ``accuracy_file``, ``models_file``,
        ``differences_file`` and ``peaks_file``, where the analysis was made; and ``result_files``.
    """
    settings = settings or Settings()
    node = NodeMaker(settings, n_threads, mem_gb)
    inputnode = identity(
        "inputnode",
        [
            "similarity_files", "kind", "labels_file", "classification_files",
            "condition_patterns_files", "searchlight_files",
        ],
    )  # fmt: skip
    tables = ("weights", "demoss", "accuracy", "models", "differences", "peaks")
    outputnode = identity("outputnode", [*(f"{table}_file" for table in tables), "result_files"])
    stack = node(StackMatrices, "stack")
    on_stack = {
        "weights": node(Statis, "statis"),
        "differences": node(IndividualDifferences, "differences"),
    }
    if not settings.no_demoss:
        on_stack["demoss"] = node(Demoss, "demoss")
    if settings.model or settings.model_column:
        on_stack["models"] = node(ModelComparison, "models")
    patterns = ("condition_patterns_files", "pattern_files")
    direct: dict[str, tuple[Any, list[tuple[str, str]]]] = {}
    if not settings.no_classification:
        direct["accuracy"] = node(GroupAccuracy, "accuracy"), [("classification_files", "in_files")]
    if settings.searchlight:
        direct["peaks"] = (
            node(GroupSearchlight, "searchlight"),
            [("searchlight_files", "in_files"), patterns],
        )
    analyses = on_stack | {table: analysis for table, (analysis, _) in direct.items()}

    workflow = engine.Workflow(name)
    workflow.connect([
        (inputnode, stack, [("similarity_files", "in_files"), *same("kind", "labels_file")]),
        (inputnode, on_stack["weights"], [patterns]),
        *((stack, analysis, [("out_file", "in_files")]) for analysis in on_stack.values()),
        *((inputnode, analysis, fields) for analysis, fields in direct.values()),
        *((step, outputnode, [("table_file", f"{key}_file")]) for key, step in analyses.items()),
        *collect_results([stack, *analyses.values()], outputnode),
    ])  # fmt: skip
    return workflow
