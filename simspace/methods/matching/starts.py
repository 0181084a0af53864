"""The independent starts of the heuristic search, and their annealing.

The schedules are empirical. `benchmarks/matching.py` shows what a change to them does.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simspace.methods.matching.annealing import Walk
from simspace.methods.matching.relaxation import Relaxation

LARGE = 300
"""With more items than this, annealing costs too much, and a start only relaxes and climbs."""


@dataclass(frozen=True)
class Cooling:
    hottest: float
    """The share of swaps that are easy to make at the first temperature."""
    sweeps: int
    """Passes over all pairs at each temperature."""


@dataclass(frozen=True)
class _Recipe:
    cooling: Cooling
    first_sharpness: float = 2.0
    """Of the relaxation. A softer beginning remembers less of where it started."""
    shuffled: bool = False
    """Anneal a random match, without relaxation, unless the objective is large."""


REFINING = Cooling(hottest=0.06, sweeps=60)
_RECIPES = (
    _Recipe(Cooling(hottest=0.03, sweeps=10)),
    _Recipe(Cooling(hottest=0.1, sweeps=20)),
    _Recipe(Cooling(hottest=0.3, sweeps=25), shuffled=True),
    _Recipe(Cooling(hottest=0.03, sweeps=10), first_sharpness=1.0),
)
"""They take turns, because each suits other geometries."""

_RESEMBLANCE_EVERY = 8
_RESEMBLANCE_EVERY_IF_LARGE = 2
"""One start in this many begins from the rows that resemble each other, and not at random."""
_JITTER = 0.25
"""In standard deviations of the resemblances."""
_HARDENING_STEPS = 30
_HARDENING_STEPS_IF_LARGE = 48
_FEWEST_HARDENING_STEPS = 20
_EFFORT_FOR_ALL_STEPS = 0.25
"""Down to this, a smaller effort means fewer starts. Below it, they also get shorter."""
_LEAST_FINAL_SHARPNESS = 8
_ITEMS_PER_SHARPNESS = 18
"""More items need a sharper ending before one label stands out."""
_TEMPERATURES = 20
_TIED = 1e-4
_FORBIDDEN_LOSS = 100
"""For each item. Only a swap that pairs two placeholders loses more."""


def start(relaxation: Relaxation, index: int, rng: np.random.Generator, effort: float) -> NDArray:
    """The match that the start with this number reaches."""
    objective = relaxation.objective
    n = objective.size
    large = n > LARGE
    recipe = _RECIPES[index % len(_RECIPES)]
    if recipe.shuffled and not large:
        return anneal(Walk(objective, rng.permutation(n), rng), recipe.cooling)
    n_steps = _HARDENING_STEPS
    if large:
        share = min(1, effort / _EFFORT_FOR_ALL_STEPS)
        n_steps = max(_FEWEST_HARDENING_STEPS, round(share * _HARDENING_STEPS_IF_LARGE))
    sharpness = np.geomspace(
        recipe.first_sharpness,
        max(_LEAST_FINAL_SHARPNESS, n / _ITEMS_PER_SHARPNESS),
        n_steps,
    )
    walk = Walk(objective, relaxation.harden(_first_gains(relaxation, index, rng), sharpness), rng)
    if large:
        walk.climb()
        return walk.match
    return anneal(walk, recipe.cooling)


def _first_gains(relaxation: Relaxation, index: int, rng: np.random.Generator) -> NDArray:
    n = relaxation.objective.size
    every = _RESEMBLANCE_EVERY_IF_LARGE if n > LARGE else _RESEMBLANCE_EVERY
    if index % every != 0:
        # Cubes favour a few labels for each item. Their mean is 3!, so rows sum to about 1.
        draws = rng.standard_exponential((n, n), np.float32)
        soft = draws * draws**2 / (6 * n)
        return relaxation.gains(soft)
    gains = relaxation.resemblance()
    if index > 0:
        # Placeholders come last, so this corner is free of their penalties.
        spread = gains[: n // 2, : n // 2].std()
        gains += rng.standard_normal((n, n), np.float32) * (spread * _JITTER)
    return gains


def anneal(walk: Walk, cooling: Cooling) -> NDArray:
    """Climb, cool through temperatures that suit the losses of swaps there, and climb again."""
    walk.climb()
    n = len(walk.match)
    losses = walk.losses()[~np.tri(n, dtype=bool)]
    losses = np.sort(losses[(losses > _TIED) & (losses < _FORBIDDEN_LOSS * n)])
    if len(losses):
        # A swap that loses two temperatures is easy to make, and one that loses three is rare.
        hot = losses[int(cooling.hottest * len(losses))] / 2
        among_cheapest = losses[min(n // 4, len(losses) - 1)]
        cold = min(among_cheapest, hot) / 3
        temperatures = np.geomspace(hot, cold, _TEMPERATURES)
        walk.run(temperatures, sweeps=cooling.sweeps, swaps=cooling.sweeps * n // 2)
        walk.climb()
    return walk.match
