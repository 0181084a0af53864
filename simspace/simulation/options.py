"""What to simulate."""

import math
from dataclasses import dataclass, field
from typing import Any

from simspace.errors import UsageError
from simspace.limits import MAX_CONDITIONS, MAX_VOLUMES
from simspace.settings import flag


@dataclass(frozen=True)
class Timing:
    """A design's trials, in seconds."""

    duration: float
    interval: float
    """The shortest time between onsets."""
    jitter: float = 0.0
    """The most that is added to it at random."""


DESIGNS = {
    "block": Timing(duration=10.0, interval=36.0),
    "short-block": Timing(duration=8.0, interval=18.0),
    "slow": Timing(duration=3.0, interval=10.0),
    "rapid": Timing(duration=1.0, interval=3.0, jitter=3.0),
}

_MNI_VOXEL_SIZES = (2, 12)
"""In mm. Finer runs take gigabytes each, and coarser grids lose the smallest regions."""
_FEWEST_VOLUMES = 20
_MOVIE_TRS = (0.2, 10)
"""In seconds. Beyond these a run may miss the haemodynamic response altogether."""
_ELLIPSOID_ONLY = ("shape", "regions", "informative", "surfaces")
_TRIALS_ONLY = ("conditions", "repetitions", "design", "fixed_order")
_MOVIE_ONLY = ("volumes", "scenes", "overlap")


def _option(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True)
class Simulation:
    """Each field is a flag of `simspace-simulate`."""

    participants: int = _option(6, "participants")
    sessions: int = _option(1, "sessions of each participant")
    runs: int = _option(4, "runs in each session")
    conditions: int = _option(8, "conditions, in two categories")
    repetitions: int = _option(1, "trials of each condition in each run")
    design: str = _option("block", "10 s every 36 s, 8 every 18, 3 every 10, or 1 every 3 to 6")
    fixed_order: bool = _option(False, "the same trial order for every run and participant")
    tr: float = _option(2.0, "the repetition time, in seconds")
    mni: bool = _option(
        False,
        "a realistic study on the MNI brain, with named regions, pictures and people who differ, "
        "in place of an ellipsoid",
    )
    shape: tuple[int, int, int] = _option((14, 16, 12), "the ellipsoid's grid")
    voxel_size: float = _option(3.0, "in mm")
    regions: int = _option(8, "regions in the ellipsoid's atlas")
    informative: int = _option(3, "regions that hold the shared geometry; the rest are empty")
    signal: float = _option(1.2, "the size of condition differences, in noise deviations")
    autocorrelation: float = _option(0.3, "of the noise, from one volume to the next")
    movie: bool = _option(False, "everyone watches one film, a part in each run, without trials")
    volumes: int = _option(150, "volumes in each run of a movie")
    scenes: int = _option(0, "scenes in each run of a movie, to be written as events")
    overlap: float = _option(
        0.3, "the share of a movie's signal that people have in the same voxels"
    )
    fmriprep: bool = _option(False, "also write derivatives as fMRIPrep does, with confounds")
    surfaces: bool = _option(False, "add GIFTI and CIFTI data, meshes and atlases to those")
    seed: int = _option(0, "the same seed gives the same dataset")

    @property
    def timing(self) -> Timing:
        return DESIGNS[self.design]

    @property
    def preprocessed(self) -> bool:
        """Whether there are derivatives."""
        return self.fmriprep or self.surfaces

    @property
    def realistic(self) -> bool:
        """Whether people differ in their noise and timing, and the noise has slow networks."""
        return self.mni or self.movie

    def __post_init__(self) -> None:
        counts = (self.participants, self.sessions, self.runs, self.repetitions, self.regions)
        if not all(
            0 < value < math.inf for value in (*counts, *self.shape, self.tr, self.voxel_size)
        ):
            raise UsageError("Counts, sizes and the repetition time must be above zero.")
        for name in ("seed", "informative", "signal"):
            if not 0 <= getattr(self, name) < math.inf:
                raise UsageError(f"Give a {flag(name)} of zero or more.")
        if not 2 <= self.conditions <= MAX_CONDITIONS or not -1 < self.autocorrelation < 1:
            raise UsageError(
                f"Give 2 to {MAX_CONDITIONS} conditions, and an autocorrelation below 1."
            )
        if self.mni:
            self._check_mni()
        if self.movie:
            self._check_movie()
        else:
            self._refuse(_MOVIE_ONLY, "without --movie")

    def _check_mni(self) -> None:
        self._refuse(_ELLIPSOID_ONLY, "with --mni")
        finest, coarsest = _MNI_VOXEL_SIZES
        if not finest <= self.voxel_size <= coarsest:
            raise UsageError(f"With --mni, give a --voxel-size of {finest} to {coarsest} mm.")

    def _check_movie(self) -> None:
        self._refuse(_TRIALS_ONLY, "with --movie")
        if not _FEWEST_VOLUMES <= self.volumes <= MAX_VOLUMES:
            raise UsageError(f"Give {_FEWEST_VOLUMES} to {MAX_VOLUMES:,} --volumes.")
        shortest, longest = _MOVIE_TRS
        if not shortest <= self.tr <= longest:
            raise UsageError(f"With --movie, give a --tr of {shortest} to {longest} s.")
        if not 0 <= self.scenes <= self.volumes // 2:
            raise UsageError(f"Give 0 to {self.volumes // 2} --scenes, or more --volumes.")
        if not 0 <= self.overlap <= 1:
            raise UsageError("Give an --overlap from 0 to 1.")

    def _refuse(self, names: tuple[str, ...], circumstance: str) -> None:
        for name in names:
            if getattr(self, name) != getattr(Simulation, name):
                raise UsageError(f"{flag(name)} cannot be used {circumstance}. Leave it out.")
