"""How long each step takes, from the work in it.

The rates are seconds of one core of the machine in docs/speed.md, and about a third of the regions
are taken to hold a signal. `python -m benchmarks.estimates` sets them against measured times.
"""

import math
from collections import Counter
from collections.abc import Sequence

from simspace.limits import MAX_MATCHES_WITH_CONFIDENCE
from simspace.methods.demoss.assignments import MATCHES_AT_FULL_EFFORT
from simspace.methods.demoss.scores import can_rerun
from simspace.methods.matching.branch_and_bound import MAX_EXACT
from simspace.methods.matching.enumeration import MAX_ENUMERATED
from simspace.running.memory import GroupSize
from simspace.running.shares import Share
from simspace.settings import Settings
from simspace.stages.workload import Workload

_START_UP = 4.0
_PARTICIPANT_REPORT = 1.5
_GROUP_REPORT = 10.0
_PRODUCT = 4e-11
"""One multiplication and addition within a product of matrices."""
_EIGENVECTORS = 2.5e-10
"""Times the cube of a matrix's size."""
_READ, _INFLATE = 2e-9, 5e-9
"""One value of an image."""
_ENTRY = 1e-9
"""One entry of a matrix, fetched out of order."""
_WITH_SIGNAL = 1 / 3
_FULL_EFFORT = 30
"""A search at full effort costs this many of the shortest."""
_FEWER_STARTS_FROM = 200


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
        # The last round may leave cores idle, and threads within a step are never all busy.
        n_rounds = math.ceil(len(people) / share.n_processes)
        speed = len(people) / n_rounds * share.n_threads**0.75
        for own in people:
            steps.update({name: s / speed for name, s in _participant(own, settings).items()})
    if group:
        steps.update({name: s / n_cores**0.85 for name, s in _group(group, settings).items()})
    return {"starting": _START_UP, **steps}


def _participant(work: Workload, settings: Settings) -> dict[str, float]:
    reading, sizes = work.reading, (*work.region_sizes, work.n_voxels)
    per_value = _INFLATE if reading.compressed else _READ
    sums = reading.n_volumes * work.n_voxels * (_READ * 4 + _PRODUCT * reading.sums_per_voxel)
    steps = {
        "reading the images": per_value * reading.n_values + sums + 0.1 * reading.n_runs,
        "the participants' reports": _PARTICIPANT_REPORT,
        "distances": sum(_distances(work, size) for size in sizes),
    }
    n_labellings = 1 if settings.accuracy_test == "binomial" else 1 + settings.n_permutations
    if work.n_classified:
        steps["classification"] = sum(
            _classifying(work, size, n_labellings, settings.classifier) for size in sizes
        )
    if settings.cross_column:
        steps["comparing levels"] = 2 * steps.get("classification", 0) + 2 * steps["distances"]
    if settings.searchlight and not settings.movie:
        n_maps = 1 + len(settings.model) + len(settings.model_column)
        sphere = n_maps * 1e-8 * (work.sphere_size * work.n_runs + 20) * len(work.conditions)
        if work.n_classified:
            sphere += _classifying(work, work.sphere_size, 1, settings.classifier, overhead=2e-5)
        steps["searchlights"] = work.n_voxels * sphere
    return steps


def _distances(work: Workload, n_voxels: int) -> float:
    n, n_noise = len(work.conditions), work.n_noise
    products = n_voxels * work.n_runs * n * (4 * n + 2 * n_noise) + n_voxels * n_noise**2
    passes = 10 * n_voxels * work.n_runs * n + 40 * n**2
    return 2e-3 + 2 * _PRODUCT * products + _ENTRY * passes + _EIGENVECTORS * n**3


