"""The nearest class mean under many labellings, from the Gram matrix of the patterns.

A mean of few or noisy patterns lies further from everything, so its squared length is taken less
the noise in it. Otherwise conditions could be told apart by their counts. Where the lengths are all
noise, the nearest mean is taken by angle, which no test pattern's noise level can sway.

Each labelling's classes are summed once over all trials, and a split takes away what it holds out.
The kernels index with unsigned integers, which spare Numba its check for negative indices.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simspace.methods.classification.folds import Split
from simspace.methods.compiled import LOWEST, borrowing, inlined
from simspace.methods.simd import filled, lanes, load, store, vector_rows, where_greater

_CLEAR = 3.0
"""The standard errors by which the means' lengths must exceed their noise to be used."""
_TINY = 1e-30
"""Keeps a pattern of zeros from being divided by."""
_TILE = lanes(np.float32)
"""Test trials that are scored together."""
# Over a class's trials i and j, with weights w: the sums of 1, w, w G[i, i] and w w G[i, j].
_COUNT, _WEIGHT, _SQUARES, _PRODUCTS = range(4)


class ClassSums(NamedTuple):
    """What every split of a batch of regions starts from."""

    grams: NDArray
    """Regions x trials x trials."""
    labellings: NDArray
    weights: NDArray
    members: NDArray
    starts: NDArray
    """For each labelling: the trials class by class, and where each class starts."""
    with_class: NDArray
    """Regions x labellings x trials: the weighted sum of a trial's products with its class."""
    moments: NDArray
    """Regions x labellings x classes x 4."""


class _Work(NamedTuple):
    """For one split. Arrays made outside a kernel cost nothing to compile."""

    train: NDArray
    held: NDArray
    test: NDArray
    rows: NDArray
    with_mean: NDArray
    by_angle: bool
    crossed: NDArray
    """Tiles x training x test trials: their products, times the training trial's weight."""
    places: NDArray
    """Each trial's row in `crossed`. Those held out have one past the last."""
    members: NDArray
    ends: NDArray
    """For each row: the training trials' `places` class by class, and where each class ends."""
    reaches: NDArray
    """For each test trial: 1 / its squared length."""
    moments: NDArray
    """Classes x 4, over the training trials."""
    latest: NDArray
    earlier: NDArray
    """Each class's last held trial so far, and the one of its class before each; or -1."""
    scales: NDArray
    offsets: NDArray
    """Rows x classes. A score is the summed products times the scale, less the offset."""
    chosen: NDArray
    """1 x the test trials of a tile."""


def class_sums(grams: NDArray, labellings: NDArray, weights: NDArray, n_classes: int) -> ClassSums:
    n_labellings, n_trials = labellings.shape
    sums = ClassSums(
        grams=grams,
        labellings=np.ascontiguousarray(labellings, np.uint16),
        weights=weights.astype(np.float32),
        members=np.zeros((n_labellings, n_trials), np.uint32),
        starts=np.zeros((n_labellings, n_classes + 2), np.uint32),
        with_class=np.zeros((len(grams), n_labellings, n_trials), np.float32),
        moments=np.zeros((len(grams), n_labellings, n_classes, 4), np.float32),
    )
    _sum_classes(sums)
    return sums


def nearest_means(
    sums: ClassSums, split: Split, with_mean: NDArray | None, by_angle: bool = False
) -> NDArray:
    """Regions x the split's rows x its test trials: the predicted classes.

    `with_mean` is regions x trials, and turns the products into G[i, j] - m[i] - m[j].
    With `by_angle`, the means' lengths are never used.
    """
    n_regions, _, n_classes, _ = sums.moments.shape
    n_rows, n_train, n_test = len(split.rows), len(split.train), len(split.test)
    places = np.full(len(sums.weights), n_train, np.uint32)
    places[split.train] = np.arange(n_train)
    held = np.flatnonzero(places == n_train)
    work = _Work(
        train=split.train.astype(np.uint32),
        held=held.astype(np.uint32),
        test=split.test.astype(np.uint32),
        rows=split.rows.astype(np.uint32),
        with_mean=np.zeros((n_regions, 0), np.float32) if with_mean is None else with_mean,
        by_angle=by_angle,
        crossed=vector_rows((math.ceil(n_test / _TILE), n_train), np.float32),
        places=places,
        members=np.empty((n_rows, n_train + 1), np.uint32),
        ends=np.empty((n_rows, n_classes), np.uint32),
        reaches=np.empty(n_test, np.float32),
        moments=np.empty((n_classes, 4)),
        latest=np.empty(n_classes, np.int32),
        earlier=np.empty(len(held), np.int32),
        scales=np.empty((n_rows, n_classes), np.float32),
        offsets=np.empty((n_rows, n_classes), np.float32),
        chosen=vector_rows((1,), np.float32),
    )
    predictions = np.empty((n_regions, n_rows, n_test), np.int16)
    _predict(sums, work, predictions)
    return predictions


