"""STATIS and DISTATIS: the compromise between several people's similarity spaces."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.errors import DataError
from simspace.methods.checks import check_permutations, checked_group, checked_patterns
from simspace.methods.labels import UNLABELLED, Labels
from simspace.methods.parallel import serial_blas
from simspace.methods.statis.agreement import agreement_test, axis_tests, null_quality
from simspace.methods.statis.individuals import OwnTest
from simspace.methods.symmetric import flatten, scalar_products, unit

_LEAST_EIGENVALUE = 1e-10
"""As a share of the largest. A smaller one is rounding error, and gives no axis."""
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Compromise:
    """What a group's spaces have in common.

    Attributes
    ----------
    weights : ndarray of shape (n_participants,)
        Each participant's part in the compromise. They sum to 1.
    negative : ndarray of bool, of shape (n_participants,)
        Participants whose weight came out negative, and was set to 0.
    rv : ndarray of shape (n_participants, n_participants)
        The RV coefficients between participants.
    quality : float
        The first eigenvalue's share of `rv`. It means little without `null_quality`.
    compromise : ndarray of shape (n_conditions, n_conditions)
        The weighted mean of the scaled cross-products.
    eigenvalues : ndarray of shape (n_axes,)
        The compromise's positive eigenvalues, from the largest down.
    coordinates : ndarray of shape (n_conditions, n_axes)
        The conditions in the compromise.
    projections : ndarray of shape (n_participants, n_conditions, n_axes)
        Each participant's conditions on the same axes.
    p_value : float
        Whether people agree more than they do when each one's conditions are relabelled. NaN
        without a test.
    null_quality : float
        The mean quality under those relabellings. NaN without a test.
    axis_p_values : ndarray of shape (n_axes,) or None
        For each axis up to the first that is not significant, then NaN. None without a test.
    participant_p_values : ndarray of shape (n_participants,) or None
        Whether each participant, on their own, shares the others' geometry. `p_value` can be small
        when only two people do, and none of these is smaller. None without a test.
    labels : Labels
        The conditions and the participants.
    """

    weights: NDArray
    negative: NDArray
    rv: NDArray
    quality: float
    compromise: NDArray
    eigenvalues: NDArray
    coordinates: NDArray
    projections: NDArray
    p_value: float = float("nan")
    null_quality: float = float("nan")
    axis_p_values: NDArray | None = None
    participant_p_values: NDArray | None = None
    labels: Labels = UNLABELLED


def statis(
    patterns: Iterable[ArrayLike], center: bool = True, n_permutations: int = 0, seed: int = 0
) -> Compromise:
    """`simspace.statis`, on plain arrays."""
    arrays = [checked_patterns(p, f"Patterns {g + 1}") for g, p in enumerate(patterns)]
    if len({len(array) for array in arrays}) != 1:
        raise DataError("Give patterns for each participant, all with the same conditions as rows.")
    return _tested(np.stack([cross_products(a, center) for a in arrays]), n_permutations, seed)


def distatis(
    dissimilarities: Iterable[ArrayLike], n_permutations: int = 0, seed: int = 0
) -> Compromise:
    """`simspace.distatis`, on plain arrays."""
    return _tested(scalar_products(checked_group(dissimilarities)), n_permutations, seed)


def cross_products(patterns: NDArray, center: bool = True) -> NDArray:
    """S = X X', for conditions x voxels."""
    x = patterns.astype(np.float64)
    if center:
        x -= x.mean(axis=0)
    return x @ x.T


def scaled(products: NDArray) -> NDArray:
    """Each matrix over its largest eigenvalue, by size, as cross-validated ones can be negative."""
    return products / np.abs(np.linalg.eigvalsh(products)).max(axis=1)[:, None, None]


def leading_direction(vectors: NDArray) -> tuple[float, NDArray]:
    """The first eigenvalue and eigenvector of the RV matrix, from participants x unit entries."""
    if len(vectors) <= vectors.shape[1]:
        strengths, directions = np.linalg.eigh(vectors @ vectors.T)
        first = unit(directions[:, -1])
    else:  # the same leading eigenvector, from a smaller matrix
        strengths, directions = np.linalg.eigh(vectors.T @ vectors)
        first = unit(vectors @ directions[:, -1])
    return float(strengths[-1]), -first if first.sum() < 0 else first


def compromise_of(products: NDArray) -> Compromise:
    """The compromise of participants x conditions x conditions cross-products."""
    s = scaled(products)
    vectors = unit(flatten(s))
    strength, first = leading_direction(vectors)
    weights = np.maximum(first, 0) / np.maximum(first, 0).sum()
    compromise = np.tensordot(weights, s, axes=1)
    values, axes = np.linalg.eigh(compromise)
    kept = np.flatnonzero(values > _LEAST_EIGENVALUE * np.abs(values).max())[::-1]
    values, axes = values[kept], axes[:, kept]
    # An axis has no sign of its own, so its largest coordinate is made positive.
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))])
    return Compromise(
        weights=weights,
        negative=first < -_ROUNDING,
        rv=vectors @ vectors.T,
        quality=strength / len(s),
        compromise=compromise,
        eigenvalues=values,
        coordinates=axes * np.sqrt(values),
        projections=s @ (axes / np.sqrt(values)),
    )


def project(result: Compromise, products: NDArray) -> NDArray:
    """Place other cross-product matrices, such as models, in the compromise, at its scale."""
    scale = np.linalg.norm(result.compromise) / np.linalg.norm(products, axis=(-2, -1))
    return scale[..., None, None] * products @ (result.coordinates / result.eigenvalues)


def with_nulls(
    result: Compromise,
    products: NDArray,
    p_value: float,
    own_test: OwnTest,
    n_permutations: int,
    seed: int,
) -> Compromise:
    """Add the outcome of the agreement test, and the tests that follow from it."""
    if np.isnan(p_value):
        return result
    return replace(
        result,
        p_value=p_value,
        null_quality=null_quality(products, n_permutations, seed),
        axis_p_values=axis_tests(products, result.coordinates, p_value, n_permutations, seed),
        # Few classes can coincide by luck, which rotations do not allow for but relabellings do.
        participant_p_values=np.maximum(own_test.p_values(products), p_value),
    )


def _tested(products: NDArray, n_permutations: int, seed: int) -> Compromise:
    check_permutations(n_permutations)
    if len(products) < 2:
        raise DataError("A compromise needs at least two participants.")
    if len(flat := np.flatnonzero(~products.any(axis=(1, 2)))):
        raise DataError(f"Participant {flat[0] + 1}'s conditions do not differ at all.")
    with serial_blas():
        _, test = agreement_test(products[:, None], n_permutations, seed)
        p_value = float(test.p_value[0])
        own_test = OwnTest(products.shape[-1], n_permutations, seed)
        return with_nulls(
            compromise_of(products), products, p_value, own_test, n_permutations, seed
        )
