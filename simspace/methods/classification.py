"""Cross-validated classification of many regions, with permutation nulls."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.errors import DataError
from simspace.methods.checks import check_permutations, checked_patterns, checked_regions
from simspace.methods.folds import Plan, Split, plan_folds, plan_unseen_items
from simspace.methods.inference import significance, too_few
from simspace.methods.large_logistic import LargeRegression
from simspace.methods.logistic import compact_features, predict
from simspace.methods.parallel import Progress, batches, in_parallel, serial_blas

_FIRST = np.array([0])
_LARGE = 40_000
"""Trials x features from which folds do better to share their passes over the patterns."""
_HUGE = 2e7
"""Values in a region from which all threads work on it, so that only one copy is held."""


@dataclass(frozen=True)
class Classification:
    """Arrays in the order of the regions. NaN marks an empty region, or a test not made."""

    accuracy: NDArray
    """Balanced: the mean over classes of the share of trials predicted correctly."""
    p_values: NDArray
    p_corrected: NDArray
    """Family-wise across the regions."""
    classes: NDArray
    predictions: NDArray
    """Regions x trials, as positions in `classes`."""
    null: NDArray
    """Permutations x regions."""


def classify_rois(
    patterns: ArrayLike,
    labels: ArrayLike,
    folds: ArrayLike,
    regions: Mapping[str, ArrayLike],
    n_permutations: int = 0,
    seed: int = 0,
    *,
    items: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Classification:
    """Leave-one-fold-out L2 logistic regression (C = 1) in each region.

    `patterns` is trials x voxels, and `regions` maps a name to its columns. Labels are permuted
    within folds. If `items` names each trial's item, classes are tested on items that were not
    trained on, and permutations move whole items between classes.

    >>> labels, runs = np.tile([0, 1], 12), np.repeat(range(4), 6)
    >>> patterns = np.random.default_rng(0).normal(size=(24, 10)) + 3 * labels[:, None]
    >>> classify_rois(patterns, labels, runs, {"all": range(10)}).accuracy.round(2).tolist()
    [1.0]
    """
    check_permutations(n_permutations)
    values, classes, groups = np.asarray(patterns, order="C"), np.asarray(labels), np.asarray(folds)
    if values.ndim != 2 or not classes.shape == groups.shape == (len(values),):
        raise DataError("Give trials x voxels patterns, and one label and one fold for each trial.")
    columns = checked_regions(regions, values.shape[1])
    if not np.isfinite(values.sum()):  # harmless outside the regions
        checked_patterns(values[:, np.concatenate(columns)])
    if items is None:
        plan = plan_folds(classes, groups, n_permutations, np.random.default_rng(seed))
    else:
        plan = plan_unseen_items(classes, np.asarray(items), groups, n_permutations, seed)
    accuracy, predictions = classify_regions(values, columns, plan, n_threads)
    test = significance(
        accuracy[0], accuracy[1:], too_few(plan.log_distinct, "trials"), standardise=items is None
    )
    return Classification(
        accuracy[0], test.p_value, test.p_corrected, plan.classes, predictions, accuracy[1:]
    )


def classify_regions(
    patterns: NDArray,
    regions: Sequence[NDArray],
    plan: Plan,
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> tuple[NDArray, NDArray]:
    """Labellings x regions accuracy, and regions x trials predictions of the true labelling."""
    n_labellings, n_trials = plan.labellings.shape
    accuracy = np.full((n_labellings, len(regions)), np.nan)
    predictions = np.full((len(regions), n_trials), -1)
    by_width: dict[int, list[int]] = defaultdict(list)
    large: list[int] = []
    huge: list[int] = []
    for index, columns in enumerate(regions):
        if _is_large(len(columns), plan):
            (huge if len(columns) * n_trials > _HUGE else large).append(index)
        elif len(columns):
            by_width[min(len(columns) // 8 * 8 + 7, n_trials - 1)].append(index)

    def run_small(width: int, indices: list[int]) -> None:
        features = np.zeros((len(indices), width, n_trials))
        for slot, index in zip(features, indices):
            compact = compact_features(patterns.take(regions[index], axis=1).T[None])[0]
            slot[: len(compact)] = compact
        scores, predictions[indices] = _cross_validate_small(features, plan)
        accuracy[:, indices] = scores.T

    def run_large(index: int, threads: int | None = 1, report: Progress | None = None) -> None:
        own = patterns.take(regions[index], axis=1)
        accuracy[:, index], predictions[index] = _cross_validate_large(own, plan, threads, report)

    large.sort(key=lambda index: -len(regions[index]))  # so that threads finish together
    size = min(12, 2000 / n_labellings, 1e5 / n_trials**2)
    jobs = [partial(run_large, index) for index in large] + [
        partial(run_small, width, ids[batch])
        for width, ids in by_width.items()
        for batch in batches(len(ids), size)
    ]
    in_parallel(call, jobs, n_threads, progress)
    for index in huge:
        run_large(index, n_threads, progress)
    return accuracy, predictions


def cross_validate(voxels: NDArray, plan: Plan) -> tuple[NDArray, NDArray]:
    """Regions x labellings balanced accuracy, and regions x trials true-label predictions.

    `voxels` is regions x voxels x trials.
    """
    if not _is_large(voxels.shape[1], plan):
        return _cross_validate_small(compact_features(voxels), plan)
    scores, guesses = zip(*(_cross_validate_large(own.T.copy(), plan) for own in voxels))
    return np.array(scores), np.array(guesses)


def _is_large(n_voxels: int, plan: Plan) -> bool:
    n_labellings, n_trials = plan.labellings.shape
    # Permutations share a fold's whitening, which then pays for longer.
    return n_trials * min(n_voxels, n_trials) >= _LARGE * min(n_labellings, 6)


def _cross_validate_large(
    patterns: NDArray, plan: Plan, n_threads: int | None = 1, progress: Progress | None = None
) -> tuple[NDArray, NDArray]:
    """One region's accuracy for each labelling, and its predictions. `patterns` is overwritten."""
    (n_trials, n_voxels), n_classes = patterns.shape, len(plan.classes)
    accuracy, predictions = np.zeros(len(plan.labellings)), np.full(n_trials, -1)
    by_classes: dict[tuple[int, ...], list[tuple[Split, int]]] = defaultdict(list)
    for split in plan.splits:
        present = np.unique(plan.labellings[np.ix_(split.rows, split.train)])
        by_classes[tuple(present)] += [(split, row) for row in split.rows]
    # A Gram matrix pays only if it saves more, over some hundred passes, than it costs.
    n_logits = max(24, n_classes * sum(map(len, by_classes.values())))
    with serial_blas():
        if n_trials * n_voxels < 200 * n_logits * (n_voxels - n_trials):
            patterns = np.ascontiguousarray(compact_features(patterns.T[None])[0].T)
        model = LargeRegression(patterns, n_threads)
        size = max(96, 1e5 / n_trials) / n_classes
        jobs = [(c, fits[b]) for c, fits in by_classes.items() for b in batches(len(fits), size)]
        for done, (classes, fits) in enumerate(jobs, 1):
            labels, tested = (
                np.full((len(fits), n_trials), -1),
                np.zeros((len(fits), n_trials), bool),
            )
            for at, (split, row) in enumerate(fits):
                labels[at, split.train] = np.searchsorted(
                    classes, plan.labellings[row, split.train]
                )
                tested[at, split.test] = True
            codes = model.predict(labels, tested, len(classes)) if len(classes) > 1 else 0 * labels
            for (split, row), guesses in zip(fits, np.array(classes)[codes]):
                right = split.test[guesses[split.test] == plan.labellings[row, split.test]]
                accuracy[row] += plan.shares[row, right].sum()
                if row == 0:
                    predictions[split.test] = guesses[split.test]
            if progress:
                progress(done, len(jobs))
    return accuracy.round(12), predictions


