"""Choosing a shared space's size and shrinkage inside its training data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import call
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from simspace.methods.across.space import FittedSpace, Training, fit_space, has_samples
from simspace.methods.parallel import in_parallel

SHRINKAGES = (0.01, 0.03, 0.1, 0.3, 0.7, 0.95, 0.995)
LARGEST_SIZE = 100
_CLEAR_GAIN = 0.01
"""Less shrinkage must do better by this share. Of two equal fits, the steadier one is taken."""
_NEARLY_BEST = 0.95
"""The best size is a noisy pick from a plateau: that of the sizes which come this close."""
_BLOCKS = (4, 0, 2, 1, 3)
"""The fifths of the samples, in the order in which they are held out."""
_ENOUGH_HELD_OUT = 300
"""Once so many samples have been held out, further blocks would only cost time."""
_LONG_PANEL, _SHORT_PANEL = 3, 4
"""People from whom the shrinkage is chosen, if the size is given: in a long and a short series."""
_PANEL_DOUBT = 0.06
"""The share by which merits vary from one panel to another."""
_LONG_BLOCK = 100
"""Samples. A series with such blocks is costly to fit, and one of them says enough."""
_FEWEST_SAMPLES = 20
"""Fewer cannot be divided into blocks that say anything."""
_STRETCH = 8
"""Samples that are recognised together, and that separate a block from the rest."""
_HIGHEST_CORRELATION = 0.9999
_FEW_VALUES = 0.01
"""What each value counts for, where there are too few of them for Fisher's formula."""
_TINY = 1e-30


@dataclass(frozen=True)
class Choice:
    size: int
    shrinkage: float


class Validation(Protocol):
    """A way to judge spaces without leaving the training data."""

    first_shrinkage: float
    place_on_plateau: float
    """Which of the nearly best sizes to take, from 0 for the smallest to 1 for the largest."""

    def merits(self, n_axes: int, shrinkage: float) -> NDArray:
        """For the sizes from 1 up to at most `n_axes`; NaN for those that are passed over."""


def learn_space(
    people: Sequence[NDArray],
    size: int | None = None,
    shrinkage: float | None = None,
    validation: Validation | None = None,
    n_threads: int | None = 1,
) -> tuple[FittedSpace, Choice]:
    """Fit a space, choosing what is not given: by `validation`, or else on contiguous blocks."""
    n_samples = len(people[0])
    largest = min(LARGEST_SIZE, n_samples - 1, max(own.shape[1] for own in people))

    def choose() -> Choice:
        if (size and shrinkage) or (validation is None and n_samples < _FEWEST_SAMPLES):
            return Choice(size or largest, shrinkage or SHRINKAGES[-1])
        judge = validation or (Panel(people) if size else Blocks(people, n_threads=n_threads))
        return _choose(judge, size, shrinkage, largest)

    # A panel keeps only one thread busy, so the others go ahead with what no choice affects.
    jobs: list[Callable[[], Any]] = [choose, *(partial(Training, own) for own in people)]
    choice, *training = in_parallel(call, jobs, n_threads)
    return fit_space(training, choice.size, choice.shrinkage, n_threads), choice


def _choose(
    validation: Validation, size: int | None, shrinkage: float | None, largest: int
) -> Choice:
    """Walk along `SHRINKAGES` for as long as held-out samples are recognised better."""

    @cache
    def by_size(value: float) -> NDArray:
        return validation.merits(size or largest, value)

    def merit(at: int) -> float:
        merits = by_size(SHRINKAGES[at])
        return (merits[-1] if size else np.nanmax(merits)) * (1 + _CLEAR_GAIN) ** at

    if shrinkage is None:
        at = SHRINKAGES.index(validation.first_shrinkage)
        merit(at)  # a validation may build on its first fit
        for step in (-1, 1):
            while 0 <= at + step < len(SHRINKAGES) and merit(at + step) > merit(at):
                at += step
        shrinkage = SHRINKAGES[at]
    if size is None:
        merits = by_size(shrinkage)
        best = np.nanmax(merits)
        good = np.flatnonzero(merits >= min(best, _NEARLY_BEST * best))
        size = int(np.quantile(good, validation.place_on_plateau, method="higher")) + 1
    return Choice(size, shrinkage)


