"""Searchlight neighbourhoods, made a batch at a time so that none need be stored."""

from dataclasses import dataclass
from itertools import permutations
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.limits import MAX_RADIUS
from simspace.methods.compiled import compiled

_ROUNDING_MM = 1e-6
"""A voxel at exactly the radius is inside, however the affine rounds."""
_FIRST_WIDTH = 128
"""Room for the vertices of one sphere. It grows if that is too little."""
_UNREACHED = 1e300
"""Compiled code assumes that there are no infinities."""


class Spheres(Protocol):
    """One sphere around each column of the patterns. ``len(spheres)`` counts them.

    Made by `spheres_in_volume` and `spheres_on_surface`.

    Attributes
    ----------
    members : callable
        Takes a slice of the centres, and gives their spheres' columns as an array of shape
        (n_centres, width), padded with -1.
    edges : callable
        Gives the columns that touch, as an array of shape (2, n_pairs).
    """

    def __len__(self) -> int: ...

    def members(self, centres: slice) -> NDArray:
        """Centres x columns, padded with -1."""

    def edges(self) -> NDArray:
        """2 x pairs of columns that touch, for forming clusters."""


def members_of(spheres: Spheres, centre: int) -> NDArray:
    padded = spheres.members(slice(centre, centre + 1))[0]
    return np.sort(padded[padded >= 0])


def _check(radius: float, n_centres: int) -> None:
    if not 0 < radius <= MAX_RADIUS or not n_centres:
        raise DataError(f"A searchlight needs voxels, and a radius from 0 to {MAX_RADIUS} mm.")


class VolumeSpheres:
    """On a flattened grid with a margin, every sphere is the same steps from its centre."""

    def __init__(self, voxels: NDArray, affine: NDArray, radius: float) -> None:
        _check(radius, len(voxels))
        reach = np.ceil(radius * np.linalg.norm(np.linalg.inv(affine[:3, :3]), axis=1)).astype(int)
        steps = np.indices(2 * reach + 1).reshape(3, -1).T - reach
        steps = steps[np.linalg.norm(steps @ affine[:3, :3].T, axis=1) <= radius + _ROUNDING_MM]
        shape = voxels.max(axis=0) + 2 * reach + 1
        self.strides = np.array([shape[1] * shape[2], shape[2], 1])
        self.places = (voxels + reach) @ self.strides
        self.steps = steps @ self.strides
        self.column_at = np.full(shape.prod(), -1, np.int32)
        self.column_at[self.places] = np.arange(len(voxels))

    def __len__(self) -> int:
        return len(self.places)

    def members(self, centres: slice) -> NDArray:
        return self.column_at[self.places[centres, None] + self.steps]

    def edges(self) -> NDArray:
        ahead = self.column_at[self.places[:, None] + self.strides]
        return np.array([np.nonzero(ahead >= 0)[0], ahead[ahead >= 0]])


class SurfaceSpheres:
    """Shortest paths along the triangles' sides, which are sorted by the vertex they start at."""

    def __init__(self, points: NDArray, faces: NDArray, vertices: NDArray, radius: float) -> None:
        _check(radius, len(vertices))
        both_ways = faces[:, list(permutations(range(3), 2))].reshape(-1, 2).astype(np.int64)
        # One number for each side, which np.unique sorts far faster than rows.
        codes = np.unique(both_ways[:, 0] * len(points) + both_ways[:, 1])
        self.sides = np.array(np.divmod(codes, len(points)))
        self.lengths = np.linalg.norm(points[self.sides[0]] - points[self.sides[1]], axis=1)
        self.starts = np.searchsorted(self.sides[0], np.arange(len(points) + 1))
        self.vertices = vertices.astype(np.int64)
        self.radius = float(radius)
        self.column_at = np.full(len(points) + 1, -1, np.int32)  # padding picks the extra entry
        self.column_at[vertices] = np.arange(len(vertices))

    def __len__(self) -> int:
        return len(self.vertices)

    def members(self, centres: slice) -> NDArray:
        sources = self.vertices[centres]
        width = _FIRST_WIDTH
        while True:
            found = np.full((len(sources), width), -1)
            distance = np.full(len(self.starts), _UNREACHED)
            _spread(self.starts, self.sides[1], self.lengths, sources, self.radius, distance, found)
            if (found[:, -1] < 0).all():
                widest = (found >= 0).sum(axis=1).max()
                return self.column_at[found[:, :widest]]
            width *= 4

    def edges(self) -> NDArray:
        ends = self.column_at[self.sides]
        return ends[:, (ends[0] >= 0) & (ends[0] < ends[1])]


@compiled
def _spread(
    starts: NDArray,
    targets: NDArray,
    lengths: NDArray,
    sources: NDArray,
    radius: float,
    distance: NDArray,
    found: NDArray,
) -> None:
    """List the vertices within `radius` of each source, relaxing edges until nothing shortens.

    Stops at the first row of `found` that overflows.
    """
    for row in range(len(sources)):
        found[row, 0] = sources[row]
        distance[sources[row]] = 0.0
        count = 1
        changed = True
        while changed:
            changed = False
            place = 0
            while place < count:
                vertex = found[row, place]
                for side in range(starts[vertex], starts[vertex + 1]):
                    other = targets[side]
                    length = distance[vertex] + lengths[side]
                    if length <= radius and length < distance[other]:
                        if distance[other] > radius:  # not yet listed
                            if count == found.shape[1]:
                                return
                            found[row, count] = other
                            count += 1
                        distance[other] = length
                        changed = True
                place += 1
        for place in range(count):
            distance[found[row, place]] = _UNREACHED


@dataclass(frozen=True)
class JoinedSpheres:
    """Hemispheres and subcortex side by side. No sphere crosses from one part to another."""

    parts: list[Spheres]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def members(self, centres: slice) -> NDArray:
        pieces = []
        offset = 0
        for part in self.parts:
            start, stop = max(centres.start - offset, 0), min(centres.stop - offset, len(part))
            if start < stop:
                columns = part.members(slice(start, stop))
                pieces.append(np.where(columns >= 0, columns + offset, -1))
            offset += len(part)
        width = max(piece.shape[1] for piece in pieces)
        padding = [((0, 0), (0, width - piece.shape[1])) for piece in pieces]
        return np.vstack([np.pad(p, pad, constant_values=-1) for p, pad in zip(pieces, padding)])

    def edges(self) -> NDArray:
        offsets = np.cumsum([0, *map(len, self.parts)])
        return np.hstack([part.edges() + offset for part, offset in zip(self.parts, offsets)])
