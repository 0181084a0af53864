"""Whether sums of relabelled matrices have an eigenvalue that reaches a level.

A few steps of Lanczos's method reduce a sum to a small tridiagonal matrix T with the same largest
eigenvalue, which reaches a level if level I - T has no Cholesky factor. The kernels index with
unsigned integers, which spare Numba its check for negative indices.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simspace.methods.compiled import borrowing, inlined
from simspace.methods.simd import filled, lanes, load, store, summed, vector_rows
from simspace.methods.symmetric import DOUBLE_UP_TO

_STEPS = 5
"""Times the cube root of the size, which is how the gap below the largest eigenvalue closes. The
eigenvalue is then found to a hundredth of its spread from draw to draw."""
_TINY = 1e-30


class Reached(NamedTuple):
    n_reaching: int
    """The draws that reached the first level."""
    n_draws: int
    n_clear: int
    """The levels that no draw reached."""


class _Work(NamedTuple):
    """Arrays made outside a kernel cost nothing to compile. Rows are padded to whole vectors."""

    scattered: NDArray
    """One sum, of which each matrix's entry is on only one side of the diagonal."""
    total: NDArray
    """Its upper triangle, with half its diagonal."""
    start: NDArray
    previous: NDArray
    current: NDArray
    product: NDArray
    total_vectors: NDArray
    current_vectors: NDArray
    product_vectors: NDArray
    """The same memory, cut into vectors."""
    diagonal: NDArray
    beside: NDArray
    """Of the tridiagonal matrix. Each entry of `beside` joins a row to the one before."""


def reached(
    matrices: NDArray, targets: NDArray, signs: NDArray, levels: NDArray, enough: int
) -> Reached:
    """Draw until `enough` sums of participants x n x n have reached the first of falling `levels`.

    `targets` is draws x participants x n: where each row goes, after `signs` have reflected it.
    """
    n = matrices.shape[-1]
    precision = np.float64 if n <= DOUBLE_UP_TO else np.float32
    n_vectors = math.ceil(n / lanes(precision))
    total = vector_rows((n, n_vectors), precision)
    start, previous, current, product = vector_rows((4, n_vectors), precision)
    start.flat[:n] = np.random.default_rng(0).normal(size=n)
    n_steps = min(n, math.ceil(_STEPS * math.cbrt(n)))
    work = _Work(
        scattered=np.empty((n, n), precision),
        total=total.reshape(n, -1),
        start=start.ravel() / np.linalg.norm(start),
        previous=previous.ravel(),
        current=current.ravel(),
        product=product.ravel(),
        total_vectors=total,
        current_vectors=current,
        product_vectors=product,
        diagonal=np.zeros(n_steps),
        beside=np.zeros(n_steps + 1),
    )
    counts = _reached(
        matrices=np.ascontiguousarray(matrices, precision),
        targets=targets.astype(np.uint16, order="C"),
        signs=signs.astype(precision),
        levels=levels.astype(np.float64),
        enough=enough,
        work=work,
    )
    return Reached(*counts)


@borrowing
def _reached(
    matrices: NDArray, targets: NDArray, signs: NDArray, levels: NDArray, enough: int, work: _Work
) -> tuple[int, int, int]:
    n_reaching, n_draws, n_clear = 0, 0, len(levels)
    while n_draws < len(targets) and n_reaching < enough:
        _add_up(matrices, targets[n_draws], signs[n_draws], work)
        _reduce(work)
        n_draws += 1
        while _reaches(work, levels[max(n_clear - 1, 0)]):
            n_clear = max(n_clear - 1, 0)
            if not n_clear:
                n_reaching += 1
                break
    return n_reaching, n_draws, n_clear


@inlined
def _add_up(matrices: NDArray, targets: NDArray, signs: NDArray, work: _Work) -> None:
    """Fill `total`. Each matrix is read in order, which the processor can fetch ahead."""
    scattered, n = work.scattered, np.uint64(len(work.total))
    scattered.fill(0)
    for g in range(len(matrices)):
        for i in range(n):
            row, sign = targets[g, i], signs[g, i]
            for j in range(i, n):
                scattered[row, targets[g, j]] += sign * signs[g, j] * matrices[g, i, j]
    for i in range(n):
        for j in range(i, n):
            work.total[i, j] = scattered[i, j] + scattered[j, i]
        work.total[i, i] = scattered[i, i] / 2


@inlined
def _reduce(work: _Work) -> None:
    """Fill `diagonal` and `beside`."""
    previous, current, product = work.previous, work.current, work.product
    for i in range(len(current)):
        previous[i], current[i] = 0, work.start[i]
    for step in range(len(work.diagonal)):
        _multiply(work)
        along, squares = 0.0, 0.0
        for i in range(len(current)):
            product[i] -= work.beside[step] * previous[i]
            along += product[i] * current[i]
        for i in range(len(current)):
            product[i] -= along * current[i]
            squares += product[i] * product[i]
        length = np.sqrt(squares + _TINY)
        for i in range(len(current)):
            previous[i], current[i] = current[i], product[i] / length
        work.diagonal[step], work.beside[step + 1] = along, length


@inlined
def _multiply(work: _Work) -> None:
    """`product` is the sum times `current`. Each entry of the triangle serves twice."""
    total, current, product = work.total_vectors, work.current_vectors, work.product_vectors
    n, n_vectors, width = total.shape
    work.product.fill(0)
    for block in range(n_vectors):
        for i in range(block * width, min(n, (block + 1) * width)):
            in_row, weight = filled(total, 0), work.current[i]
            for part in range(block, n_vectors):
                entries = load(total, (i, part))
                in_row += entries * load(current, (part,))
                store(product, (part,), load(product, (part,)) + entries * weight)
            work.product[i] += summed(in_row)


@inlined
def _reaches(work: _Work, level: float) -> bool:
    pivot = 1.0
    for step in range(len(work.diagonal)):
        pivot = level - work.diagonal[step] - work.beside[step] ** 2 / pivot
        if pivot <= 0:
            return True
    return False
