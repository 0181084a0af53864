"""Recognising each participant's data from the others', by anatomy and after alignment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.io.results import Image, Mapped, archived, images, table
from simspace.limits import MAX_ACROSS_VALUES
from simspace.methods.across.comparison import (
    ALIGNED,
    ANATOMICAL,
    AcrossPeople,
    RegionData,
    compare_across,
)
from simspace.methods.across.cover import Cover, covering
from simspace.methods.labels import Labels
from simspace.methods.maps.spheres import members_of
from simspace.methods.parallel import Progress
from simspace.settings import Settings
from simspace.stages.group.across_people import AcrossScheme, Cohort, ImpossibleError, Person
from simspace.stages.group.grids import on_commonest_grid
from simspace.stages.searchlight import Centres, centres_at
from simspace.stages.tables import crossed, long_table
from simspace.values import Space
from simspace.wording import listing

_FEWEST_SAMPLED = 500
"""However large the study, a region keeps so many voxels."""
_GOLDEN_RATIO = (1 + 5**0.5) / 2
"""Its multiples, less their whole parts, spread evenly and follow no grid."""
_MINUTES_FOR_EVERY_CENTRE = 5
_MOST_MINUTES = 120
"""Of one core, as estimated from the study's size alone."""


@dataclass(frozen=True)
class AcrossMap:
    accuracy: NDArray
    p_corrected: NDArray


@dataclass(frozen=True)
class AcrossSummary:
    scheme: AcrossScheme | None = None
    space: Space = field(default_factory=Space)
    locations: NDArray = field(default_factory=lambda: np.zeros(0, int))
    n_spheres: int = 0
    """If there are fewer than `locations`, each location has the result of one that holds it."""
    maps: dict[str, AcrossMap] = field(default_factory=dict)
    """By alignment."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class AcrossResult:
    summary: AcrossSummary = archived("across", "What was recognised across people, and its maps")
    across: DataFrame = table(
        "across",
        "The accuracy of recognising a participant's data from the others', in each region",
        mapped=(
            Mapped("acrossanatomical", "accuracy", where={"alignment": ANATOMICAL}),
            Mapped("acrossstatis", "accuracy", where={"alignment": ALIGNED}),
        ),
    )
    participants: DataFrame = table(
        "acrossparticipants", "The accuracy for each participant, when left out"
    )
    statmaps: dict[str, Image] = images(
        "A searchlight map of accuracy across people, or its family-wise p (pvoxel)"
    )


def across_participants(
    open_cohort: Callable[[], Cohort],
    settings: Settings,
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> AcrossResult:
    try:
        cohort = open_cohort()
    except ImpossibleError as reason:
        return AcrossResult(AcrossSummary(notes=(f"Nothing was compared across people. {reason}",)))
    people, notes = cohort.people, list(cohort.notes)
    compare = partial(compare_across, cohort.task, n_threads=n_threads, progress=progress)
    on_grid = on_commonest_grid([own.voxels.space for own in people])
    if 1 < len(on_grid) < len(people):
        others = listing(own.name for at, own in enumerate(people) if at not in on_grid)
        notes.append(f"Recognition by anatomy leaves out {others}, whose grid or mesh is another.")
    regions = _regions(people, notes)
    members = list(regions.values())
    found = compare(lambda at: _read(people, members[at], on_grid), len(regions))

    summary = AcrossSummary(cohort.scheme)
    if settings.searchlight and (plan := _plan_searchlight(cohort, on_grid, settings, notes)):
        centres, cover = plan

        def sphere(at: int) -> RegionData:
            locations = centres.locations[members_of(centres.spheres, cover.centres[at])]
            return _read(people, dict.fromkeys(on_grid, locations), on_grid)

        maps = _maps(compare(sphere, len(cover.centres)), cover)
        summary = AcrossSummary(
            cohort.scheme, centres.space, centres.locations, len(cover.centres), maps
        )
    routes = found.by_alignment.values()
    return AcrossResult(
        summary=replace(summary, notes=tuple(notes)),
        across=replace(found, labels=Labels(regions=tuple(regions))).to_frame(),
        participants=long_table(
            crossed(
                alignment=list(found.by_alignment),
                participant_id=[own.name for own in people],
                region=list(regions),
            ),
            accuracy=[own.accuracies for own in routes],
        ),
        statmaps=_images(summary),
    )


def _regions(people: Sequence[Person], notes: list[str]) -> dict[str, dict[int, NDArray]]:
    """Each region's locations for those who have it. Of a large one, all keep the same sample."""
    regions: dict[str, dict[int, NDArray]] = {}
    for at, person in enumerate(people):
        for name, locations in person.regions.items():
            members = regions.setdefault(name, {})
            if len(locations):
                members[at] = locations
    most = max(int(MAX_ACROSS_VALUES / sum(own.n_samples for own in people)), _FEWEST_SAMPLED)
    sampled = []
    for name, members in regions.items():
        if (largest := max(map(len, members.values()), default=0)) > most:
            sampled.append(name)
            kept = {
                at: own[own * _GOLDEN_RATIO % 1 < most / largest] for at, own in members.items()
            }
            regions[name] = {at: own for at, own in kept.items() if len(own)}
    if sampled:
        notes.append(
            f"Across participants, an even sample of about {most:,} voxels stands for "
            f"{listing(sampled)}."
        )
    return regions


