"""Cross-products of patterns over the grey-matter voxels that everyone has."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io import archive
from simspace.lazy_matrices import MatrixStack, empty_matrices
from simspace.methods.statis.compromise import cross_products
from simspace.settings import Settings
from simspace.values import ConditionPatterns, Stack

_USUAL_GREY = 0.5


def pattern_products(
    stack: Stack, files: Sequence[str], settings: Settings
) -> tuple[MatrixStack, str]:
    """Participants x regions x conditions x conditions, and a note on the voxels behind them.

    Only one participant's patterns are in memory at a time.
    """
    paths, common = _common_locations(stack, files, settings)
    n = len(stack.shared)
    products = empty_matrices((len(stack.participants), len(stack.regions), n, n))
    for g, participant in enumerate(stack.participants):
        products[g] = np.nan
        for region, matrix in _own_products(paths[participant], stack, common, settings):
            products[g, stack.regions.index(region)] = matrix
    if common is None:
        return products, "The images are not on one grid, so STATIS used each person's own voxels."
    return products, f"STATIS used the {common.sum()} voxels that everyone has."


def _own_products(
    path: str, stack: Stack, common: NDArray | None, settings: Settings
) -> Iterator[tuple[str, NDArray]]:
    """Of each region that has voxels in which the conditions differ."""
    own = archive.load(path, ConditionPatterns)
    rows = [own.conditions.index(condition) for condition in stack.shared_conditions]
    usable = _grey(own, settings) if common is None else common[own.locations]
    for region, members in zip(own.regions.names, own.regions.members()):
        columns = np.searchsorted(own.locations, members)
        if len(columns := columns[usable[columns]]):
            matrix = cross_products(own.means[np.ix_(columns, rows)].T)
            if matrix.any():
                yield region, matrix


def _common_locations(
    stack: Stack, files: Sequence[str], settings: Settings
) -> tuple[dict[str, str], NDArray | None]:
    """Each participant's file, and which locations all have; None if their grids differ."""
    paths: dict[str, str] = {}
    common = None
    for path in files:
        own = archive.load(path, ConditionPatterns, without=("means", "regions.locations"))
        if own.participant not in stack.participants:
            continue
        if not paths:
            space = own.regions.space
            common = np.ones(space.size, bool)
        paths[own.participant] = path
        if common is not None and own.regions.space.matches(space):
            has = np.zeros(space.size, bool)
            has[own.locations[_grey(own, settings)]] = True
            common &= has
        else:
            common = None
    if len(paths) < len(stack.participants):
        raise DataError("--statis patterns needs each participant's patterns, not matrices alone.")
    return paths, common


def _grey(own: ConditionPatterns, settings: Settings) -> NDArray:
    if not len(own.regions.grey):
        return np.ones(len(own.locations), bool)
    threshold = _USUAL_GREY if settings.grey_matter is None else settings.grey_matter
    return own.regions.grey[own.locations] >= threshold
