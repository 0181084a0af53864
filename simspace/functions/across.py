"""Recognising one participant's data from the others'."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.functions.inputs.axes import Axis, agreed, column_of, key_of, members, titles
from simspace.functions.inputs.patterns import Measured, by_row, measured
from simspace.methods.across.comparison import AcrossPeople, RegionData, Task, compare_across
from simspace.methods.across.conditions import ConditionTask
from simspace.methods.across.segments import SegmentTask
from simspace.methods.across.space import checked_samples, has_samples
from simspace.methods.checks import check_permutations, checked_labels, checked_regions
from simspace.methods.isc.arrays import checked_runs
from simspace.methods.labels import Labels
from simspace.methods.maps.spheres import members_of
from simspace.wording import listing


def classify_across(
    patterns: Any,
    conditions: Any,
    runs: Any,
    regions: Any = None,
    n_permutations: int = 0,
    seed: int = 0,
    *,
    classes: Any = None,
    unseen_items: bool = True,
    masker: Any = None,
    n_threads: int | None = None,
) -> AcrossPeople:
    """Classify each person's patterns by the others' class means, with and without alignment.

    The `SharedSpace` is fitted to the conditions' means in one half of everyone's runs and tested
    on the other half, in both directions. It uses the labels of the person who is left out, so it
    succeeds wherever people's own patterns are reliable, whether or not they share a geometry.

    Parameters
    ----------
    patterns : list or dict of array-like of shape (n_trials, n_voxels), DataFrames or images
        One for each participant, with trials in any order. Anatomy is compared if the columns
        have labels in common, or are equally many. A column of NaN is a voxel that someone lacks.
    conditions, runs : array-like of shape (n_trials,), or a list or dict of them, or str
        For everyone, or for each participant, or the name of a level of the DataFrames' index.
        Only the conditions that everyone has are used.
    regions : dict, atlas or Spheres, or a list of them, optional
        As for `classify_rois`; a list has each participant's. Spheres make a searchlight, with a
        region for each centre. By default all voxels are one region.
    n_permutations : int, default 0
        Draws of the null, which flips participants' signs. With 0 there is no test.
    seed : int, default 0
        The same seed gives the same result.
    classes : dict or Series, optional
        Each condition's class, to be classified in its place.
    unseen_items : bool, default True
        With `classes`, keep the tested conditions out of the alignment and the class means.
    masker : nilearn masker, image or path, optional
        Turns everyone's images into voxels.
    n_threads : int, optional
        Every core by default. It never changes the result.

    Returns
    -------
    AcrossPeople

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> conditions, runs = np.tile(range(5), 4), np.repeat(range(4), 5)
    >>> people = [
    ...     rng.normal(size=(5, n))[conditions] + rng.normal(size=(20, n)) for n in (50, 60, 70)
    ... ]
    >>> classify_across(people, conditions, runs).aligned.accuracy.round(2).tolist()
    [1.0]
    """
    check_permutations(n_permutations)
    group = _Group(patterns, regions, masker)
    described = []
    for item, own, *labels in zip(
        group.items, group.people, group.for_each(conditions), group.for_each(runs)
    ):
        order, found = by_row(item, [own.patterns], conditions=labels[0], runs=labels[1])
        if found["runs"] is None:
            raise DataError("Give each pattern's run: the alignment is fitted on other runs.")
        group.take(own, order)
        described.append(found)
    if not all(has_samples(own).all() for own in group.values):
        raise DataError("Some patterns are all NaN. Leave those trials out, with their labels.")
    names = [np.array([key_of(name) for name in own["conditions"].tolist()]) for own in described]
    task = ConditionTask(
        conditions=names,
        runs=[own["runs"] for own in described],
        classes=None if classes is None else _classes_of(classes, names),
        unseen_items=unseen_items,
        n_permutations=n_permutations,
        seed=seed,
    )
    return group.compare(task, n_threads)


def match_segments(
    series: Any,
    regions: Any = None,
    n_permutations: int = 0,
    seed: int = 0,
    *,
    run_lengths: Any = None,
    length: int = 10,
    masker: Any = None,
    n_threads: int | None = None,
) -> AcrossPeople:
    """Find where each stretch of a person's series lies in the others' mean series.

    A segment's rivals are those of its run that do not overlap it. The `SharedSpace` is fitted to
    one half of the runs and tested on the other, in both directions. A single run is cut in
    halves, two segments apart.

    Parameters
    ----------
    series : list or dict of array-like of shape (n_volumes, n_voxels), DataFrames or images
        One for each participant. Anatomy is compared if the columns have labels in common, or are
        equally many. A row of NaN is a censored or missing volume, and a column of NaN a voxel
        that someone lacks. Remove drift, and the response to the start of each scan, first.
    regions : dict, atlas or Spheres, or a list of them, optional
        As for `classify_across`.
    n_permutations : int, default 0
        Draws of the null, which shifts time circularly within runs. With 0 there is no test.
    seed : int, default 0
        The same seed gives the same result.
    run_lengths : sequence of int, optional
        The volumes of each run. By default the series are one run.
    length : int, default 10
        The volumes of a segment.
    masker : nilearn masker, image or path, optional
        Turns everyone's images into voxels.
    n_threads : int, optional
        Every core by default. It never changes the result.

    Returns
    -------
    AcrossPeople

    References
    ----------
    Haxby, Guntupalli, Connolly and others (2011). A common, high-dimensional model of the
    representational space in human ventral temporal cortex. Neuron, 72, 404-416.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> movie = rng.normal(size=(200, 4))
    >>> people = [movie @ rng.normal(size=(4, n)) + rng.normal(size=(200, n)) for n in (40, 55, 60)]
    >>> match_segments(people, run_lengths=(100, 100)).aligned.accuracy.round(2).tolist()
    [1.0]
    """
    check_permutations(n_permutations)
    if not isinstance(length, Integral) or length < 1:
        raise DataError(f"length must be a positive number of volumes, not {length!r}.")
    group = _Group(series, regions, masker)
    order = agreed([own.patterns.rows for own in group.people])
    for own in group.people:
        group.take(own, order)
    counts = {len(own) for own in group.values}
    if len(counts) > 1:
        raise DataError(
            f"People have from {min(counts)} to {max(counts)} rows. Give volumes x voxels, with "
            "the same volumes for everyone, and a row of NaN for one that someone lacks."
        )
    kept = np.array([has_samples(own) for own in group.values])
    runs = checked_runs((*kept.shape, 1), run_lengths)
    return group.compare(SegmentTask(kept, runs, int(length), n_permutations, seed), n_threads)


class _Group:
    """Everyone's rows x voxels, with their regions and the voxels that correspond."""

    def __init__(self, given: Any, regions: Any, masker: Any) -> None:
        self.items, self.participants = members(given, "the participants' data")
        if len(self.items) < 2:
            raise DataError("Leaving one person out needs at least two participants.")
        self.spheres = regions if hasattr(regions, "members") else None
        each = [None if self.spheres else regions] * len(self.items)
        if isinstance(regions, list) and not np.isscalar(next(iter(regions), 0)):
            each = self._one_each(regions)
        self.people = [measured(item, own, None, masker) for item, own in zip(self.items, each)]
        self.values: list[NDArray] = []
        self.usable: list[NDArray] = []
        """For each person and column: its place among `values`, or -1 if it is all NaN."""

    def for_each(self, labels: Any) -> list[Any]:
        """What describes each person's rows, from one description for all or one for each."""
        values = labels.values() if isinstance(labels, dict) else labels
        is_listed = isinstance(labels, dict | list | tuple | np.ndarray) and len(labels)
        if is_listed and np.ndim(next(iter(values))):
            return self._one_each(labels)
        return [labels] * len(self.items)

    def take(self, person: Measured, rows: Axis) -> None:
        """Keep the next person's values, with their rows in this order."""
        owner = titles(self.participants, len(self.items), "Participant")[len(self.values)]
        values = person.patterns.in_rows(rows)
        has = ~np.isnan(values).all(axis=0)
        self.values.append(checked_samples(values if has.all() else values[:, has], owner))
        self.usable.append(np.where(has, has.cumsum() - 1, -1))

    def compare(self, task: Task, n_threads: int | None) -> AcrossPeople:
        places = self._places()
        if self.spheres and {len(own) for own in self.usable} != {len(self.spheres)}:
            raise DataError(f"For a searchlight, give everyone {len(self.spheres)} columns.")
        regions: list[Any] = [own.regions or {"all": slice(None)} for own in self.people]
        columns = [
            dict(zip(own, checked_regions(own, len(usable))))
            for own, usable in zip(regions, self.usable)
        ]
        names = tuple(dict.fromkeys(name for own in regions for name in own))

        def read(region: int) -> RegionData:
            sphere = members_of(self.spheres, region) if self.spheres else None
            people, voxels = {}, {}
            for who, usable in enumerate(self.usable):
                own = columns[who].get(names[region], usable[:0]) if sphere is None else sphere
                if len(own := np.unique(own[usable[own] >= 0])):
                    people[who] = self.values[who][:, usable[own]]
                    if places:
                        voxels[who] = places[who][own]
            return RegionData(people, voxels)

        found = compare_across(task, read, len(self.spheres or names), n_threads)
        is_named = any(own.regions for own in self.people)
        labels = Labels(participants=self.participants.labels, regions=names if is_named else None)
        return replace(found, labels=labels)

    def _one_each(self, given: Any) -> list[Any]:
        items, axis = members(given, "the participants' labels or regions")
        order = np.arange(len(items))[self.participants.places_in(axis, may_have_more=True)]
        if len(order) != len(self.items):
            raise DataError(
                f"There are {len(self.items)} participants, but labels or regions for "
                f"{len(order)}. Give one set for everyone, or one for each."
            )
        return [items[at] for at in order]

    def _places(self) -> list[NDArray]:
        """A name for each person's columns that is the same where they correspond, if they do."""
        axes = [own.patterns.columns for own in self.people]
        if all(axis.labels for axis in axes):
            for axis in axes:
                axis.check_distinct()
            return [np.array(axis.keys) for axis in axes]
        if len({len(own) for own in self.usable}) > 1:
            return []
        return [np.arange(len(own)) for own in self.usable]


def _classes_of(classes: Any, conditions: list[NDArray]) -> dict[str, Any]:
    values, axis = column_of(classes, "The classes")
    table = dict(zip(axis.keys, checked_labels(values, "The classes").tolist()))
    if unknown := sorted(set(np.concatenate(conditions).tolist()) - set(table)):
        raise DataError(
            f"There is no class for {listing(unknown)}. Give a dict from each condition to its "
            "class."
        )
    return table
