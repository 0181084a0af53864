"""Where values lie: a grid or surfaces, regions in them, and the voxels that are analysed."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

LEFT, RIGHT = "CIFTI_STRUCTURE_CORTEX_LEFT", "CIFTI_STRUCTURE_CORTEX_RIGHT"
_VERTEX_MM = 3.0
"""How large a vertex is drawn: about the spacing of the coarsest meshes in use."""


def empty() -> NDArray:
    """The default of an array that a value may lack."""
    return np.zeros(0, int)


@dataclass(frozen=True)
class Space:
    """Where values can lie: surfaces, a voxel grid, or both.

    A *location* counts through each surface's vertices and then the voxels, first axis fastest.
    """

    surfaces: dict[str, int] = field(default_factory=dict)
    """The number of vertices of each structure."""
    shape: tuple[int, ...] = (0, 0, 0)
    affine: NDArray = field(default_factory=lambda: np.eye(4))
    columns: NDArray = field(default_factory=empty)
    """CIFTI only: the location of each of the file's columns."""
    structures: tuple[str, ...] = ()
    """CIFTI only: the brain structures in the file's order, with `structure_sizes` columns each."""
    structure_sizes: tuple[int, ...] = ()
    points: dict[str, NDArray] = field(default_factory=dict)
    """The coordinates of each surface whose mesh is known."""
    faces: dict[str, NDArray] = field(default_factory=dict)

    @property
    def n_vertices(self) -> int:
        return sum(self.surfaces.values())

    @property
    def has_meshes(self) -> bool:
        """Whether every surface has its points, as is so where there are none."""
        return set(self.surfaces) <= set(self.points)

    @property
    def size(self) -> int:
        return self.n_vertices + int(np.prod(self.shape))

    @property
    def cell(self) -> NDArray:
        """The extent in mm of one location along x, y and z, for drawing."""
        if self.surfaces:
            return np.full(3, _VERTEX_MM)
        return np.abs(self.affine[:3, :3]).sum(axis=1)

    def surface_slices(self) -> dict[str, slice]:
        ends = np.cumsum(list(self.surfaces.values()))
        return {name: slice(end - n, end) for (name, n), end in zip(self.surfaces.items(), ends)}

    def voxels(self, locations: NDArray) -> NDArray:
        """The grid indices of locations that are voxels."""
        return np.transpose(np.unravel_index(locations - self.n_vertices, self.shape, order="F"))

    def millimetres(self, locations: NDArray) -> NDArray:
        """World coordinates; NaN on a surface without a mesh."""
        points = np.full((len(locations), 3), np.nan)
        volume = locations >= self.n_vertices
        if volume.any():
            voxels = self.voxels(locations[volume])
            points[volume] = voxels @ self.affine[:3, :3].T + self.affine[:3, 3]
        for name, part in self.surface_slices().items():
            if name in self.points:
                inside = (locations >= part.start) & (locations < part.stop)
                points[inside] = self.points[name][locations[inside] - part.start]
        return points

    def volume(self, values: NDArray) -> NDArray:
        """The voxels of one value for each location, as a 3D array."""
        return values[self.n_vertices :].reshape(self.shape, order="F")

    def matches(self, other: "Space") -> bool:
        """Whether locations mean the same places, to within half a voxel."""
        shift = np.abs(self.affine - other.affine) @ [*self.shape, 1]
        close = shift.max() <= np.linalg.norm(self.affine[:3, :3], axis=0).min() / 2
        same = self.surfaces == other.surfaces and self.shape == other.shape
        return bool(same and close and np.array_equal(self.columns, other.columns))


@dataclass(frozen=True)
class Regions:
    """Named sets of locations, which may overlap or be empty."""

    space: Space
    names: tuple[str, ...] = ()
    sizes: NDArray = field(default_factory=empty)
    locations: NDArray = field(default_factory=empty)
    """Each region's, one after the other."""
    in_view: NDArray = field(default_factory=empty)
    """The share of each region that lies in the images' field of view."""
    reasons: tuple[str, ...] = ()
    """Why a region is empty."""
    from_atlas: bool = False
    grey: NDArray = field(default_factory=empty)
    """The grey-matter probability of each location, if it is known."""

    def members(self) -> list[NDArray]:
        return np.split(self.locations, np.cumsum(self.sizes)[:-1]) if self.names else []


@dataclass(frozen=True)
class Voxels:
    """The voxels or vertices that a participant's patterns cover."""

    space: Space
    locations: NDArray
    """For each column of the patterns, ascending."""
    name: str
    """What to call them all together."""
    background: NDArray
    """An image of the participant, with a value for every location of the space."""
    notes: tuple[str, ...] = ()
    space_name: str = ""
    """As the images' names or headers state it, if they do."""
