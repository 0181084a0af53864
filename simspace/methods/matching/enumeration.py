"""Exhaustive search over every relabelling, for many small problems at once."""

import numpy as np
from numpy.typing import NDArray

from simspace.methods.compiled import LOWEST, borrowing
from simspace.methods.matching.relabellings import (
    N_ENDINGS,
    TAIL,
    Rows,
    Walk,
    from_lanes,
    in_lanes,
    score_row,
    start_block,
    start_walk,
)
from simspace.methods.simd import filled, load, store, summed, where_greater

MAX_ENUMERATED = 9
_ROUNDING = 1e-12


def enumerate_matches(items: NDArray, labels: NDArray, linear: NDArray) -> tuple[NDArray, NDArray]:
    """Maximise sum(i < j) items[i, j] labels[p[i], p[j]] + sum(i) linear[i, p[i]] over p.

    `items` and `labels` are problems x n x n. Returns the best relabellings, and for each problem
    how many relabellings score at least as well as the identity. In single precision, which is over
    twice as fast, nothing is counted.
    """
    n_problems, n = items.shape[:2]
    rows, walk = start_walk(items, labels, linear)
    identity = in_lanes(np.einsum("pij,pij->p", items, labels) / 2)
    identity += np.trace(linear) - _ROUNDING
    places, ranks = np.zeros((2, *identity.shape), items.dtype)
    _search(rows, walk, identity, places, None if items.dtype == np.float32 else ranks)
    row, ending = np.divmod(from_lanes(places, n_problems).astype(int), N_ENDINGS)
    matches = np.hstack([rows.orders[row, :-TAIL], rows.tails[rows.tail_of[row], ending]])
    return matches[:, :n].astype(int), from_lanes(ranks, n_problems).astype(int)


@borrowing
def _search(
    rows: Rows, walk: Walk, identity: NDArray, places: NDArray, ranks: NDArray | None
) -> None:
    """Fill in the place of each problem's best match in the walk, and the identity's rank."""
    for block in range(len(places)):
        start_block(rows, walk, block)
        best, place, rank = filled(places, LOWEST), filled(places, 0), filled(places, 0)
        for row in range(len(rows.orders)):
            top = score_row(rows, walk, block, row)
            if summed(where_greater(top, best, 1, 0)) > 0:
                for ending in range(N_ENDINGS):
                    score = load(walk.scores, (ending,))
                    place = where_greater(score, best, N_ENDINGS * row + ending, place)
                    best = where_greater(score, best, score, best)
            if ranks is not None:
                for ending in range(N_ENDINGS):
                    score = load(walk.scores, (ending,))
                    rank += where_greater(load(identity, (block,)), score, 0, 1)
        store(places, (block,), place)
        if ranks is not None:
            store(ranks, (block,), rank)
