"""How a model's dissimilarities are compared with a participant's, and the noise ceilings.

Matrices are vectors of their pairs of conditions here, and `n` counts the conditions.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.errors import DataError
from simspace.lazy_matrices import LazyMatrices, MatrixStack, empty_beside
from simspace.methods.checks import checked_group, is_constant
from simspace.methods.models.ranks import average_ranks, tau_a
from simspace.methods.parallel import batches, in_parallel
from simspace.methods.symmetric import flatten, from_pairs, pairs, scalar_products, unit
from simspace.settings import MEASURES

RANK_MEASURES = ("rho-a", "spearman", "tau-a")

_ENTRIES_PER_JOB = 2e5
_FEATURES_AT_ONCE = 4096
"""A network's layer is never held whole in double precision."""
_DISTANCE_DECIMALS = 12
_TINY = 1e-300


@dataclass(frozen=True)
class Fitted:
    """Arrays are participants x regions x models unless they say otherwise."""

    fits: NDArray
    cosines: NDArray
    """Between the vectors of `embedded`. Under every rank measure, Spearman's correlation."""
    contrasts: NDArray
    """Like the fits, but linear in the dissimilarities, and so as unbiased as those."""
    ceilings: NDArray
    """Regions x 2."""
    means: MatrixStack
    """Regions x 1 x entries: the participants' mean of `embedded`."""
    linear_means: MatrixStack
    """The same for their mean dissimilarities, neither ranked nor scaled, then embedded."""


def checked_inputs(
    dissimilarities: ArrayLike, models: Iterable[ArrayLike], measure: str
) -> tuple[MatrixStack, NDArray]:
    """Participants x regions of matrices, and the models."""
    if isinstance(dissimilarities, LazyMatrices):
        return dissimilarities, checked_models(models, measure, dissimilarities.shape[-1])
    data = np.asarray(dissimilarities, np.float64)
    if data.ndim == 3:
        data = checked_group(data)[:, None]
    if data.ndim != 4 or data.shape[2] != data.shape[3]:
        raise DataError("Give a square matrix for each participant, or participant and region.")
    return data, checked_models(models, measure, data.shape[-1])


def checked_models(models: Iterable[ArrayLike], measure: str, n: int) -> NDArray:
    theories = checked_group(models)
    if measure not in MEASURES or theories.shape[-1] != n:
        raise DataError(f"Give matrices as large as the models, and one of {MEASURES}.")
    if len(flat := np.flatnonzero(is_constant(theories))):
        raise DataError(f"Model {flat[0] + 1} is constant, so it predicts nothing.")
    return theories


def usable_pairs(matrices: NDArray) -> tuple[NDArray, NDArray]:
    """The pairs, all zero for a matrix that is constant or has gaps; and which are neither."""
    entries = pairs(matrices)
    usable = np.ptp(entries, axis=-1) > 0
    entries[~usable] = 0
    return entries, usable


def scores(entries: NDArray, measure: str) -> NDArray:
    """Entries on the scale on which the measure compares and pools them."""
    entries = np.nan_to_num(entries)
    if measure in RANK_MEASURES:
        return average_ranks(entries)
    return unit(centred(entries)) if measure == "pearson" else unit(entries)


def centred(entries: NDArray) -> NDArray:
    return entries - entries.mean(axis=-1, keepdims=True)


def embedded(scored: NDArray, measure: str, n: int) -> NDArray:
    """Unit vectors whose dot product is the fit; for every rank measure, Spearman's."""
    return unit(_linear(scored, measure, n))


def fit(ours: NDArray, theirs: NDArray, measure: str, n: int) -> NDArray:
    """Between `scores` that broadcast."""
    if measure == "tau-a":
        return tau_a(ours, theirs)
    return np.einsum("...e,...e->...", _scaled(ours, measure, n), _scaled(theirs, measure, n))


def model_fits(dissimilarities: NDArray, models: NDArray, measure: str) -> NDArray:
    """The fit of each of models x conditions x conditions to each matrix, as a last axis."""
    data, theories = (scores(pairs(m), measure) for m in (dissimilarities, models))
    return fit(data[..., None, :], theories, measure, models.shape[-1])


def contrast_weights(models: NDArray, measure: str) -> NDArray:
    """Models x pairs that sum to zero: how far above its mean each model puts each pair."""
    return unit(centred(scores(pairs(models), measure)))


def fit_regions(data: MatrixStack, models: NDArray, measure: str, n_threads: int | None) -> Fitted:
    """Fit models x conditions x conditions to participants x regions of matrices."""
    n = models.shape[-1]
    theories = scores(pairs(models), measure)
    directions, scaled = embedded(theories, measure, n), _scaled(theories, measure, n)
    shape = (data.shape[1], 1, directions.shape[1])
    means, linear_means = empty_beside(data, shape), empty_beside(data, shape)

    def run(batch: slice) -> tuple[NDArray, ...]:
        entries, usable = usable_pairs(data[:, batch])
        present = usable[..., None]
        count = present.sum(axis=0)
        scored = np.where(present, scores(entries, measure), 0)
        vectors = embedded(scored, measure, n)
        by_model = (
            fit(scored[:, :, None], theories, measure, n),
            vectors @ directions.T,
            _linear(entries, measure, n) @ scaled.T,
        )
        total = scored.sum(axis=0)
        lower = fit(scored, scores(total - scored, measure), measure, n)
        upper = fit(scored, scores(total, measure), measure, n)
        bounds = np.where(present, np.stack([lower, upper], axis=-1), 0)
        means[batch] = (vectors.sum(axis=0) / np.where(count, count, np.nan))[:, None]
        linear_mean = np.where(count, embedded(entries.sum(axis=0), measure, n), np.nan)
        linear_means[batch] = linear_mean[:, None]
        return (
            *(np.where(present, values, np.nan) for values in by_model),
            bounds.sum(axis=0) / np.where(count > 1, count, np.nan),
        )

    parts = in_parallel(run, region_batches(data), n_threads)
    fits, cosines, contrasts, ceilings = (np.concatenate(part, axis=-2) for part in zip(*parts))
    return Fitted(fits, cosines, contrasts, ceilings, means, linear_means)


def region_batches(data: MatrixStack) -> list[slice]:
    n_participants, n_regions, n, _ = data.shape
    return batches(n_regions, _ENTRIES_PER_JOB / (n_participants * n * n))


def feature_dissimilarities(features: NDArray) -> NDArray:
    """Squared Euclidean distances between the rows of a conditions x features table."""
    gram = np.zeros((len(features), len(features)))
    for batch in batches(features.shape[1], _FEATURES_AT_ONCE):
        deviations = features[:, batch].astype(np.float64)
        deviations -= deviations.mean(axis=0)
        gram += deviations @ deviations.T
    squared = np.diag(gram)[:, None] + np.diag(gram) - 2 * gram
    # Rounding keeps equal distances equal, which matters to ranks.
    return (squared / max(squared.max(), _TINY)).round(_DISTANCE_DECIMALS)


def _linear(entries: NDArray, measure: str, n: int) -> NDArray:
    if measure == "whitened-cosine":
        return flatten(scalar_products(from_pairs(entries, n)))
    return centred(entries)


def _scaled(scored: NDArray, measure: str, n: int) -> NDArray:
    """As `embedded`, but ties shorten the vector under the measures that do not reward them."""
    if measure not in ("rho-a", "tau-a"):
        return embedded(scored, measure, n)
    m = scored.shape[-1]
    return centred(scored) / math.sqrt(max(m**3 - m, 1) / 12)
