"""Everyone's series of a movie on one clock, read from disk a few voxels at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from simspace.io.movies import StoredMovie
from simspace.stages.group.grids import on_commonest_grid
from simspace.stages.group.participant_files import one_file_each
from simspace.stages.movie_clock import Clock, common_clock
from simspace.stages.participant.cutting import cut_voxels, usable_regions
from simspace.values import Regions
from simspace.wording import listing


class Viewer(StoredMovie):
    _left_on_disk = ("series", "voxels.background")

    @property
    def locations(self) -> NDArray:
        return self.about.voxels.locations

    @cached_property
    def regions(self) -> Regions:
        """The usable locations of each region, and then all of them together."""
        movie = self.about
        cuts = cut_voxels(movie.participant, movie.voxels, movie.regions)
        return usable_regions(movie.voxels, movie.regions, cuts)

    def columns(self, locations: NDArray) -> tuple[NDArray, NDArray]:
        """Where these locations lie among the participant's, and which of them do."""
        columns = np.searchsorted(self.locations, locations).clip(max=len(self.locations) - 1)
        return columns, self.locations[columns] == locations


@dataclass(frozen=True)
class Audience:
    people: tuple[Viewer, ...]
    clock: Clock
    notes: tuple[str, ...]

    @property
    def participants(self) -> tuple[str, ...]:
        return self.clock.participants

    def read(self, person: int, locations: NDArray) -> NDArray:
        """Time x voxels, with NaN for the volumes and the locations that this person lacks."""
        return self._series([person], locations)[0]

    def series(self, locations: NDArray) -> NDArray:
        """People x time x voxels, as from `read`. Everyone must be on one grid."""
        return self._series(range(len(self.people)), locations)

    def holders(self, locations: NDArray) -> NDArray:
        """People x locations: who has each."""
        return np.array([person.columns(locations)[1] for person in self.people])

    def on_one_grid(self) -> "Audience":
        """Those who are on the commonest grid or mesh."""
        chosen = on_commonest_grid([person.about.voxels.space for person in self.people])
        others = [who for i, who in enumerate(self.participants) if i not in chosen]
        notes = (*self.notes, *notes_on_grids(others))
        people = tuple(self.people[i] for i in chosen)
        return replace(self, people=people, clock=self.clock.only(chosen), notes=notes)

    def _series(self, people: Sequence[int], locations: NDArray) -> NDArray:
        series = np.empty((len(people), len(self.clock.times), len(locations)), np.float32)
        kept = self.clock.kept
        for own, i in zip(series, people):
            columns, has = self.people[i].columns(locations)
            own[:] = self.people[i].rows(columns).T[self.clock.volumes[i]]
            own[~kept[i]] = np.nan
            own[:, ~has] = np.nan
        return series


def open_audience(files: Sequence[str]) -> Audience:
    """Reads only the small parts of each participant's series file."""
    people = one_file_each(files, Viewer, lambda own: own.about.participant)
    clock = common_clock({who: own.about.runs for who, own in people.items()})
    return Audience(tuple(people[who] for who in clock.participants), clock, clock.notes)


def notes_on_grids(others: Sequence[str]) -> list[str]:
    if not others:
        return []
    return [
        f"Comparisons voxel by voxel leave out {listing(others)}, whose grid or mesh is another. "
        "To include them, use images in one template space."
    ]
