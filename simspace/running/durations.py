"""How long each step takes, from the work in it.

The rates are seconds of one core whose `pace.slowness` is 1, and about a third of the regions are
taken to hold a signal. `python -m benchmarks.estimates` sets them against measured times.
"""

import math
from collections import Counter
from collections.abc import Sequence

from simspace.limits import MAX_ACROSS_VALUES, MAX_MATCHES_WITH_CONFIDENCE
from simspace.methods.demoss.assignments import MATCHES_AT_FULL_EFFORT
from simspace.methods.demoss.scores import can_rerun
from simspace.methods.matching.branch_and_bound import MAX_EXACT
from simspace.methods.matching.enumeration import MAX_ENUMERATED
from simspace.running.memory import GroupSize
from simspace.running.shares import Share
from simspace.settings import Settings
from simspace.stages.workload import Workload

_START_UP = 4.0
_SPEED_UP_WITHIN_A_PARTICIPANT, _SPEED_UP_OF_THE_GROUP = 0.75, 0.85
"""Powers of the number of threads, which are never all busy."""
_WITH_SIGNAL = 1 / 3

# What many steps are made of.
_PRODUCT = 4e-11
"""One multiplication and addition within a product of matrices."""
_EIGENVECTORS = 2.5e-10
"""Times the cube of a matrix's size."""
_ENTRY = 1e-9
"""One entry of a matrix, fetched out of order."""
_REGION = 2e-3
"""Python's share of one participant's region."""

# Each other rate is named for its step, and for what it is counted by.
_READING_A_RUN = 0.1
_READING_A_VALUE, _INFLATING_A_VALUE = 2e-9, 5e-9
_DENOISING_A_VALUE = 8e-9
_PARTICIPANT_REPORT = 0.8
_GROUP_REPORT, _GROUP_REPORT_ROW = 10.0, 3e-5

_DISTANCES_VALUE, _DISTANCES_ENTRY = 1e-8, 4e-8
_GRAM_VALUE, _GRAM_ENTRY = 5e-9, 1e-8
_LDA_GRAM_ENTRY, _LDA_TRIAL = 4e-11, 6e-8
_LOGISTIC_WEIGHT = 2e-9
"""For each trial, over all the steps of one fit."""
_SVM_FIT, _SVM_PRODUCT = 2e-3, 1e-9
_CROSS_OVER_WITHIN = 2
"""Comparing levels costs this many times the distances and classification within them."""
_SPHERE_MAP_CONDITION, _SPHERE_MAP_VALUE = 2e-7, 1e-8
_SPHERE_CLASSIFIER = 2e-5

_AGREEMENT_ENTRY_DRAW = 1.3e-10
_OWN_TEST, _OWN_TEST_CUBE = 1e-4, 1.5 * _EIGENVECTORS
_STATIS_REGION = 0.01
_AXES_TESTED = 2
"""In a region with signal."""
_AXIS_PROJECTION_DRAW, _AXIS_ENTRY_DRAW = 2e-8, 4e-9
_MODELS_ENTRY, _MODELS_ENTRY_DRAW, _MODEL_ENTRY_DRAW = 2e-7, 8e-10, 2e-10
_VARIABLE_ENTRY, _VARIABLE_PAIR_DRAW = 4e-7, 3e-9
_SESSIONS_ENTRY_DRAW = 2e-9

_ENUMERATION, _ENUMERATED_ORDER = 3e-6, 7e-10
_CONFIDENCE, _CONFIDENCE_ORDER = 2e-4, 7e-9
_RERUN_SHARE = 1 / 3
"""Of an enumeration, for a match that is repeated under a permutation."""
_SEARCH, _SEARCH_ENTRY, _BRANCH = 5e-3, 1.1e-6, 1e-8
_BRANCHES_PER_CONDITION = 3
_FULL_EFFORT = 30
"""A search at full effort costs this many of the shortest."""
_FEWER_STARTS_FROM = 200
_CONSENSUS_MATCHES = 1.5
"""For each participant and region: about three rounds, at half the effort."""

_CENTRE, _CENTRE_DRAW, _CENTRE_ENTRY_DRAW = 3e-5, 2e-9, 8e-11
_ISC_VALUE, _ISC_VOXEL_DRAW = 5e-8, 5e-8
_ACROSS_VALUE, _ACROSS_REGION, _ACROSS_SPHERE = 2e-7, 0.02, 6e-3
_ACROSS_EVERY_CENTRE, _ACROSS_LONGEST_MAP = 300.0, 7200.0
"""Past the first, only enough spheres to cover the centres are used; past the second, none."""
_COVER_OVERLAP = 4
"""About this many of those spheres hold each centre."""


