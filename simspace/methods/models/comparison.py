"""Comparing dissimilarities with models: fits, partial fits, noise ceilings and tests."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.lazy_matrices import MatrixStack, region_pieces
from simspace.methods.checks import check_permutations
from simspace.methods.inference import TESTS_OFF, Significance, relabellings, sign_flips
from simspace.methods.labels import UNLABELLED, Labels
from simspace.methods.models import bootstrap
from simspace.methods.models.generalisation import (
    FEWEST_CONDITIONS,
    Generalisation,
    Sample,
    not_generalised,
    to_new_conditions,
    to_new_participants,
    without_interval,
)
from simspace.methods.models.measures import Fitted, checked_inputs, fit_regions, model_fits
from simspace.methods.models.relabelling import group_tests, own_p_values, partial_correlations
from simspace.methods.parallel import serial_blas

BOOTSTRAPPED_AS = {"tau-a": "rho-a", "whitened-cosine": "pearson"}
"""Measures that are not a weighted sum over pairs, and the nearest one that is."""
_FEWEST_DRAWS, _MOST_DRAWS = 100, 2000
"""Of the bootstrap, which estimates a variance and not a tail."""


@dataclass(frozen=True)
class ModelComparison:
    """How well models fit. Without a region axis in the input, arrays have one region.

    Attributes
    ----------
    fits : ndarray of shape (n_participants, n_regions, n_models)
        By the chosen measure. NaN where a region is missing.
    partial_fits : ndarray of shape (n_participants, n_regions, n_models)
        The same, with the other models held constant. Under rho-a, partial Spearman correlations.
    ceilings : ndarray of shape (n_regions, 2)
        The lower and the upper noise ceiling. Under rho-a and Pearson's correlation, no model's
        mean fit can exceed the upper one.
    test : Significance of shape (n_regions, n_models)
        Of these participants' mean fit, against relabelling the model's conditions.
    partial_test : Significance of shape (n_regions, n_models)
        The same, for the part of each model that the others cannot mimic.
    pairs : list of (int, int)
        The pairs of models whose differences, the first less the second, are tested.
    own_p_values : ndarray of shape (n_participants, n_regions, n_models)
        `test` for each participant alone, uncorrected, from at most 199 relabellings.
    participants : Generalisation of shape (n_regions, n_models)
        The mean fit in new participants who see these conditions.
    generalised : Generalisation of shape (n_regions, n_models)
        The mean fit in new participants who see new conditions of the same kind.
    difference_participants : Generalisation of shape (n_regions, n_pairs)
        As `participants`, for the differences between models.
    difference_generalised : Generalisation of shape (n_regions, n_pairs)
        As `generalised`, for those differences.
    labels : Labels
        The conditions, participants, regions and models.
    """

    fits: NDArray
    partial_fits: NDArray
    ceilings: NDArray
    test: Significance
    partial_test: Significance
    pairs: list[tuple[int, int]]
    own_p_values: NDArray
    participants: Generalisation
    generalised: Generalisation
    difference_participants: Generalisation
    difference_generalised: Generalisation
    labels: Labels = UNLABELLED

    @property
    def difference_test(self) -> Significance:
        """The test of `difference_participants`: two-sided, by flipping participants' signs."""
        return self.difference_participants.test


def compare_models(
    dissimilarities: ArrayLike,
    models: Iterable[ArrayLike],
    measure: str = "rho-a",
    n_permutations: int = 0,
    seed: int = 0,
    n_threads: int | None = None,
    noise: NDArray | None = None,
) -> ModelComparison:
    """`simspace.compare_models`, on plain arrays."""
    check_permutations(n_permutations)
    data, theories = checked_inputs(dissimilarities, models, measure)
    rng = np.random.default_rng(seed)
    orders = relabellings(rng, n_permutations, theories.shape[-1])
    signs = sign_flips(rng, n_permutations, len(data))
    model_pairs = list(combinations(range(len(theories)), 2))
    each = np.eye(len(theories))
    between = np.array([each[a] - each[b] for a, b in model_pairs]).reshape(-1, len(each))
    with serial_blas():
        fitted = fit_regions(data, theories, measure, n_threads)
        test, partial_test = group_tests(fitted, theories, measure, orders, noise, n_threads)
        fits = _against_chance(fitted, data, theories, measure, n_threads)
        differences = Sample(fitted.fits @ between.T, fitted.contrasts @ between.T, two_sided=True)
        generalised, difference_generalised = _bootstrapped(
            [(fits, each), (differences, between)],
            data,
            theories,
            measure,
            n_permutations,
            rng,
            n_threads,
        )
        return ModelComparison(
            fits=fitted.fits,
            partial_fits=_partial_fits(fitted, theories, measure),
            ceilings=fitted.ceilings,
            test=test,
            partial_test=partial_test,
            pairs=model_pairs,
            own_p_values=own_p_values(data, theories, measure, orders, noise, n_threads),
            participants=to_new_participants(fits, signs),
            generalised=generalised,
            difference_participants=to_new_participants(differences, signs),
            difference_generalised=difference_generalised,
        )


