"""Deciding how many conditions two matrices share."""

import math

import numpy as np
from numpy.typing import NDArray

from simspace.methods.matching.objective import paired_correlation, paired_entries

MIN_OVERLAP = 4
_LEAST_UNEXPLAINED = 1e-9
"""Keeps the information in a perfect fit finite."""
_ITEMS_PER_REMOVAL = 100
"""Large matches lose one item in this many at each step, to keep the steps few."""


def log_matches(n_items: int, n_labels: int, overlap: int) -> float:
    """The logarithm of the number of ways to pair `overlap` items with labels."""
    return math.log(math.comb(n_items, overlap) * math.perm(n_labels, overlap))


def information(fit: float) -> float:
    """-log(1 - r^2): twice what each pair of entries says, when they correlate by `fit`."""
    return -math.log(max(1 - fit**2, _LEAST_UNEXPLAINED))


def evidence(unlabelled: NDArray, reference: NDArray, match: NDArray) -> float:
    """The information that a match explains, less the information needed to state it."""
    pairs = paired_entries(unlabelled, reference, match)
    fit = paired_correlation(pairs)
    if pairs.shape[1] < 3 or math.isnan(fit):
        return -math.inf
    explained = pairs.shape[1] / 2 * information(max(fit, 0))
    return explained - log_matches(len(unlabelled), len(reference), int((match >= 0).sum()))


def best_supported_size(
    unlabelled: NDArray, reference: NDArray, match: NDArray
) -> tuple[float, int]:
    """Unmatch the worst item again and again; return the most evidence met, and at what size."""
    match = match.copy()
    best = (-math.inf, int((match >= 0).sum()))
    while len(kept := np.flatnonzero(match >= 0)) >= MIN_OVERLAP:
        best = max(best, (evidence(unlabelled, reference, match), len(kept)))
        errors = unlabelled[np.ix_(kept, kept)] - reference[np.ix_(match[kept], match[kept])]
        np.fill_diagonal(errors, 0)
        n_removed = max(1, len(kept) // _ITEMS_PER_REMOVAL)
        worst = np.argsort(-np.nanmean(errors**2, axis=1))[:n_removed]
        match[kept[worst]] = -1
    return best
