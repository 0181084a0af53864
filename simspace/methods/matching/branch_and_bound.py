"""Provably optimal matching for a few more conditions than can be enumerated.

The bound is that of Gilmore (1962) and Lawler (1963), after row means have been moved into the
linear term, with the assignment problem bounded by reducing rows and columns.
"""

import numpy as np
from numpy.typing import NDArray

from simspace.methods.compiled import compiled

MAX_EXACT = 14


def branch_and_bound(items: NDArray, labels: NDArray, linear: NDArray) -> NDArray:
    """Maximise sum(i < j) items[i, j] labels[p[i], p[j]] + sum(i) linear[i, p[i]] over p."""
    n = len(items)
    # Placing the most distinctive items first leaves the least for the bound to guess.
    order = np.argsort(-(items**2).sum(axis=1), kind="stable")
    items = np.ascontiguousarray(items[np.ix_(order, order)])
    best = np.arange(n)
    _descend(items, np.ascontiguousarray(labels), linear[order], _bounds(items, labels), best)
    return best[np.argsort(order)]


def _bounds(items: NDArray, labels: NDArray) -> NDArray:
    """bounds[s, i, x]: a share of the pairs among the unplaced, for the set s of free labels."""
    n = len(items)
    members = (np.arange(1 << n)[:, None] >> np.arange(n)) & 1
    bounds = np.zeros((1 << n, n, n))
    for size in range(2, n + 1):
        sets = np.flatnonzero(members.sum(axis=1) == size)
        free = np.nonzero(members[sets])[1].reshape(-1, size)
        a_means, a_rest = _reduced(items[None, -size:, -size:])
        b_means, b_rest = _reduced(labels[free[:, :, None], free[:, None, :]])
        sums = (size - 2) * b_means + b_means.sum(axis=1, keepdims=True)
        bounds[sets, :size, :size] = a_rest @ b_rest.mT / 2 + a_means[:, :, None] * sums[:, None]
    return bounds


def _reduced(matrices: NDArray) -> tuple[NDArray, NDArray]:
    """Split entries as u[i] + u[j] + rest, and sort each row of the rest without its diagonal."""
    size = matrices.shape[1]
    sums = matrices.sum(axis=2)
    means = (sums - sums.sum(axis=1, keepdims=True) / (2 * size - 2)) / max(size - 2, 1)
    means *= size > 2
    rest = matrices - means[:, :, None] - means[:, None, :]
    return means, np.sort(rest[:, ~np.eye(size, dtype=bool)].reshape(-1, size, size - 1), axis=2)


@compiled
def _descend(
    items: NDArray, labels: NDArray, linear: NDArray, bounds: NDArray, best: NDArray
) -> None:
    n = len(items)
    # At depth d, row r stands for item d + r and column c for the label free[d, c].
    gain, free = np.empty((n, n, n)), np.empty((n, n), np.int64)
    fixed, promise = np.zeros(n), np.empty((n, n))
    sets, path = np.empty(n, np.int64), np.empty(n, np.int64)
    first_row, columns = np.empty(n), np.empty(n)
    for i in range(n):
        free[0, i] = i
        for x in range(n):
            gain[0, i, x] = linear[i, x]
    sets[0] = (1 << n) - 1
    record, depth, arrived = -1e300, 0, True
    while depth >= 0:
        size = n - depth
        if arrived:
            bound, share = fixed[depth], bounds[sets[depth]]
            columns.fill(-1e300)
            for r in range(size):
                top = -1e300
                for c in range(size):
                    top = max(top, gain[depth, r, c] + share[r, c])
                bound += top
                for c in range(size):
                    slack = gain[depth, r, c] + share[r, c] - top
                    columns[c] = max(columns[c], slack)
                    if r == 0:
                        first_row[c] = slack
            for c in range(size):
                bound += columns[c]
            for c in range(size):
                promise[depth, c] = bound + first_row[c] - columns[c]
        pick = 0
        for c in range(size):
            if promise[depth, c] > promise[depth, pick]:
                pick = c
        value, promise[depth, pick], arrived = promise[depth, pick], -1e300, False
        if value <= record + 1e-13:
            depth -= 1
            continue
        label = path[depth] = free[depth, pick]
        if size == 1:
            record = value
            for i in range(n):
                best[i] = path[i]
            continue
        fixed[depth + 1] = fixed[depth] + gain[depth, 0, pick]
        sets[depth + 1] = sets[depth] - (1 << label)
        for c in range(size - 1):
            source = c + (c >= pick)
            x = free[depth + 1, c] = free[depth, source]
            for r in range(size - 1):
                added = items[depth, depth + 1 + r] * labels[label, x]
                gain[depth + 1, r, c] = gain[depth, r + 1, source] + added
        depth, arrived = depth + 1, True
