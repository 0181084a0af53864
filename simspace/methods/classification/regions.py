"""Cross-validated classification of many regions, with permutation nulls."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.lazy_matrices import MatrixStack, empty_matrices
from simspace.methods.checks import (
    check_permutations,
    checked_noise,
    checked_patterns,
    checked_regions,
)
from simspace.methods.classification.classifiers import classifier_for
from simspace.methods.classification.cross_validation import Classifier, cross_validate
from simspace.methods.classification.folds import (
    CrossValidation,
    Split,
    plan_unseen_items,
)
from simspace.methods.classification.splits import GivenSplits, plan
from simspace.methods.inference import significance, too_few
from simspace.methods.labels import UNLABELLED, Labels
from simspace.methods.parallel import Progress, batches, in_parallel
from simspace.methods.similarity.sampling import columns_of

_BATCH_REGIONS = 12
_BATCH_FITS = 4000
_BATCH_VALUES = 1e5
"""A batch is large enough to hide Python's overhead, and small enough for threads to share."""


@dataclass(frozen=True)
class Classification:
    """How well each region tells the classes apart.

    Regions are in the order given. NaN marks an empty region, or a test that was not made.

    Attributes
    ----------
    accuracy : ndarray of shape (n_regions,)
        Balanced: the mean over classes of the share of trials predicted correctly.
    p_values : ndarray of shape (n_regions,)
        Against each region's own permutations.
    p_corrected : ndarray of shape (n_regions,)
        Family-wise across the regions, by the maximum statistic.
    classes : ndarray of shape (n_classes,)
        The distinct labels, sorted.
    predictions : ndarray of shape (n_regions, n_trials)
        Positions in `classes`, or -1 in an empty region or for a trial that no split tests.
        A trial that several test has the last one's.
    null : ndarray of shape (n_permutations, n_regions)
        The accuracy under each permutation.
    labels : Labels
        The regions, and the classes as `conditions`.
    """

    accuracy: NDArray
    p_values: NDArray
    p_corrected: NDArray
    classes: NDArray
    predictions: NDArray
    null: NDArray
    labels: Labels = UNLABELLED


def classify_rois(
    patterns: ArrayLike,
    labels: ArrayLike,
    folds: ArrayLike | GivenSplits,
    regions: Mapping[Any, Any],
    n_permutations: int = 0,
    seed: int = 0,
    *,
    items: ArrayLike | None = None,
    classifier: Any = "logistic",
    noise: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Classification:
    """`simspace.classify_rois`, on plain arrays."""
    check_permutations(n_permutations)
    patterns, labels = np.asarray(patterns, order="C"), np.asarray(labels)
    columns = checked_regions(regions, patterns.shape[1])
    if not np.isfinite(patterns.sum()):  # harmless outside the regions
        checked_patterns(patterns[:, np.concatenate(columns)])
    if items is None:
        scheme = plan(labels, folds, n_permutations, np.random.default_rng(seed))
    else:
        by_trial = folds.as_folds(len(labels)) if isinstance(folds, GivenSplits) else folds
        scheme = plan_unseen_items(
            labels, np.asarray(items), np.asarray(by_trial), n_permutations, seed
        )
    samples = checked_noise(noise, patterns.shape[1])
    task = Task(classifier_for(classifier, scheme), scheme, patterns, samples)
    accuracy, predictions = classify_regions(task, columns, n_threads)
    observed, null = accuracy[0], accuracy[1:]
    reasons = too_few(scheme.log_distinct, "trials")
    test = significance(observed, null, reasons, standardise=items is None)
    return Classification(
        accuracy=observed,
        p_values=test.p_value,
        p_corrected=test.p_corrected,
        classes=scheme.classes,
        predictions=predictions,
        null=null,
    )


@dataclass(frozen=True)
class Task:
    """A classifier, the fits that it must make, and the data of all regions."""

    classifier: Classifier
    scheme: CrossValidation
    patterns: NDArray
    """Trials x voxels."""
    noise: NDArray | None = None
    """Samples x voxels."""

    def features(self, columns: NDArray) -> NDArray:
        """Of a batch of this one region."""
        noise = None
        if self.noise is not None and self.classifier.uses_noise:
            noise = columns_of(self.noise, columns).T[None]
        return self.classifier.features(self.patterns.take(columns, axis=1).T[None], noise)


def classify_regions(
    task: Task,
    regions: Sequence[NDArray],
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> tuple[NDArray, NDArray]:
    """Labellings x regions accuracy, and regions x trials predictions of the true labelling."""
    n_labellings, n_trials = task.scheme.labellings.shape
    accuracy = np.full((n_labellings, len(regions)), np.nan)
    predictions = np.full((len(regions), n_trials), -1)
    by_width: dict[int | None, list[int]] = defaultdict(list)
    # The largest come first, so that threads finish together.
    for index in sorted(range(len(regions)), key=lambda index: -len(regions[index])):
        if len(regions[index]):
            by_width[task.classifier.width(len(regions[index]), n_trials)].append(index)

    def run(job: tuple[int | None, list[int]]) -> None:
        width, indices = job
        features = [task.features(regions[index]) for index in indices]
        batch = features[0]
        if width is not None and (len(indices), width) != batch.shape[:2]:
            batch = np.zeros((len(indices), width, n_trials), batch.dtype)
            for slot, (own,) in zip(batch, features):
                slot[: len(own)] = own
        scores, predictions[indices] = cross_validate(task.classifier, batch, task.scheme)
        accuracy[:, indices] = scores.T

    size = min(_BATCH_REGIONS, _BATCH_FITS / n_labellings, _BATCH_VALUES / n_trials**2)
    jobs = [
        (width, indices[batch])
        for width, indices in by_width.items()
        for batch in batches(len(indices), 1 if width is None else size)
    ]
    in_parallel(run, jobs, n_threads, progress)
    return accuracy, predictions


def classify_selected(
    task: Task, select: Callable[[NDArray, NDArray], list[NDArray]], n_threads: int | None = None
) -> tuple[NDArray, NDArray]:
    """Like `classify_regions` for one region, whose voxels are chosen anew in each training set.

    `select` takes the training trials and their labellings, and returns columns for each.
    """
    scheme = task.scheme
    n_labellings, n_trials = scheme.labellings.shape
    no_voxels = task.classifier.features(np.zeros((1, 1, n_trials), task.patterns.dtype), None)

    def run(split: Split) -> tuple[NDArray, NDArray]:
        accuracy = np.zeros(n_labellings)
        predictions = np.full(n_trials, -1)
        chosen = select(split.train, scheme.labellings[np.ix_(split.rows, split.train)])
        alone = [replace(split, rows=np.array([0]))]
        for row, columns in zip(split.rows, chosen):
            features = task.features(columns) if len(columns) else no_voxels
            one_fit = replace(scheme, labellings=scheme.labellings[[row]], splits=alone)
            scores, guesses = cross_validate(task.classifier, features, one_fit)
            accuracy[row] = scores[0, 0]
            if row == 0:
                predictions = guesses[0]
        return accuracy, predictions

    scores, guesses = zip(*in_parallel(run, scheme.splits, n_threads))
    return np.sum(scores, axis=0), np.max(guesses, axis=0)


def confusions(labels: NDArray, predictions: NDArray, n_classes: int) -> MatrixStack:
    """Counts of true (rows) against predicted (columns), for each row of `predictions`."""
    counts = empty_matrices((len(predictions), n_classes, n_classes), np.int32)
    for at, guesses in enumerate(predictions):
        cells = (labels.astype(np.int64) * n_classes + guesses)[guesses >= 0]
        counts[at] = np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)
    return counts