@borrowing
def _sum_classes(sums: ClassSums) -> None:
    grams, labellings, weights, members, starts, with_class, moments = sums
    n_classes = moments.shape[2]
    for row in range(len(labellings)):
        for i in range(len(weights)):  # a counting sort
            starts[row, labellings[row, i] + 2] += 1
        for c in range(n_classes):
            starts[row, c + 2] += starts[row, c + 1]
        for i in range(len(weights)):
            members[row, starts[row, labellings[row, i] + 1]] = i
            starts[row, labellings[row, i] + 1] += 1
    for region in range(len(grams)):
        for row in range(len(labellings)):
            for c in range(n_classes):
                first, last = np.uint64(starts[row, c]), np.uint64(starts[row, c + 1])
                weight, squares, products = 0.0, 0.0, 0.0
                for place in range(first, last):
                    i = members[row, place]
                    own = with_class[region, row, i] + weights[i] * grams[region, i, i]
                    for later in range(place + np.uint64(1), last):
                        j = members[row, later]
                        product = grams[region, i, j]
                        own += weights[j] * product
                        with_class[region, row, j] += weights[i] * product
                    with_class[region, row, i] = own
                    weight += weights[i]
                    squares += weights[i] * grams[region, i, i]
                    products += weights[i] * own
                moments[region, row, c, _COUNT] = last - first
                moments[region, row, c, _WEIGHT] = weight
                moments[region, row, c, _SQUARES] = squares
                moments[region, row, c, _PRODUCTS] = products


@borrowing
def _predict(sums: ClassSums, work: _Work, predictions: NDArray) -> None:
    for at in range(len(work.rows)):
        _list_members(sums, work, at)
    for region in range(len(sums.grams)):
        overlap = _cross(sums, work, region)
        for at in range(len(work.rows)):
            _train(sums, work, region, work.rows[at])
            _set_scores(work, at, overlap)
        for tile in range(len(work.crossed)):
            first = np.uint64(tile * _TILE)
            for at in range(len(work.rows)):
                _choose(work, tile, at)
                for t in range(np.uint64(min(_TILE, len(work.test) - tile * _TILE))):
                    predictions[region, at, first + t] = work.chosen[0, t]


@inlined
def _list_members(sums: ClassSums, work: _Work, at: int) -> None:
    """Fill one row of `members` and `ends`."""
    row, n_listed = work.rows[at], np.uint64(0)
    for c in range(work.ends.shape[1]):
        for member in range(np.uint64(sums.starts[row, c]), np.uint64(sums.starts[row, c + 1])):
            place = work.places[sums.members[row, member]]
            # A held trial is written over by the next, which is quicker than a branch.
            work.members[at, n_listed] = place
            n_listed += np.uint64(place < len(work.train))
        work.ends[at, c] = n_listed


@inlined
def _product(sums: ClassSums, work: _Work, region: int, i: int, j: int) -> float:
    product = sums.grams[region, i, j]
    if work.with_mean.shape[1]:
        product -= work.with_mean[region, i] + work.with_mean[region, j]
    return product