def _read(people: Sequence[Person], members: dict[int, NDArray], on_grid: list[int]) -> RegionData:
    return RegionData(
        people={at: people[at].read(own) for at, own in members.items()},
        voxels={at: members[at] for at in on_grid if at in members},
    )


def _plan_searchlight(
    cohort: Cohort, on_grid: list[int], settings: Settings, notes: list[str]
) -> tuple[Centres, Cover] | None:
    """Every centre if that is quick, and otherwise enough of them to cover the rest."""
    voxels = [cohort.people[at].voxels for at in on_grid]
    locations = reduce(np.intersect1d, (own.locations for own in voxels))
    if len(voxels) < 2 or not len(locations):
        notes.append("No maps across participants: they need voxels that people have in common.")
        return None
    centres = centres_at(voxels[0].space, locations, settings.searchlight)
    cover = covering(centres.spheres, centres.space.millimetres(locations))
    size = len(members_of(centres.spheres, cover.centres[np.bincount(cover.owners).argmax()]))
    minutes = cohort.task.seconds(size) / 60
    if minutes * len(locations) <= _MINUTES_FOR_EVERY_CENTRE:
        return centres, Cover(np.arange(len(locations)), np.arange(len(locations)))
    if (needed := minutes * len(cover.centres)) > _MOST_MINUTES:
        notes.append(
            f"No maps across participants: {len(cover.centres):,} spheres would take about "
            f"{needed:.0f} minutes of one core, and the limit is {_MOST_MINUTES}. Give a larger "
            "--searchlight, which needs fewer spheres, or a smaller --mask."
        )
        return None
    return centres, cover


def _maps(found: AcrossPeople, cover: Cover) -> dict[str, AcrossMap]:
    return {
        alignment: AcrossMap(
            accuracy=own.accuracy[cover.owners].astype(np.float32),
            p_corrected=own.test.p_corrected[cover.owners],
        )
        for alignment, own in found.by_alignment.items()
        if np.isfinite(own.accuracy).any()
    }


def _images(summary: AcrossSummary) -> dict[str, Image]:
    statmaps = {}
    for alignment, own in summary.maps.items():
        name = f"across{alignment}"
        statmaps[name] = Image(summary.space, summary.locations, own.accuracy)
        if np.isfinite(own.p_corrected).any():
            p_values = Image(summary.space, summary.locations, own.p_corrected, np.nan)
            statmaps[f"{name}pvoxel"] = p_values
    return statmaps
