"""The score of every relabelling, for small problems that sit side by side in vectors' lanes.

The score of p is sum(i < j) items[i, j] labels[p[i], p[j]] + sum(i) linear[i, p[i]]. Relabellings
are walked in rows, which fix all but the last four labels, the tail. Rows that begin alike share
their partial sums, and rows with the same tail share the sums within it.
"""

import math
from functools import cache
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simspace.methods.compiled import LOWEST, borrowing, inlined
from simspace.methods.simd import filled, lanes, load, store, vector_rows, where_greater

TAIL = 4
ENDINGS = np.array(
    [
        front + back
        for pair in combinations(range(TAIL), 2)
        for front in permutations(pair)
        for back in permutations(sorted(set(range(TAIL)) - set(pair)))
    ]
)
"""The orders of a tail. Each four in turn split it into the same two pairs."""
N_ENDINGS = len(ENDINGS)
_ENDINGS_PER_SPLIT = 4


class Rows(NamedTuple):
    orders: NDArray
    """Rows x items: the relabellings whose tails ascend, in lexicographic order."""
    n_shared: NDArray
    """The leading labels that each row has in common with the one before."""
    tail_of: NDArray
    tails: NDArray
    """Distinct tails x endings x 4 labels."""


class Walk(NamedTuple):
    """Each array ends in lanes. A block is as many problems as there are lanes."""

    items: NDArray
    """Blocks x items x items, like `labels`."""
    labels: NDArray
    gains: NDArray
    """[d, i, x]: what item i adds with label x, given the labels of the first d items."""
    heads: NDArray
    """[d]: the score of the first d items."""
    within_tails: NDArray
    """Tails x endings."""
    scores: NDArray
    """Of the latest row, for each ending."""


def start_walk(items: NDArray, labels: NDArray, linear: NDArray) -> tuple[Rows, Walk]:
    """For problems x n x n. Too few items are joined by blank ones, which keep their labels."""
    n = len(linear)
    side = max(n, TAIL + 1)
    rows = _rows(side)
    gains = vector_rows((side - TAIL, side, side), items.dtype)
    gains[0, ~np.eye(side, dtype=bool)] = LOWEST
    gains[0, :n, :n] = linear[..., None]
    blanks = [(0, 0), (0, side - n), (0, side - n)]
    return rows, Walk(
        items=in_lanes(np.pad(items, blanks)),
        labels=in_lanes(np.pad(labels, blanks)),
        gains=gains,
        heads=vector_rows((side - TAIL,), items.dtype),
        within_tails=vector_rows(rows.tails.shape[:2], items.dtype),
        scores=vector_rows((N_ENDINGS,), items.dtype),
    )


def in_lanes(values: NDArray) -> NDArray:
    """Problems x ... as blocks x ... x lanes. Spare lanes repeat the last problem."""
    width = lanes(values.dtype)
    n_blocks = math.ceil(len(values) / width)
    problems = np.arange(n_blocks * width).reshape(n_blocks, width)
    blocks = vector_rows((n_blocks, *values.shape[1:]), values.dtype)
    blocks[:] = np.moveaxis(values.take(problems, axis=0, mode="clip"), 1, -1)
    return blocks


def from_lanes(blocks: NDArray, n_problems: int) -> NDArray:
    """The inverse of `in_lanes`."""
    return np.moveaxis(blocks, -1, 1).reshape(-1, *blocks.shape[1:-1])[:n_problems]


@cache
def _rows(n: int) -> Rows:
    heads = permutations(range(n), n - TAIL)
    orders = np.array([(*head, *sorted(set(range(n)) - set(head))) for head in heads], np.uint8)
    n_shared = np.r_[0, (orders[1:] != orders[:-1]).argmax(axis=1)]
    tails, tail_of = np.unique(orders[:, -TAIL:], axis=0, return_inverse=True)
    return Rows(orders, n_shared, tail_of.ravel(), np.ascontiguousarray(tails[:, ENDINGS]))


