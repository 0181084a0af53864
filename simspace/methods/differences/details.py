"""Which pairs of conditions, and which axes, a variable changes."""

from dataclasses import dataclass
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from simspace.lazy_matrices import MatrixStack, empty_beside, region_pieces
from simspace.methods.differences.design import Design
from simspace.methods.differences.geometry import NO_VARIANCE, Contrast, contrast_of, margin
from simspace.methods.differences.shapes import Bias, shape_vectors
from simspace.methods.inference import (
    TESTS_OFF,
    Significance,
    false_discovery,
    share_at_least,
)
from simspace.methods.parallel import batches, in_parallel
from simspace.methods.symmetric import from_pairs, pairs, scalar_products, unit

MOST_AXES = 3
_LEAST_VARIANCE = 0.1
"""As a share of the mean, for a line through people's variances that would cross zero."""
_TIE = 1e-4
"""Scores within this share are equal, as they come from single precision."""
_VALUES_AT_ONCE = 2e5
_BYTES_PER_CHANGE = 100
"""A record, its p-values, and what computing them takes."""
_RECORD = np.dtype(
    [
        ("difference", np.float64),
        ("highest", np.int32),
        ("lowest", np.int32),
        ("score", np.float64),
        ("n_as_high", np.int32),
    ]
)
"""What is kept of each feature. `n_as_high` counts the draws, and the observed score with them."""
_UNTESTED = np.array((np.nan, 0, 0, np.nan, 0), _RECORD)


@dataclass(frozen=True)
class Changes:
    """How some features of the shape go with the variable. Arrays are regions x features."""

    difference: NDArray
    """The highest group's value minus the lowest's, or the slope for a deviation of a covariate."""
    highest: NDArray
    lowest: NDArray
    """Columns of `Design.variable`."""
    test: Significance
    """On both sides, and corrected over all features of all regions."""


class Family:
    """One kind of feature in every region, with what corrects its tests over them all.

    The pairs of many conditions are as large as the stack, and are then kept on disk like it.
    """

    def __init__(
        self, stack: MatrixStack, n_features: int, design: Design, flips: NDArray, reasons: NDArray
    ) -> None:
        """`reasons` says for each region why it has no test, if it has none."""
        self.design, self.flips, self.n_features = design, np.sign(flips), n_features
        self._reasons = reasons if len(flips) else np.where(reasons == "", TESTS_OFF, reasons)
        self._records = empty_beside(stack, (len(reasons), 1, n_features), _RECORD)
        self._is_added = np.zeros(len(reasons), bool)
        self._maxima = np.zeros(len(flips), np.float32)
        self._tally = np.zeros(2 + len(flips), np.int64)  # of the tests, by their `n_as_high`
        self._lock = Lock()

    def add(self, region: int, residuals: NDArray, tested: NDArray, removed: NDArray) -> None:
        """`residuals` is participants x features."""
        effects = tested.T @ residuals
        # A feature's variance comes from everyone, so that a small group's is not its own guess.
        by_feature, by_person = (residuals**2).sum(axis=0), (residuals**2).sum(axis=1)
        share = (tested**2).sum(axis=1) @ by_person / max(by_person.sum(), NO_VARIANCE)
        deviation = np.where(by_feature > NO_VARIANCE, np.sqrt(share * by_feature), np.inf)
        scores = ((effects / deviation) ** 2).sum(axis=0) * (1 - _TIE)
        scaled = (np.sqrt(margin(self.design)) * residuals / deviation).astype(np.float32)
        threshold = scores.astype(np.float32)
        n_as_high, maxima = np.ones(len(scores), np.int32), np.empty_like(self._maxima)
        for part in batches(len(self.flips), _VALUES_AT_ONCE / len(scores)):
            null = _flipped_squares(scaled, tested, removed, self.flips[part])
            n_as_high += (null >= threshold).sum(axis=0, dtype=np.int32)
            maxima[part] = null.max(axis=1)
        records = self._described(tested @ effects)
        records["score"], records["n_as_high"] = scores, n_as_high
        self._records[region], self._is_added[region] = records, True
        with self._lock:
            np.maximum(self._maxima, maxima, out=self._maxima)
            if not self._reasons[region]:
                self._tally += np.bincount(n_as_high, minlength=len(self._tally))

    def pieces(self) -> list[slice]:
        """Of the regions, each with `changes` of a modest size."""
        return region_pieces(self._records.shape, _BYTES_PER_CHANGE)

    def changes(self, regions: slice = slice(None)) -> Changes:
        """Once every region has been added."""
        wanted = np.arange(len(self._reasons))[regions]
        is_added = self._is_added[wanted]
        records = np.full((len(wanted), self.n_features), _UNTESTED)
        records[is_added] = self._records[wanted[is_added]][:, 0]
        reasons = self._reasons[wanted, None]
        is_tested = is_added[:, None] & (reasons == "")
        p_values = np.arange(len(self._tally)) / (1 + len(self.flips))
        p_corrected = share_at_least(records["score"], self._maxima, 0)
        p_fdr = _tallied_false_discovery(p_values, self._tally)
        test = Significance(
            p_value=np.where(is_tested, p_values[records["n_as_high"]], np.nan),
            p_corrected=np.where(is_tested, p_corrected, np.nan),
            p_fdr=np.where(is_tested, p_fdr[records["n_as_high"]], np.nan),
            reasons=np.broadcast_to(reasons, records.shape),
        )
        return Changes(records["difference"], records["highest"], records["lowest"], test)

    def _described(self, fitted: NDArray) -> NDArray:
        variable, records = self.design.variable, np.zeros(self.n_features, _RECORD)
        if variable.shape[1] == 1:
            slope = np.linalg.lstsq(np.hstack([variable, self.design.held]), fitted)[0][0]
            records["difference"] = slope * variable.std()
        else:
            means = variable.T @ fitted / variable.sum(axis=0)[:, None]
            records["difference"] = np.ptp(means, axis=0)
            records["highest"], records["lowest"] = means.argmax(axis=0), means.argmin(axis=0)
        return records


