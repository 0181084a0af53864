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

from simspace.lazy_matrices import MatrixStack, region_pieces, selected
from simspace.methods.demoss.assignments import (
    Decoded,
    Request,
    decode,
    enumerable,
    enumerated,
    predecessors,
)
from simspace.methods.inference import (
    TESTS_OFF,
    Significance,
    log_orders,
    relabellings,
    significance,
    too_few,
    untested,
)
from simspace.methods.matching.objective import standardised
from simspace.methods.parallel import batches, in_parallel
from simspace.methods.symmetric import pairs, unit

_RERUN_LIMIT = 4e6 * math.factorial(8)
"""Labellings that a rerun null may try: under a minute's work."""
_RERUN_IN_DOUBLE = 1e5 * math.factorial(8)
_MATCHES_PER_JOB = 2048
_FEWEST_SCORED = 4
"""With fewer conditions, not even a perfect score is significant for one participant."""
_MOST_TERMS = 40
"""Of an alternating series that shrinks factorially, so that later terms change no digit."""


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
    """The name of the null that `test` used."""


def score(
    stack: MatrixStack, decoded: Decoded, request: Request, n_permutations: int, against_model: bool
) -> dict[str, Score]:
    """Score items, and the top k and categories if the request has them."""
    kinds = ["item"]
    if request.top_k > 1:
        kinds.append("top_k")
    if request.classes is not None:
        kinds.append("category")
    n_scored = decoded.scored.sum(axis=2)
    tests = _group_tests(stack, decoded, request, kinds, n_permutations, against_model)
    scores = {}
    for kind in kinds:
        n_correct, guesses = _counts(decoded, kind, request.classes)
        expected = (guesses / np.maximum(n_scored, 1)).sum(axis=0)
        total = np.where(n_scored.any(axis=0), n_scored.sum(axis=0), np.nan)
        participant_p = np.full(n_correct.shape, np.nan)
        if kind == "item":
            testable = n_scored >= _FEWEST_SCORED
            counts = np.array([n_correct, guesses, n_scored])[:, testable].T.tolist()
            participant_p[testable] = [fixed_points_p(*own) for own in counts]
        test, null = tests[kind]
        scores[kind] = Score(
            n_correct=n_correct,
            n_scored=n_scored,
            participant_p=participant_p,
            accuracy=n_correct.sum(axis=0) / total,
            chance=expected / total,
            test=test,
            null=null,
        )
    return scores


def _group_tests(
    stack: MatrixStack,
    decoded: Decoded,
    request: Request,
    kinds: list[str],
    n_permutations: int,
    against_model: bool,
) -> dict[str, tuple[Significance, str]]:
    """Each score's test, and the name of its null."""
    n_participants, n_regions, n = decoded.scored.shape
    if not n_permutations:
        return dict.fromkeys(kinds, (untested(n_regions, TESTS_OFF), ""))
    rng = np.random.default_rng(request.seed)
    n_scored = decoded.scored.sum(axis=2)
    # People who share a geometry make the same mistakes against a model, so they share its null.
    orders = relabellings(rng, n_permutations, 1 if against_model else n_participants, n)
    orders = np.broadcast_to(orders, (n_permutations, n_participants, n))
    present = (n_scored > 0).sum(axis=0)
    free = np.minimum(present, 1) if against_model else present - 1
    log_distinct = free * np.array([log_orders(size) for size in n_scored.max(axis=0)])
    reasons = too_few(log_distinct, "participants or conditions")

    def total(decoded: Decoded, kind: str) -> NDArray:
        return _counts(decoded, kind, request.classes)[0].sum(axis=0)

    tests = {}
    n_matches = n_permutations * n_participants * n_regions
    if enumerable(stack, request) and can_rerun(n_matches, n) and not against_model:
        for kind, null in _rerun(np.asarray(stack), decoded, orders, request).items():
            if kind in kinds:
                tests[kind] = significance(total(decoded, kind), null, reasons), "rerun"
    if left := [kind for kind in kinds if kind not in tests]:
        if against_model:
            name = "shared relabelling"
        else:
            name = "sequential"
            decoded = _sequential(stack, decoded, request)
        for kind in left:
            nulls = [
                _relabelled_counts(_hits(own, kind, request.classes), own.scored, orders)
                for own in _pieces(decoded)
            ]
            tests[kind] = significance(total(decoded, kind), np.hstack(nulls), reasons), name
    return tests


def _sequential(stack: MatrixStack, from_all_others: Decoded, request: Request) -> Decoded:
    """Everyone decoded from those before them, who for the last are all the others."""
    earlier = vars(decode(selected(stack, slice(-1)), predecessors, request))
    last = vars(from_all_others)
    return Decoded(**{name: np.concatenate([earlier[name], last[name][-1:]]) for name in last})


