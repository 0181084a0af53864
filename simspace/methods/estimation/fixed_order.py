"""Noise that ties the same classes together in every run, as it does under a fixed order."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def null_widening(covariances: Sequence[NDArray], codes: Sequence[NDArray]) -> float:
    """How much more the products between runs scatter than under permutations within runs.

    Each run has a covariance of its patterns' noise, and a class code for each. With R the
    correlations of a run's centred class means, the products have the variance tr(R R') for each
    pair of runs. Permutations give what uncorrelated classes would.
    """
    n_classes = max(own.max() for own in codes) + 1
    actual, permuted = _BetweenRuns(n_classes), _BetweenRuns(n_classes)
    for covariance, own in zip(covariances, codes):
        classes, members = np.unique(own, return_inverse=True)
        if len(classes) > 1:
            identity = np.eye(len(classes))
            averager = identity[members] / np.bincount(members)
            actual.add(classes, averager.T @ covariance @ averager)
            permuted.add(classes, identity)
    return float(np.sqrt(max(actual.products / permuted.products, 1))) if permuted.products else 1.0


class _BetweenRuns:
    """Sums tr(R R') over the pairs of runs."""

    def __init__(self, n_classes: int) -> None:
        self.earlier = np.zeros((n_classes, n_classes))
        self.products = 0.0

    def add(self, classes: NDArray, covariance: NDArray) -> None:
        centred = covariance - covariance.mean(axis=0)
        centred -= centred.mean(axis=1, keepdims=True)
        scales = np.sqrt(np.diag(centred))
        correlations, cells = centred / np.outer(scales, scales), np.ix_(classes, classes)
        self.products += np.vdot(self.earlier[cells], correlations)
        self.earlier[cells] += correlations
