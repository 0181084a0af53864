"""The tables of one group column or covariate: its tests, its groups, and what differs."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.lazy_matrices import MatrixStack, each_matrix, region_pieces, selected
from simspace.methods.averages import mean_over
from simspace.methods.checks import is_constant
from simspace.methods.differences.details import MOST_AXES, Changes, Family, locate_differences
from simspace.methods.differences.lags import FEWEST_SCENES, without_lags, without_noise
from simspace.methods.differences.participants import Relation, relate
from simspace.methods.differences.shapes import BIAS_OF_DISTANCE, Bias, inferred_bias
from simspace.methods.differences.vectors import correlation_vectors
from simspace.methods.inference import ALPHA
from simspace.methods.statis.compromise import compromise_of
from simspace.methods.symmetric import pairs, scalar_products
from simspace.settings import Settings
from simspace.stages.group.comparisons import Comparison
from simspace.stages.group.stack import if_testable
from simspace.stages.movie_spaces import runs_of_stretches
from simspace.stages.tables import crossed, long_table, stacked
from simspace.values import Stack, Table

MOST_ROWS = 100_000
"""Of a variable's group matrices. Regions that would not fit are not listed in full."""
_FEW_SCENES = (
    f"with under {FEWEST_SCENES} scenes, noisier people can pass for different ones; without the"
    " events, people are compared over time"
)


@dataclass(frozen=True)
class VariableTables:
    tests: DataFrame
    groups: DataFrame
    matrices: DataFrame
    coordinates: DataFrame
    pairs: DataFrame
    axes: DataFrame
    notes: list[str]


