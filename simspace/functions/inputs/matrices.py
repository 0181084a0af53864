"""Matrices of conditions x conditions: one, a group's, or a group's in many regions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.functions.inputs import rdms
from simspace.functions.inputs.axes import (
    Axis,
    Table,
    agreed,
    axis_of,
    is_pandas,
    key_of,
    members,
    titles,
    united,
)
from simspace.functions.labelled import Distances
from simspace.limits import MAX_CONDITIONS
from simspace.methods.checks import checked_group, checked_matrix, checked_numbers
from simspace.methods.labels import Labels
from simspace.methods.symmetric import from_pairs

_FEWEST_PAIRS = 3
_ASYMMETRY = 1e-3
"""As a share of the largest entry in a row: more than any rounding."""


@dataclass(frozen=True)
class Group:
    """Participants [x regions] x conditions x conditions, all in one order."""

    values: NDArray
    participants: Axis
    regions: Axis
    conditions: Axis
    holds_distances: bool = False
    """As in `Table`."""

    @property
    def labels(self) -> Labels:
        return Labels(self.conditions.labels, self.participants.labels, self.regions.labels)

    @property
    def by_region(self) -> NDArray:
        return self.values if self.values.ndim == 4 else checked_group(self.values)[:, None]

    def called(self, owner: str) -> "Group":
        return replace(
            self,
            participants=replace(self.participants, owner=owner),
            regions=replace(self.regions, owner=owner),
            conditions=replace(self.conditions, owner=owner),
        )

    def in_order_of(self, other: "Group") -> NDArray:
        """As `by_region`. Without labels here or there, an axis goes by position."""
        values = self.by_region[other.participants.places_in(self.participants)]
        values = values[:, other.regions.places_in(self.regions)]
        places = other.conditions.places_in(self.conditions)
        return values[..., places, :][..., places]


def table_of(value: Any, owner: str) -> Table:
    """Numbers of any shape, from an array, a DataFrame or a Series, RDMs of one, or a .npy file."""
    if isinstance(value, Table):
        return replace(value, rows=replace(value.rows, owner=owner))
    if rdms.is_rdms(value):
        tables, _ = members(rdms.named(value, owner), owner)
        if len(tables) > 1:
            raise DataError(f"{owner}: these RDMs hold {len(tables)} matrices. Select one.")
        return tables[0]
    if isinstance(value, str | PathLike):
        from simspace.io.features import read_array

        values, names = read_array(value)
        return Table(values, Axis(owner, names), Axis(owner))
    values = checked_numbers(value, owner)
    if isinstance(value, Distances) and values.ndim == 2:
        rows = Axis.of_sorted(value.labels.conditions, owner)
        return Table(values, rows, rows, holds_distances=True)
    if not is_pandas(value):
        return Table.plain(values, owner)
    columns = axis_of(value.columns, owner) if values.ndim == 2 else Axis(owner)
    return Table(values, axis_of(value.index, owner), columns)


def one_matrix(value: Any, owner: str) -> Table:
    """A square matrix, with its columns in the order of its rows."""
    table = table_of(value, owner)
    values, rows, columns = table.values, table.rows, table.columns
    if values.ndim == 1:
        is_named = isinstance(value, str | PathLike)  # a Series' labels would be those of pairs
        rows = rows if is_named else Axis(owner)
        return Table(_expanded(values, owner), rows, rows, holds_distances=True)
    if values.ndim != 2 or len(values) != values.shape[1]:
        raise DataError(
            f"{owner} has shape {values.shape}; it must be conditions x conditions, or the pairs "
            "as pdist gives them. simspace.distances makes such a matrix from patterns."
        )
    if rows.names != columns.names:
        rows = replace(rows, owner=f"the rows of {owner}")
        columns = replace(columns, owner="its columns")
        order = replace(agreed([rows, columns]), is_contested=False)
        values = values[:, order.places_in(columns)]
        rows = replace(order, owner=owner)
    rows.check_distinct()
    return replace(table, values=values, rows=rows, columns=rows)


def separate_matrices(matrices: Any) -> tuple[list[Table], Axis]:
    """Each participant's matrix, in an order of its own; and the participants."""
    items, participants = members(_by_participant(matrices), "the matrices")
    owners = titles(participants, len(items), "Matrix")
    return [one_matrix(item, owner) for item, owner in zip(items, owners)], participants


