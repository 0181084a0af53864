"""A participant's distances once the amplitude of a single pattern is taken out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from simspace.lazy_matrices import StoredMatrices, empty_matrices
from simspace.methods.parallel import in_parallel
from simspace.methods.similarity.distances import region_distances
from simspace.methods.similarity.sampling import columns_of, evenly_spaced
from simspace.methods.statis.amplitude import AmplitudeModel
from simspace.stages.participant.measure import trials_of
from simspace.values import TrialPatterns

_FEWEST_VOXELS = 2
"""One voxel has nothing but an amplitude."""


def beyond_amplitude(
    found: TrialPatterns,
    regions: Sequence[NDArray],
    trials: NDArray,
    noise: NDArray,
    n_threads: int | None = 1,
) -> NDArray | StoredMatrices:
    """Crossnobis distances among these trials, for each region's columns.

    `noise` is the conditions' noise covariance. Other distances have none, and get empty matrices.
    """
    if not len(noise):
        return np.zeros((len(regions), 0, 0), np.float32)
    cells = trials_of(found).only(trials).by_run()
    model = AmplitudeModel(cells.present, noise, cells.pooling.precisions)
    runs = np.unique(found.runs[trials], return_inverse=True)[1]
    conditions = np.unique(found.conditions[trials], return_inverse=True)[1]

    def measure(columns: NDArray) -> NDArray:
        if len(columns) < _FEWEST_VOXELS:
            return np.full(noise.shape, np.nan)
        # A large region is sampled, because its patterns are copied.
        columns = columns[evenly_spaced(len(columns), 2 * cells.voxels_at_once)]
        patterns = found.patterns.take(columns, axis=1).astype(np.float64)
        means = cells.means(patterns)
        products = cells.pooling.cross_validated(means[None])[0]
        patterns[trials] = model.residuals(means, products)[:, runs, conditions].T
        samples = columns_of(found.estimation.noise, columns) if found.estimation else None
        everything = np.arange(len(columns))
        return region_distances(patterns, everything, cells, "crossnobis", samples, np.float32)

    matrices = empty_matrices((len(regions), *noise.shape), np.float32)

    def fill(at: int) -> None:
        matrix = measure(regions[at])
        matrices[at] = (matrix + matrix.T) / 2

    in_parallel(fill, range(len(regions)), n_threads)
    return matrices
