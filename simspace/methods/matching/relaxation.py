"""Soft matches that harden step by step (graduated assignment; Gold and Rangarajan, 1996)."""

import numpy as np
from numpy.typing import NDArray

from simspace.methods.compiled import LOWEST, borrowing
from simspace.methods.matching.objective import Objective

_RANK = 128
_LEAST_RANK = 32
_AXES_PER_SHARPNESS = 4
"""A soft match cannot tell the weaker axes apart, so they join in as it hardens."""
_LARGEST_IN_FULL = 3 * _RANK
"""Up to this size, the leading axes would save little."""
_SUBSPACE_ITERATIONS = 2
_QUANTILES = 64
_BALANCING_PASSES = 6
"""The last step's prices carry over, so a few are enough."""
_LEAST_EXPONENT = -40
"""Keeps single precision clear of subnormal numbers, which are slow, and of division by zero."""
_HARD = 0.98
"""The mean chance that two draws give an item one label, past which a match no longer moves."""
_NO_SPREAD = 1e-20
_LEAST_VARIANCE = 1e-12
"""As a share of the strongest axis's. A weaker axis is rounding error, and is left short."""


class Relaxation:
    """Large matrices are replaced by their leading axes, which makes a step far cheaper."""

    def __init__(self, objective: Objective, rng: np.random.Generator) -> None:
        self.objective = objective
        self.axes = None
        if objective.size > _LARGEST_IN_FULL and len(objective.items) == 1:
            self.axes = (*_leading(objective.items[0], rng), *_leading(objective.labels[0], rng))

    def gains(self, soft: NDArray, sharpness: float = 0.0) -> NDArray:
        if self.axes is None:
            pairs = (self.objective.items @ soft @ self.objective.labels).sum(axis=0)
        else:
            rank = max(_LEAST_RANK, round(_AXES_PER_SHARPNESS * sharpness))
            item_axes, item_loadings, label_axes, label_loadings = (a[:, :rank] for a in self.axes)
            pairs = item_loadings @ (item_axes.T @ soft @ label_axes) @ label_loadings.T
        pairs += self.objective.linear
        return pairs

    def resemblance(self) -> NDArray:
        """How alike the distributions of entries are, in each item's row and each label's."""
        ranks = np.unique(np.linspace(0, self.objective.size - 1, _QUANTILES).astype(int))
        ours, theirs = (
            np.sort(side[0], axis=1)[:, ranks]
            for side in (self.objective.items, self.objective.labels)
        )
        return ours @ theirs.T + self.objective.linear

    def harden(self, gains: NDArray, sharpness: NDArray) -> NDArray:
        """Follow the soft match from these gains through a rising `sharpness`, then round it.

        The gains are overwritten.
        """
        allowed = self.objective.allowed
        forbidden = np.nonzero(~allowed)
        columns = np.zeros(len(gains), np.float32)
        for level in sharpness:
            soft = gains
            if len(forbidden[0]):
                soft[forbidden] = gains.max()
            scale = _to_exponents(soft, allowed, columns, level, np.zeros_like(columns))
            np.exp(soft, out=soft)
            prices = np.ones_like(columns)
            hardness = _balance(soft, prices, *np.empty((2, len(soft)), np.float32))
            columns += np.log(prices) / scale
            gains = self.gains(soft, level)
            if hardness > _HARD:
                break
        # No assignment gains by the columns' prices, but they bring the search close to its end.
        levels = np.where(allowed, gains, gains.max()).mean(axis=0)
        return best_assignment(gains + (columns - levels))


@borrowing
def _to_exponents(
    gains: NDArray, allowed: NDArray, columns: NDArray, sharpness: float, means: NDArray
) -> float:
    """Turn gains into the logarithms of a soft match, up to each row's and column's total.

    Gives their scale: the sharpness over the gains' spread, apart from rows' and columns' means.
    """
    n = len(gains)
    for i in range(n):
        for x in range(n):
            means[x] += gains[i, x] * np.float32(1 / n)
    squares = 0.0
    for i in range(n):
        mean = own = np.float32(0)
        for x in range(n):
            mean += (gains[i, x] - means[x]) * np.float32(1 / n)
        for x in range(n):
            own += (gains[i, x] - means[x] - mean) ** 2
        squares += float(own)
    scale = np.float32(sharpness / (np.sqrt(squares) / n + _NO_SPREAD))
    for i in range(n):
        top = np.float32(LOWEST)
        for x in range(n):
            exponent = (gains[i, x] - means[x] + columns[x]) * scale
            gains[i, x] = exponent if allowed[i, x] else np.float32(LOWEST)
        for x in range(n):
            top = gains[i, x] if gains[i, x] > top else top
        for x in range(n):
            gains[i, x] = max(gains[i, x] - top, np.float32(_LEAST_EXPONENT))
    return float(scale)


@borrowing
def _balance(soft: NDArray, prices: NDArray, rows: NDArray, totals: NDArray) -> float:
    """Scale rows and columns to sum to 1 (Sinkhorn), and leave the columns' factors in `prices`.

    Gives the mean chance that two draws give an item one label.
    """
    n, one = len(soft), np.float32(1)
    for _ in range(_BALANCING_PASSES):
        totals.fill(0)
        for i in range(n):
            total = np.float32(0)
            for x in range(n):
                total += soft[i, x] * prices[x]
            share = rows[i] = one / total
            for x in range(n):
                totals[x] += share * soft[i, x]
        for x in range(n):
            prices[x] = one / totals[x]
    hardness = 0.0
    for i in range(n):
        share, squares = rows[i], np.float32(0)
        for x in range(n):
            soft[i, x] *= share * prices[x]
            squares += soft[i, x] ** 2
        hardness += float(squares) / n
    return hardness


def best_assignment(gains: NDArray) -> NDArray:
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(gains, maximize=True)[1]


def _leading(matrix: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Axes Q and loadings M Q such that M is about M Q Q', by subspace iteration.

    The strongest axes come first.
    """
    axes = rng.standard_normal((len(matrix), _RANK), np.float32)
    for _ in range(_SUBSPACE_ITERATIONS):
        spanning = (matrix @ axes).astype(np.float64)
        variances, turn = np.linalg.eigh(spanning.T @ spanning)
        turn /= np.sqrt(np.maximum(variances, _LEAST_VARIANCE * variances[-1]) + _NO_SPREAD)
        axes = (spanning @ turn[:, ::-1]).astype(np.float32)
    return axes, matrix @ axes