def correlation_test(
    dissimilarities: MatrixStack,
    model: NDArray,
    n_permutations: int,
    seed: int,
    n_threads: int | None,
    noise: NDArray | None,
) -> Significance:
    """The `test` of `compare_models` alone, for one model by Pearson's correlation."""
    data, theories = checked_inputs(dissimilarities, [model], "pearson")
    fitted = fit_regions(data, theories, "pearson", n_threads)
    orders = relabellings(np.random.default_rng(seed), n_permutations, len(model))
    return group_tests(fitted, theories, "pearson", orders, noise, n_threads)[0]


def _partial_fits(fitted: Fitted, models: NDArray, measure: str) -> NDArray:
    if measure == "rho-a":
        return partial_correlations(fitted.cosines, model_fits(models, models, "spearman"))
    return partial_correlations(fitted.fits, model_fits(models, models, measure))


def _against_chance(
    fitted: Fitted, data: MatrixStack, models: NDArray, measure: str, n_threads: int | None
) -> Sample:
    """Correlations are zero by chance. A cosine credits a model for any distance above zero."""
    if measure != "whitened-cosine":
        return Sample(fitted.fits, fitted.contrasts, two_sided=False)
    equidistant = 1 - np.eye(models.shape[-1])[None]
    level = fit_regions(data, equidistant, measure, n_threads)
    overlap = model_fits(equidistant, models, measure)
    contrasts = fitted.contrasts - overlap * level.contrasts
    return Sample(fitted.fits, contrasts, two_sided=False, chance=overlap * level.fits)


def _bootstrapped(
    samples: list[tuple[Sample, NDArray]],
    data: MatrixStack,
    models: NDArray,
    measure: str,
    n_permutations: int,
    rng: np.random.Generator,
    n_threads: int | None,
) -> list[Generalisation]:
    """For the fits, and then any other sums of them, each with its sums x models weights."""
    n = models.shape[-1]
    if not n_permutations or n < FEWEST_CONDITIONS:
        too_few = f"too few conditions for a bootstrap (under {FEWEST_CONDITIONS})"
        reason = too_few if n_permutations else TESTS_OFF
        return [not_generalised(sample, reason) for sample, _ in samples]
    drawn_by = BOOTSTRAPPED_AS.get(measure, measure)
    fits = samples[0][0].values
    if drawn_by != measure:
        fits = fit_regions(data, models, drawn_by, n_threads).fits
    counts = bootstrap.draw_conditions(rng, min(max(n_permutations, _FEWEST_DRAWS), _MOST_DRAWS), n)
    pieces = [
        bootstrap.fit_covariances(data[:, part], models, fits[:, part], drawn_by, counts, n_threads)
        for part in region_pieces(data.shape, np.float32().nbytes)
    ]
    covariances = bootstrap.Covariances(
        participants=np.concatenate([piece.participants for piece in pieces]),
        conditions=np.concatenate([piece.conditions for piece in pieces]),
        both=np.concatenate([piece.both for piece in pieces]),
    )
    found = []
    for sample, weights in samples:
        mean, _ = sample.mean_and_error(fits @ weights.T)
        variance = bootstrap.corrected_variance(covariances, weights, sample.size, n)
        found.append(to_new_conditions(sample, mean, variance, n))
    return found if drawn_by == measure else [without_interval(own.test) for own in found]
