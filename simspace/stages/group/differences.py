"""Differences between people, sessions and regions."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.io.results import Mapped, archived, table
from simspace.lazy_matrices import each_matrix, selected
from simspace.methods.averages import mean_over
from simspace.methods.differences import compare_regions, session_reliability
from simspace.settings import POOLED_REGIONS, Settings
from simspace.stages.group.between_people import compare_people
from simspace.stages.group.comparisons import plan_comparisons
from simspace.stages.group.stack import if_testable
from simspace.stages.tables import crossed, long_table, stacked
from simspace.values import Stack


@dataclass(frozen=True)
class DifferencesSummary:
    regions: tuple[str, ...] = ()
    correlations: NDArray = field(default_factory=lambda: np.zeros((0, 0)))
    """Regions x regions, between one person's and other people's."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class DifferencesResult:
    summary: DifferencesSummary = archived("differences", "The matrix of regionpairs.tsv")
    differences: DataFrame = table(
        "differences",
        "Groups and covariates against participants' spaces",
        mapped=Mapped("difference", "z_score", for_each=("variable",), where={"test": "geometry"}),
    )
    sessions: DataFrame = table(
        "sessions", "Each participant's correlation between odd and even sessions"
    )
    reliability: DataFrame = table(
        "reliability",
        "The mean of those correlations, and its test",
        mapped=Mapped("reliability", "correlation"),
    )
    region_pairs: DataFrame = table(
        "regionpairs", "How well one person's region correlates with other people's"
    )
    groups: DataFrame = table("groups", "Each group's size, and how well its members agree")
    group_matrices: DataFrame = table("groupmatrices", "Each group's mean dissimilarities")
    group_coordinates: DataFrame = table(
        "groupcoordinates", "The compromise whose axes are tested, and each group's own"
    )
    pair_differences: DataFrame = table(
        "pairdifferences", "Which pairs of conditions a group or covariate changes"
    )
    axis_differences: DataFrame = table(
        "axisdifferences", "Which axes of the compromise a group or covariate changes"
    )


def find_differences(
    stack: Stack, settings: Settings, n_threads: int | None = None
) -> DifferencesResult:
    comparisons, notes = plan_comparisons(stack.participants, settings)
    if len(stack.shared) < 3:
        if comparisons:
            notes.append("No individual differences: they need at least three shared conditions.")
        return DifferencesResult(DifferencesSummary(notes=tuple(notes)))
    by_variable = [compare_people(stack, each, settings, n_threads) for each in comparisons]
    notes += [note for found in by_variable for note in found.notes]
    sessions, reliability = _between_sessions(stack, settings, n_threads)
    summary, region_pairs = _between_regions(stack, settings, n_threads)
    return DifferencesResult(
        summary=replace(summary, notes=tuple(notes)),
        differences=stacked([found.tests for found in by_variable]),
        sessions=sessions,
        reliability=reliability,
        region_pairs=region_pairs,
        groups=stacked([found.groups for found in by_variable]),
        group_matrices=stacked([found.matrices for found in by_variable]),
        group_coordinates=stacked([found.coordinates for found in by_variable]),
        pair_differences=stacked([found.pairs for found in by_variable]),
        axis_differences=stacked([found.axes for found in by_variable]),
    )


def _between_sessions(
    stack: Stack, settings: Settings, n_threads: int | None
) -> tuple[DataFrame, DataFrame]:
    """Each participant's table, and the group's."""
    if not len(stack.sessions):
        return DataFrame(), DataFrame()
    sessions = each_matrix(stack.complete, stack.sessions)
    odd, even = selected(sessions, 0), selected(sessions, 1)
    effect = session_reliability(
        odd, even, settings.n_permutations, settings.random_seed, stack.noise, n_threads
    )
    people = long_table(
        crossed(participant_id=stack.participants, region=stack.regions), correlation=effect.size
    )
    group = long_table(
        crossed(region=stack.regions),
        n_participants=np.isfinite(effect.size).sum(axis=0),
        correlation=mean_over(effect.size),
        **if_testable(stack, effect.test).columns(),
    )
    return people, group


def _between_regions(
    stack: Stack, settings: Settings, n_threads: int | None
) -> tuple[DifferencesSummary, DataFrame]:
    compared = [r for r, name in enumerate(stack.regions) if name not in POOLED_REGIONS]
    if len(compared) < 2 or len(stack.participants) < 2 or settings.unlabelled:
        return DifferencesSummary(), DataFrame()
    n_permutations = 0 if stack.untestable else settings.n_permutations
    effect = compare_regions(
        stack.of_shared(), n_permutations, settings.random_seed, n_threads, stack.noise, compared
    )
    names = np.array(stack.regions, object)[compared]
    first, second = np.triu_indices(len(compared), 1)
    pairs = long_table(
        {"region": names[first], "other": names[second]},
        correlation=effect.size[first, second],
        **if_testable(stack, effect.test).columns(),
    )
    return DifferencesSummary(tuple(names), effect.size), pairs
