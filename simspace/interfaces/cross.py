"""What carries over between levels, such as tasks, hands or sessions."""

from pathlib import Path
from typing import ClassVar

from simspace.interfaces.base import (
    Inputs,
    Interface,
    TableOutputs,
    files,
    with_settings,
)
from simspace.interfaces.participant import PatternInputs, WithRegions
from simspace.io import archive
from simspace.settings import Settings
from simspace.values import TrialPatterns


@with_settings(
    "classifier",
    "classes",
    "class_column",
    "test_items",
    "distance",
    "n_permutations",
    "random_seed",
)
class _CrossInputs(PatternInputs):
    pass


class CrossDecoder(WithRegions):
    """Train on each level and test on each. The patterns must have been made with cross_column."""

    input_spec = _CrossInputs
    output_spec = TableOutputs
    output_files: ClassVar = {"out_file": "cross.npz", "table_file": "cross.tsv"}

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.stages.participant.cross import cross_levels

        found = archive.load(self.inputs.patterns_file, TrialPatterns)
        progress = self.step.named(f"{found.participant} across levels")
        result = cross_levels(found, self.regions(), settings, self.inputs.num_threads, progress)
        self.hand_over(folder, result)


class _GroupCrossInputs(Inputs):
    in_files = files("each participant's CrossDecoder output", mandatory=True)


class GroupCrossDecoding(Interface):
    """The group's accuracy across levels, and whether patterns and geometry carry over."""

    input_spec = _GroupCrossInputs
    output_spec = TableOutputs
    output_files: ClassVar = {"out_file": "cross.npz", "table_file": "cross.tsv"}

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.stages.group.cross import group_cross
        from simspace.stages.group.participant_files import one_file_each
        from simspace.stages.participant.cross import CrossScores

        people = one_file_each(
            self.inputs.in_files,
            read=lambda path: archive.load(path, CrossScores),
            owner=lambda own: own.participant,
        )
        self.hand_over(folder, group_cross(list(people.values())))
