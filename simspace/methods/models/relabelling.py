"""Tests of models against their own conditions relabelled."""

import math
from functools import cache, partial, reduce

import numpy as np
from numpy.typing import NDArray

from simspace.lazy_matrices import MatrixStack, empty_beside, region_pieces
from simspace.methods.inference import (
    FEWEST_PERMUTATIONS,
    Significance,
    relabellings,
    significance,
    too_few,
)
from simspace.methods.inference.uneven_noise import model_spread
from simspace.methods.models.measures import (
    Fitted,
    contrast_weights,
    embedded,
    region_batches,
    scores,
    usable_pairs,
)
from simspace.methods.parallel import batches, in_parallel
from simspace.methods.symmetric import (
    entry_places,
    flatten,
    from_pairs,
    pairs,
    relabelled_places,
    reordered,
    under_relabelling,
    unit,
)

OWN_PERMUTATIONS = 199
"""The most that a single participant's test uses, as it is never corrected."""

_MOST_KINDS = 5
"""Of condition. Six kinds already have 720 distinct relabellings."""
_ENTRIES_AT_ONCE = 2e7
_NO_VARIANCE = 1e-12
_REDUNDANT = 1e-6
"""A model is contained in the others if they leave less than this of its unit length."""
# Below these relative sizes, a direction among the models is taken for rounding error.
_RANK_OF_FITS = 1e-10
_RANK_OF_VECTORS = 1e-8
_RANK_OF_PRODUCTS = 1e-12
_PROBES = 500
"""Random relabellings among which each of 20 distinct ones is all but sure to occur."""
_DECIMALS = 9
_TIE = 1e-5
"""Fits this close are equal, as they were summed in single precision."""


def too_symmetric(models: NDArray) -> NDArray:
    """A reason for each model that has too few distinct relabellings, and '' for the others.

    Two classes of three conditions have ten, however many orders the six have.
    """
    n = models.shape[-1]
    counts = np.full(len(models), n)  # no model that predicts anything has fewer
    if n < FEWEST_PERMUTATIONS:
        places, weights = _probes(n)
        # Under random weights, different matrices have different sums.
        sums = ((own.take(places) * weights).sum(axis=1) for own in flatten(models))
        counts = np.array([len(np.unique(own)) for own in sums])
    return too_few(np.log(counts), "ways to relabel this model")


def partial_correlations(fits: NDArray, between: NDArray) -> NDArray:
    """From the fits to the data, with models as their last axis, and those `between` the models."""
    between = between / np.sqrt(np.outer(np.diag(between), np.diag(between)))
    found = np.empty_like(fits)
    for model in range(len(between)):
        others = np.delete(np.arange(len(between)), model)
        inverse = np.linalg.pinv(between[np.ix_(others, others)], rtol=_RANK_OF_FITS)
        slopes = inverse @ between[others, model]
        data_left = 1 - np.einsum("...i,...i->...", fits[..., others] @ inverse, fits[..., others])
        left = (1 - between[model, others] @ slopes) * data_left
        unique = fits[..., model] - fits[..., others] @ slopes
        found[..., model] = unique / np.sqrt(np.where(left > _NO_VARIANCE, left, np.nan))
    return found


def group_tests(
    fitted: Fitted,
    models: NDArray,
    measure: str,
    orders: NDArray,
    noise: NDArray | None,
    n_threads: int | None,
) -> tuple[Significance, Significance]:
    """Test each model, then the part of it that the other models cannot mimic.

    There is one relabelling for everyone: a geometry that people share may not be the model's.
    Uneven `noise` widens the null. It also biases ranks, so the plain mean must then pass too.
    """
    k, n, _ = models.shape
    kinds = [fitted.means] if noise is None else [fitted.means, fitted.linear_means]

    def flattened(vectors: NDArray) -> NDArray:
        if measure == "whitened-cosine":
            return vectors
        return flatten(from_pairs(vectors, n)) / math.sqrt(2)

    directions = flattened(embedded(scores(pairs(models), measure), measure, n))
    others = [np.delete(directions, model, axis=0) for model in range(k)]
    bases = [np.linalg.pinv(rest, rtol=_RANK_OF_VECTORS) for rest in others]
    unique = np.stack([m - m @ basis @ rest for m, basis, rest in zip(directions, bases, others)])
    redundant = np.linalg.norm(unique, axis=1) < _REDUNDANT
    both = np.vstack([directions, unit(unique)])
    inverses = [np.linalg.pinv(rest @ rest.T, rtol=_RANK_OF_PRODUCTS) for rest in others]

    def relabelled_fits(regions: slice) -> NDArray:
        """The observed and then each order x kinds x regions x 2k."""
        targets = np.vstack([*(flattened(kind[regions][:, 0]) for kind in kinds), directions])
        means = targets[:-k]
        missing = np.isnan(means).any(axis=1)
        means[missing] = 0
        others_fits = [rest @ means.T for rest in others]

        def statistic(relabelled: NDArray) -> NDArray:
            """Permutations x means x 2k: the fits of the k models, then of their unique parts."""
            vectors = relabelled.mT.reshape(-1, relabelled.shape[1])
            products = (vectors @ targets.T).reshape(len(relabelled), 2 * k, -1)
            values = products[:, :, : len(means)]
            for model in range(k):
                overlaps = np.delete(products[:, k + model, len(means) :], model, axis=1)
                slopes = overlaps @ inverses[model]
                mimicked = (slopes * overlaps).sum(axis=1, keepdims=True)
                left = np.sqrt(np.maximum(1 - mimicked, _NO_VARIANCE))
                values[:, k + model] = (values[:, k + model] - slopes @ others_fits[model]) / left
            return values.mT

        observed = np.where(missing[:, None], np.nan, statistic(both.T[None]))
        null = under_relabelling(both, orders, statistic, n_threads=n_threads)
        found = np.vstack([observed, null.reshape(len(orders), len(means), 2 * k)])
        return found.reshape(len(found), len(kinds), -1, 2 * k)

    fits = np.concatenate(list(map(relabelled_fits, region_pieces(fitted.means.shape))), axis=2)
    observed, null = fits[0], fits[1:]
    reasons = too_symmetric(models)
    partial_reasons = reasons if k == 1 else too_symmetric(_as_matrices(unique, n))
    partial_reasons = np.where(redundant, "the other models contain this one", partial_reasons)
    spread = _spread(models, measure, noise)

    def test(columns: slice, why_not: NDArray) -> Significance:
        tests = (
            significance(observed[kind, :, columns], null[:, kind, :, columns], why_not, spread)
            for kind in range(len(kinds))
        )
        return reduce(Significance.requiring, tests)

    return test(slice(k), reasons), test(slice(k, None), partial_reasons)


