"""How much memory a job needs. `python -m benchmarks.estimates` checks it against real peaks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simspace.io import archive
from simspace.lazy_matrices import PIECE_BYTES, is_large
from simspace.limits import MAX_ACROSS_VALUES
from simspace.settings import Settings
from simspace.stages.featured import MOST_SAVED
from simspace.values import Similarities

if TYPE_CHECKING:
    from simspace.stages.workload import Workload

_PROCESS_BYTES = 400_000_000
"""Python with its libraries and compiled code."""
_THREAD_BYTES = 40_000_000
"""The blocks of volumes or of voxels that a thread has in hand."""
_SINGLE, _DOUBLE = 4, 8

_REPORT_BYTES = 100_000_000
_GROUP_REPORT_BYTES = 150_000_000
"""For each process that draws."""
_FIGURE_BYTES_PER_ENTRY, _LARGEST_FIGURE_BYTES = 40, 24_000_000
"""Of a region's matrix: its values, its picture, and that picture's copies in the page."""
_BYTES_PER_ROW = 300
"""In the tables that have a row for each participant, region and condition."""
_SHARE_OF_ROWS_IN_ONE_STEP = 0.25
_BYTES_PER_PAIR_LISTED = 450
"""For each variable: a pair of conditions' rows in two groups' matrices and in their difference."""

_FURTHER_SUMS = 16
"""The values that a pass keeps for each voxel, beside its products."""
_BYTES_PER_LABEL = 30
"""Of each trial under each permutation: its class, its share of the score, and its class's sum."""
_BYTES_PER_CENTRE = 24
_ISC_THREAD_BYTES = 100_000_000
_ISC_NULLS_WITH_SPHERES = 3
"""The nulls are mapped from a file, but all of their pages count as the process's."""
_BYTES_PER_ACROSS_VALUE = 16
"""Across people, each thread holds about four copies of everyone's data in one region."""
_BOOTSTRAP_BYTES_PER_ENTRY, _BOOTSTRAP_ARRAYS = 128, 3
"""64 draws of a pair in single precision, for each model and for this many arrays beside them."""

# How many copies of a thing a step holds at its peak.
_PATTERNS_WHILE_ESTIMATED, _PATTERNS_WHILE_MAPPED = 2, 4
_MEANS, _MEANS_WHILE_MULTIPLIED = 2, 4
_MATRICES_OF_DISTANCES = 6
_GRAM_MATRICES, _GRAM_MATRICES_WHILE_SCORED, _GRAM_MATRICES_WHILE_MAPPED = 4, 2, 6
_CLASSIFIED_REGIONS = 2
_STACKS_IN_MEMORY, _PLAIN_FILES = 6, 4
_PIECES, _PIECES_OF_SESSIONS = 3, 10
_REGIONS_OF_STATIS, _REGIONS_OF_PEOPLE = 8, 11
_REGION_PAIRS_BYTES = 200_000_000
"""The most that two blocks of regions take while they are compared."""


@dataclass(frozen=True)
class Use:
    """Bytes, for one step and for each of its threads."""

    base: int
    per_thread: int = 0
    most_threads: int | None = None
    """More than this would have nothing of their own to hold."""

    def on(self, n_threads: int) -> int:
        return self.base + self.per_thread * min(n_threads, self.most_threads or n_threads)


@dataclass(frozen=True)
class Need:
    """Bytes for a job: those that it always holds, and its hungriest step's."""

    always: int
    steps: Sequence[Use]

    def on(self, n_threads: int) -> int:
        return self.always + max(step.on(n_threads) for step in self.steps)


