"""Exact probabilities of the labels in small problems, by weighing every match."""

import math

import numpy as np
from numpy.typing import NDArray

from simspace.methods.compiled import borrowing
from simspace.methods.matching.objective import Objective
from simspace.methods.matching.relabellings import (
    N_ENDINGS,
    TAIL,
    Rows,
    Walk,
    from_lanes,
    score_row,
    start_block,
    start_walk,
)
from simspace.methods.simd import filled, load, store, vector_rows

_FAR = 30.0
"""Matches that lose more temperatures than this get a weight that falls as a power. It is as
negligible, but never rounds to zero, so improbable labels are still ranked."""
_ODDS_AT_FAR = math.exp(-_FAR)


def exact_probabilities(
    items: NDArray, labels: NDArray, linear: NDArray, best: NDArray, temperatures: NDArray
) -> NDArray:
    """Problems x items x labels, from problems x n x n matrices and each one's best match.

    The score is that of `enumerate_matches`, and a match's weight is exp(score / temperature).
    """
    n_problems, n = best.shape
    rows, walk = start_walk(items, labels, linear)
    weights = vector_rows(walk.items.shape[:-1], items.dtype)
    best_scores = [
        Objective(ours[None], theirs[None], linear).score(match)
        for ours, theirs, match in zip(items, labels, best)
    ]
    _weigh(rows, walk, np.array(best_scores), 1 / temperatures, weights)
    weights = from_lanes(weights, n_problems)[:, :n, :n]
    return weights / weights.sum(axis=2, keepdims=True)


@borrowing
def _weigh(rows: Rows, walk: Walk, best: NDArray, coldness: NDArray, weights: NDArray) -> None:
    """Each row's scores are turned into odds in place, and added to blocks x items x labels."""
    odds, n_lanes = walk.scores, walk.scores.shape[1]
    n_head = rows.orders.shape[1] - TAIL
    for block in range(len(weights)):
        start_block(rows, walk, block)
        own, first = weights[block], block * n_lanes
        for row in range(len(rows.orders)):
            score_row(rows, walk, block, row)
            for lane in range(min(n_lanes, len(best) - first)):
                for ending in range(N_ENDINGS):
                    loss = (best[first + lane] - odds[ending, lane]) * coldness[first + lane]
                    odds[ending, lane] = _odds(loss)
            tail, total = rows.tails[rows.tail_of[row]], filled(own, 0)
            for ending in range(N_ENDINGS):
                weight = load(odds, (ending,))
                total += weight
                for i in range(TAIL):
                    at = (n_head + i, tail[ending, i])
                    store(own, at, load(own, at) + weight)
            for i in range(n_head):
                at = (i, rows.orders[row, i])
                store(own, at, load(own, at) + total)


@borrowing
def _odds(loss: float) -> float:
    if loss < _FAR:
        return math.exp(-loss)
    return _ODDS_AT_FAR * (_FAR / loss) ** 16
