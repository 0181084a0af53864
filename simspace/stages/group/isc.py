"""Inter-subject correlation of a movie, in regions, voxels and searchlights."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.dataset.spaces import SpaceName
from simspace.io.results import Image, Mapped, archived, images, table
from simspace.methods.averages import mean_over
from simspace.methods.inference import Significance
from simspace.methods.isc.shifts import Shifts, run_slices
from simspace.methods.isc.study import IscStudy, RegionalIsc, Source
from simspace.methods.parallel import Progress
from simspace.settings import Settings
from simspace.stages.group.audience import Audience, open_audience
from simspace.stages.searchlight import centres_at
from simspace.stages.tables import crossed, long_table
from simspace.values import Space
from simspace.wording import listing

VOXELWISE, IN_SPHERES, PATTERNS_IN_SPHERES = "isc", "sphereisc", "patternisc"
"""The names of the maps."""
_POOR_COVERAGE = 0.9
"""Someone with less than this share of the analysed voxels is named."""


@dataclass(frozen=True)
class IscMap:
    values: NDArray
    p_corrected: NDArray


@dataclass(frozen=True)
class IscSummary:
    participants: tuple[str, ...] = ()
    n_volumes: int = 0
    space: Space = field(default_factory=Space)
    locations: NDArray = field(default_factory=lambda: np.zeros(0, int))
    maps: dict[str, IscMap] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class IscResult:
    summary: IscSummary = archived("isc", "The maps of inter-subject correlation, for figures")
    isc: DataFrame = table(
        "isc",
        "Each region's inter-subject correlation, over time and of spatial patterns",
        mapped=(Mapped("isc", "isc"), Mapped("patternisc", "pattern_isc", "pattern_p_corrected")),
    )
    participants: DataFrame = table(
        "iscparticipants", "Each participant's correlation with the others' mean, in each region"
    )
    statmaps: dict[str, Image] = images(
        "A map of inter-subject correlation, or its family-wise p (pvoxel)"
    )


def inter_subject_correlation(
    files: Sequence[str],
    settings: Settings,
    n_threads: int | None = None,
    progress: Progress | None = None,
    scratch: Path | None = None,
) -> IscResult:
    """Every voxel's null waits in `scratch`, as regions and spheres are made from it."""
    everyone = open_audience(files)
    audience = everyone.on_one_grid()
    if len(audience.people) < 2:
        return _not_possible("it needs at least two participants on one grid or mesh")
    space, clock = audience.people[0].about.voxels.space, audience.clock
    locations = _shared_locations(audience)
    if not len(locations):
        return _not_possible("no voxel is shared")
    holders = audience.holders(locations)
    is_complete = holders.sum(axis=0) == len(holders)
    source = Source(lambda at: audience.series(locations[at]), clock.kept, is_complete)
    runs = run_slices(clock.lengths)
    shifts = Shifts(clock.kept, runs, settings.n_permutations, settings.random_seed)
    study = IscStudy(source, shifts, n_threads, progress, partial(_on_disk, scratch))

    regions = _regions(audience, locations)
    found = study.in_regions(list(regions.values()))
    maps = {VOXELWISE: _map(study.values, study.test())}
    if settings.searchlight:
        near = study.in_spheres(centres_at(space, locations, settings.searchlight).spheres)
        maps[IN_SPHERES] = _map(near.values, near.test)
        maps[PATTERNS_IN_SPHERES] = _map(near.pattern_values, near.pattern_test)
    statmaps = {}
    for name, own in maps.items():
        statmaps[name] = Image(space, locations, own.values)
        if settings.n_permutations:
            statmaps[f"{name}pvoxel"] = Image(space, locations, own.p_corrected, np.nan)
    # The stack has the notes on everyone's runs.
    notes = (
        *audience.notes[len(everyone.notes) :],
        *_notes_on_space(audience),
        *_notes_on_coverage(audience, holders),
    )
    return IscResult(
        summary=IscSummary(audience.participants, len(clock.times), space, locations, maps, notes),
        isc=_table(regions, found, is_complete),
        participants=long_table(
            crossed(participant_id=audience.participants, region=list(regions)),
            isc=found.values,
            pattern_isc=found.pattern_values,
        ),
        statmaps=statmaps,
    )


def _not_possible(reason: str) -> IscResult:
    return IscResult(IscSummary(notes=(f"No inter-subject correlation: {reason}.",)))


def _on_disk(folder: Path | None, shape: tuple[int, int]) -> NDArray:
    """The file has no name, and lasts as long as the array."""
    if not shape[1]:
        return np.empty(shape, np.float32)
    with TemporaryFile(dir=folder) as stream:
        return np.asarray(np.memmap(stream, np.float32, "w+", shape=shape))


def _shared_locations(audience: Audience) -> NDArray:
    """Those that half of the people have, and at least two."""
    counts = np.bincount(np.concatenate([person.locations for person in audience.people]))
    return np.flatnonzero(counts >= max(2, len(audience.people) / 2))


def _regions(audience: Audience, locations: NDArray) -> dict[str, NDArray]:
    """Each region's columns. Where people's masks differ, it is what half of them have in it."""
    members: dict[str, list[NDArray]] = {}
    for person in audience.people:
        for name, own in zip(person.regions.names, person.regions.members()):
            members.setdefault(name, []).append(own)
    regions = {}
    for name, copies in members.items():
        found, counts = np.unique(np.concatenate(copies), return_counts=True)
        regions[name] = np.flatnonzero(np.isin(locations, found[counts >= len(copies) / 2]))
    return regions


def _map(values: NDArray, test: Significance) -> IscMap:
    return IscMap(mean_over(values).astype(np.float32), test.p_corrected.astype(np.float32))


def _table(regions: dict[str, NDArray], found: RegionalIsc, is_complete: NDArray) -> DataFrame:
    return long_table(
        crossed(region=list(regions)),
        n_participants=np.isfinite(found.values).sum(axis=0),
        n_voxels=[len(columns) for columns in regions.values()],
        isc=mean_over(found.values),
        **found.test.columns(),
        pattern_voxels=[is_complete[columns].sum() for columns in regions.values()],
        pattern_isc=mean_over(found.pattern_values),
        **found.pattern_test.columns("pattern_"),
    )


def _notes_on_space(audience: Audience) -> list[str]:
    """People's own spaces can have one grid or mesh by coincidence."""
    name = SpaceName(audience.people[0].about.voxels.space_name)
    if not name or name.is_template:
        return []
    return [
        f"The images are in each person's own space ({name}), where one voxel is another place in "
        "each brain. For inter-subject correlation, choose a template with --space."
    ]


def _notes_on_coverage(audience: Audience, holders: NDArray) -> list[str]:
    if holders.all():
        return []
    n_incomplete = (~holders.all(axis=0)).sum()
    note = (
        f"Someone lacks {n_incomplete} of the {holders.shape[1]} voxels. There, correlations over "
        "time use the other people, and patterns are not compared."
    )
    poor = np.array(audience.participants)[holders.mean(axis=1) < _POOR_COVERAGE]
    return [f"{note} Coverage is poorest in {listing(poor)}." if len(poor) else note]
