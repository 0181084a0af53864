"""The values that pass between stages. Labels travel with the numbers."""

from simspace.values.design import Design, Efficiency, EventCounts, Response, RunSummary, Timing
from simspace.values.group import MomentNoise, Notes, Stack, Table
from simspace.values.inputs import Events, ParticipantFiles, Run
from simspace.values.patterns import (
    ConditionPatterns,
    Estimation,
    Quality,
    Similarities,
    SphereInputs,
    Thumbnails,
    TrialPatterns,
    WindowVolumes,
)
from simspace.values.space import LEFT, RIGHT, Regions, Space, Voxels

__all__ = [
    "LEFT",
    "RIGHT",
    "ConditionPatterns",
    "Design",
    "Efficiency",
    "Estimation",
    "EventCounts",
    "Events",
    "MomentNoise",
    "Notes",
    "ParticipantFiles",
    "Quality",
    "Regions",
    "Response",
    "Run",
    "RunSummary",
    "Similarities",
    "Space",
    "SphereInputs",
    "Stack",
    "Table",
    "Thumbnails",
    "Timing",
    "TrialPatterns",
    "Voxels",
    "WindowVolumes",
]
