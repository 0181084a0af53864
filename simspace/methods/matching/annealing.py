"""Heat-bath sampling over swaps of two labels: the engine of the search and of confidence."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simspace.methods.compiled import borrowing, inlined
from simspace.methods.matching.objective import Objective
from simspace.methods.symmetric import reordered

_MOST_DRAWS = 4093
_DRAWS_PER_ITEM = 128
"""Noise is drawn once and used in a cycle, of odd length so that it shifts between passes."""
_LEAST_GAIN = 1e-6
"""Keeps rounding error from swapping equally good labels for ever."""
_HOPELESS = 9
"""A swap that loses this many temperatures would be made once in 8,000 tries, so gets none."""
_CLIMB_SWEEPS = 200
_CLIMB_SWAPS_PER_ITEM = 20
_POSTPONED = 4
"""A swap changes every gain, by an outer product. So many of those are added in one pass."""


class _Work(NamedTuple):
    """Arrays made outside a kernel cost nothing to compile."""

    factors: NDArray
    shifts: NDArray
    """The outer products that `gains` still lacks, by item and by label. Unused factors are 0."""
    own: NDArray
    """Each item's gain from the label that it has."""
    row: NDArray
    column: NDArray
    """One item's gain from each label, and each item's from that item's label."""
    changes: NDArray
    """What swapping that item with each other one would add to the score."""


class Walk:
    """A match that moves by swaps. The objective must be in single precision."""

    def __init__(self, objective: Objective, match: NDArray, rng: np.random.Generator) -> None:
        self.objective = objective
        self.rng = rng
        self.match = np.array(match, np.int64)
        self.gains = np.ascontiguousarray(objective.gains(self.match))
        self.visits = np.zeros(self.gains.shape, np.float32)

    def run(self, temperatures: NDArray, sweeps: int, swaps: int) -> None:
        """Stay at each temperature for `sweeps` passes over all pairs, or until `swaps` are made.

        `visits` counts each item's label after every pass.
        """
        n = len(self.match)
        n_draws = min(_MOST_DRAWS, _DRAWS_PER_ITEM * n + 1)
        _walk(
            items=self.objective.items,
            labels=self.objective.labels,
            gains=self.gains,
            match=self.match,
            temperatures=np.asarray(temperatures, np.float64),
            sweeps=sweeps,
            swaps=swaps,
            noise=self.rng.logistic(size=n_draws),
            visits=self.visits,
            work=_Work(*np.zeros((2, _POSTPONED, n), np.float32), *np.zeros((4, n), np.float32)),
        )

    def climb(self) -> None:
        """Make improving swaps until none is left."""
        self.run(np.zeros(1), _CLIMB_SWEEPS, _CLIMB_SWAPS_PER_ITEM * len(self.match))

    def losses(self) -> NDArray:
        """losses[i, j]: the score lost by swapping the labels of items i and j."""
        gains = self.gains.take(self.match, axis=1)
        gains -= np.diag(gains)[:, None].copy()
        labels = reordered(self.objective.labels, self.match)
        return -(gains + gains.T + 2 * np.einsum("lij,lij->ij", self.objective.items, labels))


@borrowing
def _walk(
    items: NDArray,
    labels: NDArray,
    gains: NDArray,
    match: NDArray,
    temperatures: NDArray,
    sweeps: int,
    swaps: int,
    noise: NDArray,
    visits: NDArray,
    work: _Work,
) -> None:
    n, own = np.uint64(len(match)), work.own
    draw, n_postponed = 0, 0
    _catch_up(gains, match, work)
    for temperature in temperatures:
        made = 0
        for _ in range(sweeps):
            before = made
            for i in range(n):
                j = i + np.uint64(1)
                while j < n:
                    _weigh_swaps(items, labels, gains, match, i, j, work)
                    j, draw = _next_swap(work.changes, j, temperature, noise, draw)
                    if j == n:
                        break
                    own[i], own[j] = work.row[match[j]], work.column[j]
                    match[i], match[j] = match[j], match[i]
                    made += 1
                    for layer in range(len(items)):
                        _postpone(items[layer], labels[layer], match, i, j, work, n_postponed)
                        n_postponed = (n_postponed + 1) % _POSTPONED
                        if not n_postponed:
                            _catch_up(gains, match, work)
                    j += np.uint64(1)
                if made >= swaps:
                    break
            for i in range(n):
                visits[i, match[i]] += 1
            if made >= swaps or (temperature == 0 and made == before):
                break
    _catch_up(gains, match, work)


@inlined
def _weigh_swaps(
    items: NDArray,
    labels: NDArray,
    gains: NDArray,
    match: NDArray,
    i: int,
    first: np.uint64,
    work: _Work,
) -> None:
    """Fill item i's `row`, and its `column` and `changes` from the `first` other item on."""
    factors, shifts, own, row, column, changes = work
    n, x = np.uint64(len(match)), np.uint64(match[i])
    a, b, c, d = factors[0, i], factors[1, i], factors[2, i], factors[3, i]
    for y in range(n):
        lacking = a * shifts[0, y] + b * shifts[1, y] + c * shifts[2, y] + d * shifts[3, y]
        row[y] = gains[i, y] + lacking
    a, b, c, d = shifts[0, x], shifts[1, x], shifts[2, x], shifts[3, x]
    for j in range(first, n):
        column[j] = a * factors[0, j] + b * factors[1, j] + c * factors[2, j] + d * factors[3, j]
    given_up = own[i]
    for j in range(first, n):
        column[j] += gains[j, x]
        changes[j] = row[np.uint64(match[j])] + column[j] - own[j] - given_up
    for layer in range(len(items)):
        for j in range(first, n):
            pair = items[layer, i, j] * labels[layer, x, np.uint64(match[j])]
            changes[j] += pair + pair


@inlined
def _next_swap(
    changes: NDArray, first: np.uint64, temperature: float, noise: NDArray, draw: int
) -> tuple[np.uint64, int]:
    """The first item whose swap is made, or one past the last; and the last draw of noise used."""
    hopeless = np.float32(-_HOPELESS * temperature)
    for j in range(first, np.uint64(len(changes))):
        if changes[j] >= hopeless:
            draw = draw + 1 if draw + 1 < len(noise) else 0
            if changes[j] - _LEAST_GAIN >= temperature * noise[draw]:
                return np.uint64(j), draw
    return np.uint64(len(changes)), draw


@inlined
def _postpone(
    items: NDArray, labels: NDArray, match: NDArray, i: int, j: np.uint64, work: _Work, place: int
) -> None:
    """Note what one layer adds to the gains, now that items i and j have swapped."""
    factor, shift, x, y = work.factors[place], work.shifts[place], match[i], match[j]
    for at in range(len(match)):
        factor[at] = items[i, at] - items[j, at]
        shift[at] = labels[x, at] - labels[y, at]
    for at in range(len(match)):
        work.own[at] += factor[at] * shift[np.uint64(match[at])]


@borrowing
def _catch_up(gains: NDArray, match: NDArray, work: _Work) -> None:
    factors, shifts = work.factors, work.shifts
    for i in range(len(gains)):
        a, b, c, d = factors[0, i], factors[1, i], factors[2, i], factors[3, i]
        for x in range(len(gains)):
            gains[i, x] += a * shifts[0, x] + b * shifts[1, x] + c * shifts[2, x] + d * shifts[3, x]
        work.own[i] = gains[i, match[i]]
    factors.fill(0)