@dataclass(frozen=True)
class Details:
    pairs: Family
    axes: Changes
    coordinates: NDArray
    """Regions x conditions x axes: the compromise whose axes were tested."""


def locate_differences(
    dissimilarities: MatrixStack,
    bias: Bias,
    design: Design,
    flips: NDArray,
    geometry: Significance,
    n_threads: int | None = None,
) -> Details:
    """For participants x regions of matrices, where `geometry` is the test of their whole shape.

    Axes are estimated from the same data, so one counts only where the whole shape differs too.
    """
    _, n_regions, n_conditions, _ = dissimilarities.shape
    first, second = np.triu_indices(n_conditions, 1)
    n_axes = min(MOST_AXES, n_conditions - 1)
    by_pair = Family(dissimilarities, len(first), design, flips, geometry.reasons)
    by_axis = Family(dissimilarities, n_axes, design, flips, geometry.reasons)
    coordinates = np.full((n_regions, n_conditions, n_axes), np.nan)

    def run(region: int) -> None:
        matrices = dissimilarities[:, region]
        (vectors,) = shape_vectors(matrices[None], bias)
        if not vectors.any(axis=1).all():
            return
        contrast = contrast_of((vectors @ vectors.T)[None], design)
        (tested,), (removed,) = contrast.tested, contrast.removed
        residuals = vectors - removed @ (removed.T @ vectors)
        weights = _pooling_weights(residuals, contrast, design)
        mean = unit(weights @ vectors)
        residuals -= np.outer(residuals @ mean, mean)
        coordinates[region], axes = _leading_axes(matrices, weights, n_axes)
        # In deviations of a person's entries; and the rise in an axis's variance that they imply.
        by_pair.add(region, residuals * np.sqrt(len(first)), tested, removed)
        by_axis.add(region, residuals @ (-axes[first] * axes[second]), tested, removed)

    if design.tested.shape[1]:
        in_parallel(run, range(n_regions), n_threads)
    axes = by_axis.changes()
    p_value = np.maximum(axes.test.p_value, geometry.p_value[:, None])
    corrected = np.maximum(axes.test.p_corrected, geometry.p_corrected[:, None])
    gated = Significance(p_value, corrected, false_discovery(p_value), axes.test.reasons)
    return Details(
        pairs=by_pair,
        axes=Changes(axes.difference, axes.highest, axes.lowest, gated),
        coordinates=coordinates,
    )


def _tallied_false_discovery(p_values: NDArray, tally: NDArray) -> NDArray:
    """`false_discovery` of ascending p-values, each of which occurs as often as the tally says."""
    ranks = np.maximum(np.cumsum(tally), 1)
    return np.minimum.accumulate((p_values * tally.sum() / ranks)[::-1])[::-1]


def _flipped_squares(
    residuals: NDArray, tested: NDArray, removed: NDArray, flips: NDArray
) -> NDArray:
    """Draws x features. Each flipped contrast gets back the length that residuals take from it."""
    total = None
    for column in tested.T:
        weights = flips * column
        kept = np.maximum(1 - ((weights @ removed) ** 2).sum(axis=1, keepdims=True), NO_VARIANCE)
        squares = (weights / np.sqrt(kept)).astype(np.float32) @ residuals
        np.square(squares, out=squares)
        total = squares if total is None else total + squares
    return np.asarray(total)


def _pooling_weights(residuals: NDArray, contrast: Contrast, design: Design) -> NDArray:
    """Strength over variance, which makes the pooled matrix uncorrelated with the contrast."""
    variances = design.full @ (design.full.T @ ((residuals**2).sum(axis=1) / contrast.kept[0]))
    least = max(_LEAST_VARIANCE * variances.mean(), NO_VARIANCE)
    weights = contrast.strengths[0] / np.maximum(variances, least)
    return unit(weights if weights.sum() >= 0 else -weights)


def _leading_axes(matrices: NDArray, weights: NDArray, n_axes: int) -> tuple[NDArray, NDArray]:
    """The weighted compromise's coordinates, and its axes at length 1."""
    entries = pairs(matrices)
    pooled = from_pairs(weights / entries.std(axis=1) @ entries, matrices.shape[-1])
    values, axes = np.linalg.eigh(scalar_products(pooled))
    values, axes = values[::-1][:n_axes], axes[:, ::-1][:, :n_axes]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(n_axes)])
    return axes * np.sqrt(np.maximum(values, 0) / max(values[0], NO_VARIANCE)), axes