def group_of(matrices: Any, allow_missing: bool = False) -> Group:
    """A matrix for each participant. If allowed, conditions that someone lacks are NaN."""
    if _is_plain_stack(matrices, n_axes=3):
        return _unlabelled(matrices)
    tables, participants = separate_matrices(matrices)
    if allow_missing and all(table.rows.labels for table in tables):
        everything = united([table.rows for table in tables])
        tables = [_padded(table, everything) for table in tables]
    if participants.labels:  # so that a message names the participant
        for table in tables:
            checked_matrix(table.values, table.rows.owner, allow_missing)
    values, conditions = _stacked(tables)
    holds_distances = any(table.holds_distances for table in tables)
    return Group(values, participants, Axis("the regions"), conditions, holds_distances)


def regional_group_of(matrices: Any) -> Group:
    """A matrix for each participant, or each participant and region. One with gaps is all NaN."""
    if _is_plain_stack(matrices, n_axes=4):
        return _unlabelled(_checked_stack(checked_numbers(matrices, "The matrices")))
    if _is_plain_stack(matrices, n_axes=3):
        return _unlabelled(matrices)
    items, participants = members(_by_participant(matrices), "the matrices")
    owners = titles(participants, len(items), "Participant")
    split = [_by_region(item, owner) for item, owner in zip(items, owners)]
    is_lone = [own is None for own in split]
    if all(is_lone):
        return group_of(dict(zip(participants.labels, items)) if participants.labels else items)
    if any(is_lone):
        raise DataError(f"{owners[is_lone.index(True)]} has one matrix, but others have regions.")
    people = [members(own, owner) for own, owner in zip(split, owners)]
    axes = [axis for _, axis in people]
    is_named = all(axis.labels for axis in axes)
    regions = united(axes) if is_named else agreed(axes)
    n_regions = len(regions.keys) or len(people[0][0])
    place_of = {key: place for place, key in enumerate(regions.keys)}
    tables: list[Table] = []
    places: list[int] = []
    for person, ((own, axis), owner) in enumerate(zip(people, owners)):
        if not is_named:
            regions.places_in(axis)  # refuses a list beside dicts whose orders differ
            if len(own) != n_regions:
                raise DataError(f"{owner} has {len(own)} regions, not {n_regions}. Name them all.")
        tables += map(one_matrix, own, titles(axis, len(own), f"{owner}, region"))
        at = [place_of[key] for key in axis.keys] if is_named else range(n_regions)
        places += [person * n_regions + place for place in at]
    values, conditions = _stacked(tables)
    if places != list(range(len(items) * n_regions)):
        present, values = values, np.full((len(items) * n_regions, *values.shape[1:]), np.nan)
        values[places] = present
    values = _checked_stack(values.reshape(len(items), n_regions, *values.shape[1:]))
    holds_distances = any(table.holds_distances for table in tables)
    return Group(values, participants, regions, conditions, holds_distances)


def noise_in(noise: Any, conditions: Axis, n_conditions: int) -> NDArray | None:
    """The conditions' noise covariance, in their order."""
    if noise is None:
        return None
    values = one_matrix(noise, "The noise covariance").in_both(conditions, may_have_more=True)
    if len(values) != n_conditions:
        raise DataError(f"The noise covariance must be {n_conditions} x {n_conditions}.")
    return values


def is_symmetric(values: NDArray) -> bool:
    is_square = values.ndim == 2 and len(values) == values.shape[1]
    return is_square and np.allclose(values, values.T, equal_nan=True)


def _is_plain_stack(matrices: Any, n_axes: int) -> bool:
    is_array = isinstance(matrices, np.ndarray) and not isinstance(matrices, Distances)
    if not is_array or matrices.ndim != n_axes or not matrices.size:
        return False
    return matrices.shape[-1] == matrices.shape[-2]


def _unlabelled(matrices: NDArray) -> Group:
    axis = Axis("the matrices")
    return Group(checked_numbers(matrices, "The matrices"), axis, axis, axis)


