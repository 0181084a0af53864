"""Give labels to the conditions of one similarity matrix by matching it to another."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.errors import DataError
from simspace.methods.checks import checked_matrix, is_constant
from simspace.methods.labels import UNLABELLED, Labels
from simspace.methods.matching.confidence import (
    label_probabilities,
    noise_temperature,
    ranked_labels,
)
from simspace.methods.matching.objective import (
    Objective,
    complete_objective,
    matched_correlation,
    paired_correlation,
    paired_entries,
    partial_objective,
)
from simspace.methods.matching.overlap import (
    MIN_OVERLAP,
    best_supported_size,
    evidence,
    log_matches,
)
from simspace.methods.matching.search import Budget, Found, search
from simspace.methods.parallel import Progress, serial_blas
from simspace.methods.symmetric import pairs, reordered

Overlap = int | Literal["auto"] | None

FEWEST_TO_MATCH = 3
"""Two conditions have only one similarity."""
_FIRST_OVERLAPS = (1, 0.85, 0.7, 0.55)
"""The shares of the smaller matrix from which an estimate of the overlap sets out."""


@dataclass(frozen=True)
class Match:
    """The best labelling that was found.

    Attributes
    ----------
    permutation : ndarray of int, of shape (n_items,)
        Item ``i`` is the reference's item ``permutation[i]``, or has no partner if that is -1.
    correlation : float
        The Pearson correlation of the matched off-diagonal entries.
    exact : bool
        Whether no labelling correlates better, by proof.
    n_starts : int
        Independent starts of the heuristic search; 0 for an exact one.
    n_best : int
        How many of those starts reached the best value.
    probabilities : ndarray of shape (n_items, n_labels)
        Of each label for each item. What a row lacks of 1 is the chance of having no partner.
    labels : Labels
        The items, as `conditions`, and the `reference`'s.
    """

    permutation: NDArray
    correlation: float
    exact: bool
    n_starts: int
    n_best: int
    probabilities: NDArray
    labels: Labels = UNLABELLED

    @property
    def confidence(self) -> NDArray:
        """The probability that each item's answer is right, if the matrices are related at all."""
        chosen = self.probabilities[np.arange(len(self.permutation)), self.permutation]
        return np.where(self.permutation >= 0, chosen, 1 - self.probabilities.sum(axis=1))

    @property
    def partners(self) -> dict[Hashable, Hashable | None]:
        """Each item's partner in the reference, or None: by label, and by position without one."""
        n_items, n_labels = self.probabilities.shape
        items = self.labels.conditions or range(n_items)
        names = self.labels.reference or range(n_labels)
        return {item: names[at] if at >= 0 else None for item, at in zip(items, self.permutation)}

    def candidates(self, k: int) -> NDArray:
        """Items x k: the chosen label, then the next best; -1 where no other is plausible."""
        return ranked_labels(self.probabilities, self.permutation, k)


