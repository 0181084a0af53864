"""Where regions lie, from what participants published, and the brain to draw them on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from simspace.dataset.spaces import SpaceName
from simspace.io import archive
from simspace.io.results import Image
from simspace.io.templates import fsaverage5_space, in_mni_brain, mni_brain_volume
from simspace.settings import POOLED_REGIONS
from simspace.stages.participant.voxels import brain_of, is_centred
from simspace.values import ConditionPatterns, Quality, Regions, Space

_MOST_ON_ONE_GRID = 30
"""Participants whose regions are counted. More would hardly move a region's edge."""
_LEAST_INSIDE, _LEAST_COVERED = 0.85, 0.75
"""Shares of a brain that lie in the template's, and the reverse, for the two to be one."""
_SAME_POINT_MM = 0.01


@dataclass(frozen=True)
class RegionLayout:
    """The regions on the commonest grid or mesh."""

    space: Space
    members: dict[str, NDArray]
    participants: tuple[str, ...]
    """Those who are on that grid."""

    def paint(self, values: Mapping[str, float]) -> Image:
        """Each region in its value. Of overlapping regions the smaller shows.

        Pooled regions would hide where the others are, so they are used only if they are alone.
        """
        names = [name for name in values if name in self.members]
        names = [name for name in names if name not in POOLED_REGIONS] or names
        painted = np.full(self.space.size, np.nan, np.float32)
        for name in sorted(names, key=lambda name: (-len(self.members[name]), name)):
            painted[self.members[name]] = values[name]
        locations = np.flatnonzero(np.isfinite(painted))
        return Image(self.space, locations, painted[locations])


@dataclass(frozen=True)
class Anatomy:
    """What figures need in order to put values on a brain."""

    layout: RegionLayout
    space_name: SpaceName
    own_image: Image
    """Of the first of the participants."""

    @cached_property
    def is_template(self) -> bool:
        """Whether the voxels are in MNI space, as those that go with a surface in CIFTI are."""
        if self.space_name:
            return self.space_name.is_adult_mni
        return bool(self.layout.space.surfaces) or _looks_like_mni(self.own_image)

    @property
    def participants(self) -> tuple[str, ...]:
        return self.layout.participants

    @property
    def background(self) -> Image | None:
        """None where the MNI template applies."""
        return None if self.is_template else self.own_image

    @property
    def drawable(self) -> bool:
        """Surfaces need a mesh."""
        return self.layout.space.has_meshes or self.space_name.is_fsaverage

    def paint(self, values: Mapping[str, float]) -> Image:
        return self.on_a_mesh(self.layout.paint(values))

    def at(self, points: NDArray, values: NDArray) -> Image:
        """Values at points in mm, such as a searchlight's centres."""
        locations = _locations_at(self.layout.space, points)
        known = locations >= 0
        return Image(self.layout.space, locations[known], values[known])

    def on_a_mesh(self, image: Image) -> Image:
        """The finer meshes of fsaverage begin with the vertices of fsaverage5, which we have."""
        if self.layout.space.has_meshes or not self.space_name.is_fsaverage:
            return image
        coarse, values = fsaverage5_space(image.space.surfaces), image.everywhere()
        parts = []
        for name, part in image.space.surface_slices().items():
            own = values[part][: coarse.surfaces[name]]
            parts.append(np.pad(own, (0, coarse.surfaces[name] - len(own)), constant_values=np.nan))
        return Image(coarse, np.arange(coarse.size), np.concatenate(parts))


def read_layout(pattern_files: Sequence[str]) -> RegionLayout | None:
    """None without participants' patterns, as when a study begins with matrices."""
    if not pattern_files:
        return None
    return _layout(_on_commonest_grid(pattern_files))


def read_anatomy(pattern_files: Sequence[str], quality_files: Sequence[str]) -> Anatomy | None:
    """From the same participants' files, in the same order. None if there are none."""
    if not pattern_files:
        return None
    people = _on_commonest_grid(pattern_files)
    quality = Quality(np.zeros(people[0].patterns.regions.space.size), None, ())
    if len(quality_files) == len(pattern_files):
        quality = archive.load(quality_files[people[0].index], Quality)
    return _anatomy(people, quality)


