"""Refusing similarities where distances are needed, and a mix where either would do."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.functions.inputs.axes import titles
from simspace.functions.inputs.matrices import Group, is_symmetric
from simspace.methods.similarity.sampling import evenly_spaced
from simspace.methods.symmetric import pairs
from simspace.stages.matrix_kinds import is_skewed_beyond_noise, may_be_correlations

_ZERO_WITHIN = 1e-6
"""As a share of the largest entry: the rounding of single precision."""
_TELLING_ALONE, _TELLING_TOGETHER = 20, 8
"""Conditions from which distances are seldom like correlations: in one matrix, or a group."""
_FEWEST_TOGETHER, _MANY_PEOPLE = 3, 6
_MOST_PEOPLE, _MANY_REGIONS = 0.75, 0.25
"""Shares of the participants, and of the regions that are sampled."""
_REGIONS_SAMPLED = 16


def check_distances(matrices: NDArray, owners: Sequence[str], holds_distances: bool) -> None:
    """`matrices` has an entry for each owner: one matrix, or one for each region."""
    if len(similar := np.flatnonzero(_are_similarities(matrices))):
        raise DataError(
            f"{owners[similar[0]]} holds similarities: its diagonal is higher than the rest. Give "
            "dissimilarities, such as 1 - r."
        )
    if not holds_distances and _lack_only_the_diagonal(matrices):
        raise DataError(
            f"{owners[0]} has an empty diagonal, but is otherwise like correlations, which would "
            "reverse the result. For correlations, give 1 - r with a zero diagonal. For distances, "
            "give each matrix condensed: scipy.spatial.distance.squareform(matrix, checks=False)."
        )


def _lack_only_the_diagonal(matrices: NDArray) -> bool:
    """Whether they are like correlations in many regions. One without signal shows nothing."""
    n = matrices.shape[-1]
    if n < (_TELLING_TOGETHER if len(matrices) >= _FEWEST_TOGETHER else _TELLING_ALONE):
        return False
    stack = matrices[:, None] if matrices.ndim == 3 else matrices
    regions = range(stack.shape[1])[evenly_spaced(stack.shape[1], _REGIONS_SAMPLED)]
    n_alike = sum(_are_like_correlations(stack[:, region]) for region in regions)
    return n_alike >= _MANY_REGIONS * len(regions)


def _are_like_correlations(matrices: NDArray) -> bool:
    """One may look so by chance. So all of many must, or else their mean and most of them."""
    hollow = np.where(np.eye(matrices.shape[-1], dtype=bool), 0.0, matrices)
    whole = hollow[np.isfinite(hollow).all(axis=(1, 2))]
    if not len(whole):
        return False
    mean = whole.mean(axis=0)
    # Ratings in a narrow range, and one person's noisy distances, often look a little like them.
    is_doubtful = whole.min() >= 0 or len(whole) < _FEWEST_TOGETHER
    if is_doubtful and not is_skewed_beyond_noise(mean):
        return False
    if len(whole) >= _MANY_PEOPLE and all(map(may_be_correlations, whole)):
        return True
    if not may_be_correlations(mean):
        return False
    return sum(map(may_be_correlations, whole)) >= _MOST_PEOPLE * len(whole)


def check_group_distances(group: Group) -> None:
    check_distances(group.values, owners_in(group), group.holds_distances)


def check_one_kind(matrices: Sequence[NDArray] | NDArray, owners: Sequence[str]) -> None:
    """Matching similarities to dissimilarities would find the worst labelling, not the best."""
    if isinstance(matrices, np.ndarray):
        similar = _are_similarities(matrices)
    else:
        similar = np.array([_are_similarities(own[None])[0] for own in matrices])
    if not similar.any():
        return
    for index in np.flatnonzero(~similar).tolist():
        n = matrices[index].shape[-1]
        if any(map(_is_distances, matrices[index].reshape(-1, n, n))):
            raise DataError(
                f"{owners[int(similar.argmax())]} holds similarities, and {owners[index]} "
                "dissimilarities. Give one kind: 1 - r turns correlations into dissimilarities."
            )


def check_not_matrices(patterns: Sequence[NDArray]) -> None:
    """Distances and correlations have as many voxels as conditions, and are symmetric."""

    def is_matrix(values: NDArray) -> bool:
        if len(values) <= 2 or not is_symmetric(values):
            return False
        is_level = np.allclose(np.diag(values), 0) or np.allclose(np.diag(values), 1)
        return is_level and bool(pairs(values).any())

    if all(map(is_matrix, patterns)):
        raise DataError(
            "These are matrices of distances or correlations, not conditions x voxels. Give "
            "distances, or 1 - r, to distatis."
        )


def owners_in(group: Group, noun: str = "Matrix") -> list[str]:
    return titles(group.participants, len(group.values), noun)


def _are_similarities(matrices: NDArray) -> NDArray:
    """For each entry of the first axis: whether a matrix is most like itself on its diagonal."""
    diagonals = np.einsum("...ii->...i", matrices)
    level = np.nansum(diagonals, axis=-1) / diagonals.shape[-1]
    first_rows = np.nan_to_num(matrices[..., 0, :].astype(np.float64))
    reach = np.abs(first_rows).max(axis=-1)
    similar = np.isposinf(level)  # Fisher's z of 1
    if (is_raised := level > _ZERO_WITHIN * reach).any():
        means = matrices.mean(axis=(-2, -1))
        gaps = is_raised & np.isnan(means)
        means[gaps] = np.nanmean(matrices[gaps], axis=(-2, -1))
        similar |= is_raised & (level > means)
    return similar.reshape(len(matrices), -1).any(axis=1)


def _is_distances(matrix: NDArray) -> bool:
    """Similarities whose diagonal was cleared are not."""
    values = np.nan_to_num(matrix.astype(np.float64))
    is_hollow = np.abs(np.diag(values)).max() <= _ZERO_WITHIN * np.abs(values).max()
    has_diagonal = np.isfinite(np.diag(matrix)).any()
    return has_diagonal and is_hollow and values.mean() > 0 and not may_be_correlations(values)
