"""Matching as a quadratic assignment problem, with anchors, gaps and unpartnered conditions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simspace.methods.symmetric import pairs, reordered, unit

_FORBIDDEN = -1e3
"""For each item, far more than a match could gain from it."""
_NO_SPREAD = 1e-150


@dataclass(frozen=True)
class Objective:
    """Maximise sum(layers, i < j) items[l, i, j] labels[l, p[i], p[j]] + sum(i) linear[i, p[i]].

    Every layer is symmetric with a zero diagonal.
    """

    items: NDArray
    labels: NDArray
    linear: NDArray

    @property
    def size(self) -> int:
        return len(self.linear)

    @property
    def allowed(self) -> NDArray:
        """Items x labels: every pair but those of two placeholders."""
        return self.linear > _FORBIDDEN / 2 * self.size

    def score(self, match: NDArray) -> float:
        relabelled = reordered(self.labels, match)
        between = np.einsum("lij,lij->", self.items, relabelled, dtype=np.float64) / 2
        return float(between + self.linear[np.arange(self.size), match].sum(dtype=np.float64))

    def gains(self, match: NDArray) -> NDArray:
        """gains[i, x]: what item i would add with label x, if the others kept theirs."""
        return self.linear + (self.items @ self.labels.take(match, axis=1)).sum(axis=0)

    def restricted(self, items: NDArray, labels: NDArray) -> "Objective":
        """The same objective on these items and labels, in this order."""
        return Objective(
            reordered(self.items, items),
            reordered(self.labels, labels),
            self.linear.take(items, axis=0).take(labels, axis=1),
        )

    def anchored(self, items: NDArray, labels: NDArray) -> "Objective":
        """Move the pairs that involve these known matches into the linear term."""
        known = (self.items[:, :, items] @ self.labels[:, labels, :]).sum(axis=0)
        return Objective(self.items, self.labels, self.linear + known)

    def in_single_precision(self) -> "Objective":
        parts = (self.items, self.labels, self.linear)
        return Objective(*(np.ascontiguousarray(part, np.float32) for part in parts))


def standardised(matrices: NDArray) -> NDArray:
    """Off-diagonal entries with mean 0 and variance 1, and a zero diagonal. Constants give 0."""
    n = matrices.shape[-1]
    off_diagonal = 1 - np.eye(n)
    centred = matrices * off_diagonal
    centred -= centred.sum(axis=(-2, -1), keepdims=True) / (n * (n - 1))
    centred *= off_diagonal
    spread = np.sqrt(np.einsum("...ij,...ij->...", centred, centred) / (n * (n - 1)))
    centred /= np.maximum(spread, _NO_SPREAD)[..., None, None]
    return centred


def complete_objective(unlabelled: NDArray, reference: NDArray) -> Objective:
    """The score is the correlation times the number of pairs."""
    linear = np.zeros(reference.shape)
    return Objective(standardised(unlabelled)[None], standardised(reference)[None], linear)


def partial_objective(unlabelled: NDArray, reference: NDArray, overlap: int) -> Objective:
    """Match exactly `overlap` items, between matrices that are already on one scale.

    Each matched pair of observed entries earns 1 - (a - b)^2 / 2, which like a correlation is 0
    on average for unrelated entries. Missing entries are NaN. Both sides are padded with
    placeholders, which earn nothing and may not match each other.
    """
    size = len(unlabelled) + len(reference) - overlap
    linear = np.zeros((size, size))
    linear[len(unlabelled) :, len(reference) :] = _FORBIDDEN * size
    # The three layers' products are a b, (1 - a^2) / 2 and (1 - b^2) / 2, which sum to that.
    a, a_alone, a_seen = _padded_terms(unlabelled, size)
    b, b_alone, b_seen = _padded_terms(reference, size)
    return Objective(np.stack([a, a_alone, a_seen]), np.stack([b, b_seen, b_alone]), linear)


def _padded_terms(matrix: NDArray, size: int) -> NDArray:
    """Each observed entry a as a, (1 - a^2) / 2 and 1, with zeros everywhere else."""
    seen = np.isfinite(matrix) & ~np.eye(len(matrix), dtype=bool)
    terms = np.where(seen, [matrix, (1 - matrix**2) / 2, np.ones_like(matrix)], 0.0)
    padding = (0, size - len(matrix))
    return np.pad(terms, ((0, 0), padding, padding))


def paired_entries(unlabelled: NDArray, reference: NDArray, match: NDArray) -> NDArray:
    """The off-diagonal entries that `match` lines up, as 2 x pairs. -1 means no partner."""
    kept = np.flatnonzero(match >= 0)
    ours, theirs = reordered(unlabelled, kept), reordered(reference, match[kept])
    entries = np.stack([pairs(ours), pairs(theirs)])
    known = np.isfinite(entries).all(axis=0)
    return entries if known.all() else entries.compress(known, axis=1)


def matched_correlation(unlabelled: NDArray, reference: NDArray, match: NDArray) -> float:
    return paired_correlation(paired_entries(unlabelled, reference, match))


def paired_correlation(entries: NDArray) -> float:
    """Of `paired_entries`. NaN unless both sides vary."""
    if entries.shape[1] < 2 or not np.ptp(entries, axis=1).all():
        return float("nan")
    ours, theirs = unit(entries - entries.mean(axis=1, keepdims=True))
    return float(np.clip(ours @ theirs, -1, 1))
