"""Relabellings of a whole group that need only a few relabelled copies of each one's matrix.

Each participant has a prime number of orders: their own, and random ones. In a draw, participant g
takes the order `(a + b g) mod prime`, for a pair (a, b) that is drawn without replacement. The
observed data are the pair (0, 0). Under the null a participant's orders are exchangeable, and the
pairs form a group, so the test is exact. Two draws have at most one participant's order in common,
which leaves their agreements independent, and p as precise as with fresh orders for every draw.

With more participants than the prime, each digit of g in that base has a coefficient of its own.
"""

import math
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from simspace.methods.inference.permutations import relabellings


@dataclass(frozen=True)
class SharedOrders:
    orders: NDArray
    """Participants x orders x conditions. Each one's first order changes nothing."""
    choices: NDArray
    """Draws x participants: the order that each takes."""

    def __len__(self) -> int:
        return len(self.choices)


def shared_orders(
    rng: np.random.Generator, n_draws: int, n_participants: int, n_conditions: int
) -> SharedOrders:
    # Two participants take every pair of their orders, whatever the number of those.
    n_orders = next(
        n for n in count(1) if n * n > n_draws and (n_participants <= 2 or _is_prime(n))
    )
    orders = relabellings(rng, n_participants, n_orders, n_conditions)
    orders[:, 0] = np.arange(n_conditions)
    if not n_draws:
        return SharedOrders(orders, np.zeros((0, n_participants), int))
    base = (n_orders,) * next(n for n in count(1) if n_orders**n >= n_participants)
    drawn = 1 + rng.choice(n_orders * math.prod(base) - 1, n_draws, replace=False)
    offsets, *slopes = np.unravel_index(drawn, (n_orders, *base))
    digits = np.unravel_index(np.arange(n_participants), base)
    choices = offsets[:, None] + np.transpose(slopes) @ np.array(digits)
    return SharedOrders(orders, choices % n_orders)


def _is_prime(n: int) -> bool:
    return n > 1 and all(n % divisor for divisor in range(2, math.isqrt(n) + 1))