def study_seconds(
    people: Sequence[Workload],
    group: GroupSize | None,
    settings: Settings,
    share: Share,
    n_cores: int,
) -> dict[str, float]:
    """The wall time of each step, for the `people` who need computing and for any group."""
    steps: Counter[str] = Counter()
    if people:
        # The last round may leave cores idle.
        n_rounds = math.ceil(len(people) / share.n_processes)
        speed = len(people) / n_rounds * share.n_threads**_SPEED_UP_WITHIN_A_PARTICIPANT
        for own in people:
            steps.update({name: s / speed for name, s in _participant(own, settings).items()})
    if group:
        speed = n_cores**_SPEED_UP_OF_THE_GROUP
        steps.update({name: s / speed for name, s in _group(group, settings).items()})
    return {"starting": _START_UP, **steps}


def _participant(work: Workload, settings: Settings) -> dict[str, float]:
    sizes = (*work.region_sizes, work.n_voxels)
    steps = {
        "reading the images": _reading(work),
        "the participants' reports": _PARTICIPANT_REPORT,
        "distances": sum(_REGION + _distances(work, size) for size in sizes),
    }
    n_labellings = 1 if settings.accuracy_test == "binomial" else 1 + settings.n_permutations
    if work.n_classified:
        steps["classification"] = sum(
            _REGION + _classifying(work, size, n_labellings, settings.classifier) for size in sizes
        )
    if settings.cross_column:
        within = steps.get("classification", 0) + steps["distances"]
        steps["comparing levels"] = _CROSS_OVER_WITHIN * within
    if settings.searchlight and not settings.movie:
        steps["searchlights"] = work.n_voxels * _sphere(work, settings)
    return steps


def _reading(work: Workload) -> float:
    reading = work.reading
    per_stored = _INFLATING_A_VALUE if reading.compressed else _READING_A_VALUE
    per_analysed = _DENOISING_A_VALUE + _PRODUCT * reading.sums_per_voxel
    n_analysed = reading.n_volumes * work.n_voxels
    values = per_stored * reading.n_values + per_analysed * n_analysed
    return _READING_A_RUN * reading.n_runs + values


def _distances(work: Workload, n_voxels: int) -> float:
    n, n_noise = len(work.conditions), work.n_noise
    n_values = n_voxels * work.n_runs * n
    products = n_values * (4 * n + 2 * n_noise) + n_voxels * n_noise**2
    passes = _DISTANCES_VALUE * n_values + _DISTANCES_ENTRY * n**2
    return 2 * _PRODUCT * products + passes + _EIGENVECTORS * n**3


def _classifying(work: Workload, n_voxels: int, n_labellings: int, classifier: str) -> float:
    n, n_folds, n_classes = work.n_classified, max(work.n_runs, 2), work.n_classes
    rank = min(n, n_voxels)
    gram = n * n * (_PRODUCT * (n_voxels + work.n_noise) + _GRAM_ENTRY)
    gram += _GRAM_VALUE * n_voxels * (n + work.n_noise)
    if work.n_noise:
        gram += _PRODUCT * n_voxels * work.n_noise * (n + min(n_voxels, work.n_noise))
    else:
        gram += _EIGENVECTORS * rank**3
    if classifier == "lda":
        sums = n * n * (_LDA_GRAM_ENTRY + _ENTRY / n_classes)
        each = sums + _LDA_TRIAL * (n + n_folds * n_classes)
    elif classifier == "logistic":
        each = n_folds * _LOGISTIC_WEIGHT * n * rank * (n_classes + 2)
    else:
        each = n_folds * (_SVM_FIT + _SVM_PRODUCT * n * n * rank)
    return gram + n_labellings * each


def _sphere(work: Workload, settings: Settings) -> float:
    per_condition = _SPHERE_MAP_CONDITION + _SPHERE_MAP_VALUE * work.sphere_size * work.n_runs
    seconds = (1 + settings.n_models) * len(work.conditions) * per_condition
    if work.n_classified:
        seconds += _SPHERE_CLASSIFIER + _classifying(work, work.sphere_size, 1, settings.classifier)
    return seconds


