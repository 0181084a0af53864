"""A participant's patterns as each classifier needs them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from simspace.methods.classification.classifiers import classifier_for
from simspace.methods.classification.folds import CrossValidation
from simspace.methods.classification.lda import has_one_mix
from simspace.methods.classification.regions import Task
from simspace.methods.estimation.damping import damping, own_variances
from simspace.methods.estimation.fixed_order import null_widening
from simspace.methods.similarity.sampling import evenly_spaced
from simspace.values import Estimation, TrialPatterns

_UNEVEN = 1.3
"""The ratio of two conditions' noise variances from which a classifier could go by the noise."""
_LEAST_VARIANCE = 0.01
"""As a share of the mean, so that no pattern takes all the weight."""
_SLIGHT_WIDENING = 1.03
"""Random orders reach this by chance, and it moves a p of .05 by less than .01."""
_LARGE_OFFSETS = 0.5
"""The variance of the runs' means, over that within runs, from which they drown the classes."""


class ClassifierInput:
    """How the patterns must be changed, which no trial's label decides."""

    def __init__(self, found: TrialPatterns, classifier: str) -> None:
        self.found, self.classifier = found, classifier
        self.dampings: dict[int, NDArray] = {}
        self.covariances: list[NDArray] = []
        """Of each run's patterns, once they are damped."""
        self.variances: NDArray | None = None
        self.added: NDArray | None = None
        """The variance of the noise to add to each pattern."""
        if found.estimation and found.estimation.errors is not None:
            self.variances = self._damp(found.estimation, found.estimation.errors**2)
            # Only lda allows for a condition's noise. The others would recognise it by that.
            if classifier != "lda" and len(found.estimation.noise):
                self.added = _shortfalls(self.variances, found.conditions)

    def _damp(self, estimation: Estimation, variances: NDArray) -> NDArray:
        for run, covariance in enumerate(estimation.covariances):
            if (damp := damping(covariance)) is not None:
                self.dampings[run] = damp.astype(np.float32)
                covariance = damp @ covariance @ damp.T
            self.covariances.append(covariance)
            variances[self.found.runs == run] = own_variances(covariance)
        return variances

    def has_uneven_noise(self) -> bool:
        """Whether some conditions are clearly noisier than others, before any noise is added."""
        variances = _measured_variances(self.found) if self.variances is None else self.variances
        return _shortfalls(variances, self.found.conditions) is not None

    def widening_by_order(self, codes: NDArray) -> float:
        """What the null of leaving out runs must be widened by, for these classes of the trials."""
        by_run = [codes[self.found.runs == run] for run in range(len(self.covariances))]
        factor = null_widening(self.covariances, by_run) if by_run else 1.0
        return factor if factor > _SLIGHT_WIDENING else 1.0

    def has_large_offsets(self) -> bool:
        """Whether runs differ as wholes, as they do if there is no rest to measure patterns by."""
        sample, runs = _sample(self.found), self.found.runs
        for run, damp in self.dampings.items():
            sample[runs == run] = damp @ sample[runs == run]
        by_run = [sample[runs == run] for run in np.unique(runs)]
        between = np.var([own.mean(axis=0) for own in by_run], axis=0).mean()
        within = np.mean([own.var(axis=0).mean() for own in by_run])
        return bool(between > _LARGE_OFFSETS * within)

    def damped(self) -> NDArray:
        """The patterns; a copy only if there is anything to damp."""
        patterns, runs = self.found.patterns, self.found.runs
        if self.dampings:
            patterns = patterns.copy()
        for run, damp in self.dampings.items():
            patterns[runs == run] = damp @ patterns[runs == run]
        return patterns

    def task(self, plan: CrossValidation, without_offsets: bool = False) -> Task:
        found, estimation = self.found, self.found.estimation
        noise = estimation.noise if estimation and len(estimation.noise) else None
        patterns = self.damped()
        if not self.dampings and (without_offsets or self.added is not None):
            patterns = patterns.copy()
        if without_offsets:
            for run in np.unique(found.runs):
                patterns[found.runs == run] -= patterns[found.runs == run].mean(axis=0)
        if self.added is not None and noise is not None:
            for rows, draws in _independent_noise(noise, found.runs):
                patterns[rows] += np.sqrt(self.added[rows, None], dtype=np.float32) * draws
        # Means over windows keep the scale that their papers give them.
        if self.classifier != "lda" and not (estimation and estimation.volumes):
            patterns = _at_unit_variance(patterns)
        variances = self.variances
        if self.classifier == "lda" and variances is None and not has_one_mix(plan):
            variances = _measured_variances(found)
        return Task(classifier_for(self.classifier, plan, variances), plan, patterns, noise)


def _sample(found: TrialPatterns) -> NDArray:
    """A copy of some voxels from all regions."""
    return found.patterns[:, evenly_spaced(found.patterns.shape[1])].astype(np.float64)


def _measured_variances(found: TrialPatterns) -> NDArray:
    """Where no design gives them: from the distances within each run, over all regions."""
    sample = _sample(found)
    sample -= sample.mean(axis=0)
    variances = np.empty(len(sample))
    for run in np.unique(found.runs):
        own = sample[found.runs == run]
        variances[found.runs == run] = own_variances(own @ own.T)
    return np.maximum(variances / (variances.mean() or 1), _LEAST_VARIANCE)


def _shortfalls(variances: NDArray, conditions: NDArray) -> NDArray | None:
    """What each pattern's condition lacks of the noisiest one's variance, if that matters."""
    names, codes = np.unique(conditions, return_inverse=True)
    usual = np.array([np.median(variances[codes == code]) for code in range(len(names))])
    return (usual.max() - usual)[codes] if usual.max() > _UNEVEN * usual.min() else None


def _independent_noise(samples: NDArray, runs: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    """Each run's rows, and a mixture of noise samples for each. No two runs share a sample."""
    rng = np.random.default_rng(0)
    for run, own in enumerate(np.array_split(samples, runs.max() + 1)):
        rows = np.flatnonzero(runs == run)
        mixtures = rng.standard_normal((len(rows), len(own)), np.float32)
        yield rows, (mixtures / np.linalg.norm(mixtures, axis=1, keepdims=True)) @ own


def _at_unit_variance(patterns: NDArray) -> NDArray:
    """Otherwise the penalty C would depend on the regressors' units."""
    scaled = patterns - patterns.mean(axis=0)
    sample = scaled[:, evenly_spaced(scaled.shape[1])]
    scaled /= np.float32(np.sqrt(sample.var(axis=0, dtype=np.float64).mean()) or 1)
    return scaled