@inlined
def _cross(sums: ClassSums, work: _Work, region: int) -> float:
    """Fill `crossed`. Gives the mean squared cosine, which for noise is 1 / its dimensions."""
    train, test = work.train, work.test
    for t in range(len(test)):
        work.reaches[t] = 1 / max(_product(sums, work, region, test[t], test[t]), _TINY)
    overlap = 0.0
    for place in range(len(train)):
        i, squares = train[place], 0.0
        for tile in range(len(work.crossed)):
            for t in range(min(_TILE, len(test) - tile * _TILE)):
                product = _product(sums, work, region, i, test[tile * _TILE + t])
                work.crossed[tile, place, t] = sums.weights[i] * product
                squares += product * work.reaches[tile * _TILE + t] * product
        overlap += squares / max(_product(sums, work, region, i, i), _TINY)
    return overlap / (len(train) * len(test))


@inlined
def _train(sums: ClassSums, work: _Work, region: int, row: int) -> None:
    """Fill `moments`: those of all trials, less those of the trials held out."""
    grams, weights, moments, held = sums.grams, sums.weights, work.moments, work.held
    for c in range(len(moments)):
        work.latest[c] = -1
        for moment in range(4):
            moments[c, moment] = sums.moments[region, row, c, moment]
    for place in range(len(held)):
        i = held[place]
        c, square = sums.labellings[row, i], weights[i] * grams[region, i, i]
        other, with_held = work.latest[c], 0.0
        work.earlier[place], work.latest[c] = other, place
        while other >= 0:
            with_held += weights[held[other]] * grams[region, i, held[other]]
            other = work.earlier[other]
        with_rest = sums.with_class[region, row, i] - with_held
        moments[c, _COUNT] -= 1
        moments[c, _WEIGHT] -= weights[i]
        moments[c, _SQUARES] -= square
        moments[c, _PRODUCTS] -= weights[i] * (2 * with_rest - square)
    if work.with_mean.shape[1]:
        for i in work.train:
            c, shift = sums.labellings[row, i], 2 * weights[i] * work.with_mean[region, i]
            moments[c, _SQUARES] -= shift
            moments[c, _PRODUCTS] -= shift * moments[c, _WEIGHT]


@inlined
def _set_scores(work: _Work, at: int, overlap: float) -> None:
    """Fill one row of `scales` and `offsets`. A class with no training trial is never chosen."""
    moments = work.moments
    pooled_scatter, pooled_count, excess, variance = 0.0, 0.0, 0.0, 0.0
    for c in range(len(moments)):
        count = moments[c, _COUNT]
        work.scales[at, c], work.offsets[at, c] = 0, -LOWEST
        if count:
            share = 1 / moments[c, _WEIGHT]
            length = moments[c, _PRODUCTS] * share * share
            work.scales[at, c], work.offsets[at, c] = share, length / 2
        if count > 1:
            scatter, per_trial = (
                moments[c, _SQUARES] - length * moments[c, _WEIGHT],
                1 / (count - 1),
            )
            noise = scatter * per_trial * share
            work.offsets[at, c] = (length - noise) / 2
            pooled_scatter += scatter
            pooled_count += count - 1
            excess += length - noise
            variance += 2 * overlap * noise * noise * count * per_trial
    by_angle = work.by_angle or excess <= _CLEAR * np.sqrt(variance)
    for c in range(len(moments)):
        if by_angle and moments[c, _COUNT]:
            work.scales[at, c] = 1 / np.sqrt(max(moments[c, _PRODUCTS], _TINY))
            work.offsets[at, c] = 0
        elif moments[c, _COUNT] == 1:
            work.offsets[at, c] -= pooled_scatter / pooled_count * work.scales[at, c] / 2


@inlined
def _choose(work: _Work, tile: int, at: int) -> None:
    """Fill `chosen` with each test trial's best class."""
    crossed, member = work.crossed, np.uint64(0)
    best, chosen = filled(crossed, LOWEST), filled(crossed, 0)
    for c in range(work.ends.shape[1]):
        total = filled(crossed, 0)
        while member < work.ends[at, c]:
            total += load(crossed, (tile, work.members[at, member]))
            member += np.uint64(1)
        score = total * work.scales[at, c] - work.offsets[at, c]
        chosen = where_greater(score, best, c, chosen)
        best = where_greater(score, best, score, best)
    store(work.chosen, (0,), chosen)
