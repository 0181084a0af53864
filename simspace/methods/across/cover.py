"""A searchlight on fewer centres, for analyses that are too slow to repeat at every one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simspace.methods.maps.spheres import Spheres, members_of


@dataclass(frozen=True)
class Cover:
    centres: NDArray
    """Those whose spheres are analysed."""
    owners: NDArray
    """For every centre: the place among `centres` of the nearest one whose sphere holds it."""


def covering(spheres: Spheres, points: NDArray) -> Cover:
    """Take each centre in turn that lies in no sphere taken so far. `points` are in mm."""
    centres: list[int] = []
    owners, distances = np.full(len(spheres), -1), np.full(len(spheres), np.inf)
    for centre in range(len(spheres)):
        if owners[centre] < 0:
            members = members_of(spheres, centre)
            away = np.linalg.norm(points[members] - points[centre], axis=1)
            nearer = away < distances[members]
            owners[members[nearer]], distances[members[nearer]] = len(centres), away[nearer]
            centres.append(centre)
    return Cover(np.array(centres), owners)