def own_anatomy(patterns: ConditionPatterns, quality: Quality) -> Anatomy:
    """Of one participant."""
    return _anatomy([_Person(0, patterns.participant, patterns)], quality)


@dataclass(frozen=True)
class _Person:
    index: int
    name: str
    patterns: ConditionPatterns


def _anatomy(people: list[_Person], quality: Quality) -> Anatomy:
    """`quality` is the first person's."""
    own = _own_image(people[0].patterns, quality.background)
    return Anatomy(_layout(people), SpaceName(quality.space_name), own)


def _on_commonest_grid(pattern_files: Sequence[str]) -> list[_Person]:
    grids: list[list[_Person]] = []
    for index, path in enumerate(pattern_files):
        own = archive.load(path, ConditionPatterns, without=("means", "regions.grey"))
        name, space = own.participant, own.regions.space
        grid = next((g for g in grids if space.matches(g[0].patterns.regions.space)), [])
        if not grid:
            grids.append(grid)
        elif len(grid) >= _MOST_ON_ONE_GRID:
            own = replace(grid[0].patterns, regions=Regions(grid[0].patterns.regions.space))
        grid.append(_Person(index, name, own))
    return max(grids, key=len)


def _layout(people: list[_Person]) -> RegionLayout:
    copies: dict[str, list[NDArray]] = {}
    for person in people:
        regions = person.patterns.regions
        for name, members in zip(regions.names, regions.members()):
            copies.setdefault(name, []).append(members)
    return RegionLayout(
        space=people[0].patterns.regions.space,
        members={name: _typical(own) for name, own in copies.items()},
        participants=tuple(person.name for person in people),
    )


def _typical(copies: Iterable[NDArray]) -> NDArray:
    """The locations that at least half as many people have as have the commonest one."""
    locations, counts = np.unique(np.concatenate(list(copies)), return_counts=True)
    return locations[2 * counts >= counts.max(initial=0)]


def _own_image(own: ConditionPatterns, background: NDArray) -> Image:
    """A beta image or a z-scored run shows no anatomy, so then only its outline is kept."""
    space = own.regions.space
    values = np.nan_to_num(background, posinf=0, neginf=0)
    if is_centred(values):
        values = (values != 0).astype(np.float32)
        values[own.locations] = 1
    return Image(space, np.arange(space.size), values)


def _looks_like_mni(own: Image) -> bool:
    """For files whose names state no space: whether the brain lies where the template's does."""
    space = own.space
    brain = np.flatnonzero(brain_of(own.values, space))
    voxel_volume = abs(np.linalg.det(space.affine))
    if len(brain) * voxel_volume < _LEAST_COVERED * mni_brain_volume():
        return False
    inside = in_mni_brain(space.millimetres(brain))
    covered = inside.sum() * voxel_volume / mni_brain_volume()
    return bool(inside.mean() >= _LEAST_INSIDE and covered >= _LEAST_COVERED)


def _locations_at(space: Space, points: NDArray) -> NDArray:
    """-1 for a point that is neither a vertex nor in the grid."""
    from scipy.spatial import KDTree

    locations = np.full(len(points), -1)
    if space.size > space.n_vertices:
        inverse = np.linalg.inv(space.affine)
        voxels = np.rint(points @ inverse[:3, :3].T + inverse[:3, 3]).astype(int)
        inside = ((voxels >= 0) & (voxels < space.shape)).all(axis=1)
        flat = np.ravel_multi_index(tuple(voxels[inside].T), space.shape, order="F")
        locations[inside] = space.n_vertices + flat
    for name, part in space.surface_slices().items():
        if name in space.points:
            distances, vertices = KDTree(space.points[name]).query(points)
            near = distances < _SAME_POINT_MM
            locations[near] = part.start + vertices[near]
    return locations