def compare_people(
    stack: Stack, comparison: Comparison, settings: Settings, n_threads: int | None
) -> VariableTables:
    if stack.over_time:  # these tests exchange people, and never moments
        is_testable = stack.over == "time" or stack.scene_noise is not None
        stack = replace(stack, untestable="" if is_testable else _FEW_SCENES)
    design, squared = comparison.design, stack.of_shared(squared=True)
    if len(comparison.people) < len(squared):
        squared = selected(squared, comparison.people)
    bias = BIAS_OF_DISTANCE.get(stack.distance) or inferred_bias(squared)
    flips = design.flips(0 if stack.untestable else settings.n_permutations, settings.random_seed)
    tested = squared
    if stack.over == "time":
        runs = runs_of_stretches(stack.shared_conditions)
        tested = each_matrix(partial(without_lags, runs=runs), squared)
    elif stack.scene_distances is not None and stack.scene_noise is not None:
        distances = each_matrix(stack.complete, selected(stack.scene_distances, comparison.people))
        tested = each_matrix(partial(without_noise, covariances=stack.scene_noise), distances)
        bias = Bias.ADDED
    relation = relate(tested, bias, design, flips, n_threads)
    geometry = if_testable(stack, relation.geometry.test)
    details = locate_differences(tested, bias, design, flips, geometry, n_threads)

    best_pair, n_pairs = _evidence_of_pairs(details.pairs)
    rows_each = details.pairs.n_features * max(len(comparison.groups), 2)
    listed = _listed_regions(relation, best_pair, max(1, MOST_ROWS // rows_each))
    notes = []
    if len(listed) < len(stack.regions):
        notes.append(
            f"For {comparison.variable}, matrices, compromises and pairs of conditions are listed"
            f" in full for the {len(listed)} of {len(stack.regions)} regions with most evidence."
        )
    n_axes = details.coordinates.shape[-1]
    axes = crossed(variable=[comparison.variable], region=stack.regions, axis=range(1, n_axes + 1))
    every_axis = np.ones(details.axes.difference.shape, bool)
    return VariableTables(
        tests=_tests(stack, comparison, relation, n_pairs),
        groups=_groups(stack, comparison, squared),
        matrices=_matrices(stack, comparison, listed),
        coordinates=_coordinates(stack, comparison, squared, details.coordinates, listed),
        pairs=_pairs(stack, comparison, details.pairs, listed),
        axes=_changes(axes, comparison, details.axes, every_axis),
        notes=notes,
    )


def _evidence_of_pairs(family: Family) -> tuple[NDArray, NDArray]:
    """For each region, the least corrected p of a pair, and how many pairs are significant."""
    least, counts = [], []
    for part in family.pieces():
        p_corrected = family.changes(part).test.p_corrected
        least.append(np.fmin.reduce(p_corrected, axis=1))
        counts.append((p_corrected <= ALPHA).sum(axis=1))
    best_pair = np.concatenate(least)
    return best_pair, np.where(np.isnan(best_pair), np.nan, np.concatenate(counts))


def _listed_regions(relation: Relation, best_pair: NDArray, n_listed: int) -> NDArray:
    """The positions of the regions with most evidence."""
    p_corrected = np.fmin(relation.geometry.test.p_corrected, best_pair)
    order = np.lexsort((-relation.geometry.size, -relation.z, p_corrected))
    return np.sort(order[:n_listed])


def _tests(stack: Stack, comparison: Comparison, relation: Relation, n_pairs: NDArray) -> DataFrame:
    nothing = np.full(len(stack.regions), np.nan)
    return stacked(
        [
            long_table(
                crossed(variable=[comparison.variable], test=[question], region=stack.regions),
                n_participants=np.full(len(stack.regions), len(comparison.people)),
                r_squared=effect.size,
                **if_testable(stack, effect.test).columns(),
                z_score=z,
                n_pairs=counts,
            )
            for question, effect, z, counts in (
                (
                    "geometry",
                    relation.geometry,
                    nothing if stack.untestable else relation.z,
                    n_pairs,
                ),
                ("typicality", relation.typicality, nothing, nothing),
            )
        ]
    )


def _groups(stack: Stack, comparison: Comparison, squared: MatrixStack) -> DataFrame:
    tables = []
    for name, members in comparison.groups.items():
        counts, between = np.zeros(len(stack.regions), int), np.zeros(len(stack.regions))
        for part in region_pieces(squared.shape):
            vectors = correlation_vectors(squared[members, part])
            counts[part] = vectors.any(axis=2).sum(axis=0)
            between[part] = (vectors.sum(axis=0) ** 2).sum(axis=1) - counts[part]
        tables.append(
            long_table(
                crossed(variable=[comparison.variable], group=[name], region=stack.regions),
                n_participants=counts,
                correlation=between / np.where(counts > 1, counts * (counts - 1), np.nan),
            )
        )
    return stacked(tables)


def _pair_labels(stack: Stack, regions: NDArray, places: NDArray) -> Table:
    """For each row's region, and its place among the entries above the diagonal."""
    conditions = np.array(stack.shared_conditions, object)
    first, second = np.triu_indices(len(conditions), 1)
    return {
        "region": np.array(stack.regions, object)[regions],
        "condition": conditions[first[places]],
        "other": conditions[second[places]],
    }


def _matrices(stack: Stack, comparison: Comparison, listed: NDArray) -> DataFrame:
    entries = pairs(stack.complete(stack.dissimilarities[np.ix_(comparison.people, listed)]))
    regions, places = np.indices(entries.shape[1:]).reshape(2, -1)
    labels = _pair_labels(stack, listed[regions], places)
    return stacked(
        [
            long_table(
                {"variable": comparison.variable, "group": name} | labels,
                dissimilarity=mean_over(entries[members]),
            )
            for name, members in comparison.groups.items()
        ]
    )


def _coordinates(
    stack: Stack, comparison: Comparison, squared: MatrixStack, pooled: NDArray, listed: NDArray
) -> DataFrame:
    """Everyone's compromise, which has no group; then each group's, turned to face it."""
    regions, conditions = [stack.regions[r] for r in listed], stack.shared_conditions
    spaces: dict[str, NDArray] = {"": pooled[listed]}
    for name, members in comparison.groups.items():
        spaces[name] = np.array([_own_space(squared[members, r], pooled[r]) for r in listed])
    points = np.full((len(spaces), len(regions), len(conditions), MOST_AXES), np.nan)
    points[..., : pooled.shape[-1]] = list(spaces.values())
    return long_table(
        crossed(
            variable=[comparison.variable], group=list(spaces), region=regions, condition=conditions
        ),
        **{f"axis_{axis + 1}": points[..., axis] for axis in range(MOST_AXES)},
    )


def _own_space(matrices: NDArray, like: NDArray) -> NDArray:
    """The leading axes of these people's compromise, turned to resemble the coordinates `like`."""
    usable = matrices[~is_constant(matrices)]
    if not len(usable):
        return np.full(like.shape, np.nan)
    leading = compromise_of(scalar_products(usable)).coordinates[:, : like.shape[1]]
    points = np.pad(leading, ((0, 0), (0, like.shape[1] - leading.shape[1])))
    if np.isnan(like).any():
        return points
    left, _, right = np.linalg.svd(points.T @ like)
    return points @ left @ right


def _pairs(stack: Stack, comparison: Comparison, family: Family, listed: NDArray) -> DataFrame:
    """Every pair of the listed regions, and as many of the others' significant ones as fit."""
    is_listed = np.isin(np.arange(len(stack.regions)), listed)
    regions, places = _strongest_pairs(family, among=~is_listed)
    tables = []
    for part in family.pieces():
        kept = np.repeat(is_listed[part, None], family.n_features, axis=1)
        here = (regions >= part.start) & (regions < part.stop)
        kept[regions[here] - part.start, places[here]] = True
        if kept.any():
            rows, columns = np.nonzero(kept)
            labels = _pair_labels(stack, part.start + rows, columns)
            labels = {"variable": comparison.variable} | labels
            tables.append(_changes(labels, comparison, family.changes(part), kept))
    return stacked(tables)


def _strongest_pairs(family: Family, among: NDArray) -> tuple[NDArray, NDArray]:
    """The regions and places of the most significant pairs. Of equals, the earlier ones stay."""
    p_values, positions = np.zeros(0), np.zeros(0, int)
    for part in family.pieces():
        p_corrected = family.changes(part).test.p_corrected
        found = np.flatnonzero((p_corrected <= ALPHA) & among[part, None])
        p_values = np.append(p_values, p_corrected.flat[found])
        positions = np.append(positions, part.start * family.n_features + found)
        strongest = np.argsort(p_values, kind="stable")[: MOST_ROWS // 2]
        p_values, positions = p_values[strongest], positions[strongest]
    return np.divmod(positions, family.n_features)


def _changes(labels: Table, comparison: Comparison, changes: Changes, kept: NDArray) -> DataFrame:
    names, difference = np.array(list(comparison.groups) or [""], object), changes.difference[kept]
    return long_table(
        labels,
        difference=difference,
        highest_in=np.where(np.isnan(difference), "", names[changes.highest[kept]]),
        lowest_in=np.where(np.isnan(difference), "", names[changes.lowest[kept]]),
        **{name: column[kept.ravel()] for name, column in changes.test.columns().items()},
    )