def can_rerun(n_matches: int, n_conditions: int) -> bool:
    """Whether so many small matches are affordable, over all permutations."""
    return n_matches * math.factorial(n_conditions) <= _RERUN_LIMIT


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
        for j in range(n_correct, min(n_guesses, n_correct + _MOST_TERMS) + 1)
    )
    return max(float(tail), float(np.finfo(float).tiny))


def _pieces(decoded: Decoded) -> list[Decoded]:
    """Of so few regions that their hits are small."""
    shape = decoded.scored.shape
    return [decoded.of(part) for part in region_pieces((*shape, shape[-1]), itemsize=1)]


def _counts(decoded: Decoded, kind: str, classes: NDArray | None) -> NDArray:
    """2 x participants x regions: the items that are right, and the labels that would count."""
    counts = []
    for own in _pieces(decoded):
        hits = _hits(own, kind, classes)
        counts.append([np.einsum("grii->gr", hits, dtype=np.int64), hits.sum(axis=(2, 3))])
    return np.concatenate(counts, axis=2)


def _hits(decoded: Decoded, kind: str, classes: NDArray | None) -> NDArray:
    """hits[g, r, i, x]: whether item i would count as right if its true label were x."""
    labels = np.arange(decoded.scored.shape[-1])
    guesses = decoded.assignments[..., None]
    if kind == "category" and classes is not None:
        hits = (classes[guesses] == classes) & (guesses >= 0)
    elif kind == "top_k":
        hits = guesses == labels
        for place in range(1, decoded.candidates.shape[-1]):
            hits |= decoded.candidates[..., place, None] == labels
    else:
        hits = guesses == labels
    return hits & decoded.scored[..., :, None] & decoded.scored[..., None, :]


def _relabelled_counts(hits: NDArray, scored: NDArray, orders: NDArray) -> NDArray:
    """Permutations x regions: the total score if true labels are shuffled within participants."""
    from scipy.sparse import csr_array

    n_permutations, _, n = orders.shape
    counts = np.zeros((n_permutations, hits.shape[1]))
    for g, by_region in enumerate(scored):
        own = np.flatnonzero(by_region.any(axis=0))
        if not len(own):
            continue
        truths = orders[:, g][np.isin(orders[:, g], own)].reshape(n_permutations, -1)
        # Each row picks out, from the flattened hits, every item's shuffled true label.
        columns = (own * n + truths).ravel()
        row_starts = np.arange(0, truths.size + 1, len(own))
        ones = np.ones(truths.size, np.int16)
        picks = csr_array((ones, columns, row_starts), shape=(n_permutations, n * n))
        counts += picks @ hits[g].reshape(-1, n * n).T
    return counts


def _rerun(
    stack: NDArray, decoded: Decoded, orders: NDArray, request: Request
) -> dict[str, NDArray]:
    """Permutations x regions totals, after relabelling everyone and decoding again."""
    n_permutations, n_participants, n = orders.shape
    items, categories = np.zeros((2, n_permutations, stack.shape[1]))

    # Single precision has a kernel of its own, which little work would not repay compiling.
    n_matches = n_permutations * n_participants * stack.shape[1]
    is_long = n_matches * math.factorial(n) > _RERUN_IN_DOUBLE
    precision = np.float32 if is_long else np.float64

    def run(job: tuple[int, slice]) -> None:
        region, batch = job
        who = np.flatnonzero(decoded.scored[:, region, 0])
        if len(who) < 2:
            return
        order = orders[batch][:, who]
        matrices = stack[who, region]
        spreads = np.std(pairs(matrices), axis=1)[:, None, None]
        starts = n * n * np.arange(len(who))[:, None, None]
        places = starts + n * order[..., None] + order[:, :, None]  # among all the flat entries
        ours = standardised(matrices).astype(precision).take(places)
        # The others' mean, but for its level and scale, which no correlation depends on.
        weighted = ours * (spreads / spreads.mean()).astype(precision)
        others = weighted.sum(axis=1, keepdims=True) - weighted
        others = unit(others.reshape(-1, n * n)) * math.sqrt(n * (n - 1))
        matches, _ = enumerated(ours.reshape(-1, n, n), others.reshape(-1, n, n))
        matches = matches.reshape(order.shape)
        items[batch, region] = (matches == np.arange(n)).sum(axis=(1, 2))
        if request.classes is not None:
            categories[batch, region] = (request.classes[matches] == request.classes).sum((1, 2))

    parts = batches(n_permutations, _MATCHES_PER_JOB / n_participants)
    jobs = [(region, batch) for region in range(stack.shape[1]) for batch in parts]
    in_parallel(run, jobs, request.n_threads, request.progress)
    return {"item": items, "category": categories}