def own_p_values(
    data: MatrixStack,
    models: NDArray,
    measure: str,
    orders: NDArray,
    noise: NDArray | None,
    n_threads: int | None,
) -> NDArray:
    """Participants x regions x models: the test of the fit, in each participant alone.

    A model with few distinct relabellings gets each of them once. Random ones would repeat the
    model itself, and too many repeats would deny everyone significance together.
    """
    k, n, _ = models.shape
    if not len(orders):
        return np.full((*data.shape[:2], k), np.nan)
    spread, testable = _spread(models, measure, noise), too_symmetric(models) == ""
    # Centred, the models fit by zero on average over relabellings, about which the null is widened.
    scored = from_pairs(contrast_weights(models, measure), n)
    n_entries = _directions(scored, measure).shape[1]
    vectors = empty_beside(data, (*data.shape[:2], 1, n_entries), np.float32)
    usable = np.empty(data.shape[:2], bool)
    jobs = region_batches(data)

    def embed(regions: slice) -> None:
        entries, usable[:, regions] = usable_pairs(data[:, regions])
        vectors[:, regions] = embedded(scores(entries, measure), measure, n)[:, :, None]

    def test(which: slice, orders: NDArray) -> NDArray:
        return _own_test(vectors, jobs, scored[which], spread[which], measure, orders, n_threads)

    in_parallel(embed, jobs, n_threads)
    p_values = test(slice(k), orders[:OWN_PERMUTATIONS])
    for model in np.flatnonzero(testable):
        if (others := _every_other_relabelling(models[model])) is not None:
            p_values[..., model : model + 1] = test(slice(model, model + 1), others)
    return np.where(testable & usable[..., None], p_values, np.nan)


def _every_other_relabelling(model: NDArray) -> NDArray | None:
    """An order for each distinct relabelling but the model's own, or None if they are too many."""
    n = len(model)
    # Conditions whose rows hold different values can never stand in for each other.
    rows = np.sort(model, axis=1)
    if n > OWN_PERMUTATIONS or len({row.tobytes() for row in rows}) > _MOST_KINDS:
        return None
    exchange, shift = np.r_[1, 0, 2:n], np.r_[1:n, 0]  # repeated, these two give every order
    orders, seen = [np.arange(n)], {model.tobytes()}
    for order in orders:
        for step in (order[exchange], order[shift]):
            if (relabelled := model[np.ix_(step, step)].tobytes()) not in seen:
                seen.add(relabelled)
                orders.append(step)
        if len(orders) > 1 + OWN_PERMUTATIONS:
            return None
    return np.array(orders[1:])


def _own_test(
    vectors: MatrixStack,
    jobs: list[slice],
    scored: NDArray,
    spread: NDArray,
    measure: str,
    orders: NDArray,
    n_threads: int | None,
) -> NDArray:
    """`vectors` is participants x regions x 1 x entries, and `jobs` are batches of its regions."""
    unmoved = _directions(scored, measure)

    def count(relabelled: NDArray, regions: slice) -> NDArray:
        own = vectors[:, regions]
        rows = own.reshape(-1, own.shape[-1])
        observed = rows @ unmoved.T / spread
        null = (rows @ relabelled.T).reshape(*observed.shape, -1)
        return (null >= observed[..., None] - _TIE).sum(axis=-1).reshape(*own.shape[:2], -1)

    at_least = np.zeros((*vectors.shape[:2], len(scored)))
    for part in batches(len(orders), _ENTRIES_AT_ONCE / scored.size):
        moved = (reordered(own, order) for own in scored for order in orders[part])
        relabelled = np.array([_directions(own, measure) for own in moved])
        at_least += np.concatenate(in_parallel(partial(count, relabelled), jobs, n_threads), axis=1)
    return (1 + at_least) / (1 + len(orders))


def _directions(matrices: NDArray, measure: str) -> NDArray:
    return embedded(pairs(matrices), measure, matrices.shape[-1]).astype(np.float32)


@cache
def _probes(n: int) -> tuple[NDArray, NDArray]:
    rng = np.random.default_rng(0)
    places = relabelled_places(relabellings(rng, _PROBES, n))
    return places, rng.normal(size=(places.shape[1],))


def _spread(models: NDArray, measure: str, noise: NDArray | None) -> NDArray:
    return model_spread(from_pairs(scores(pairs(models), measure), models.shape[-1]), noise)


def _as_matrices(vectors: NDArray, n: int) -> NDArray:
    """From `flatten`, up to the scale of the diagonal, and without rounding errors."""
    return vectors[:, entry_places(n)].round(_DECIMALS)
