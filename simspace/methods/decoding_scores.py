"""Scoring decoded labels, against nulls that respect the templates that participants share.

Leave-one-out scores are not independent, so where it is affordable the group null relabels
everyone and reruns the whole procedure. Elsewhere the test decodes each participant from the
earlier ones alone: under the null those scores are exactly independent, so relabelling needs no
new search.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from simspace.methods.decoding import Decoded, Request, decode, enumerable, enumerated, predecessors
from simspace.methods.inference import (
    TESTS_OFF,
    Significance,
    relabellings,
    significance,
    too_few,
    untested,
)
from simspace.methods.matching.problem import standardised
from simspace.methods.parallel import batches, in_parallel

_RERUN_LIMIT = 4e6 * math.factorial(8)
"""Labellings that a rerun null may try: about a minute's work."""


@dataclass(frozen=True)
class Score:
    n_correct: NDArray
    """Participants x regions, like `n_scored` and `participant_p`."""
    n_scored: NDArray
    participant_p: NDArray
    accuracy: NDArray
    """For each region, like `chance`."""
    chance: NDArray
    test: Significance
    null: str


def score(
    stack: NDArray, decoded: Decoded, request: Request, n_permutations: int, against_model: bool
) -> dict[str, Score]:
    """Score items, and the top k and categories if the request has them."""
    kinds = [
        "item",
        *["top_k"] * (request.top_k > 1),
        *["category"] * (request.classes is not None),
    ]
    n_participants, n_regions, n = decoded.scored.shape
    n_scored, rng = decoded.scored.sum(axis=2), np.random.default_rng(request.seed)
    # People who share a geometry make the same mistakes against a model, so they share its null.
    orders = relabellings(rng, n_permutations, 1 if against_model else n_participants, n)
    orders = np.broadcast_to(orders, (n_permutations, n_participants, n))
    free = np.minimum((n_scored > 0).sum(axis=0), 1) if against_model else (n_scored > 0).sum(0) - 1
    log_distinct = free * np.array([math.lgamma(size + 1) for size in n_scored.max(axis=0)])
    reasons = too_few(log_distinct, "participants or conditions")
    work = n_permutations * n_participants * n_regions * math.factorial(min(n, 20))
    rerun = enumerable(stack, request) and work <= _RERUN_LIMIT and not against_model
    sequential = decoded
    if n_permutations and not against_model and (not rerun or "top_k" in kinds):
        sequential = decode(stack, predecessors(stack), request)
    reruns = _rerun(stack, decoded, orders, request) if rerun and n_permutations else {}
    scores = {}
    for kind in kinds:
        hits = _hits(decoded, kind, request.classes)
        n_correct = np.einsum("grii->gr", hits, dtype=np.int64)
        expected = (hits.sum(axis=(2, 3)) / np.maximum(n_scored, 1)).sum(axis=0)
        total = np.where(n_scored.any(axis=0), n_scored.sum(axis=0), np.nan)
        if not n_permutations:
            test, null = untested(n_regions, TESTS_OFF), ""
        elif kind in reruns:
            test, null = significance(n_correct.sum(axis=0), reruns[kind], reasons), "rerun"
        else:
            tested = _hits(sequential, kind, request.classes)
            counts = _relabelled_counts(tested, sequential.scored, orders)
            test = significance(np.einsum("grii->r", tested, dtype=np.int64), counts, reasons)
            null = "shared relabelling" if against_model else "sequential"
        participant_p = np.full(n_correct.shape, np.nan)
        if kind == "item":
            for at in zip(*np.nonzero(n_scored > 3)):
                counted = (n_correct[at], np.count_nonzero(hits[at]), n_scored[at])
                participant_p[at] = fixed_points_p(*map(int, counted))
        accuracy = n_correct.sum(axis=0) / total
        scores[kind] = Score(
            n_correct, n_scored, participant_p, accuracy, expected / total, test, null
        )
    return scores


@lru_cache(maxsize=4096)
def fixed_points_p(n_correct: int, n_guesses: int, n_labels: int) -> float:
    """The chance that `n_correct` or more of `n_guesses` distinct labels are right by luck.

    >>> round(fixed_points_p(3, 8, 8), 3), round(fixed_points_p(4, 8, 8), 3)
    (0.08, 0.019)
    """
    if n_correct == 0:
        return 1.0
    tail = sum(
        Fraction((-1) ** (j - n_correct) * math.comb(j - 1, n_correct - 1), math.perm(n_labels, j))
        * math.comb(n_guesses, j)
        for j in range(n_correct, min(n_guesses, n_correct + 40) + 1)
    )
    return max(float(tail), float(np.finfo(float).tiny))


def _hits(decoded: Decoded, kind: str, classes: NDArray | None) -> NDArray:
    """hits[g, r, i, x]: whether item i would count as right if its true label were x."""
    labels = np.arange(decoded.scored.shape[-1])
    guesses = decoded.assignments[..., None]
    if kind == "category" and classes is not None:
        hits = (classes[guesses] == classes) & (guesses >= 0)
    elif kind == "top_k":
        hits = (decoded.candidates[..., None] == labels).any(axis=-2)
    else:
        hits = guesses == labels
    return hits & decoded.scored[..., :, None] & decoded.scored[..., None, :]


def _relabelled_counts(hits: NDArray, scored: NDArray, orders: NDArray) -> NDArray:
    """Permutations x regions: the total score if true labels are shuffled within participants."""
    from scipy.sparse import csr_array

    n_permutations, _, n = orders.shape
    counts = np.zeros((n_permutations, hits.shape[1]))
    for g, own in enumerate(np.flatnonzero(rows.any(axis=0)) for rows in scored):
        if len(own):
            truths = orders[:, g][np.isin(orders[:, g], own)].reshape(n_permutations, -1)
            starts = np.arange(0, truths.size + 1, len(own))
            picks = (np.ones(truths.size, np.int16), (own * n + truths).ravel(), starts)
            counts += csr_array(picks, (n_permutations, n * n)) @ hits[g].reshape(-1, n * n).T
    return counts


def _rerun(
    stack: NDArray, decoded: Decoded, orders: NDArray, request: Request
) -> dict[str, NDArray]:
    """Permutations x regions totals, after relabelling everyone and decoding again."""
    n_permutations, n_participants, n = orders.shape
    items, categories = np.zeros((2, n_permutations, stack.shape[1]))

    def run(job: tuple[int, slice]) -> None:
        region, batch = job
        who = np.flatnonzero(decoded.scored[:, region, 0])
        if len(who) < 2:
            return
        order = orders[batch][:, who]
        ours = stack[who, region][
            np.arange(len(who))[:, None, None], order[..., None], order[:, :, None]
        ]
        sides = (
            standardised(m).reshape(-1, n, n) for m in (ours, ours.sum(1, keepdims=True) - ours)
        )
        matches = enumerated(*sides)[0].reshape(order.shape)
        items[batch, region] = (matches == np.arange(n)).sum(axis=(1, 2))
        if request.classes is not None:
            categories[batch, region] = (request.classes[matches] == request.classes).sum((1, 2))

    parts = batches(n_permutations, 2048 / n_participants)
    jobs = [(region, batch) for region in range(stack.shape[1]) for batch in parts]
    in_parallel(run, jobs, request.n_threads, request.progress)
    return {"item": items, "category": categories}
