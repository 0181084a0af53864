"""The shapes of matrices: what is left once all that noise alone can change is taken out.

Noise leaves cross-validated distances unbiased. It adds an amount for each condition to squared
distances, and scales correlations by a factor for each condition. Noise that all conditions share,
such as their baseline's, adds an amount to correlations too.
"""

from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from simspace.lazy_matrices import MatrixStack, region_pieces
from simspace.methods.matching.objective import standardised
from simspace.methods.symmetric import from_pairs, pairs, unit

_ROUNDING = 1e-4
"""Of a correlation, as they are often saved with four decimals."""
_RIDGE = 1e-11
"""Lets redundant directions be fitted. It is a share of their total sum of squares."""
_NOTHING_LEFT = 1e-6
"""Of a vector that had length 1."""
_FEWEST_FOR_BOTH = 6
"""With fewer conditions, removing both factors and amounts would leave nothing of a matrix."""


class Bias(Enum):
    """What noise does to each condition's row of a matrix, on average."""

    NONE = auto()
    ADDED = auto()
    SCALED = auto()


BIAS_OF_DISTANCE = {
    "crossnobis": Bias.NONE,
    "euclidean": Bias.ADDED,
    "plain euclidean": Bias.ADDED,
    "correlation": Bias.SCALED,
    "cosine": Bias.SCALED,
}


def inferred_bias(dissimilarities: MatrixStack) -> Bias:
    """The bias of participants x regions of matrices whose distance is not known.

    Only cross-validated distances can be negative, and only 1 - r need be one minus a positive
    semi-definite matrix. Small squared distances are too; a correlation's bias covers theirs.
    """
    lowest, highest, least_eigenvalue = np.inf, -np.inf, np.inf
    for part in region_pieces(dissimilarities.shape):
        values = np.nan_to_num(dissimilarities[:, part])
        lowest, highest = min(lowest, values.min()), max(highest, values.max())
        least_eigenvalue = min(least_eigenvalue, np.linalg.eigvalsh(1 - values.mean(axis=0)).min())
    if lowest < -_ROUNDING * highest:
        return Bias.NONE
    if least_eigenvalue < -_ROUNDING * dissimilarities.shape[-1]:
        return Bias.ADDED
    return Bias.SCALED


def why_shapeless(n_conditions: int, bias: Bias) -> str:
    """Why such matrices have no shape that noise cannot mimic, or '' if they have one."""
    if n_conditions > 3 or (n_conditions == 3 and bias is Bias.NONE):
        return ""
    return "noise alone can change any entry; it needs four conditions, or three under crossnobis"


def shape_vectors(dissimilarities: NDArray, bias: Bias) -> NDArray:
    """Regions x participants x pairs, of length 1, from regions x participants of matrices.

    A matrix that is missing or constant gives zeros.
    """
    matrices = np.nan_to_num(dissimilarities.astype(np.float64))
    n_conditions = matrices.shape[-1]
    vectors = unit(pairs(standardised(matrices)))
    if bias is Bias.NONE:
        return vectors
    factors = []
    if bias is Bias.ADDED or n_conditions >= _FEWEST_FOR_BOTH:
        factors.append(np.ones_like(vectors[:, 0]))
        vectors = _without_rows(vectors, np.stack(factors, axis=1), n_conditions)
    if bias is Bias.SCALED:
        correlations = 1 - pairs(matrices).mean(axis=1)
        # Scaling every row alike gives the mean shape itself, which must stay.
        mean = (correlations.mean(axis=-1, keepdims=True) - correlations)[:, None]
        if factors:
            mean = _without_rows(mean, np.stack(factors, axis=1), n_conditions)
        along_mean = vectors @ unit(mean).mT @ unit(mean)
        factors.append(correlations)
        vectors = _without_rows(vectors, np.stack(factors, axis=1), n_conditions) + along_mean
    left = np.linalg.norm(vectors, axis=-1, keepdims=True) > _NOTHING_LEFT
    return np.where(left, unit(vectors), 0)


def is_complete(vectors: NDArray) -> NDArray:
    """For each region of regions x participants x entries, whether nobody's vector is zero."""
    return np.asarray(np.all(np.any(vectors, axis=2), axis=1))


def _without_rows(vectors: NDArray, factors: NDArray, n_conditions: int) -> NDArray:
    """What least squares leaves of centred vectors, after a constant and f_ij (b_i + b_j).

    `factors` is regions x kinds x pairs, and each kind f has coefficients b of its own.
    """
    n_regions, n_kinds, n_pairs = factors.shape
    size = n_kinds * n_conditions

    def row_sums(entries: NDArray) -> NDArray:
        return from_pairs(entries, n_conditions).sum(axis=-1)

    blocks = from_pairs(factors[:, :, None] * factors[:, None], n_conditions)
    np.einsum("...ii->...i", blocks)[:] = blocks.sum(axis=-1)
    normal = blocks.transpose(0, 1, 3, 2, 4).reshape(n_regions, size, size)
    ridge = _RIDGE * (1 + np.einsum("rii->r", normal))[:, None, None] * np.eye(size)
    totals = row_sums(factors).reshape(n_regions, size, 1)
    products = row_sums(vectors[:, :, None] * factors[:, None]).reshape(n_regions, -1, size)
    solved = np.linalg.solve(normal - totals @ totals.mT / n_pairs + ridge, products.mT)
    effects = solved.mT.reshape(n_regions, -1, n_kinds, n_conditions)
    first, second = np.triu_indices(n_conditions, 1)
    fitted = np.einsum("rgfp,rfp->rgp", effects[..., first] + effects[..., second], factors)
    return vectors - (fitted - fitted.mean(axis=-1, keepdims=True))
