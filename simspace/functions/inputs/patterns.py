"""Rows of patterns, with what describes each row and the regions among their columns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.functions.inputs import images, rdms
from simspace.functions.inputs.axes import (
    Axis,
    Table,
    agreed,
    column_of,
    is_pandas,
    members,
    titles,
)
from simspace.functions.inputs.images import Extractor
from simspace.functions.inputs.matrices import table_of
from simspace.methods.checks import checked_labels, checked_numbers
from simspace.methods.labels import Labels

_NEEDED = ("conditions", "labels")
"""The descriptions of rows that may not be None."""


@dataclass(frozen=True)
class Measured:
    """One participant's patterns, with regions and noise samples in the order of their columns."""

    patterns: Table
    regions: dict[Hashable, Any] | None
    noise: NDArray | None


def patterns_of(value: Any, owner: str, extractor: Extractor | None = None) -> Table:
    """Rows x voxels. An array's further axes, as in a network's layer, are flattened."""
    if images.is_image(value):
        image = images.loaded(value)
        rows = (extractor or images.extractor_of_all(image)).rows(image, owner)
        return Table.plain(rows, owner)
    if rdms.is_rdms(value):
        raise DataError(f"{owner}: RDMs hold distances, not patterns. Give them to distatis.")
    table = table_of(value, owner)
    if table.values.ndim < 2 or not table.values.size:
        raise DataError(f"{owner} must be numbers, with a row for each trial or condition.")
    return replace(table, values=table.values.reshape(len(table.values), -1))


def measured(patterns: Any, regions: Any, noise: Any, masker: Any) -> Measured:
    if masker is None and hasattr(regions, "mask_strategy"):  # a NiftiMasker is its own region
        masker, regions = regions, {"mask": slice(None)}
    image = images.loaded(patterns) if images.is_image(patterns) else None
    regions, masker = images.on_grid_of(image, regions), images.on_grid_of(image, masker)
    extractor = None if masker is None else images.extractor_for(masker, image)
    if image is not None and extractor is None:
        if images.is_spatial(regions):
            extractor, regions = images.cut_into_regions(image, regions)
        else:
            extractor = images.extractor_of_all(image)
            if regions is not None and extractor.grid is not None:
                raise DataError(
                    "An image has no columns until a mask picks its voxels. Give that as masker=, "
                    "or give the regions as masks or an atlas."
                )
    table = patterns_of(patterns if image is None else image, "The patterns", extractor)
    n_columns = table.values.shape[1]
    if images.is_spatial(regions):
        grid = extractor.grid if extractor else None
        regions = images.regions_in(regions, grid)
        if grid is not None and grid.mask.sum() != n_columns:
            raise DataError(
                f"The patterns have {n_columns} columns, and the mask {grid.mask.sum()} voxels. "
                "Give the masker that made them."
            )
    elif regions is not None:
        regions = _among_columns(regions, table.columns, n_columns)
    return Measured(table, regions, noise_for(noise, table.columns, extractor))


def noise_for(noise: Any, columns: Axis, extractor: Extractor | None) -> NDArray | None:
    if noise is None:
        return None
    table = patterns_of(noise, "The noise samples", extractor)
    return table.values[:, columns.places_in(table.columns, may_have_more=True)]


def by_row(given: Any, tables: Sequence[Table], **described: Any) -> tuple[Axis, dict[str, Any]]:
    """The order of the rows, and each description of them in that order.

    A description may be the name of a level in the index of `given`, the first table's source.
    """
    columns = {
        name: column_of(_looked_up(values, given, name), f"The {name}")
        for name, values in described.items()
        if values is not None or name in _NEEDED
    }
    order = agreed([*(table.rows for table in tables), *(axis for _, axis in columns.values())])
    order.places_in(tables[0].rows)  # refuses plain rows beside labels in differing orders
    found: dict[str, Any] = dict.fromkeys(described)
    for name, (values, axis) in columns.items():
        found[name] = labels = checked_labels(values, axis.owner)[order.places_in(axis)]
        if len(labels) != len(tables[0].values):
            raise DataError(
                f"The patterns have {len(tables[0].values)} rows, but there are {len(labels)} "
                f"{name}. Give one for each row of the patterns, which are trials x voxels."
            )
    return order, found


