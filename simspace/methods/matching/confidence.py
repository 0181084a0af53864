"""How probable each label is, from the matches that are nearly as good as the best.

Matches are weighed by the likelihood of "one matrix is the other plus noise", which is tempered
twice: for the correlation that the search could have found in noise alone, and for residuals that
share the matrices' structure and so are fewer independent numbers than they seem.
"""

import math

import numpy as np
from numpy.typing import NDArray

from simspace.methods.matching.annealing import Walk
from simspace.methods.matching.enumeration import MAX_ENUMERATED
from simspace.methods.matching.objective import Objective
from simspace.methods.matching.overlap import information
from simspace.methods.matching.posterior import exact_probabilities
from simspace.methods.matching.search import Found
from simspace.methods.matching.starts import LARGE

_CHAINS = 8
_SWEEPS = 40
_SWEEPS_IF_LARGE = 2
_LEAST_SWAPS_IF_LARGE = 0.5
"""For each item, so that a sweep can move them all."""
_FEWEST_SWEEPS = 5
_FEWEST_SWAPS_PER_ITEM = 4
_CHEAP_BELOW = 100
"""A small effort shortens the chains, but less for fewer items, whose sweeps cost little."""
_RIVALS_FROM = 8
_RIVALS_EXPONENT = 1.4
"""Rival optima differ in many entries at once, so the noise in their gap is larger than in a
swap's. Beyond `_RIVALS_FROM` items it is taken to grow by this power, which is empirical."""
_NEVER_DRAWN = 1e-9
"""Far below the probability of a label that was drawn even once."""
_ALL_NOISE = 0.999
_UNINFORMED_TEMPERATURE = 10.0
"""For each item: so hot that all matches are about equally probable."""
_LEAST_TEMPERATURE = 1e-4
"""For each item. Any colder, and rounding would decide between matches that fit equally well."""
_LEAST_INFORMATION = 1e-9
_TINY = 1e-30


def label_probabilities(
    objective: Objective, found: Found, temperature: float, effort: float, rng: np.random.Generator
) -> NDArray:
    """Items x labels."""
    n = objective.size
    if found.exact and n <= MAX_ENUMERATED:
        return exact_probabilities(
            objective.items,
            objective.labels,
            objective.linear,
            np.array(found.matches),
            np.array([temperature]),
        )[0]
    single = objective.in_single_precision()
    probabilities = np.full((n, n), 1 / n)
    if temperature < _UNINFORMED_TEMPERATURE * n or not objective.allowed.all():
        probabilities = _sampled(objective, single, found.matches, temperature, effort, rng)
    # Labels that were never drawn are still ranked, by what taking them would cost.
    walk = Walk(single, found.matches[0], rng)
    costs = np.maximum(walk.losses(), 0).astype(np.float64)
    probabilities[:, walk.match] += _NEVER_DRAWN / (1 + costs)
    return probabilities / probabilities.sum(axis=1, keepdims=True)


def _sampled(
    objective: Objective,
    single: Objective,
    matches: list[NDArray],
    temperature: float,
    effort: float,
    rng: np.random.Generator,
) -> NDArray:
    """How often chains that set out from the search's `matches` give each item each label."""
    n = objective.size
    starts = list({match.tobytes(): match for match in matches}.values())
    if len(matches) == 1:  # an exact search leaves no rivals behind
        for _ in range(_CHAINS):
            walk = Walk(single, rng.permutation(n), rng)
            walk.climb()
            starts.append(walk.match)
    scores = np.array([objective.score(match) for match in starts])
    rival_temperature = temperature * max(1, n / _RIVALS_FROM) ** _RIVALS_EXPONENT
    weights = np.exp((scores - scores.max()) / rival_temperature)
    # The chains are shared among the starts in proportion to their weights.
    marks = (np.arange(_CHAINS) + 0.5) / _CHAINS * weights.sum()
    chosen, counts = np.unique(np.searchsorted(np.cumsum(weights), marks), return_counts=True)
    share = min(1, effort * max(1, _CHEAP_BELOW / n) ** 3)
    sweeps_per_chain = math.ceil(share * _SWEEPS_IF_LARGE)
    most_swaps = round(n * max(share, _LEAST_SWAPS_IF_LARGE))
    if n <= LARGE:
        sweeps_per_chain = max(_FEWEST_SWEEPS, round(share * _SWEEPS))
        most_swaps = max(_FEWEST_SWAPS_PER_ITEM * n, round(share * n * n))
    probabilities = np.zeros((n, n))
    for index, count in zip(chosen, counts):
        walk = Walk(single, starts[index], rng)
        sweeps = count * sweeps_per_chain
        walk.run(np.full(sweeps, temperature), sweeps=1, swaps=most_swaps)
        probabilities += walk.visits * (count / _CHAINS / sweeps)
    return probabilities


def ranked_labels(probabilities: NDArray, chosen: NDArray, k: int) -> NDArray:
    """... x items x k: the chosen label, then the next best; -1 where no other is plausible."""
    is_chosen = chosen[..., None] == np.arange(probabilities.shape[-1])
    ranking = np.where(is_chosen, np.inf, probabilities)
    labels = []
    for _ in range(min(k, ranking.shape[-1])):
        best = ranking.argmax(axis=-1, keepdims=True)
        labels.append(np.where(np.take_along_axis(ranking, best, axis=-1) > 0, best, -1))
        np.put_along_axis(ranking, best, 0, axis=-1)
    return np.concatenate(labels, axis=-1)


def noise_temperature(ours: NDArray, theirs: NDArray, log_matches: float) -> float:
    """The score difference that changes the odds by e, for two matched, standardised matrices.

    `log_matches` is the logarithm of the number of matches that were searched.
    """
    n = len(ours)
    n_pairs = max(np.count_nonzero(ours * theirs) / 2, 1)
    fit = min(np.vdot(ours, theirs) / math.sqrt(np.vdot(ours, ours) * np.vdot(theirs, theirs)), 1)
    # Noise alone explains about `chance`; the further a fit lies above that, the less is luck.
    explained = information(fit)
    chance = 2 * log_matches / n_pairs
    unexplained = math.exp(chance * min(1, chance / max(explained, _LEAST_INFORMATION)) - explained)
    if fit <= 0 or unexplained >= _ALL_NOISE:
        return _UNINFORMED_TEMPERATURE * n
    residual = ours - fit * theirs
    signal = theirs - theirs.mean(axis=0)
    aligned = (residual.astype(np.float32) @ signal.T.astype(np.float32)).ravel()
    expected = np.vdot(residual, residual) * np.vdot(signal, signal) / n
    redundancy = max(float(aligned @ aligned) / max(expected, _TINY), 1)
    return max(redundancy * unexplained / math.sqrt(1 - unexplained), _LEAST_TEMPERATURE * n)
