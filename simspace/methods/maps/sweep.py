"""Visiting every sphere. A sphere is just another region, so batches go to the same methods."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from simspace.methods.maps.spheres import Spheres
from simspace.methods.parallel import Progress, batches, in_parallel

_BATCH_VALUES = 4e5
"""Values gathered for one batch of spheres. Memory does not grow with the number of centres."""
_FEWEST_SPHERES = 4
_MOST_SPHERES = 512
"""A batch is large enough to hide Python's overhead, and small enough for threads to share."""


@dataclass(frozen=True)
class Sweep:
    """The spheres to visit, and how."""

    spheres: Spheres
    n_threads: int | None = None
    progress: Progress | None = None

    def __call__(
        self, work: Callable[[NDArray], NDArray], per_voxel: int, per_sphere: int = 0
    ) -> NDArray:
        """A row for each sphere, from `work` on batches of `Spheres.members`.

        `per_voxel` and `per_sphere` count the values that `work` holds, and so size the batches.
        """
        rows = np.empty(0)
        lock = Lock()

        def fill(batch: slice) -> None:
            nonlocal rows
            found = work(self.spheres.members(batch))
            with lock:
                if not len(rows):  # the first batch to finish gives the shape and type
                    rows = np.empty((len(self.spheres), *found.shape[1:]), found.dtype)
            rows[batch] = found

        size = self._batch_size(per_voxel, per_sphere)
        in_parallel(fill, batches(len(self.spheres), size), self.n_threads, self.progress)
        return rows

    def _batch_size(self, per_voxel: int, per_sphere: int) -> float:
        width = self.spheres.members(slice(0, 1)).shape[1]
        values = max(width * per_voxel + per_sphere, 1)
        return max(min(_MOST_SPHERES, _BATCH_VALUES / values), _FEWEST_SPHERES)
