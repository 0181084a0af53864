"""The record of how a participant's runs were modelled."""

from dataclasses import dataclass

from numpy.typing import NDArray


@dataclass(frozen=True)
class RunSummary:
    """What one run contributed. Counts are of volumes, regressors and trials."""

    run: str
    volumes: int
    repetition_time: float
    start_time: float
    excluded: int
    censored: int
    """Those of the excluded volumes that moved too much."""
    confounds: int
    cosines: bool
    """Whether the confounds held the drift terms."""
    dropped: int
    counts: dict[str, int]
    """The trials of each condition."""
    order: str = ""
    """A digest of the sequence of conditions, by which runs in the same order are known."""
    strategy: str = ""
    """The denoising that was applied: a strategy of nilearn's, 'none', or 'partial' for only a part
    of 'simple'. Empty in the results of 0.1.0."""
    signals: tuple[str, ...] = ()
    """The confounds table's motion and tissue columns that were regressed out."""
    trim: float = 0.0
    """Of a movie: the seconds that were left out at the start, and half as many at the end."""
    trimmed: int = 0
    """The volumes that this cost, beside those that were excluded."""
    trends: bool = False
    """Whether a line, a parabola and a decay from the start were among the drift terms."""


@dataclass(frozen=True)
class EventCounts:
    """How many of a participant's events a regression treated in each special way."""

    unselected: int = 0
    unlabelled: int = 0
    nuisance: int = 0
    """These three were modelled, but not analysed."""
    rest: int = 0
    modulated: int = 0
    """Events whose amplitude was not 1."""
    modulators: tuple[str, ...] = ()
    """The columns that varied, and so had a regressor."""
    given_a_duration: int = 0
    impulses: int = 0
    lasting: int = 0


@dataclass(frozen=True)
class Efficiency:
    """The precision of the differences between conditions.

    It is a share of what they would have if no regressor overlapped with any other.
    """

    mean: float
    worst: float
    worst_pair: tuple[str, ...]
    inestimable: tuple[str, ...]
    """The conditions that cannot be compared with the rest, and that the figures leave out."""


@dataclass(frozen=True)
class Timing:
    lag: float
    """By how many seconds the events were shifted."""
    estimated: bool
    suggested: float | None
    """Another shift that fits the response clearly better, and was not used."""


@dataclass(frozen=True)
class Response:
    """The signal around onsets, with no shape assumed. Each curve's largest swing is 1."""

    seconds: NDArray
    measured: NDArray
    modelled: NDArray | None = None
    margin: NDArray | None = None
    """How far noise alone would move the measured curve: two standard errors."""


@dataclass(frozen=True)
class Design:
    """What shows whether a participant's runs were modelled as they should be."""

    runs: tuple[RunSummary, ...]
    matrix: NDArray
    """Usable volumes x regressors of the first run, starting with those of `conditions`."""
    conditions: NDArray
    displacement: NDArray
    """For each volume, run after run, like `kept`."""
    kept: NDArray
    response: Response
    timing: Timing | None = None
    efficiency: Efficiency | None = None
    events: EventCounts = EventCounts()
