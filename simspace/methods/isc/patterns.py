"""Each person's spatial pattern against the others' mean pattern at the same moment."""

import numpy as np
from numpy.typing import NDArray

from simspace.methods.averages import mean_over
from simspace.methods.isc.over_time import correlation


class PatternSums:
    """Sums over the voxels of some regions, each people x time x regions. `kept` is people x time.

    Voxels are added in pieces, so a region of any size fits in memory.
    """

    def __init__(self, kept: NDArray, n_regions: int) -> None:
        self.kept = kept
        self.sizes = np.zeros(n_regions, np.float32)
        self.own, self.squares, self.with_total = np.zeros((3, *kept.shape, n_regions), np.float32)

    def add(self, series: NDArray, membership: NDArray) -> None:
        """`series` is 0 where it is not kept, and `membership` voxels x regions of 0 and 1."""
        total = series.sum(axis=0)
        self.sizes += membership.sum(axis=0)
        for person, own in enumerate(series):
            self.own[person] += own @ membership
            self.squares[person] += (own * own) @ membership
            self.with_total[person] += (own * total) @ membership

    def correlations(self) -> NDArray:
        """People x regions: the mean over time. A correlation needs only the others' sum."""
        total, total_squares = self.own.sum(axis=0), self.with_total.sum(axis=0)
        is_shared = self.kept & (self.kept.sum(axis=0) > 1)
        means = np.empty((len(self.own), len(self.sizes)))
        for person, times in enumerate(is_shared):
            own, squares = self.own[person, times], self.squares[person, times]
            with_total = self.with_total[person, times]
            values = correlation(
                n=self.sizes,
                x=own,
                y=total[times] - own,
                xx=squares,
                yy=total_squares[times] - 2 * with_total + squares,
                xy=with_total - squares,
            )
            means[person] = mean_over(values)
        return means