class Blocks:
    """Neighbouring samples may share noise, so blocks are contiguous and have a gap around them."""

    first_shrinkage = 0.3
    place_on_plateau = 0.5

    def __init__(
        self,
        people: Sequence[NDArray],
        n_held_out: int = _ENOUGH_HELD_OUT,
        n_threads: int | None = 1,
    ) -> None:
        self.n_threads = n_threads
        samples = np.arange(len(people[0]))
        edges = np.linspace(0, len(samples), len(_BLOCKS) + 1).astype(int)
        self.stretch = int(min(_STRETCH, edges[1] // 4))
        self.training, self.held_out = [], []
        for block in _BLOCKS[: int(np.ceil(n_held_out / edges[1]))]:
            start, stop = edges[block], edges[block + 1]
            rest = (samples < start - self.stretch) | (samples >= stop + self.stretch)
            self.training.append(in_parallel(Training, [own[rest] for own in people], n_threads))
            self.held_out.append([own[start:stop] for own in people])

    def merits(self, n_axes: int, shrinkage: float) -> NDArray:
        """Fisher's z of a held-out stretch with the others' same stretch, against their other
        stretches: a smooth stand-in for the accuracy of matching them."""
        n_axes = min(n_axes, *(len(training[0].samples) - 1 for training in self.training))
        sums = np.zeros((4, n_axes))
        for training, held_out in zip(self.training, self.held_out):
            projected = self._fit(training, n_axes, shrinkage).project(held_out)
            sums += self._sums(np.array(projected, np.float32))
        correlation, chance_variance = sums[:2] / np.maximum(sums[2:], _TINY)
        correlation = correlation.clip(-_HIGHEST_CORRELATION, _HIGHEST_CORRELATION)
        n_values = 1 / np.maximum(chance_variance, _TINY)
        return np.arctanh(correlation) * np.sqrt(np.maximum(n_values - 3, _FEW_VALUES * n_values))

    def _fit(self, training: Sequence[Training], n_axes: int, shrinkage: float) -> FittedSpace:
        return fit_space(training, n_axes, shrinkage, self.n_threads)

    def _sums(self, projected: NDArray) -> NDArray:
        """Over people, for each size: of the correlation, of its variance by chance, and of each
        one's weights. Slow axes and redundant ones widen that variance, and so count for less."""
        has = has_samples(projected)
        others_have = has.sum(axis=0) > has
        own = standardised(projected, has)
        others = standardised(own.sum(axis=0) - own, others_have)
        _, n_samples, n_axes = own.shape
        variance = np.zeros((n_axes, n_axes))
        for lag in range(self.stretch):
            own_lagged, others_lagged = (
                series[:, lag:].mT @ series[:, : n_samples - lag] for series in (own, others)
            )
            n_pairs = 2 * (self.stretch - lag) if lag else self.stretch
            variance += n_pairs * (own_lagged * others_lagged).sum(axis=0)
        sizes = np.arange(1, n_axes + 1)
        return np.array(
            [
                np.einsum("ptk,ptk->k", own, others).cumsum(),
                variance.cumsum(axis=0).cumsum(axis=1).diagonal(),
                sizes * (has & others_have).sum(),
                (self.stretch * sizes) ** 2 * (has.sum(axis=1) @ others_have.sum(axis=1)),
            ]
        )


class Panel(Blocks):
    """Blocks of a few people, which suffice for the shrinkage but not for the size.

    A long series has its shared responses found once, and only the weights follow the shrinkage.
    """

    first_shrinkage = 0.1
    """It suits most fMRI, and stays unless another is better beyond doubt."""

    def __init__(self, people: Sequence[NDArray]) -> None:
        self.is_long = len(people[0]) >= _LONG_BLOCK * len(_BLOCKS)
        counts = np.array([has_samples(own).sum() for own in people])
        fullest = np.argsort(-counts, kind="stable")[
            : _LONG_PANEL if self.is_long else _SHORT_PANEL
        ]
        n_held_out = _LONG_BLOCK if self.is_long else _ENOUGH_HELD_OUT
        super().__init__([people[who] for who in fullest], n_held_out)
        self.first: FittedSpace | None = None

    def merits(self, n_axes: int, shrinkage: float) -> NDArray:
        merits = super().merits(n_axes, shrinkage)
        return merits * (1 + _PANEL_DOUBT) if shrinkage == self.first_shrinkage else merits

    def _fit(self, training: Sequence[Training], n_axes: int, shrinkage: float) -> FittedSpace:
        if self.first is None or not self.is_long:
            self.first = fit_space(training, n_axes, shrinkage)
            return self.first
        weights = [own.weights(own.factor(shrinkage), self.first.responses) for own in training]
        return replace(self.first, weights=weights)


def standardised(series: NDArray, has: NDArray) -> NDArray:
    """People x samples x features as z-scores over the samples that each has, and 0 elsewhere."""
    counts = np.maximum(has.sum(axis=1), 1).astype(series.dtype)[:, None, None]
    scores = np.where(has[..., None], series, 0)
    scores -= scores.sum(axis=1, keepdims=True) / counts
    scores[~has] = 0
    spread = np.sqrt(np.einsum("ptk,ptk->pk", scores, scores)[:, None] / counts)
    scores /= np.where(spread > 0, spread, 1)
    return scores