def _by_participant(matrices: Any) -> Any:
    """One participant's matrices are a group of one."""
    if rdms.is_rdms(matrices):
        return rdms.unpacked(matrices, "The matrices")
    if isinstance(matrices, str | PathLike):
        table = table_of(matrices, "The matrices")
        if table.rows.names is not None:
            return [matrices]
        matrices = table.values
    is_frame = is_pandas(matrices) and matrices.ndim == 2
    if is_frame and _are_condensed(matrices.shape) and matrices.index.nlevels == 1:
        rows = axis_of(matrices.index, "The matrices")
        rows.check_distinct()
        return dict(zip(rows.labels, matrices.to_numpy())) if rows.labels else matrices.to_numpy()
    is_array = isinstance(matrices, np.ndarray) and matrices.dtype.kind in "fiub"
    is_one = is_array and (matrices.ndim == 1 or is_symmetric(np.asarray(matrices)))
    return [matrices] if is_frame or is_one or isinstance(matrices, Distances) else matrices


def _by_region(own: Any, owner: str) -> Any:
    """A participant's matrices as a list or a dict, or None if there is only a matrix."""
    if isinstance(own, Distances) and own.labels.regions is not None:
        return dict(zip(own.labels.regions, own))
    if rdms.is_rdms(own):
        return rdms.named(own, owner) if len(own) > 1 else None
    if isinstance(own, Mapping):
        return own
    if isinstance(own, str | PathLike):
        own = table_of(own, owner).values
    if is_pandas(own):
        return _blocks(own) if own.ndim == 2 and own.index.names[0] == "region" else None
    if isinstance(own, np.ndarray):
        return own if own.ndim == 3 or _are_condensed(own.shape) else None
    if not isinstance(own, list | tuple) or not own:
        return None
    if isinstance(own[0], str | PathLike | Table) or rdms.is_rdms(own[0]):
        return own
    shape = (len(own), *checked_numbers(own[0], owner).shape)
    return own if len(shape) == 3 or _are_condensed(shape) else None


def _blocks(frame: Any) -> dict[Any, Any]:
    """Undo `Distances.to_frame`."""
    return {region: frame.loc[region] for region in frame.index.unique("region")}


def _are_condensed(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[0] != shape[1] and _side(shape[1]) is not None


def _side(n_pairs: int) -> int | None:
    n = (1 + math.isqrt(1 + 8 * n_pairs)) // 2
    return n if n * (n - 1) // 2 == n_pairs and n_pairs >= _FEWEST_PAIRS else None


def _expanded(pairs: NDArray, owner: str) -> NDArray:
    n = _side(len(pairs))
    if n is None or n > MAX_CONDITIONS:
        raise DataError(
            f"{owner} is a list of {len(pairs)} numbers, which is not the n (n - 1) / 2 pairs of 3 "
            f"to {MAX_CONDITIONS} conditions. Give conditions x conditions, or what pdist gives."
        )
    return from_pairs(pairs.astype(np.float64), n)


def _stacked(tables: Sequence[Table]) -> tuple[NDArray, Axis]:
    conditions = agreed([table.rows for table in tables])
    ordered = [table.in_both(conditions) for table in tables]
    for table, values in zip(tables, ordered):
        if len(values) != len(ordered[0]):
            raise DataError(
                f"{table.rows.owner} has {len(values)} conditions, and the first {len(ordered[0])}."
                " Give one matrix for each participant, all with the same conditions."
            )
    return np.stack(ordered), conditions


def _padded(table: Table, conditions: Axis) -> Table:
    own = set(table.rows.keys)
    lacking = tuple(name for name in conditions.names or () if key_of(name) not in own)
    values = np.pad(table.values.astype(np.float64), (0, len(lacking)), constant_values=np.nan)
    rows = replace(table.rows, names=(*(table.rows.names or ()), *lacking))
    return replace(table, values=values, rows=rows, columns=rows)


def _checked_stack(stack: NDArray) -> NDArray:
    """A matrix that lacks any pair of conditions is a missing region."""
    # The first row and column show an empty triangle, without a pass over every entry.
    rows, columns = stack[..., 0, 1:].astype(np.float64), stack[..., 1:, 0]
    reach = np.abs(np.nan_to_num(rows)).max(axis=-1, keepdims=True, initial=0)
    if len(odd := np.argwhere(~np.isclose(rows, columns, 0, _ASYMMETRY * reach, equal_nan=True))):
        raise DataError(
            f"The matrix of participant {odd[0, 0] + 1} in region {odd[0, 1] + 1} is not "
            "symmetric. Fill both triangles with the same values."
        )
    if np.isfinite(stack.sum()):
        return stack
    is_whole = (np.isfinite(stack) | np.eye(stack.shape[-1], dtype=bool)).all(axis=(-2, -1))
    return np.where(is_whole[..., None, None], stack, np.nan)
