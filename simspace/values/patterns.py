"""A participant's patterns, and what is published of them."""

from dataclasses import dataclass, field

from numpy.typing import NDArray

from simspace.lazy_matrices import MatrixStack
from simspace.values.design import Design
from simspace.values.space import Regions, Space, Voxels, empty


@dataclass(frozen=True)
class WindowVolumes:
    """The volumes behind patterns that are means over windows, for selecting voxels."""

    counts: NDArray
    """For each pattern."""
    within_trials: NDArray
    """Runs x voxels: sums of squares about the windows' means."""
    within_rest: NDArray
    """The same for the baseline."""


@dataclass(frozen=True)
class Estimation:
    """What is known of patterns that were estimated here, from runs."""

    estimator: str
    blocks: NDArray
    """For each pattern. Those of one block are never split between folds."""
    spans: NDArray
    """Patterns x 2: when the signal starts and ends, on one clock that keeps runs apart."""
    noise: NDArray
    """Samples x voxels of the spatial noise."""
    errors: NDArray | None = None
    """Of a regression: the standard error that the design gives each pattern."""
    volumes: WindowVolumes | None = None
    covariances: tuple[NDArray, ...] = ()
    """Of a regression, for each run: the covariance that the design gives its patterns' noise."""


@dataclass(frozen=True)
class Thumbnails:
    conditions: tuple[str, ...]
    pixels: NDArray
    """Conditions x rows x columns x RGB bytes."""


@dataclass(frozen=True)
class TrialPatterns:
    """One participant's patterns. Those estimated elsewhere have no `estimation` or `design`."""

    participant: str
    voxels: Voxels
    patterns: NDArray
    """Patterns x voxels."""
    conditions: NDArray
    """For each pattern, like `runs`."""
    runs: NDArray
    sessions: tuple[str, ...]
    """For each run."""
    descriptions: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each further events column, each condition's value."""
    notes: tuple[str, ...] = ()
    estimation: Estimation | None = None
    design: Design | None = None
    run_names: tuple[str, ...] = ()
    made_from: str = ""
    """A fingerprint of the code, the inputs and the settings that the estimates depend on."""
    thumbnails: Thumbnails | None = None
    levels: NDArray = field(default_factory=empty)
    """Under --cross-column, each pattern's level."""


@dataclass(frozen=True)
class Quality:
    """What a participant's page, and the group's methods paragraph, say of the patterns."""

    background: NDArray
    design: Design | None
    notes: tuple[str, ...]
    runs_weighted: bool = False
    """Whether the runs' patterns were pooled by their precision."""
    held_out_selection: bool = False
    """Whether selected voxels were measured on other runs than selected them."""
    space_name: str = ""
    thumbnails: Thumbnails | None = None


@dataclass(frozen=True)
class Similarities:
    """One participant's spaces. `matrices` is regions x conditions x conditions of 1 - distance."""

    participant: str
    regions: tuple[str, ...]
    conditions: tuple[str, ...]
    matrices: MatrixStack
    distance: str
    testable: bool = True
    """False where correlations within a run stood in for the default distance."""
    session_matrices: MatrixStack = field(default_factory=empty)
    """The matrices of the odd and of the even sessions, if there are several."""
    classes: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, dict[str, str]] = field(default_factory=dict)
    noise: NDArray = field(default_factory=empty)
    """Under crossnobis, the covariance of the noise in the conditions' mean patterns."""
    beyond_amplitude: MatrixStack = field(default_factory=empty)
    """Under crossnobis, each region's distances without the one pattern that explains most."""
    over: str = "conditions"
    """Or, of a movie, 'scenes' or 'time'."""


@dataclass(frozen=True)
class ConditionPatterns:
    """What the group level needs of one participant's voxels."""

    participant: str
    locations: NDArray
    conditions: tuple[str, ...]
    means: NDArray
    """Locations x conditions."""
    regions: Regions
    """The usable locations of each region, with any selected voxels and the whole brain."""


@dataclass(frozen=True)
class SphereInputs:
    """One participant's searchlight maps, and the patterns that group maps are made from."""

    participant: str
    space: Space
    locations: NDArray
    conditions: tuple[str, ...]
    distance: str
    testable: bool
    present: NDArray
    means: NDArray
    """Locations x runs x conditions."""
    names: tuple[str, ...]
    maps: NDArray
    chance: NDArray
    """Each map's value when there is no effect, or NaN if it has none to test against."""
    contrast_names: tuple[str, ...] = ()
    contrasts: NDArray | None = None
    """Those maps x locations: what the group tests in place of a model's fit, under crossnobis."""
    precisions: tuple[NDArray, ...] = ()
    """For each run, over the conditions that it has, unless runs count equally."""