def own_conditions(given: Any, table: Table) -> Any:
    """Where no conditions were given: the rows' labels, or else each row for itself."""
    if is_pandas(given) and given.index.nlevels > 1:
        return "condition"
    return table.rows.names or np.arange(len(table.values))


def group_tables(patterns: Any, masker: Any = None) -> tuple[list[Any], list[Table], Axis]:
    """What was given for each participant, its table, and the participants."""
    if rdms.is_rdms(patterns):
        raise DataError("RDMs hold distances, not patterns. Give them to distatis.")
    items, participants = members(patterns, "the participants' patterns")
    maskers = _maskers(masker, participants, len(items))
    tables = []
    for item, own, owner in zip(items, maskers, titles(participants, len(items), "Patterns")):
        if own is None or not images.is_image(item):
            tables.append(patterns_of(item, owner))
        else:
            image = images.loaded(item)
            tables.append(patterns_of(image, owner, images.extractor_for(own, image)))
    return items, tables, participants


def group_patterns(
    patterns: Any, masker: Any = None, same_voxels: bool = False
) -> tuple[list[NDArray], Labels]:
    """Each participant's rows x voxels, with the rows, and the voxels if asked, in one order."""
    _, tables, participants = group_tables(patterns, masker)
    for table in tables:
        table.rows.check_distinct()
    rows = agreed([table.rows for table in tables])
    arrays = [table.in_rows(rows) for table in tables]
    if same_voxels:
        voxels = agreed([table.columns for table in tables])
        arrays = [own[:, voxels.places_in(table.columns)] for own, table in zip(arrays, tables)]
    return arrays, Labels(rows.labels, participants.labels)


def _maskers(masker: Any, participants: Axis, count: int) -> list[Any]:
    if not isinstance(masker, Mapping | list | tuple):
        return [masker] * count
    maskers, axis = members(masker, "the maskers")
    order = np.arange(len(maskers))[participants.places_in(axis, may_have_more=True)]
    if len(order) != count:
        raise DataError("Give one masker for everyone, or one for each participant.")
    return [maskers[place] for place in order]


def _looked_up(values: Any, patterns: Any, name: str) -> Any:
    if not isinstance(values, str):
        return values
    if not is_pandas(patterns) or values not in patterns.index.names:
        raise DataError(
            f"The {name}: the patterns' index has no level called {values!r}. Give a value for "
            "each row, or move that column there with DataFrame.set_index."
        )
    return patterns.index.get_level_values(values)


def _among_columns(regions: Any, columns: Axis, n_columns: int) -> dict[Hashable, Any]:
    """From a dict of regions, a table with a mask in each column, or each column's region."""
    if isinstance(regions, Mapping) or (is_pandas(regions) and regions.ndim == 2):
        if not len(regions):
            raise DataError("There are no regions. Give one, or leave regions out for all voxels.")
        return {name: _picked(own, f"Region {name!r}", columns) for name, own in regions.items()}
    values, axis = column_of(regions, "The regions")
    if np.isscalar(values) or len(values) != n_columns:
        raise DataError(
            "Give the regions as a dict of masks or columns, as an atlas, or as a region for each "
            f"of the {n_columns} columns."
        )
    atlas = checked_labels(values, "The regions")[columns.places_in(axis)]
    names = [name for name in np.unique(atlas).tolist() if name]
    if not names:
        raise DataError("There are no regions: every column is in region 0, which means none.")
    if atlas.dtype == bool:
        return {"mask": atlas}
    return {name: np.flatnonzero(atlas == name) for name in names}


def _picked(region: Any, owner: str, columns: Axis) -> Any:
    if isinstance(region, slice):
        return region
    values, axis = column_of(sorted(region) if isinstance(region, set) else region, owner)
    if np.iterable(values) and isinstance(next(iter(values), None), str):
        return columns.positions(values, owner)
    numbers = checked_numbers(values, owner)
    if columns.labels is None and axis.labels is None:
        return numbers
    if columns.names and len(numbers) == len(columns.names) and np.isin(numbers, (0, 1)).all():
        return numbers[columns.places_in(axis)]
    if columns.labels and numbers.size:
        return columns.positions(numbers.tolist(), owner)
    return numbers