@dataclass(frozen=True)
class GroupSize:
    n_participants: int = 0
    n_regions: int = 0
    n_conditions: int = 0
    has_sessions: bool = False
    n_centres: int = 0
    n_pattern_values: int = 0
    """These two are totals over the participants."""
    sphere_size: int = 0
    means_bytes: int = 0
    """Of the largest participant's condition patterns."""
    plain_bytes: int = 0
    """Of users' own matrices, which are read whole."""

    @property
    def n_matrices(self) -> int:
        return self.n_participants * self.n_regions

    @property
    def n_rows(self) -> int:
        return self.n_matrices * self.n_conditions

    @property
    def n_entries(self) -> int:
        """In one triangle of every matrix."""
        return self.n_rows * self.n_conditions // 2

    @classmethod
    def expected(cls, people: Sequence["Workload"], settings: Settings) -> "GroupSize":
        """Before anyone has been computed."""
        n_values = sum(
            own.n_voxels * (own.reading.n_volumes if settings.movie else own.n_patterns)
            for own in people
        )
        has_maps = settings.searchlight or settings.movie
        return cls(
            n_participants=len(people),
            n_regions=1 + max(len(own.region_sizes) for own in people),
            n_conditions=max(len(own.conditions) for own in people),
            has_sessions=any(own.n_sessions > 1 for own in people),
            n_centres=sum(own.n_voxels for own in people) if has_maps else 0,
            n_pattern_values=n_values,
            sphere_size=max(own.sphere_size for own in people),
            means_bytes=max(_SINGLE * own.n_voxels * len(own.conditions) for own in people),
        )

    @classmethod
    def of_files(cls, inputs: dict[str, Any]) -> "GroupSize":
        """From the files of the group's graph."""
        by_centre = [(path, "locations") for path in inputs.get("searchlight_files", [])]
        by_centre += [(path, "series") for path in inputs.get("series_files", [])]
        patterns = [*inputs.get("trial_patterns_files", []), *inputs.get("series_files", [])]
        means = inputs.get("condition_patterns_files", [])
        size = cls(
            n_participants=len(inputs.get("series_files", [])),
            n_centres=sum(archive.StoredRows(*stored).shape[0] for stored in by_centre),
            n_pattern_values=sum(map(_bytes_of_numbers, patterns)) // 2,  # or fewer
            means_bytes=max(map(_bytes_of_numbers, means), default=0),
        )
        paths = inputs.get("similarity_files", [])
        if not paths or not all(archive.holds(path, Similarities) for path in paths):
            return replace(size, plain_bytes=sum(map(_bytes_of_numbers, paths)))
        n_regions, n_conditions, _ = archive.StoredRows(paths[0], "matrices").shape
        return replace(
            size,
            n_participants=len(paths),
            n_regions=n_regions,
            n_conditions=n_conditions,
            has_sessions=archive.StoredRows(paths[0], "session_matrices").shape[0] > 0,
        )


def participant_need(work: "Workload", settings: Settings) -> Need:
    """All steps but the report hold the patterns."""
    row, reading = _SINGLE * work.n_voxels, work.reading
    per_run = _THREAD_BYTES + row * (reading.sums_per_voxel + _FURTHER_SUMS)
    if settings.movie:
        from simspace.stages.participant.movie import STORED_TYPE

        series = STORED_TYPE().nbytes * work.n_voxels * reading.n_volumes
        return Need(_PROCESS_BYTES, [Use(series, per_run, reading.n_runs), Use(_REPORT_BYTES)])
    held = row * (work.n_patterns + work.n_noise)
    steps = [
        Use(_PATTERNS_WHILE_ESTIMATED * held, per_run, reading.n_runs or 1),
        _similarity_use(work, held),
        _classification_use(work, settings, held),
        Use(_REPORT_BYTES),
    ]
    if settings.searchlight or settings.cross_column:
        grams = _GRAM_MATRICES_WHILE_MAPPED * _DOUBLE * work.n_classified**2
        steps.append(Use(_PATTERNS_WHILE_MAPPED * held, _THREAD_BYTES + grams))
    return Need(_PROCESS_BYTES, steps)


def _similarity_use(work: "Workload", held: int) -> Use:
    matrix = _DOUBLE * len(work.conditions) ** 2
    means = _MEANS * _SINGLE * work.n_voxels * len(work.conditions)
    subset = held * work.n_entering // work.n_patterns if work.n_entering < work.n_patterns else 0
    # The distances, and those beyond amplitude, until they are large enough to go to disk.
    results = 2 * min(PIECE_BYTES, matrix * (1 + len(work.region_sizes)))
    in_hand = _MATRICES_OF_DISTANCES * matrix
    per_thread = _THREAD_BYTES + max(_THREAD_BYTES, in_hand)
    return Use(held + subset + means + results + in_hand, per_thread)