def _classifying(
    work: Workload, n_voxels: int, n_labellings: int, classifier: str, overhead: float = 2e-3
) -> float:
    n, n_folds, n_classes = work.n_classified, max(work.n_runs, 2), work.n_classes
    side = min(n, n_voxels)
    gram = _PRODUCT * n * n * (n_voxels + work.n_noise) + 10 * _ENTRY * n * n
    gram += 5 * _ENTRY * n_voxels * (n + work.n_noise)
    if work.n_noise:
        gram += _PRODUCT * n_voxels * work.n_noise * (n + min(n_voxels, work.n_noise))
    else:
        gram += _EIGENVECTORS * side**3
    if classifier == "lda":
        each = 7e-11 * n * n + _ENTRY * n * n / n_classes + 6e-8 * (n + n_folds * n_classes)
    elif classifier == "logistic":
        each = n_folds * 2e-9 * n * side * (n_classes + 2)
    else:
        each = n_folds * (2e-3 + 1e-9 * n * n * side)
    return overhead + gram + n_labellings * each


def _group(size: GroupSize, settings: Settings) -> dict[str, float]:
    n_people, n_regions, n = size.n_participants, size.n_regions, size.n_conditions
    n_draws = 0 if settings.movie else settings.n_permutations
    entries = n_people * n * n / 2
    agreement = 0.3 * _ENTRY * n_draws * entries * n_regions
    own_tests = n_regions * n_people * (1e-4 + 1.5 * _EIGENVECTORS * n**3)
    axes = (
        2
        * _WITH_SIGNAL
        * n_regions
        * n_draws
        * (_ENTRY * (entries + 20 * n_people * n + n**3 / 100))
    )
    steps = {
        "STATIS": 2 * agreement + 3 * own_tests + axes + 0.01 * n_regions,
        "the group's report": _GROUP_REPORT + 3e-5 * n_people * n_regions * n,
        "comparing regions": n_draws * n * n * n_regions * (_PRODUCT * n_regions + _ENTRY),
    }
    if not settings.no_demoss and not settings.movie:
        steps["DEMOSS"] = agreement + own_tests + _matching(size, settings)
    if n_models := len(settings.model) + len(settings.model_column):
        steps["models"] = n_regions * entries * (2e-7 + 2e-10 * n_draws * (4 + n_models))
    if settings.searchlight and not settings.movie:
        each = 3e-5 + 0.15 * _ENTRY * n_draws * n * n / 2 + 2e-9 * n_draws
        steps["group searchlights"] = size.n_centres * (each + _enumerating(n))
    if settings.movie:
        steps["inter-subject correlation"] = size.n_centres * (
            1e-4 + 5e-8 * settings.n_permutations
        )
    if settings.across_participants:
        steps["comparing across people"] = (
            2e-7 * size.n_pattern_values + 0.02 * n_regions * n_people
        )
    return steps


def _enumerating(n_conditions: int) -> float:
    """One match, where it is found by trying every order."""
    return 3e-6 + 7e-10 * math.factorial(n_conditions) if n_conditions <= MAX_ENUMERATED else 0.0


def _matching(size: GroupSize, settings: Settings) -> float:
    n, n_matches = size.n_conditions, size.n_participants * size.n_regions
    if n <= MAX_ENUMERATED:
        has_confidence = settings.top_k and n_matches <= MAX_MATCHES_WITH_CONFIDENCE
        each = 30 * _enumerating(n) + 1e-4 if has_confidence else _enumerating(n)
        n_reruns = settings.n_permutations * n_matches
        rerun = n_reruns * _enumerating(n) / 3 if can_rerun(n_reruns, n) else 0
        return 2 * n_matches * each + rerun
    each = 5e-3 + 2.5e-6 * n * n if n > MAX_EXACT else 5e-3 + 1e-8 * 3**n
    # The first matches get many starts, though fewer if they are large.
    worth = _FULL_EFFORT * min(1, _FEWER_STARTS_FROM / n) ** 2
    n_searches = max(n_matches, min(n_matches, MATCHES_AT_FULL_EFFORT) * worth)
    n_passes = 2 if settings.n_permutations else 1
    return each * settings.search_effort * n_searches * n_passes
