"""What carries over between levels, such as tasks, hands or sessions."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.functions.inputs.axes import Table
from simspace.functions.inputs.patterns import by_row, measured, noise_for
from simspace.functions.maps import extractor_of, one_participant
from simspace.limits import MAX_LEVELS
from simspace.methods.checks import (
    check_permutations,
    checked_labels,
    checked_noise,
    checked_patterns,
    checked_regions,
)
from simspace.methods.classification.classifiers import classifier_for
from simspace.methods.classification.folds import plan_folds, plan_unseen_items
from simspace.methods.classification.regions import Task
from simspace.methods.cross.comparisons import Levels, own_stream
from simspace.methods.cross.decoding import Decoder, Within
from simspace.methods.cross.design import Crossing
from simspace.methods.cross.scores import Comparison, ParticipantScores, Scores
from simspace.methods.maps import Spheres
from simspace.methods.maps.sweep import Sweep
from simspace.settings import DISTANCES
from simspace.stages.cross_tables import CrossDecoding, cross_tables
from simspace.wording import listing


def cross_decode(
    patterns: Any,
    conditions: Any,
    levels: Any,
    runs: Any,
    regions: Any = None,
    n_permutations: int = 0,
    seed: int = 0,
    *,
    classes: Mapping[Any, Any] | None = None,
    classifier: Any = "lda",
    distance: str = "auto",
    noise: Any = None,
    masker: Any = None,
    n_threads: int | None = None,
) -> CrossDecoding:
    """Train on each level and test on each, and correlate the levels' patterns and geometry.

    Only patterns from different runs are ever compared.

    Parameters
    ----------
    patterns : array-like of shape (n_trials, n_voxels), DataFrame, image or path
        One participant's, of all levels. For a group, a list of arrays or a dict by participant;
        `conditions`, `levels`, `runs`, `noise` and `masker` may then be dicts too.
    conditions : array-like of shape (n_trials,) or str
        Each trial's condition, or the level of the patterns' index that holds it.
    levels : array-like of shape (n_trials,) or str
        Each trial's task, phase, hand or session. The tables give them as text.
    runs : array-like of shape (n_trials,) or str
        Each trial's run. Levels that were scanned apart need different labels here.
    regions : mapping, atlas or array-like of shape (n_voxels,), optional
        As in `classify_rois`. By default all voxels are one region.
    n_permutations : int, default=0
        With 0 there are no tests.
    seed : int, default=0
        Seeds the permutations.
    classes : dict, optional
        Each condition's class. Classes are then tested on conditions that were not trained on.
    classifier : {"lda", "logistic", "svm"} or scikit-learn classifier, default="lda"
        As in `classify_rois`.
    distance : {"auto", "crossnobis", "correlation", "cosine", "euclidean"}, default="auto"
        For the geometry. "auto" is crossnobis or, if conditions do not repeat across runs,
        correlation without a test.
    noise : array-like of shape (n_samples, n_voxels), optional
        Such as residuals, for "lda" and crossnobis to whiten by.
    masker : nilearn masker, image or path, optional
        Turns images into voxels.
    n_threads : int, optional
        Every core by default. It never changes the result.

    Returns
    -------
    CrossDecoding
        Tables of accuracy, of the patterns' correlations and of the geometries', with tests.

    Examples
    --------
    Two hands have the same five patterns, about very different means.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> fingers, hands = np.tile(range(5), 8), np.tile(np.repeat([0, 1], 5), 4)
    >>> runs = np.repeat(range(4), 10)
    >>> patterns = 2 * rng.normal(size=(5, 30))[fingers] + 50 * rng.normal(size=(2, 30))[hands]
    >>> patterns += rng.normal(size=(40, 30))
    >>> cross_decode(patterns, fingers, hands, runs).accuracy[["train", "test", "accuracy"]]
      train test  accuracy
    0     0    0       1.0
    1     0    1       1.0
    2     1    0       1.0
    3     1    1       1.0
    """
    check_permutations(n_permutations)
    plan = _Plan(classes, classifier, distance, n_permutations, seed)
    if isinstance(patterns, list | tuple) and all(getattr(p, "ndim", 0) == 2 for p in patterns):
        patterns = dict(enumerate(patterns))
    people = []
    for who, own in patterns.items() if isinstance(patterns, Mapping) else [("", patterns)]:
        data = measured(own, regions, _of(who, noise, "noise"), _of(who, masker, "masker"))
        design = plan.design(
            own,
            data.patterns,
            conditions=_of(who, conditions, "conditions"),
            levels=_of(who, levels, "levels"),
            runs=_of(who, runs, "runs"),
        )
        named: dict[Any, Any] = {"all": slice(None)} if data.regions is None else data.regions
        columns = checked_regions(named, data.patterns.values.shape[1])
        # Missing values are harmless outside the regions.
        checked_patterns(data.patterns.values[:, np.unique(np.concatenate(columns))])
        values = np.nan_to_num(data.patterns.values, posinf=0, neginf=0)
        comparisons = plan.comparisons(str(who), design, values, data.noise)
        scores = [s for each in comparisons for s in each.in_regions(columns, n_threads, None)]
        people.append(ParticipantScores(str(who), tuple(named), tuple(scores)))
    _require_values([own for person in people for own in person.scores])
    return cross_tables(people)


def searchlight_cross(
    patterns: Any,
    conditions: Any,
    levels: Any,
    runs: Any,
    spheres: Spheres,
    *,
    classes: Mapping[Any, Any] | None = None,
    classifier: Any = "lda",
    distance: str = "auto",
    noise: Any = None,
    n_threads: int | None = None,
) -> dict[tuple[str, str, str], NDArray]:
    """One participant's measures of `cross_decode` in each sphere, for `group_map_test`.

    Parameters
    ----------
    patterns : array-like of shape (n_trials, n_voxels), DataFrame, image or path
        Columns are in the order of the spheres. An image is read through their mask or masker.
    conditions : array-like of shape (n_trials,) or str
        Each trial's condition.
    levels : array-like of shape (n_trials,) or str
        Each trial's level.
    runs : array-like of shape (n_trials,) or str
        Each trial's run.
    spheres : Spheres
        From `spheres_in_volume` or `spheres_on_surface`, with a sphere for each voxel.
    classes : dict, optional
        As in `cross_decode`.
    classifier : {"lda", "logistic", "svm"} or scikit-learn classifier, default="lda"
        As in `classify_rois`.
    distance : str, default="auto"
        As in `cross_decode`. Crossnobis takes the voxels' noise to be independent.
    noise : array-like of shape (n_samples, n_voxels), optional
        Such as residuals, for "lda" to whiten by.
    n_threads : int, optional
        Every core by default. It never changes the result.

    Returns
    -------
    dict of (str, str, str) to ndarray of shape (n_voxels,)
        The maps that the design allows: ``("accuracy", train, test)``, and for each two levels in
        sorted order ``("identity", level, other)`` and ``("geometry", level, other)``. Without an
        effect, those two are 0.

    Examples
    --------
    Only the first of five voxels in a row tells the conditions apart, in both tasks.

    >>> import numpy as np
    >>> from simspace import spheres_in_volume
    >>> spheres = spheres_in_volume(np.ones((5, 1, 1)), np.eye(4), radius=1)
    >>> conditions, runs = np.tile([0, 1], 24), np.repeat(range(4), 12)
    >>> tasks = np.where(runs < 2, "see", "imagine")
    >>> patterns = np.random.default_rng(0).normal(size=(48, 5))
    >>> patterns[:, 0] += 10 * conditions
    >>> maps = searchlight_cross(patterns, conditions, tasks, runs, spheres)
    >>> (maps["accuracy", "see", "imagine"] == 1).tolist()
    [True, True, False, False, False]
    """
    plan = _Plan(classes, classifier, distance, n_permutations=0, seed=0)
    table = one_participant(patterns, spheres)
    design = plan.design(patterns, table, conditions=conditions, levels=levels, runs=runs)
    samples = noise_for(noise, table.columns, extractor_of(spheres))
    comparisons = plan.comparisons("", design, checked_patterns(table.values), samples)
    scores = [own for each in comparisons for own in each.in_spheres(Sweep(spheres, n_threads))]
    _require_values(scores)
    return {astuple(own.key): own.values for own in scores if not own.reason}


@dataclass(frozen=True)
class _Plan:
    classes: Mapping[Any, Any] | None
    classifier: Any
    distance: str
    n_permutations: int
    seed: int

    def __post_init__(self) -> None:
        if self.distance not in ("auto", *DISTANCES):
            raise DataError(f"The distance must be auto or one of {', '.join(DISTANCES)}.")

    def design(self, given: Any, table: Table, **described: Any) -> Crossing:
        if lacking := [name for name, values in described.items() if values is None]:
            raise DataError(f"Give the {lacking[0]}, with one for each row of the patterns.")
        _, rows = by_row(given, [table], **described)
        labels = conditions = rows["conditions"]
        if self.classes is not None:
            if unknown := sorted(set(conditions.tolist()) - set(self.classes.keys())):
                raise DataError(f"The classes lack the conditions {listing(unknown)}. Add them.")
            labels = checked_labels([self.classes[c] for c in conditions.tolist()], "The classes")
        runs = np.unique(rows["runs"], return_inverse=True)[1]
        design = Crossing(conditions, labels, rows["levels"].astype(str), runs)
        if len(design.names) > MAX_LEVELS:
            raise DataError(f"There are {len(design.names)} levels; the limit is {MAX_LEVELS}.")
        return design

    def comparisons(
        self, participant: str, design: Crossing, patterns: NDArray, noise: NDArray | None
    ) -> Iterator[Comparison]:
        values = np.ascontiguousarray(
            patterns, np.float32 if patterns.dtype == np.float32 else float
        )
        samples, rng = checked_noise(noise, values.shape[1]), own_stream(self.seed, participant)

        def within(level: str, rows: NDArray) -> Within:
            labels, items, runs = design.classes[rows], design.conditions[rows], design.runs[rows]
            if unseen := len(set(labels)) < len(set(items)):
                scheme = plan_unseen_items(labels, items, runs, self.n_permutations, self.seed)
            else:
                scheme = plan_folds(labels, runs, self.n_permutations, rng)
            task = Task(classifier_for(self.classifier, scheme), scheme, values[rows], samples)
            return Within(level, task, unseen)

        levels = Levels(
            design, values, Decoder(self.classifier, values, samples), self.distance, within
        )
        return levels.comparisons(self.n_permutations, self.seed, rng)


def _of(participant: Any, given: Any, name: str) -> Any:
    if not isinstance(given, Mapping):
        return given
    if participant not in given:
        raise DataError(f"The dict of {name} lacks {participant!r}. Use the keys of the patterns.")
    return given[participant]


def _require_values(scores: list[Scores]) -> None:
    across = [own for own in scores if not own.key.is_within]
    if not across:
        raise DataError("Nobody has two levels. Give the trials of all levels together.")
    if not any(own.n_labels for own in across):
        raise DataError(f"The levels cannot be compared: {across[0].reason}.")
