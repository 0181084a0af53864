"""Weighted sums of models, judged on conditions that the weights have not seen."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.errors import DataError
from simspace.lazy_matrices import MatrixStack, region_pieces, selected
from simspace.methods.compiled import compiled
from simspace.methods.labels import UNLABELLED, Labels
from simspace.methods.models.measures import (
    centred,
    checked_inputs,
    fit,
    region_batches,
    scores,
    usable_pairs,
)
from simspace.methods.parallel import in_parallel, serial_blas
from simspace.methods.symmetric import pairs, unit

N_FOLDS = 8
_PAIRS_PER_WEIGHT = 2
"""The fewest training pairs for each weight, and for the intercept."""
_NO_VARIANCE = 1e-12
_CONVERGED = 1e-9
_MOST_SWEEPS = 10_000


@dataclass(frozen=True)
class ModelCombination:
    """The best non-negative sum of the models. Regions that nobody has are NaN.

    Shares are of the variance in the group's mean dissimilarities, and are cross-validated, so one
    that is truly zero often comes out a little below it.

    Attributes
    ----------
    weights : ndarray of shape (n_regions, n_models)
        From all conditions, for models scaled to equal variance. They sum to 1, or are all 0.
    fits : ndarray of shape (n_participants, n_regions)
        Of the cross-validated prediction, by the chosen measure.
    explained : ndarray of shape (n_regions,)
        The share that the combination predicts.
    alone : ndarray of shape (n_regions, n_models)
        The share that each model predicts by itself.
    unique : ndarray of shape (n_regions, n_models)
        The share that is lost when that model is left out of the combination. A combination whose
        share is negative counts as predicting nothing.
    labels : Labels
        The conditions, participants, regions and models.
    """

    weights: NDArray
    fits: NDArray
    explained: NDArray
    alone: NDArray
    unique: NDArray
    labels: Labels = UNLABELLED


def combine_models(
    dissimilarities: ArrayLike,
    models: Iterable[ArrayLike],
    measure: str = "rho-a",
    seed: int = 0,
    n_threads: int | None = None,
) -> ModelCombination:
    """`simspace.combine_models`, on plain arrays."""
    data, theories = checked_inputs(dissimilarities, models, measure)
    k, n, _ = theories.shape
    splits = list(_splits(np.random.default_rng(seed), n))
    if min(train.sum() for train, _ in splits) < _PAIRS_PER_WEIGHT * (k + 1):
        raise DataError(f"{n} conditions are too few to cross-validate {k} models' weights.")
    predictors = unit(centred(pairs(theories)))
    pieces = [
        _combined(selected(data, np.s_[:, part]), predictors, splits, measure, n_threads)
        for part in region_pieces((data.shape[1], 1, predictors.shape[1]))
    ]
    return ModelCombination(
        weights=np.concatenate([piece.weights for piece in pieces]),
        fits=np.concatenate([piece.fits for piece in pieces], axis=1),
        explained=np.concatenate([piece.explained for piece in pieces]),
        alone=np.concatenate([piece.alone for piece in pieces]),
        unique=np.concatenate([piece.unique for piece in pieces]),
    )


def _combined(
    data: MatrixStack,
    predictors: NDArray,
    splits: list[tuple[NDArray, NDArray]],
    measure: str,
    n_threads: int | None,
) -> ModelCombination:
    k = len(predictors)
    each = np.eye(k, dtype=bool)
    subsets = np.vstack([np.ones(k, bool), each, ~each])  # all; each alone; all but each
    with serial_blas():
        targets, levels = _group_means(data, n_threads)
        predicted = np.empty_like(targets)
        shares = np.zeros((len(targets), len(subsets)))
        for train, test in splits:
            weights = _weights(predictors[:, train], targets[:, train], subsets)
            unseen = predictors[:, test]
            predicted[:, test] = weights[:, 0] @ unseen
            # The sum of squares that a prediction Xw takes from y is w'(2 X'y - X'X w).
            products = (targets[:, test] @ unseen.T)[:, None]
            shares += (weights * (2 * products - weights @ (unseen @ unseen.T))).sum(axis=-1)
        weights = _weights(predictors, targets, subsets[:1])[:, 0]
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), _NO_VARIANCE)
    missing = ~targets.any(axis=1)
    weights[missing] = shares[missing] = np.nan
    # A sum that predicts worse than the mean has nothing to lose, and leaves nothing to make good.
    gains = np.maximum(shares, 0)
    return ModelCombination(
        weights=weights,
        fits=_fits(data, predicted + levels[:, None], measure, n_threads),
        explained=shares[:, 0],
        alone=shares[:, 1 : k + 1],
        unique=gains[:, :1] - gains[:, k + 1 :],
    )


def _splits(rng: np.random.Generator, n: int) -> Iterator[tuple[NDArray, NDArray]]:
    """The pairs to train on and to predict, leaving out two folds. Each is predicted once."""
    folds = rng.permutation(n) % N_FOLDS
    first, second = (folds[side] for side in np.triu_indices(n, 1))
    waiting = np.ones(len(first), bool)
    for left_out in combinations(range(min(n, N_FOLDS)), 2):
        first_out, second_out = np.isin(first, left_out), np.isin(second, left_out)
        test = first_out & second_out & waiting
        waiting &= ~test
        yield ~first_out & ~second_out, test


def _group_means(data: MatrixStack, n_threads: int | None) -> tuple[NDArray, NDArray]:
    """Regions x pairs, centred and of length 1; and on that scale, the mean that was removed."""

    def run(batch: slice) -> NDArray:
        entries, _ = usable_pairs(data[:, batch])
        lengths = np.linalg.norm(centred(entries), axis=-1, keepdims=True)
        return (entries / np.where(lengths, lengths, 1)).sum(axis=0)

    sums = np.concatenate(in_parallel(run, region_batches(data), n_threads))
    lengths = np.linalg.norm(centred(sums), axis=-1)
    return unit(centred(sums)), sums.mean(axis=-1) / np.where(lengths, lengths, 1)


def _fits(data: MatrixStack, predicted: NDArray, measure: str, n_threads: int | None) -> NDArray:
    def run(batch: slice) -> NDArray:
        entries, usable = usable_pairs(data[:, batch])
        ours, theirs = scores(entries, measure), scores(predicted[batch], measure)
        return np.where(usable, fit(ours, theirs, measure, data.shape[-1]), np.nan)

    return np.concatenate(in_parallel(run, region_batches(data), n_threads), axis=1)


def _weights(predictors: NDArray, targets: NDArray, subsets: NDArray) -> NDArray:
    """Regions x subsets x models, by non-negative least squares with an intercept."""
    predictors = centred(predictors)
    weights = np.zeros((len(targets), *subsets.shape))
    _descend(predictors @ predictors.T, targets @ predictors.T, subsets, weights)
    return weights


@compiled
def _descend(gram: NDArray, products: NDArray, subsets: NDArray, weights: NDArray) -> None:
    """Minimise w'Gw - 2 b'w over w >= 0, one weight at a time."""
    for region in range(len(products)):
        for subset in range(len(subsets)):
            own = weights[region, subset]
            for _ in range(_MOST_SWEEPS):
                moved = 0.0
                for model in range(len(gram)):
                    if subsets[subset, model] and gram[model, model] > _NO_VARIANCE:
                        slope = products[region, model]
                        for other in range(len(gram)):
                            slope -= gram[model, other] * own[other]
                        step = max(slope / gram[model, model], -own[model])
                        own[model] += step
                        moved = max(moved, abs(step))
                if moved < _CONVERGED:
                    break
