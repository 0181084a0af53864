"""STATIS in each region."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.io.results import Mapped, archived, table
from simspace.lazy_matrices import each_matrix
from simspace.methods.inference import ALPHA, Significance, untested
from simspace.methods.isc.spaces import shifted_agreement
from simspace.methods.parallel import Progress, in_parallel
from simspace.methods.statis.agreement import (
    agreement_test,
    outliers,
    typicality,
)
from simspace.methods.statis.compromise import Compromise, compromise_of, project, with_nulls
from simspace.methods.statis.ellipses import confidence_ellipses
from simspace.methods.statis.individuals import OwnTest
from simspace.methods.symmetric import scalar_products
from simspace.settings import DISTANCES, Settings
from simspace.stages.featured import featured_rows
from simspace.stages.group.common_voxels import pattern_products
from simspace.stages.group.stack import if_testable
from simspace.stages.group.statis_tables import (
    AXES,
    MOST_AXES,
    Fitted,
    axes_table,
    axis_columns,
    coordinates_table,
    model_projections_table,
    projections_table,
    quality_table,
    rv_table,
    weights_table,
)
from simspace.stages.model_matrices import read_models
from simspace.stages.tables import crossed, long_table, stacked
from simspace.values import Stack, Table
from simspace.wording import listing

_ROWS_FOR_EVERY_REGION = 200_000
"""Past this many rows, the RV and projection tables hold only the featured region."""


@dataclass(frozen=True)
class FeaturedCompromise:
    """The featured region. Arrays are as in `Compromise`."""

    region: str
    from_patterns: bool
    participants: tuple[str, ...]
    rv: NDArray
    compromise: NDArray
    eigenvalues: NDArray
    coordinates: NDArray
    projections: NDArray
    ellipses: NDArray
    models: tuple[str, ...] = ()
    model_projections: NDArray | None = None


@dataclass(frozen=True)
class RegionDetails:
    """For drawing any region: what tables would be too long to hold for all of them."""

    regions: tuple[str, ...]
    participants: tuple[str, ...]
    conditions: tuple[str, ...]
    models: tuple[str, ...]
    rv: NDArray
    """Regions x participants x participants. NaN where someone lacks the region, as below."""
    projections: NDArray
    """Regions x participants x conditions x the first two axes."""
    model_projections: NDArray
    """Regions x models x conditions x the first two axes."""


@dataclass(frozen=True)
class StatisSummary:
    featured: FeaturedCompromise | None = None
    notes: tuple[str, ...] = ()
    details: RegionDetails | None = None


@dataclass(frozen=True)
class StatisResult:
    summary: StatisSummary = archived(
        "statis", "The featured region's compromise, and every region's projections"
    )
    weights: DataFrame = table("weights", "Each participant's weight in each region's compromise")
    quality: DataFrame = table(
        "quality",
        "Each compromise's quality, its null, and the tests of agreement",
        mapped=(Mapped("agreement", "mean_rv"), Mapped("quality", "quality", p_column="")),
    )
    axes: DataFrame = table(
        "axes", "Each compromise's axes, tested in turn until one is not significant"
    )
    coordinates: DataFrame = table(
        "coordinates",
        "Conditions on the first three axes and any other significant one, with 95% ellipses",
    )
    projections: DataFrame = table(
        "projections", "Participants' conditions projected into the compromise"
    )
    rv: DataFrame = table("rv", "RV coefficients between participants")
    model_projections: DataFrame = table(
        "modelprojections", "Models projected into the featured region's compromise"
    )

    def rv_in(self, region: str) -> DataFrame:
        """The region's rows of `rv`, even if the table lacks them. Empty if nothing was stored."""
        if not (details := self.summary.details) or region not in details.regions:
            return _rows_of(self.rv, region)
        people = details.participants
        labels = crossed(region=[region], participant_id=people, other=people)
        return long_table(labels, rv=details.rv[details.regions.index(region)]).dropna()

    def projections_in(self, region: str) -> DataFrame:
        """The same for `projections`, on the first two axes."""
        if not (details := self.summary.details) or region not in details.regions:
            return _rows_of(self.projections, region)
        labels = crossed(
            region=[region], participant_id=details.participants, condition=details.conditions
        )
        return _in_plane(labels, details.projections[details.regions.index(region)])

    def model_projections_in(self, region: str) -> DataFrame:
        """The same for `model_projections`."""
        if not (details := self.summary.details) or region not in details.regions:
            return _rows_of(self.model_projections, region)
        labels = crossed(region=[region], model=details.models, condition=details.conditions)
        return _in_plane(labels, details.model_projections[details.regions.index(region)])


