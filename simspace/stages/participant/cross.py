"""What carries over between one participant's levels of --cross-column."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.errors import UsageError
from simspace.io.results import archived, table
from simspace.methods.cross.comparisons import Levels, own_stream
from simspace.methods.cross.decoding import Decoder, Within
from simspace.methods.cross.design import Crossing
from simspace.methods.cross.scores import Comparison, ParticipantScores
from simspace.methods.parallel import Progress
from simspace.settings import Settings
from simspace.stages.cross_tables import CROSS_TABLE, GEOMETRY_TABLE, IDENTITY_TABLE, cross_tables
from simspace.stages.participant.classification import plan_classification
from simspace.stages.participant.classifier_input import ClassifierInput
from simspace.stages.participant.cutting import cut_regions
from simspace.stages.participant.levels import patterns_in
from simspace.stages.participant.repeats import classes_of
from simspace.values import Regions, TrialPatterns


@dataclass(frozen=True)
class CrossScores(ParticipantScores):
    """What the group reads."""

    unseen_items: bool = False


@dataclass(frozen=True)
class ParticipantCross:
    summary: CrossScores = archived("cross", "Each region's measures between levels, with nulls")
    cross: DataFrame = table("cross", CROSS_TABLE)
    identity: DataFrame = table("crossidentity", IDENTITY_TABLE)
    geometry: DataFrame = table("crossgeometry", GEOMETRY_TABLE)


def cross_levels(
    found: TrialPatterns,
    regions: Regions | None,
    settings: Settings,
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> ParticipantCross:
    # Voxels that were selected by the conditions of both levels would favour a transfer.
    cuts = cut_regions(found, regions, Settings(select_voxels=None))
    columns = [cut.columns for cut in cuts]
    scores = tuple(
        own
        for comparison in comparisons_of(found, settings, settings.n_permutations)
        for own in comparison.in_regions(columns, n_threads, progress)
    )
    summary = CrossScores(
        participant=found.participant,
        regions=tuple(cut.name for cut in cuts),
        scores=scores,
        unseen_items=any(len(own.nulls) > 1 for own in scores),
    )
    tables = cross_tables([summary])
    return ParticipantCross(summary, tables.accuracy, tables.identity, tables.geometry)


def comparisons_of(
    found: TrialPatterns, settings: Settings, n_permutations: int
) -> Iterator[Comparison]:
    if not len(found.levels):
        raise UsageError("These patterns have no levels. Estimate them with a cross_column.")
    classes = classes_of(found, settings)
    design = Crossing(
        conditions=found.conditions,
        classes=np.array([classes[c] for c in found.conditions]) if classes else found.conditions,
        levels=found.levels,
        runs=found.runs,
        covariances=(found.estimation.covariances or None) if found.estimation else None,
    )
    levels = Levels(
        design=design,
        patterns=found.patterns,
        decoder=_decoder(found, settings),
        distance=settings.distance,
        within=partial(_within, found, classes, settings, n_permutations),
    )
    seed = settings.random_seed
    return levels.comparisons(n_permutations, seed, own_stream(seed, found.participant))


def _within(
    found: TrialPatterns,
    classes: dict[str, str] | None,
    settings: Settings,
    n_permutations: int,
    level: str,
    rows: NDArray,
) -> Within:
    # The name seeds the permutations, which must differ between levels.
    own = replace(patterns_in(found, rows), participant=f"{found.participant} {level}")
    task, scheme = plan_classification(own, classes, settings, n_permutations, by_run=True)
    return Within(level, task, scheme.unseen_items, scheme.widening)


def _decoder(found: TrialPatterns, settings: Settings) -> Decoder:
    """Each level is damped by itself, or one would take in the other's signal."""
    estimation = found.estimation
    patterns, variances = found.patterns, None
    if estimation and estimation.errors is not None:
        patterns, variances = np.empty(patterns.shape, patterns.dtype), np.empty(len(patterns))
        for level in np.unique(found.levels):
            rows = np.flatnonzero(found.levels == level)
            prepared = ClassifierInput(patterns_in(found, rows), "lda")
            patterns[rows], variances[rows] = prepared.damped(), prepared.variances
    return Decoder(
        classifier=settings.classifier,
        patterns=patterns,
        noise=estimation.noise if estimation and len(estimation.noise) else None,
        variances=variances,
        unseen_items=settings.test_items == "unseen",
    )
