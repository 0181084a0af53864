"""Stacking matrices whose conditions have no labels in common."""

from dataclasses import replace

import numpy as np
from pandas import DataFrame

from simspace.errors import DataError
from simspace.lazy_matrices import empty_matrices
from simspace.methods.checks import is_constant
from simspace.methods.consensus import align
from simspace.settings import Settings
from simspace.stages.group.matrix_files import Entry
from simspace.stages.tables import crossed, long_table, only
from simspace.values import Stack

OwnLabels = dict[str, tuple[str, ...]]
"""What each participant's first file calls its conditions."""


def by_position(entries: list[Entry], own_labels: OwnLabels) -> list[Entry]:
    """Everyone's conditions under the first participant's names, until they are aligned."""
    conditions = entries[0].conditions
    for entry in entries:
        same_size = len(entry.conditions) == len(conditions)
        if not same_size or entry.conditions != own_labels[entry.participant]:
            raise DataError(
                f"{entry.path}: --unlabelled needs the same number of conditions from everyone, "
                "in the same order in each of one person's files."
            )
    return [replace(entry, conditions=conditions, classes={}, descriptions={}) for entry in entries]


def aligned(
    stack: Stack, own_labels: OwnLabels, settings: Settings, n_threads: int | None
) -> tuple[Stack, DataFrame]:
    """The stack in each region's consensus order, and where each condition went."""
    matrices = empty_matrices(stack.dissimilarities.shape)
    places = np.full(matrices.shape[:3], -1)
    correlations = np.full(matrices.shape[:2], np.nan)
    for r in range(len(stack.regions)):
        own = stack.dissimilarities[:, r].copy()
        who = np.flatnonzero(np.isfinite(own).all(axis=(1, 2)) & ~is_constant(own))
        if len(who) > 1:
            found = align(own[who], settings.random_seed, settings.search_effort, n_threads)
            own[who] = found.aligned
            places[who, r] = found.permutations
            correlations[who, r] = found.correlations
        matrices[:, r] = own
    labels = np.array([own_labels[participant] for participant in stack.participants], object)
    table = long_table(
        crossed(
            participant_id=stack.participants, region=stack.regions, condition=stack.conditions
        ),
        condition=np.broadcast_to(labels[:, None], places.shape),
        consensus=np.array(stack.conditions, object)[places],
        correlation=np.repeat(correlations, len(stack.conditions)),
    )
    note = f"Aligned without labels; conditions are named after {stack.participants[0]}'s."
    stack = replace(
        stack,
        dissimilarities=matrices,
        beyond_amplitude=None,
        untestable="the conditions were aligned to agree, so their agreement cannot be tested",
        notes=(*stack.notes, note),
    )
    return stack, only(table, places >= 0)
