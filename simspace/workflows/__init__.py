"""Nipype graphs. The two builders have no sinks, so they embed anywhere."""

from simspace.workflows.group import init_group_wf
from simspace.workflows.participant import init_participant_wf

__all__ = ["init_group_wf", "init_participant_wf"]
