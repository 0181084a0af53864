"""Which trials train and test, under the true labels and permuted ones."""

import math
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.methods.inference.permutations import log_arrangements, log_renamings

_ITEM_FOLDS = 5
"""The most groups of items that are held out in turn."""
_TIME_FOLDS = 5
"""The most stretches that a single run is cut into."""
_ENOUGH_PERMUTATIONS = 5000
"""Distinct permutations from which a null seldom draws the same one twice."""
_SMALL_SHIFT = 0.05
"""The squared length by which a fold's mix may move its mean, if unrelated patterns have 1."""
_SELDOM_RECURRING = 0.25
"""The share of that shift which folds may have in common for holding the same class."""


@dataclass(frozen=True)
class Split:
    """The trials that one fit trains on and is tested on."""

    train: NDArray
    test: NDArray
    rows: NDArray
    """The labellings that use this split."""

    def tested(self, values: NDArray) -> NDArray:
        """Its rows and test trials, of labellings x trials."""
        if len(self.rows) < len(values):
            values = values.take(self.rows, axis=0)
        first, last = self.test[0], self.test[-1]
        if np.array_equal(self.test, np.arange(first, last + 1)):  # spares a copy
            return values[:, first : last + 1]
        return values.take(self.test, axis=1)


@dataclass(frozen=True)
class CrossValidation:
    """Every fit to make. It does not depend on the patterns, so all regions share it."""

    classes: NDArray
    folds: NDArray
    labellings: NDArray
    """The true class of each trial in row 0, then one row for each permutation."""
    splits: list[Split]
    log_distinct: float
    """The logarithm of the number of distinct permutations."""
    tested: NDArray | None = None
    """Whether, or how often, each trial is tested, unless all are once."""

    @cached_property
    def shares(self) -> NDArray:
        """What each trial adds to the balanced accuracy of each labelling, if predicted right."""
        n_classes = len(self.classes)
        cells = self.labellings + n_classes * np.arange(len(self.labellings))[:, None]
        tests = None if self.tested is None else np.tile(self.tested, len(cells))
        return 1 / (n_classes * np.maximum(np.bincount(cells.ravel(), tests), 1)[cells])


def plan_folds(
    labels: NDArray,
    folds: NDArray,
    n_permutations: int,
    rng: np.random.Generator,
    blocks: NDArray | None = None,
    spans: NDArray | None = None,
) -> CrossValidation:
    """Leave one fold out. Permutations exchange whole `blocks`' labels within a fold.

    `spans` is trials x 2: when each trial's signal starts and ends. A trial that overlaps a test
    trial is left out of training.
    """
    classes, codes = _coded(labels, folds)
    units = np.arange(len(labels)) if blocks is None else blocks
    strata = np.unique(folds, return_inverse=True)[1]
    if all(len(set(codes[strata == fold])) == 1 for fold in range(strata.max() + 1)):
        # Each fold has one class, so whole folds are exchanged.
        units = strata
        strata = np.zeros_like(strata)
    _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
    drawn = np.tile(codes[first], (1 + n_permutations, 1))
    log_distinct = 0.0
    for stratum in range(strata.max() + 1):
        members = np.flatnonzero(strata[first] == stratum)
        drawn[1:, members] = rng.permuted(drawn[1:, members], axis=1)
        log_distinct += log_arrangements(drawn[0, members])
    rows = np.arange(1 + n_permutations)
    splits = [Split(train, test, rows) for train, test in _leave_one_out(folds, spans)]
    # Renaming the classes changes no accuracy, so such permutations are not distinct.
    log_distinct -= log_renamings(codes)
    return CrossValidation(classes, folds, drawn.take(unit_of, axis=1), splits, log_distinct)


def plan_unseen_items(
    labels: NDArray,
    items: NDArray,
    folds: NDArray,
    n_permutations: int,
    seed: int,
    spans: NDArray | None = None,
) -> CrossValidation:
    """Hold out a fold and some items at once; permutations move items between classes.

    The draws depend on the items' names alone, so every participant gets the same permutations.
    """
    classes, codes = _coded(labels, folds)
    names, first, item_of = np.unique(items, return_index=True, return_inverse=True)
    class_of = codes[first]
    n_groups = min(np.bincount(class_of).min(), _ITEM_FOLDS)
    if n_groups < 2:
        raise DataError(
            "testing on unseen items needs at least two conditions in every class; --test-items "
            "seen tests on those that were trained on"
        )
    streams = [np.random.default_rng([seed, zlib.crc32(str(name).encode())]) for name in names]
    keys = np.stack([stream.random(1 + n_permutations) for stream in streams], axis=1)
    by_fold = _leave_one_out(folds, spans)
    # Where items seldom recur, leaving out each fold's own costs less than holding out groups.
    apart = [(train[~np.isin(item_of[train], item_of[test])], test) for train, test in by_fold]
    shares = [len(kept) / len(train) for (kept, _), (train, _) in zip(apart, by_fold)]
    if min(shares) > 1 - 1 / _ITEM_FOLDS:
        places = np.argsort(keys, axis=1)
        places[0] = np.arange(len(names))
        splits = [Split(train, test, np.arange(len(keys))) for train, test in apart]
        log_distinct = log_arrangements(class_of) - log_renamings(class_of)
        labellings = class_of[places].take(item_of, axis=1)
        return CrossValidation(classes, folds, labellings, splits, log_distinct)
    group_of = np.empty(len(names), int)
    group_of[np.lexsort((keys[0], class_of))] = np.arange(len(names)) % n_groups
    strata = [np.flatnonzero(group_of == group) for group in range(n_groups)]
    log_distinct = sum(log_arrangements(class_of[members]) for members in strata)
    # Exchanging items within a held-out group keeps the splits, and their set-up, the same.
    # Few items give too few such permutations, and then they change group as well.
    if log_distinct < math.log(_ENOUGH_PERMUTATIONS):
        strata = [np.arange(len(names))]
        log_distinct = log_arrangements(class_of)
    places = np.tile(np.arange(len(names)), (1 + n_permutations, 1))
    for members in strata:
        places[1:, members] = members[np.argsort(keys[1:, members], axis=1)]
    splits = _hold_out_items(by_fold, item_of, group_of[places], n_groups)
    if not all(len(split.train) for split in splits):
        raise DataError("too few trials are left to train on once items are held out")
    labellings = class_of[places].take(item_of, axis=1)
    log_distinct -= log_renamings(class_of)
    return CrossValidation(classes, folds, labellings, splits, log_distinct)


