"""Searchlight maps of how well participants agree."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from simspace.methods.demoss.assignments import Request, decode, leave_one_out
from simspace.methods.inference import share_at_least
from simspace.methods.inference.permutations import log_relabellings, too_few
from simspace.methods.inference.shared_orders import shared_orders
from simspace.methods.inference.uneven_noise import agreement_spread, pooled_noise
from simspace.methods.maps.participant import RunPatterns, sphere_distances
from simspace.methods.maps.sweep import Sweep
from simspace.methods.matching.enumeration import MAX_ENUMERATED
from simspace.methods.similarity.sampling import evenly_spaced
from simspace.methods.statis.agreement import mean_rv
from simspace.methods.symmetric import scalar_products

_LARGER_BATCHES = 32
"""Batches this many times the usual size share the cost of setting up each relabelling."""
_LEAST_SPREAD = 1e-6
"""Keeps a sphere finite when relabelling does not change its agreement."""
_TIE = 1e-3
"""Standardised scores this close are equal, as they were summed in single precision."""


def group_maps(
    sources: Sequence[RunPatterns],
    n_permutations: int,
    seed: int,
    sweep: Sweep,
    demoss: bool = True,
) -> dict[str, NDArray]:
    """STATIS agreement with its family-wise p, and DEMOSS accuracy where it can be enumerated.

    The test uses each sphere's mean RV coefficient above its expectation under relabelling.
    """
    n_conditions = sources[0].n_conditions
    decodable = demoss and 3 <= n_conditions <= MAX_ENUMERATED
    shared = shared_orders(np.random.default_rng(seed), n_permutations, len(sources), n_conditions)
    maxima = np.full(n_permutations, -np.inf)
    lock = Lock()

    def work(members: NDArray) -> NDArray:
        stack = np.stack([sphere_distances(source, members) for source in sources])
        rv = mean_rv(scalar_products(stack), shared)
        excess = (rv - rv.mean(axis=0)) / (rv.std(axis=0) + _LEAST_SPREAD)
        with lock:
            np.fmax(maxima, np.fmax.reduce(excess[1:], axis=1), out=maxima)
        accuracy = _demoss_accuracy(stack) if decodable else np.full(len(members), np.nan)
        return np.column_stack([rv[0], excess[0], accuracy])

    per_voxel = max(source.per_voxel for source in sources) // _LARGER_BATCHES
    per_sphere = len(sources) * n_conditions**2 // _LARGER_BATCHES
    rv, excess, accuracy = sweep(work, per_voxel, per_sphere).T
    maps = {"agreement": rv}
    log_distinct = (len(sources) - 1) * log_relabellings(n_conditions)
    if n_permutations and not too_few(log_distinct, "conditions").item():
        maps["agreement_p"] = share_at_least(excess, maxima * _spread(sources, len(excess)), _TIE)
    if decodable:
        maps["demoss"] = accuracy
    return maps


def _demoss_accuracy(stack: NDArray) -> NDArray:
    """For each sphere of participants x spheres x conditions x conditions."""
    stack = stack.astype(np.float64)
    decoded = decode(stack, leave_one_out, Request(n_threads=1))
    correct = (decoded.assignments == np.arange(stack.shape[-1])).sum(axis=(0, 2))
    scored = decoded.scored.sum(axis=(0, 2))
    return correct / np.where(scored, scored, np.nan)


def _spread(sources: Sequence[RunPatterns], n_voxels: int) -> float:
    """How much wider than its permutations uneven noise makes the null."""
    if sources[0].distance != "crossnobis":
        return 1.0
    sample = np.arange(n_voxels)[evenly_spaced(n_voxels)]
    noise = [source.noise(sample) for source in sources]
    return agreement_spread(pooled_noise(np.array(noise)))