def _cross_validate_small(features: NDArray, plan: Plan) -> tuple[NDArray, NDArray]:
    """For regions x features x trials from `compact_features`."""
    n_labellings, n_trials = plan.labellings.shape
    accuracy = np.zeros((len(features), n_labellings))
    predictions = np.full((len(features), n_trials), -1)
    for split in plan.splits:
        labels = plan.labellings[split.rows]
        guesses = predict(features, split.train, split.test, labels[:, split.train], split.rows > 0)
        shares = plan.shares[np.ix_(split.rows, split.test)]
        accuracy[:, split.rows] += ((guesses == labels[:, split.test]) * shares).sum(axis=2)
        if split.rows[0] == 0:
            predictions[:, split.test] = guesses[:, 0]
    return accuracy.round(12), predictions


def classify_selected(
    patterns: NDArray,
    select: Callable[[NDArray, NDArray], list[NDArray]],
    plan: Plan,
    n_threads: int | None = None,
) -> tuple[NDArray, NDArray]:
    """Like `cross_validate` for one region, whose voxels are chosen anew in each training set.

    `select` takes the training trials and their labellings, and returns columns for each.
    """

    def run(split: Split) -> tuple[NDArray, NDArray]:
        accuracy, predictions = np.zeros(len(plan.labellings)), np.full(len(patterns), -1)
        chosen = select(split.train, plan.labellings[np.ix_(split.rows, split.train)])
        for row, columns in zip(split.rows, chosen):
            voxels = patterns[:, columns].T if len(columns) else np.zeros((1, len(patterns)))
            alone = Plan(plan.classes, plan.labellings[[row]], [replace(split, rows=_FIRST)], 0)
            scores, guesses = cross_validate(voxels[None], alone)
            accuracy[row] = scores[0, 0]
            predictions = guesses[0] if row == 0 else predictions
        return accuracy, predictions

    scores, guesses = zip(*in_parallel(run, plan.splits, n_threads))
    return np.sum(scores, axis=0), np.max(guesses, axis=0)


def confusions(labels: NDArray, predictions: NDArray, n_classes: int) -> NDArray:
    """Counts of true (rows) against predicted (columns), for each row of `predictions`."""
    counts = np.zeros((len(predictions), n_classes, n_classes), np.int32)
    region, trial = np.nonzero(predictions >= 0)
    np.add.at(counts, (region, labels[trial], predictions[region, trial]), 1)
    return counts