def _hold_out_items(
    by_fold: list[tuple[NDArray, NDArray]], item_of: NDArray, groups: NDArray, n_groups: int
) -> list[Split]:
    """Cross the folds with groups of items. `groups` is labellings x items."""
    rows_by_held = defaultdict(list)
    for row, group_of in enumerate(groups):
        for group in range(n_groups):
            rows_by_held[tuple(np.flatnonzero(group_of == group))].append(row)
    splits = []
    for held_items, rows in rows_by_held.items():
        held = np.isin(item_of, held_items)
        for train, test in by_fold:
            if held[test].any():
                splits.append(Split(train[~held[train]], test[held[test]], np.array(rows)))
    return splits


def same_mix(codes: NDArray, folds: NDArray) -> bool:
    """Whether all folds hold these class codes in the same proportions."""
    counts = _counts(codes, folds)
    return np.array_equal(counts * counts.sum(), np.outer(counts.sum(axis=1), counts.sum(axis=0)))


def scrambled_mixes(codes: NDArray, folds: NDArray) -> bool:
    """Whether the folds' mixes differ, but little, and a class keeps changing its company.

    Centring moves a trial by its fold's mix. Where classes recur together, as in two fixed sets,
    training and test trials would move alike, and be told apart by their company.
    """
    counts = _counts(codes, folds).astype(np.float64)
    shifts = counts / counts.sum(axis=1, keepdims=True)
    shifts -= shifts.mean(axis=0)
    pairs = np.triu_indices(len(counts), 1)
    alike, same_class = (shifts @ shifts.T)[pairs], (counts @ counts.T)[pairs]
    size = np.square(shifts).sum(axis=1).mean()
    recurring = np.average(alike, weights=same_class) - alike.mean()
    is_slight = size <= _SMALL_SHIFT and recurring <= _SELDOM_RECURRING * size
    return bool(is_slight and not same_mix(codes, folds))


def _counts(codes: NDArray, folds: NDArray) -> NDArray:
    """Folds x classes."""
    folds = np.unique(folds, return_inverse=True)[1]
    counts = np.zeros((folds.max() + 1, codes.max() + 1), int)
    np.add.at(counts, (folds, codes), 1)
    return counts


def presentation_folds(conditions: NDArray, blocks: NDArray) -> NDArray:
    """Fold k holds the k-th block of every condition. Trials come in time order."""
    fold_of_block: dict[object, dict[int, int]] = defaultdict(dict)
    folds = []
    for condition, block in zip(conditions, blocks):
        seen = fold_of_block[condition]
        folds.append(seen.setdefault(block, len(seen)))
    return np.array(folds)


def time_folds(blocks: NDArray) -> NDArray:
    """Cut one run into consecutive stretches of whole blocks."""
    order = np.unique(blocks, return_inverse=True)[1]
    n_blocks = order.max() + 1
    return order * min(_TIME_FOLDS, n_blocks) // n_blocks


def _coded(labels: NDArray, folds: NDArray) -> tuple[NDArray, NDArray]:
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise DataError("classification needs at least two classes")
    if sum(len(set(folds[codes == code])) > 1 for code in range(len(classes))) < 2:
        raise DataError("classification needs at least two classes in two or more runs or folds")
    return classes, codes.astype(np.int16)


def _leave_one_out(folds: NDArray, spans: NDArray | None) -> list[tuple[NDArray, NDArray]]:
    pairs = []
    for fold in np.unique(folds):
        test = folds == fold
        train = ~test
        if spans is not None:
            starts, ends = spans.T
            overlaps = (starts[:, None] < ends[test]) & (ends[:, None] > starts[test])
            train &= ~overlaps.any(axis=1)
        if not train.any():
            raise DataError("every training trial shares signal with a test trial")
        pairs.append((np.flatnonzero(train), np.flatnonzero(test)))
    return pairs