@borrowing
def start_block(rows: Rows, walk: Walk, block: int) -> None:
    a, b = walk.items[block], walk.labels[block]
    first = len(a) - TAIL
    for tail in range(len(rows.tails)):
        for ending in range(N_ENDINGS):
            order, total = rows.tails[tail, ending], filled(a, 0)
            for i in range(TAIL):
                for j in range(i):
                    total += load(a, (first + j, first + i)) * load(b, (order[j], order[i]))
            store(walk.within_tails, (tail, ending), total)


@inlined
def score_row(rows: Rows, walk: Walk, block: int, row: int) -> Any:
    """Fill in `walk.scores`, and return the highest. Rows must come in order."""
    a, b, gains, order = walk.items[block], walk.labels[block], walk.gains, rows.orders[row]
    n = len(order)
    last = n - TAIL - 1
    for d in range(rows.n_shared[row], last):
        store(walk.heads, (d + 1,), load(walk.heads, (d,)) + load(gains, (d, d, order[d])))
        with_label = b[order[d]]
        for i in range(d + 1, n):
            link, before, after = load(a, (d, i)), gains[d, i], gains[d + 1, i]
            for x in order[d + 1 :]:
                store(after, (x,), load(before, (x,)) + link * load(with_label, (x,)))
    # The gains that follow from the last label before the tail never leave the registers.
    head = load(walk.heads, (last,)) + load(gains, (last, last, order[last]))
    of_first = _tail_gains(a, b, gains, order, last + 1)
    tail = (
        (of_first[0] + head, of_first[1] + head, of_first[2] + head, of_first[3] + head),
        _tail_gains(a, b, gains, order, last + 2),
        _tail_gains(a, b, gains, order, last + 3),
        _tail_gains(a, b, gains, order, last + 4),
    )
    within = walk.within_tails[rows.tail_of[row]]
    # Written out, since a loop over the six splits takes twice as long.
    top = _score_split(tail, within, walk.scores, split=0)
    top = _higher(top, _score_split(tail, within, walk.scores, split=1))
    top = _higher(top, _score_split(tail, within, walk.scores, split=2))
    top = _higher(top, _score_split(tail, within, walk.scores, split=3))
    top = _higher(top, _score_split(tail, within, walk.scores, split=4))
    return _higher(top, _score_split(tail, within, walk.scores, split=5))


@borrowing
def _tail_gains(a: NDArray, b: NDArray, gains: NDArray, order: NDArray, item: int) -> Any:
    """What the item adds with each of the tail's labels."""
    d = len(order) - TAIL - 1
    label, w, x, y, z = order[d], order[d + 1], order[d + 2], order[d + 3], order[d + 4]
    link = load(a, (d, item))
    return (
        load(gains, (d, item, w)) + link * load(b, (label, w)),
        load(gains, (d, item, x)) + link * load(b, (label, x)),
        load(gains, (d, item, y)) + link * load(b, (label, y)),
        load(gains, (d, item, z)) + link * load(b, (label, z)),
    )


@borrowing
def _score_split(gains: Any, within: NDArray, scores: NDArray, split: int) -> Any:
    """The four endings in which the front pair has w and x, and the back pair y and z."""
    first = _ENDINGS_PER_SPLIT * split
    w, x, y, z = ENDINGS[first]
    wx, xw = gains[0][w] + gains[1][x], gains[0][x] + gains[1][w]
    yz, zy = gains[2][y] + gains[3][z], gains[2][z] + gains[3][y]
    totals = (wx + yz, wx + zy, xw + yz, xw + zy)
    top = filled(scores, LOWEST)
    for ending in range(_ENDINGS_PER_SPLIT):
        score = totals[ending] + load(within, (first + ending,))
        store(scores, (first + ending,), score)
        top = _higher(score, top)
    return top


@borrowing
def _higher(first: Any, second: Any) -> Any:
    return where_greater(first, second, first, second)