def match(
    unlabelled: ArrayLike,
    reference: ArrayLike,
    seed: int = 0,
    *,
    anchors: Mapping[int, int] | None = None,
    overlap: Overlap = None,
    allow_missing: bool = False,
    effort: float = 1.0,
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> Match:
    """`simspace.match`, on plain arrays."""
    ours = checked_matrix(unlabelled, "The unlabelled matrix", allow_missing)
    theirs = checked_matrix(reference, "The reference matrix", allow_missing)
    anchors = dict(anchors or {})
    _check_request(ours, theirs, anchors, overlap)
    rng = np.random.default_rng(seed)
    items, labels = _canonical_order(ours, rng), _canonical_order(theirs, rng)
    item_at, label_at = np.argsort(items), np.argsort(labels)
    known = sorted((item_at[item], label_at[label]) for item, label in anchors.items())
    task = _Task(
        ours=reordered(ours, items),
        theirs=reordered(theirs, labels),
        known_items=np.array([item for item, _ in known], int),
        known_labels=np.array([label for _, label in known], int),
        own=items[:, None] == labels,
        seed=seed,
    )
    with serial_blas():
        solution = task.solve(overlap, Budget(effort, n_threads, progress))
        probabilities = task.probabilities(solution, effort, rng)[item_at].take(label_at, axis=1)
        correlation = matched_correlation(task.ours, task.theirs, solution.best)
    return Match(
        permutation=np.where(solution.best >= 0, labels[solution.best], -1)[item_at],
        correlation=correlation,
        exact=solution.found.exact,
        n_starts=solution.found.n_starts,
        n_best=solution.found.n_best,
        probabilities=probabilities,
    )


def _check_request(
    ours: NDArray, theirs: NDArray, anchors: dict[int, int], overlap: Overlap
) -> None:
    for name, matrix in (("unlabelled", ours), ("reference", theirs)):
        if len(matrix) < FEWEST_TO_MATCH:
            raise DataError("Matching needs at least 3 conditions: 2 have only one similarity.")
        if is_constant(matrix):
            raise DataError(f"The {name} matrix is constant, so every labelling fits it equally.")
    inside = all(0 <= i < len(ours) and 0 <= x < len(theirs) for i, x in anchors.items())
    if not inside or len(set(anchors.values())) < len(anchors):
        raise DataError("Anchors must pair distinct items with distinct reference items, by index.")
    least = max(FEWEST_TO_MATCH, len(anchors))
    most = min(len(ours), len(theirs))
    if overlap not in (None, "auto", *range(least, most + 1)):
        raise DataError(f"The overlap must be 'auto' or from {least} to {most}, not {overlap}.")


def _canonical_order(matrix: NDArray, rng: np.random.Generator) -> NDArray:
    """An order that depends on the values alone, so the search cannot see the order given."""
    rows = np.where(np.isnan(matrix), 0, matrix)
    np.fill_diagonal(rows, 0)
    rows.sort(axis=1)
    rows *= np.sqrt(np.arange(1, len(rows) + 1))
    signature = rows.sum(axis=1)
    return np.lexsort((rng.random(len(rows)), signature))


@dataclass(frozen=True)
class _Solution:
    objective: Objective
    """What was searched: padded with placeholders, and without the anchors."""
    items: NDArray
    labels: NDArray
    found: Found
    best: NDArray


@dataclass(frozen=True)
class _Task:
    """Two matrices in their canonical orders, with the anchors between them."""

    ours: NDArray
    theirs: NDArray
    known_items: NDArray
    known_labels: NDArray
    own: NDArray
    """Items x labels: the pairs that were given at the same position, which lose ties."""
    seed: int

    def solve(self, overlap: Overlap, budget: Budget) -> _Solution:
        most = min(len(self.ours), len(self.theirs))
        if overlap == "auto":
            return self._estimating_overlap(most, budget)
        return self._with_overlap(overlap or most, budget)

    def _estimating_overlap(self, most: int, budget: Budget) -> _Solution:
        least = min(most, max(MIN_OVERLAP, len(self.known_items)))
        sizes = {max(least, round(most * share)) for share in _FIRST_OVERLAPS}
        tried = {size: self._with_overlap(size, budget) for size in sorted(sizes)}
        for _ in range(most):
            size = max(tried, key=lambda k: evidence(self.ours, self.theirs, tried[k].best))
            larger = min((k for k in tried if k > size), default=size)
            _, pruned = max(
                best_supported_size(*self._scaled(tried[k].best), tried[k].best)
                for k in (size, larger)
            )
            untried = {max(least, pruned), min(size + 1, most)} - set(tried)
            if not untried:
                break
            tried |= {k: self._with_overlap(k, budget) for k in sorted(untried)}
        return tried[size]

    def _with_overlap(self, overlap: int, budget: Budget) -> _Solution:
        complete = np.isfinite(self.ours).all() and np.isfinite(self.theirs).all()
        if complete and overlap == len(self.ours) == len(self.theirs):
            return self._search(complete_objective(self.ours, self.theirs), budget)
        # The matched entries' mean and spread are unknown until a first match suggests them.
        budget = replace(budget, effort=budget.effort / 2)
        first = self._search(partial_objective(*self._scaled(), overlap), budget)
        second = self._search(partial_objective(*self._scaled(first.best), overlap), budget)
        first_fit = matched_correlation(self.ours, self.theirs, first.best)
        second_fit = matched_correlation(self.ours, self.theirs, second.best)
        return first if first_fit > second_fit else second

    def _scaled(self, matched: NDArray | None = None) -> tuple[NDArray, NDArray]:
        """Both matrices as z-scores of all their entries, or of those that a match pairs."""
        sides = (self.ours, self.theirs)
        entries: Iterable[NDArray] = (own[np.isfinite(own)] for own in map(pairs, sides))
        if matched is not None:
            paired = paired_entries(*sides, matched)
            if np.isfinite(paired_correlation(paired)):
                entries = paired
        ours, theirs = ((side - own.mean()) / own.std() for side, own in zip(sides, entries))
        return ours, theirs

    def _search(self, whole: Objective, budget: Budget) -> _Solution:
        items = np.setdiff1d(np.arange(whole.size), self.known_items)
        labels = np.setdiff1d(np.arange(whole.size), self.known_labels)
        objective = whole
        if len(self.known_items):
            objective = whole.anchored(self.known_items, self.known_labels).restricted(
                items, labels
            )
        own = np.zeros((whole.size, whole.size), bool)
        own[: len(self.ours), : len(self.theirs)] = self.own
        found = search(objective, own[items].take(labels, axis=1), self.seed, budget)
        best = np.empty(whole.size, np.int64)
        best[self.known_items] = self.known_labels
        best[items] = labels[found.matches[0]]
        best = np.where(best < len(self.theirs), best, -1)[: len(self.ours)]
        return _Solution(objective, items, labels, found, best)

    def probabilities(
        self, solution: _Solution, effort: float, rng: np.random.Generator
    ) -> NDArray:
        n_known = len(self.known_items)
        kept = np.flatnonzero(solution.best >= 0)
        size = solution.objective.size + n_known
        table = np.zeros((size, size))
        table[self.known_items, self.known_labels] = 1
        if solution.objective.size:
            ours, theirs = self._scaled(solution.best)
            partners = solution.best[kept]
            aligned = np.stack([reordered(ours, kept), reordered(theirs, partners)])
            unused = np.isnan(aligned).any(axis=0) | np.eye(len(kept), dtype=bool)
            np.copyto(aligned, 0, where=unused)
            searched = log_matches(
                n_items=len(self.ours) - n_known,
                n_labels=len(self.theirs) - n_known,
                overlap=len(kept) - n_known,
            )
            temperature = noise_temperature(aligned[0], aligned[1], searched)
            table[np.ix_(solution.items, solution.labels)] = label_probabilities(
                solution.objective, solution.found, temperature, effort, rng
            )
        return table[: len(self.ours), : len(self.theirs)]