def _classification_use(work: "Workload", settings: Settings, held: int) -> Use:
    """All the voxels together are the largest region, and only one thread has that."""
    n = work.n_classified

    def in_region(n_voxels: int) -> int:
        copies = _CLASSIFIED_REGIONS * _SINGLE * n_voxels * (n + work.n_noise)
        if work.n_noise:
            return copies + _GRAM_MATRICES * _SINGLE * n**2
        inverting = _GRAM_MATRICES * _DOUBLE * min(n, n_voxels) ** 2
        return copies + max(inverting, _GRAM_MATRICES_WHILE_SCORED * _SINGLE * n**2)

    labels = _BYTES_PER_LABEL * (1 + settings.n_permutations) * n
    usual = in_region(max(work.region_sizes, default=0))
    damped = held if work.n_noise else 0
    return Use(held + damped + labels // 2 + in_region(work.n_voxels) - usual, usual + labels)


def group_need(size: GroupSize, settings: Settings) -> Need:
    n_entries = size.n_conditions**2
    region = _DOUBLE * size.n_participants * n_entries
    stack = region * size.n_regions
    pieces = _PIECES * min(stack, PIECE_BYTES)
    rows = _BYTES_PER_ROW * size.n_rows
    some_rows = int(_SHARE_OF_ROWS_IN_ONE_STEP * rows)
    pairs = settings.n_variables * _BYTES_PER_PAIR_LISTED * n_entries // 2
    figure = min(_FIGURE_BYTES_PER_ENTRY * n_entries, _LARGEST_FIGURE_BYTES)
    held, while_stacking = _in_memory(size, stack)
    steps = [
        Use(while_stacking + pieces),
        Use(min(stack, _REGION_PAIRS_BYTES), _THREAD_BYTES, most_threads=2),
        Use(some_rows, _REGIONS_OF_STATIS * region),
        Use(rows + pairs + figure * min(size.n_regions, MOST_SAVED), _GROUP_REPORT_BYTES),
    ]
    if settings.statis == "patterns":
        steps.append(Use(_MEANS_WHILE_MULTIPLIED * size.means_bytes))
    if settings.unlabelled:
        steps.append(Use(some_rows + _REGIONS_OF_PEOPLE * region, _THREAD_BYTES))
    if settings.n_variables:
        steps.append(Use(pairs + pieces, max(_REGIONS_OF_PEOPLE * region, _THREAD_BYTES)))
    if settings.n_models:
        draws = (settings.n_models + _BOOTSTRAP_ARRAYS) * _BOOTSTRAP_BYTES_PER_ENTRY * n_entries
        steps.append(Use(pieces + region, max(draws, _REGIONS_OF_STATIS * region)))
    if size.has_sessions:
        piece = min(_DOUBLE * size.n_regions * n_entries // 2, PIECE_BYTES)
        steps.append(Use(_PIECES_OF_SESSIONS * piece, _THREAD_BYTES))
    if settings.movie:
        n_voxels = size.n_centres // max(size.n_participants, 1)
        n_nulls = _ISC_NULLS_WITH_SPHERES if settings.searchlight else 1
        steps.append(Use(n_nulls * _SINGLE * n_voxels * settings.n_permutations, _ISC_THREAD_BYTES))
    if settings.across_participants:
        n_values = min(size.n_pattern_values, MAX_ACROSS_VALUES)
        steps.append(Use(0, _BYTES_PER_ACROSS_VALUE * n_values))
    others = _PLAIN_FILES * size.plain_bytes + _BYTES_PER_CENTRE * size.n_centres
    return Need(_PROCESS_BYTES + held + others, steps)


def _in_memory(size: GroupSize, stack: int) -> tuple[int, int]:
    """Of matrices that are too small to stay on disk: throughout, and while they are stacked."""
    shape = (size.n_participants, size.n_regions, size.n_conditions, size.n_conditions)
    if not is_large(shape, np.float64):
        return _STACKS_IN_MEMORY * stack, 0
    if is_large(shape[1:], np.float32):
        return 0, 0
    n_arrays = 4 if size.has_sessions else 2  # with those beyond amplitude, and two sessions'
    return 0, n_arrays * min(stack, PIECE_BYTES * size.n_participants)


def _bytes_of_numbers(path: str) -> int:
    size = Path(path).stat().st_size
    if path.endswith((".npz", ".npy", ".mat")):
        return size
    return size // 2  # text takes at least twice the room of the numbers in it
