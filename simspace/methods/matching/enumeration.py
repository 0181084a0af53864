"""Exhaustive search over every relabelling, for many small problems at once.

Relabellings that begin alike share their partial sums, and problems sit side by side in the
innermost axis, so each vector instruction serves several of them. Each problem takes one lane for
each label of its first item, which fills the lanes even when there are few problems.
"""

from functools import cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from simspace.methods.compiled import compiled

MAX_ENUMERATED = 9
_LANES = 64
_ENDINGS = np.array(list(permutations(range(3))))


def enumerate_matches(items: NDArray, labels: NDArray, linear: NDArray) -> tuple[NDArray, NDArray]:
    """Maximise sum(i < j) items[i, j] labels[p[i], p[j]] + sum(i) linear[i, p[i]] over p.

    `items` and `labels` are problems x n x n, for n of 3 or more. Returns the best relabellings,
    and for each problem how many relabellings score at least as well as the identity.
    """
    n_problems, n = items.shape[:2]
    n_parts = n if n > 3 else 1
    orders = _orders(n)
    orders = orders[: len(orders) // n_parts]
    identity = np.einsum("pij,pij->p", items, labels) / 2 + np.trace(linear) - 1e-12
    found = np.empty((n_problems, n_parts, 3))
    _search(
        np.ascontiguousarray(items), np.ascontiguousarray(labels), linear, orders, identity,
        found,
    )  # fmt: skip
    part = found[:, :, 0].argmax(axis=1)
    best = found[np.arange(n_problems), part, 1].astype(np.int64)
    matches = orders[best // 6].astype(np.int64)
    matches[:, -3:] = np.take_along_axis(matches[:, -3:], _ENDINGS[best % 6], axis=1)
    if n_parts > 1:
        matches[matches == part[:, None]] = 0
        matches[:, 0] = part
    return matches, found[:, :, 2].sum(axis=1).astype(np.int64)


@cache
def _orders(n: int) -> NDArray:
    """Permutations whose last three entries ascend, in lexicographic order."""
    if n == 3:
        return np.arange(3, dtype=np.uint8)[None]
    rest = _orders(n - 1)
    parts = [np.insert(rest + (rest >= first), 0, first, axis=1) for first in range(n)]
    return np.ascontiguousarray(np.concatenate(parts))


@compiled
def _search(
    items: NDArray,
    labels: NDArray,
    linear: NDArray,
    orders: NDArray,
    identity: NDArray,
    found: NDArray,
) -> None:
    """Fill `found` with each part's best score, its place in the list, and the count for rank."""
    n, n_parts, n_jobs = items.shape[1], found.shape[1], len(found) * found.shape[1]
    # The last four items are placed in one step; with only three, an all-zero item stands in.
    head, h = max(n - 4, 0), n - 4 if n > 3 else n
    a, b = np.empty((10, 10, _LANES)), np.empty((10, 10, _LANES))
    # gain[d, i, x]: what item i adds with label x, given the labels of the first d items.
    gain, fixed = np.empty((6, 10, 10, _LANES)), np.empty((6, _LANES))
    state = np.empty((4, _LANES))
    for first in range(0, n_jobs, _LANES):
        for lane in range(_LANES):
            problem, part = divmod(min(first + lane, n_jobs - 1), n_parts)
            state[0, lane], state[1, lane] = -1e300, 0.0
            state[2, lane], state[3, lane], fixed[0, lane] = 0.0, identity[problem], 0.0
            for i in range(n):
                a[n, i, lane] = gain[0, n, i, lane] = 0.0
                u = part if i == 0 else 0 if i == part else i
                for j in range(n):
                    v = part if j == 0 else 0 if j == part else j
                    a[i, j, lane], b[i, j, lane] = items[problem, i, j], labels[problem, u, v]
                    gain[0, i, j, lane] = linear[i, v]
        for row in range(len(orders)):
            shared = 0
            while row > 0 and orders[row, shared] == orders[row - 1, shared]:
                shared += 1
            for d in range(shared, head):
                label = orders[row, d]
                for lane in range(_LANES):
                    fixed[d + 1, lane] = fixed[d, lane] + gain[d, d, label, lane]
                for i in range(d + 1, n):
                    for position in range(d + 1, n):
                        x = orders[row, position]
                        for lane in range(_LANES):
                            added = a[d, i, lane] * b[label, x, lane]
                            gain[d + 1, i, x, lane] = gain[d, i, x, lane] + added
            i, j, k = n - 3, n - 2, n - 1
            w, x, y, z = orders[row, head], orders[row, i], orders[row, j], orders[row, k]
            for lane in range(_LANES):
                hi, hj, hk = a[h, i, lane], a[h, j, lane], a[h, k, lane]
                ij, ik, jk = a[i, j, lane], a[i, k, lane], a[j, k, lane]
                wx, wy, wz = b[w, x, lane], b[w, y, lane], b[w, z, lane]
                xy, xz, yz = b[x, y, lane], b[x, z, lane], b[y, z, lane]
                base = fixed[head, lane] + gain[head, h, w, lane]
                ix = gain[head, i, x, lane] + hi * wx + base
                iy = gain[head, i, y, lane] + hi * wy + base
                iz = gain[head, i, z, lane] + hi * wz + base
                jx, kx = gain[head, j, x, lane] + hj * wx, gain[head, k, x, lane] + hk * wx
                jy, ky = gain[head, j, y, lane] + hj * wy, gain[head, k, y, lane] + hk * wy
                jz, kz = gain[head, j, z, lane] + hj * wz, gain[head, k, z, lane] + hk * wz
                top, where, count = state[0, lane], state[1, lane], state[2, lane]
                scores = (
                    ix + jy + kz + ij * xy + ik * xz + jk * yz,
                    ix + jz + ky + ij * xz + ik * xy + jk * yz,
                    iy + jx + kz + ij * xy + ik * yz + jk * xz,
                    iy + jz + kx + ij * yz + ik * xy + jk * xz,
                    iz + jx + ky + ij * xz + ik * yz + jk * xy,
                    iz + jy + kx + ij * yz + ik * xz + jk * xy,
                )
                for ending in range(6):
                    where = 6.0 * row + ending if scores[ending] > top else where
                    top = max(top, scores[ending])
                    count += 1.0 if scores[ending] >= state[3, lane] else 0.0
                state[0, lane], state[1, lane], state[2, lane] = top, where, count
        for lane in range(min(_LANES, n_jobs - first)):
            problem, part = divmod(first + lane, n_parts)
            for column in range(3):
                found[problem, part, column] = state[column, lane]
