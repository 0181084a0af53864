"""Reading runs in blocks of usable volumes x locations, after a first look at some of them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simspace.io.series import Scaling, Series, in_blocks
from simspace.methods.estimation.streaming import SAMPLED_VOXELS
from simspace.methods.similarity.sampling import evenly_spaced
from simspace.stages.participant.runs import ModelledRun

_MOST_KEPT_BYTES = 2e9
"""Of inflated volumes that wait on disk, so that a compressed run is inflated only once."""


class RunReader:
    def __init__(self, locations: NDArray, scratch: Path, read_ahead: bool) -> None:
        self.locations, self.scratch, self.read_ahead = locations, scratch, read_ahead
        self._waiting: dict[int, tuple[np.dtype, Scaling]] = {}

    def sample(self, index: int, runs: Sequence[ModelledRun]) -> NDArray:
        """The voxels that `accumulate` samples."""
        timeline = runs[index].timeline
        series = Series(timeline.run.bold)
        sampled = evenly_spaced(len(self.locations), SAMPLED_VOXELS)
        n_volumes = sum(run.timeline.kept.sum() for run in runs[: index + 1])
        stored_as = series.stored_type()
        fits = n_volumes * len(self.locations) * stored_as.itemsize <= _MOST_KEPT_BYTES
        if not (fits and series.path.endswith((".gz", ".gii"))):
            samples = list(series.stored_volumes(self.locations[sampled], timeline.kept))
        else:
            samples = []
            with self._path(index).open("wb") as stream:
                for volume in series.stored_volumes(self.locations, timeline.kept):
                    stream.write(volume.data)
                    samples.append(volume[sampled].copy())
            self._waiting[index] = (stored_as, series.scaled)
        return series.scaled(np.array(samples)).astype(np.float32)

    def blocks(self, index: int, run: ModelledRun) -> Iterator[NDArray]:
        kept = run.timeline.kept
        if index not in self._waiting:
            return Series(run.timeline.run.bold).blocks(self.locations, kept, self.read_ahead)
        return in_blocks(self._waiting_volumes(index), (int(kept.sum()), len(self.locations)))

    def _waiting_volumes(self, index: int) -> Iterator[NDArray]:
        stored_as, scaled = self._waiting[index]
        volume = np.empty(len(self.locations), stored_as)
        with self._path(index).open("rb") as stream:
            while stream.readinto(volume.view(np.uint8).data):
                yield scaled(volume)
        self._path(index).unlink()

    def _path(self, index: int) -> Path:
        return self.scratch / f"run-{index}.bin"