def find_compromises(
    stack: Stack,
    pattern_files: Sequence[str],
    settings: Settings,
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> StatisResult:
    if len(stack.participants) < 2 or len(stack.shared) < 2:
        return _not_possible("it needs at least two participants who share two conditions")
    notes = []
    from_patterns = settings.statis == "patterns" and not settings.unlabelled
    if from_patterns:
        products, note = pattern_products(stack, pattern_files, settings)
        notes.append(note)
    else:
        products = each_matrix(_products, stack.of_shared(squared=True))
    n_permutations = 0 if stack.untestable else settings.n_permutations
    seed = settings.random_seed
    agreement, test = agreement_test(products, n_permutations, seed, n_threads, stack.noise)
    if np.isnan(agreement).all():
        return _not_possible("no region has data from two people")
    test = if_testable(stack, test)
    if stack.moment_noise:
        shifts = settings.n_permutations
        test = shifted_agreement(products, stack.moment_noise, shifts, seed, n_threads)
    unsupported = test.p_corrected > ALPHA
    featured = featured_rows(stack.regions, agreement, test.p_corrected)[0]
    n_participants, n_regions, n_conditions, _ = products.shape
    n_rows = n_participants * n_regions * max(n_participants, n_conditions)
    own_test = OwnTest(n_conditions, n_permutations, seed, stack.noise)
    models, model_products = _models(stack, settings)

    def fit(r: int) -> Fitted:
        own = products[:, r]
        rows = np.flatnonzero(np.isfinite(own[:, 0, 0]))
        own = own[rows]
        p_value = np.nan if stack.over_time else float(test.p_value[r])  # later tests relabel
        result = with_nulls(compromise_of(own), own, p_value, own_test, n_permutations, seed)
        typical = typicality(own)
        # Nobody departs from, and nothing is placed in, a geometry that is not shared.
        odd = np.zeros(len(rows), bool) if unsupported[r] else outliers(typical)
        if unsupported[r] or stack.over_time:  # there, noise alone sets moments reliably apart
            ellipses = np.full((n_conditions, 2, 2), np.nan)
        else:
            ellipses = confidence_ellipses(own, result, seed)
        leading = replace(
            result,
            coordinates=result.coordinates[:, :AXES],
            eigenvalues=result.eigenvalues[:AXES],
        )
        return Fitted(
            region=stack.regions[r],
            rows=rows,
            participants=tuple(stack.participants[g] for g in rows),
            result=_to_keep(result, is_featured=r == featured),
            typicality=typical,
            outliers=odd,
            ellipses=ellipses,
            model_projections=project(leading, model_products),
        )

    usable = np.flatnonzero(np.isfinite(agreement)).tolist()
    fits = dict(zip(usable, in_parallel(fit, usable, n_threads, progress)))
    shown = fits[featured]
    if shown.result.negative.any() and test.p_corrected[featured] <= ALPHA:
        names = listing(np.array(shown.participants)[shown.result.negative])
        notes.append(f"{names} had a negative weight in {shown.region}; it was set to 0.")
    beyond = _beyond_amplitude(stack, test, n_permutations, seed, n_threads)
    conditions = stack.shared_conditions
    detailed = list(fits.values()) if n_rows <= _ROWS_FOR_EVERY_REGION else [shown]
    return StatisResult(
        summary=StatisSummary(
            featured=_featured(shown, models, from_patterns),
            notes=tuple(notes),
            details=_details(list(fits.values()), stack, models),
        ),
        weights=weights_table(stack, fits),
        quality=quality_table(stack, fits, agreement, test, beyond),
        axes=stacked([axes_table(fit) for fit in fits.values()]),
        coordinates=stacked([coordinates_table(fit, conditions) for fit in fits.values()]),
        projections=stacked([projections_table(fit, conditions) for fit in detailed]),
        rv=stacked([rv_table(fit) for fit in detailed]),
        model_projections=model_projections_table(shown, models, conditions),
    )


def _not_possible(reason: str) -> StatisResult:
    return StatisResult(StatisSummary(notes=(f"No STATIS: {reason}.",)))


def _to_keep(result: Compromise, is_featured: bool) -> Compromise:
    """Without what grows with the square of the conditions, which only one region is saved with."""
    result = replace(result, projections=result.projections[:, :, :AXES].copy())
    if is_featured:
        return result
    coordinates = result.coordinates[:, :MOST_AXES].copy()
    return replace(result, compromise=np.zeros(0), coordinates=coordinates)


def _products(squared: NDArray) -> NDArray:
    """Conditions that do not differ at all are no data."""
    products = scalar_products(squared)
    products[~((products > 0) | (products < 0)).any(axis=(-2, -1))] = np.nan
    return products


def _beyond_amplitude(
    stack: Stack, agreement: Significance, n_permutations: int, seed: int, n_threads: int | None
) -> Significance:
    """Whether people agree, and still do without the pattern that explains most in each."""
    if stack.beyond_amplitude is not None:
        products = each_matrix(_products, each_matrix(stack.complete, stack.beyond_amplitude))
        # The fit can take one whole dimension of the noise with it, the same in everyone.
        n_conditions = len(stack.shared)
        widening = np.sqrt(n_conditions / max(n_conditions - 2, 1))
        _, test = agreement_test(products, n_permutations, seed, n_threads, stack.noise, widening)
        return if_testable(stack, test.requiring(agreement))
    if stack.distance not in DISTANCES:
        reason = "it needs the patterns, which matrices do not hold"
    elif stack.distance != "crossnobis":
        reason = "it needs crossnobis distances"
    else:
        reason = "some participants' results predate this test; run the participant level again"
    return if_testable(stack, untested(len(stack.regions), reason))


def _models(stack: Stack, settings: Settings) -> tuple[tuple[str, ...], NDArray]:
    """The names and the cross-products of the models that can be projected."""
    conditions = stack.shared_conditions
    can_project = not settings.unlabelled and len(conditions) >= 3
    models = read_models(settings, stack.descriptions, conditions) if can_project else {}
    if not models:
        return (), np.zeros((0, len(conditions), len(conditions)))
    return tuple(models), scalar_products(np.array(list(models.values())))


def _featured(fit: Fitted, models: tuple[str, ...], from_patterns: bool) -> FeaturedCompromise:
    return FeaturedCompromise(
        region=fit.region,
        from_patterns=from_patterns,
        participants=fit.participants,
        rv=fit.result.rv,
        compromise=fit.result.compromise,
        eigenvalues=fit.result.eigenvalues,
        coordinates=fit.result.coordinates,
        projections=fit.result.projections,
        ellipses=fit.ellipses,
        models=models,
        model_projections=fit.model_projections if models else None,
    )


def _details(fits: list[Fitted], stack: Stack, models: tuple[str, ...]) -> RegionDetails:
    n_people, n_conditions = len(stack.participants), len(stack.shared)
    rv = np.full((len(fits), n_people, n_people), np.nan, np.float32)
    projections = np.full((len(fits), n_people, n_conditions, 2), np.nan, np.float32)
    placed = np.full((len(fits), len(models), n_conditions, 2), np.nan, np.float32)
    for index, fit in enumerate(fits):
        n_axes = min(2, len(fit.result.eigenvalues))
        rv[index][np.ix_(fit.rows, fit.rows)] = fit.result.rv
        projections[index, fit.rows, :, :n_axes] = fit.result.projections[..., :n_axes]
        placed[index, ..., :n_axes] = fit.model_projections[..., :n_axes]
    return RegionDetails(
        regions=tuple(fit.region for fit in fits),
        participants=stack.participants,
        conditions=stack.shared_conditions,
        models=models,
        rv=rv,
        projections=projections,
        model_projections=placed,
    )


def _rows_of(rows: DataFrame, region: str) -> DataFrame:
    return rows if rows.empty else rows[rows.region == region]


def _in_plane(labels: Table, points: NDArray) -> DataFrame:
    return long_table(labels, **axis_columns(points, 2)).dropna(subset="axis_1")
