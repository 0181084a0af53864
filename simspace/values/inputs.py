"""What a dataset holds for a participant: files and events."""

from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Run:
    """The files of one run."""

    bold: tuple[str, ...]
    """One image, or one for each hemisphere."""
    events: str
    """Empty for a movie that has none."""
    timing: dict[str, Any]
    """RepetitionTime, StartTime and VolumeTiming, as in a BIDS sidecar."""
    confounds: str | None = None
    brain_mask: str | None = None

    def paths(self) -> list[str]:
        return [path for path in (*self.bold, self.events, self.confounds, self.brain_mask) if path]


@dataclass(frozen=True)
class ParticipantFiles:
    """Everything that a dataset holds for one participant's analysis."""

    participant: str
    runs: tuple[Run, ...] = ()
    betas: tuple[tuple[str, ...], ...] = ()
    """Images estimated elsewhere, in place of runs. Each is one file, or two hemispheres."""
    grey_matter: str | None = None
    meshes: tuple[str, ...] = ()
    task: str = ""
    space: str = ""
    notes: tuple[str, ...] = ()
    sidecars: tuple[str, ...] = ()
    """Those that the runs' timing was read from."""

    @property
    def reference(self) -> tuple[str, ...]:
        """An image that shows the grid or the surfaces."""
        return self.runs[0].bold if self.runs else self.betas[0]

    def paths(self) -> list[str]:
        paths = [path for run in self.runs for path in run.paths()]
        paths += [path for image in self.betas for path in image]
        return [path for path in (*paths, self.grey_matter) if path]


@dataclass(frozen=True)
class Events:
    """One run's events in time order."""

    onsets: NDArray
    durations: NDArray
    untimed: NDArray
    """Marks the durations that are 0 only because they are missing."""
    amplitudes: NDArray
    """From a modulation column, with NaN where it is empty; otherwise 1."""
    conditions: NDArray
    """Empty where a row has none, like `types`."""
    types: NDArray
    """The trial_type column."""
    columns: dict[str, NDArray]
    """The columns that were asked for, as text."""
    lines: NDArray
    n_without_time: int = 0
    """How many further rows the file has."""

    @property
    def ends(self) -> NDArray:
        return self.onsets + self.durations

    @property
    def is_labelled(self) -> NDArray:
        return self.conditions != ""

    def only(self, kept: NDArray) -> "Events":
        arrays = {k: values[kept] for k, values in vars(self).items() if hasattr(values, "shape")}
        columns = {name: values[kept] for name, values in self.columns.items()}
        return replace(self, **arrays, columns=columns)
