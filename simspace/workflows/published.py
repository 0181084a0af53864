"""The graphs that the commands run: an analysis, its report, and the sink."""

import re
from dataclasses import asdict
from typing import Any

from simspace.interfaces import GroupReport, ParticipantReport, Publish
from simspace.interfaces.offline import engine
from simspace.io.derivatives import GROUP, Publication
from simspace.settings import Settings
from simspace.workflows.group import init_group_wf
from simspace.workflows.nodes import NodeMaker, same
from simspace.workflows.participant import init_participant_wf


def init_published_wf(
    publication: Publication,
    settings: Settings,
    inputs: dict[str, Any] | None,
    report_inputs: dict[str, Any],
    record: dict[str, Any],
    n_threads: int,
    mem_gb: float,
) -> Any:
    """Analyse `inputs`, report and publish. Without inputs, report on what is published."""
    is_group, node = publication.owner == GROUP, NodeMaker(Settings(), 1, mem_gb)
    workflow = engine.Workflow(re.sub(r"\W", "_", publication.path("wf").name))
    report = NodeMaker(Settings(), n_threads, mem_gb)(
        GroupReport if is_group else ParticipantReport,
        "report",
        settings=asdict(settings),
        **report_inputs,
    )
    publish = node(
        Publish, "publish", output_dir=str(publication.output), owner=publication.owner,
        task=publication.task, record=record,
    )  # fmt: skip
    workflow.connect(
        [(report, publish, same("report_file", "figure_files", "citation_files", "answer"))]
    )
    if inputs is None:
        report.inputs.result_files = publish.inputs.result_files = publication.results()
        return workflow
    builder = init_group_wf if is_group else init_participant_wf
    analysis = builder(settings, "analysis", n_threads, mem_gb)
    analysis.get_node("inputnode").inputs.trait_set(**inputs)
    workflow.connect(
        [
            (analysis, end, [("outputnode.result_files", "result_files")])
            for end in (report, publish)
        ]
    )
    return workflow