def _group(size: GroupSize, settings: Settings) -> dict[str, float]:
    n_regions, n = size.n_regions, size.n_conditions
    n_draws = 0 if settings.movie or settings.unlabelled else settings.n_permutations
    steps = {
        "STATIS": _statis(size, n_draws),
        "the group's report": _GROUP_REPORT + _GROUP_REPORT_ROW * size.n_rows,
        "comparing regions": _PRODUCT * n_draws * (n * n_regions) ** 2 / 2,
    }
    if not settings.no_demoss:
        n_templates = 1 + settings.n_models if settings.match_models else 1
        matching = n_templates * _matching(size, settings)
        steps["DEMOSS"] = _agreement(size, n_draws) + _own_tests(size) + matching
    if settings.unlabelled:
        each = _enumerating(n) or settings.search_effort * _searching(n) * _full_effort(n)
        steps["aligning conditions"] = _CONSENSUS_MATCHES * size.n_matrices * each
    elif settings.n_models:
        per_draw = _MODELS_ENTRY_DRAW + _MODEL_ENTRY_DRAW * settings.n_models
        steps["models"] = size.n_entries * (_MODELS_ENTRY + n_draws * per_draw)
    if settings.n_variables:
        steps["groups and covariates"] = settings.n_variables * _variable(size, settings)
    if size.has_sessions:
        steps["comparing sessions"] = _SESSIONS_ENTRY_DRAW * size.n_entries * n_draws
    if settings.movie:
        shifts = _ISC_VOXEL_DRAW * size.n_centres * settings.n_permutations
        steps["inter-subject correlation"] = _ISC_VALUE * size.n_pattern_values + shifts
    elif settings.searchlight:
        each = _CENTRE + n_draws * (_CENTRE_DRAW + _CENTRE_ENTRY_DRAW * n * n / 2)
        steps["group searchlights"] = size.n_centres * (each + _enumerating(n))
    if settings.across_participants:
        steps["comparing across people"] = _across_regions(size) + _across_map(size)
    return steps


def _statis(size: GroupSize, n_draws: int) -> float:
    """Agreement is tested twice, with and without amplitude; and each person thrice."""
    per_draw = _ENTRY * size.n_entries + _AXIS_PROJECTION_DRAW * size.n_rows
    per_draw += _AXIS_ENTRY_DRAW * size.n_regions * size.n_conditions**2
    axes = _WITH_SIGNAL * _AXES_TESTED * n_draws * per_draw
    tests = 2 * _agreement(size, n_draws) + 3 * _own_tests(size)
    return _STATIS_REGION * size.n_regions + tests + axes


def _agreement(size: GroupSize, n_draws: int) -> float:
    return _AGREEMENT_ENTRY_DRAW * size.n_entries * n_draws


def _own_tests(size: GroupSize) -> float:
    return size.n_matrices * (_OWN_TEST + _OWN_TEST_CUBE * size.n_conditions**3)


def _variable(size: GroupSize, settings: Settings) -> float:
    """People are exchanged, so these tests are made over a movie too."""
    n_pairs = size.n_entries / size.n_participants
    per_draw = _VARIABLE_PAIR_DRAW * n_pairs + _PRODUCT * size.n_entries
    return _VARIABLE_ENTRY * size.n_entries + settings.n_permutations * per_draw


def _across_regions(size: GroupSize) -> float:
    """The regions share the voxels, and the last has them all. Large ones are sampled."""
    in_parts = min(size.n_pattern_values, MAX_ACROSS_VALUES * (size.n_regions - 1))
    n_values = in_parts + min(size.n_pattern_values, MAX_ACROSS_VALUES)
    return _ACROSS_VALUE * n_values + _ACROSS_REGION * size.n_matrices


def _across_map(size: GroupSize) -> float:
    if not size.sphere_size:
        return 0.0
    n_values = size.n_pattern_values * size.sphere_size
    every_centre = _ACROSS_SPHERE * size.n_centres + _ACROSS_VALUE * n_values
    if every_centre <= _ACROSS_EVERY_CENTRE:
        return every_centre
    return min(every_centre * min(1, _COVER_OVERLAP / size.sphere_size), _ACROSS_LONGEST_MAP)


def _matching(size: GroupSize, settings: Settings) -> float:
    n, n_matches = size.n_conditions, size.n_matrices
    if n <= MAX_ENUMERATED:
        each = _enumerating(n)
        if settings.top_k and n_matches <= MAX_MATCHES_WITH_CONFIDENCE:
            each = _CONFIDENCE + _CONFIDENCE_ORDER * math.factorial(n)
        n_reruns = settings.n_permutations * n_matches
        reruns = _RERUN_SHARE * n_reruns * _enumerating(n) if can_rerun(n_reruns, n) else 0
        return 2 * n_matches * each + reruns
    n_searches = max(n_matches, min(n_matches, MATCHES_AT_FULL_EFFORT) * _full_effort(n))
    n_passes = 2 if settings.n_permutations else 1
    return _searching(n) * settings.search_effort * n_searches * n_passes


def _enumerating(n_conditions: int) -> float:
    """One match, where it is found by trying every order; otherwise 0."""
    if n_conditions > MAX_ENUMERATED:
        return 0.0
    return _ENUMERATION + _ENUMERATED_ORDER * math.factorial(n_conditions)


def _searching(n_conditions: int) -> float:
    """One match, by the shortest search."""
    if n_conditions > MAX_EXACT:
        return _SEARCH + _SEARCH_ENTRY * n_conditions**2
    return _SEARCH + _BRANCH * _BRANCHES_PER_CONDITION**n_conditions


def _full_effort(n_conditions: int) -> float:
    """In shortest searches. Large matrices get fewer starts."""
    return _FULL_EFFORT * min(1, _FEWER_STARTS_FROM / n_conditions) ** 2
