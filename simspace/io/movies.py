"""A participant's denoised movie runs, stored so that a few voxels cost only their own bytes."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from simspace.io import archive
from simspace.io.results import archived
from simspace.values import Design, Regions, Voxels


@dataclass(frozen=True)
class MovieRun:
    """One run's clock. Runs of one name showed everyone the same thing."""

    name: str
    image: str
    """The name of its file, for messages."""
    times: NDArray
    """When each volume was acquired."""
    kept: NDArray
    """Marks the volumes that are neither censored nor trimmed."""
    nuisance: NDArray
    """Kept volumes x an orthonormal basis of what denoising removes."""
    scenes: tuple[str, ...] = ()
    spans: NDArray = field(default_factory=lambda: np.zeros((0, 2)))
    """Scenes x 2: when the response to each starts and ends."""

    @property
    def repetition_time(self) -> float:
        return float(np.median(np.diff(self.times)))


@dataclass(frozen=True)
class MovieSeries:
    participant: str
    voxels: Voxels
    regions: Regions
    """As they were given, whether or not their locations are usable."""
    runs: tuple[MovieRun, ...]
    series: NDArray
    """Voxels x volumes, run after run: z-scores in half precision, and NaN where not kept."""
    design: Design
    descriptions: dict[str, dict[str, str]]
    """For each further events column, each scene's value."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class SeriesResult:
    movie: MovieSeries = archived(
        "series", "Each voxel's denoised time series, z-scored within runs", bulky=("series",)
    )


class StoredMovie:
    """A published `MovieSeries`, whose `series` stays on disk."""

    _left_on_disk: ClassVar[tuple[str, ...]] = ("series",)

    def __init__(self, path: str) -> None:
        self.path = path
        self.about = archive.load(path, MovieSeries, without=self._left_on_disk)
        self._rows = archive.StoredRows(path, "series")

    def rows(self, columns: NDArray) -> NDArray:
        """The series of the voxels at these places among `about.voxels.locations`."""
        return self._rows.take(columns)
