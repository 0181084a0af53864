"""Matching many participants and regions to their templates, by the quickest sound route."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from simspace.lazy_matrices import MatrixStack, region_pieces
from simspace.methods.checks import is_constant
from simspace.methods.inference import log_orders
from simspace.methods.matching.confidence import noise_temperature, ranked_labels
from simspace.methods.matching.enumeration import MAX_ENUMERATED, enumerate_matches
from simspace.methods.matching.match import FEWEST_TO_MATCH, Overlap, match
from simspace.methods.matching.objective import matched_correlation, standardised
from simspace.methods.matching.posterior import exact_probabilities
from simspace.methods.matching.search import TIE_BREAK
from simspace.methods.parallel import Progress, batches, in_parallel, part_of
from simspace.methods.symmetric import reordered

MATCHES_AT_FULL_EFFORT = 24
_MATCHES_PER_JOB = 144
"""Enumerated together. Fewer are too quick to be worth threads."""
_WEIGHED_PER_JOB = 16
_COARSE_TIE_BREAK = 1e-4
"""Above the rounding of scores in single precision."""
_CONDITIONS_FOR_THREADS = 30
"""A search of no more conditions than this is too quick to be worth threads."""


@dataclass(frozen=True)
class Request:
    """How to decode and score. `top_k` of 0 skips confidence, which costs more than a match."""

    seed: int = 0
    anchors: tuple[int, ...] = ()
    overlap: Overlap = None
    top_k: int = 0
    effort: float = 1.0
    n_threads: int | None = None
    progress: Progress | None = None
    classes: NDArray | None = None


@dataclass(frozen=True)
class Decoded:
    """Arrays that start participants x regions. Correlations are NaN where nothing was decoded."""

    candidates: NDArray
    """Then conditions x k: the chosen label and the next best, or -1."""
    probabilities: NDArray
    scored: NDArray
    """Then conditions: those that the participant saw, and whose label was not given."""
    correlations: NDArray
    true_correlations: NDArray
    true_ranks: NDArray
    exact: NDArray
    n_starts: NDArray
    n_best: NDArray

    @property
    def assignments(self) -> NDArray:
        return self.candidates[..., 0]

    def of(self, regions: slice) -> "Decoded":
        """A view, through which they can be filled in."""
        return Decoded(**{name: array[:, regions] for name, array in vars(self).items()})


def leave_one_out(stack: NDArray) -> NDArray:
    """Each participant's template: the plain mean of the others' matrices, where they have one."""
    seen = np.isfinite(stack)
    values = np.where(seen, stack, 0)
    counts = seen.sum(axis=0) - seen
    return (values.sum(axis=0) - values) / np.where(counts, counts, np.nan)


def predecessors(stack: NDArray) -> NDArray:
    """Templates from the earlier participants alone."""
    seen = np.isfinite(stack)
    values = np.where(seen, stack, 0)
    counts = seen.cumsum(axis=0) - seen
    return (values.cumsum(axis=0) - values) / np.where(counts, counts, np.nan)


def enumerable(stack: MatrixStack, request: Request) -> bool:
    """Whether every matrix is small, and either whole or wholly missing."""
    if stack.shape[-1] > MAX_ENUMERATED or request.anchors or request.overlap is not None:
        return False
    gaps = np.isnan(np.asarray(stack))
    return bool(not gaps.any() or (gaps.any(axis=(-2, -1)) == gaps.all(axis=(-2, -1))).all())


def enumerated(ours: NDArray, theirs: NDArray) -> tuple[NDArray, NDArray]:
    """Best matches and true ranks for standardised matrices, with ties against the truth."""
    cost = _COARSE_TIE_BREAK if ours.dtype == np.float32 else TIE_BREAK
    return enumerate_matches(ours, theirs, -cost * np.eye(ours.shape[-1], dtype=ours.dtype))


def decode(
    stack: MatrixStack, templates_of: Callable[[NDArray], NDArray], request: Request
) -> Decoded:
    """Match participants x regions x conditions x conditions to templates.

    `templates_of` takes some regions of the stack, and gives what broadcasts to them.
    """
    shape = stack.shape[:2]
    n = stack.shape[-1]
    k = max(request.top_k, 1)
    decoded = Decoded(
        candidates=np.full((*shape, n, k), -1),
        probabilities=np.full((*shape, n, k), np.nan),
        scored=np.zeros((*shape, n), bool),
        correlations=np.full(shape, np.nan),
        true_correlations=np.full(shape, np.nan),
        true_ranks=np.full(shape, np.nan),
        exact=np.zeros(shape, bool),
        n_starts=np.zeros(shape, int),
        n_best=np.zeros(shape, int),
    )
    # Each of many searches gets a smaller share, so that a whole atlas stays affordable.
    share = min(1, MATCHES_AT_FULL_EFFORT / (shape[0] * shape[1]))
    for part in region_pieces(stack.shape):
        own = replace(request, progress=part_of(request.progress, part, shape[1]))
        matrices = stack[:, part]
        templates = templates_of(matrices)
        small = enumerable(matrices, request) and enumerable(templates, request)
        templates = np.broadcast_to(templates, matrices.shape)
        places = np.argwhere(~is_constant(matrices) & ~is_constant(templates))
        if small:
            _decode_together(matrices, templates, places, decoded.of(part), own)
        else:
            _decode_each(matrices, templates, places, decoded.of(part), own, share)
    return decoded


def _decode_together(
    stack: NDArray, templates: NDArray, places: NDArray, decoded: Decoded, request: Request
) -> None:
    n = stack.shape[-1]

    def run(batch: slice) -> None:
        at = tuple(places[batch].T)
        ours, theirs = standardised(np.array([stack[at], templates[at]]))
        matches, ranks = enumerated(ours, theirs)
        best = theirs[np.arange(len(ours))[:, None, None], matches[:, :, None], matches[:, None]]
        decoded.correlations[at] = np.einsum("pij,pij->p", ours, best) / (n * (n - 1))
        decoded.true_correlations[at] = np.einsum("pij,pij->p", ours, theirs) / (n * (n - 1))
        decoded.assignments[at] = matches
        decoded.true_ranks[at] = ranks
        decoded.scored[at] = True
        decoded.exact[at] = True
        if request.top_k:
            temperatures = [noise_temperature(*pair, log_orders(n)) for pair in zip(ours, best)]
            table = exact_probabilities(
                ours, theirs, np.zeros((n, n)), matches, np.array(temperatures)
            )
            labels = ranked_labels(table, matches, request.top_k)
            decoded.candidates[*at, :, :n] = labels
            decoded.probabilities[*at, :, :n] = np.take_along_axis(table, labels, axis=2)

    jobs = batches(len(places), _WEIGHED_PER_JOB if request.top_k else _MATCHES_PER_JOB)
    if len(jobs) == 1:
        run(jobs[0])
    else:
        in_parallel(run, jobs, request.n_threads, request.progress)


def _decode_each(
    stack: NDArray,
    templates: NDArray,
    places: NDArray,
    decoded: Decoded,
    request: Request,
    share: float,
) -> None:
    each = replace(request, effort=share * request.effort)
    n_threads: int | None = 1
    if share < 1:  # with few starts each, whole searches share the threads
        each, n_threads = replace(each, n_threads=1), request.n_threads

    def run(place: NDArray) -> None:
        at = (place[0], place[1])
        _decode_one(stack[at], templates[at], at, decoded, each)

    in_parallel(run, places, n_threads, request.progress)


def _decode_one(
    matrix: NDArray,
    template: NDArray,
    at: tuple[int, int],
    decoded: Decoded,
    request: Request,
) -> None:
    items, labels = (np.flatnonzero(np.isfinite(np.diag(m))) for m in (matrix, template))
    if min(len(items), len(labels)) < FEWEST_TO_MATCH:
        return
    ours, theirs = reordered(matrix, items), reordered(template, labels)
    truth = np.where(np.isin(items, labels), np.searchsorted(labels, items), -1)
    anchors = {int(i): int(truth[i]) for i in np.flatnonzero(np.isin(items, request.anchors))}
    anchors = {item: label for item, label in anchors.items() if label >= 0}
    overlap = request.overlap
    if isinstance(overlap, int):
        overlap = min(overlap, len(items), len(labels))
    found = match(
        ours,
        theirs,
        request.seed,
        anchors=anchors,
        overlap=overlap,
        allow_missing=True,
        effort=request.effort,
        n_threads=request.n_threads if len(items) > _CONDITIONS_FOR_THREADS else 1,
    )
    best = found.candidates(decoded.candidates.shape[-1])
    # An item with no partner keeps -1 in first place, ahead of the labels it might have.
    alone = found.permutation < 0
    best[alone] = np.roll(best[alone], 1, axis=1)
    best[alone, 0] = -1
    chances = np.where(best >= 0, np.take_along_axis(found.probabilities, best, axis=1), np.nan)
    chances[:, 0] = found.confidence
    decoded.candidates[at][items, : best.shape[1]] = np.where(best >= 0, labels[best], -1)
    decoded.probabilities[at][items, : best.shape[1]] = chances
    decoded.scored[at][np.delete(items, list(anchors))] = True
    decoded.correlations[at] = found.correlation
    decoded.true_correlations[at] = matched_correlation(ours, theirs, truth)
    decoded.exact[at] = found.exact
    decoded.n_starts[at] = found.n_starts
    decoded.n_best[at] = found.n_best
    if found.exact and (found.permutation == truth).all():
        decoded.true_ranks[at] = 1
