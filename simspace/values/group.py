"""A group's matrices, and what its analyses return."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simspace.lazy_matrices import MatrixStack, each_matrix

Table = dict[str, Any]
"""Columns by name, all of one length."""


@dataclass(frozen=True)
class MomentNoise:
    """What slow noise alone would make of some scenes or stretches of a movie."""

    places: NDArray
    """Of those moments among the shared conditions, in the order of time."""
    spacing: float
    """The mean seconds from one to the next."""
    covariances: NDArray
    """Participants x kinds of noise x moments x moments, after each one's denoising."""


@dataclass(frozen=True)
class Stack:
    """A group's matrices, aligned by name. What someone lacks is NaN."""

    participants: tuple[str, ...]
    regions: tuple[str, ...]
    conditions: tuple[str, ...]
    dissimilarities: MatrixStack
    """Participants x regions x conditions x conditions."""
    distance: str
    shared: NDArray
    """The positions of the conditions that everyone has."""
    untestable: str
    """Why agreement between these matrices cannot be tested, if it cannot."""
    sessions: MatrixStack
    """Two stacks of dissimilarities, from separate sessions; or nothing."""
    classes: dict[str, str]
    descriptions: dict[str, dict[str, str]]
    notes: tuple[str, ...]
    noise: NDArray | None = None
    """The group's noise covariance of the shared conditions, if it is known."""
    beyond_amplitude: MatrixStack | None = None
    """Like `dissimilarities`, without each person's strongest pattern, if everyone gave them."""
    over: str = "conditions"
    """Or, of a movie, 'scenes' or 'time'."""
    scene_distances: MatrixStack | None = None
    """Over a movie's scenes: the squared Euclidean distances on which people are compared."""
    scene_noise: NDArray | None = None
    """With them, the scenes' covariance under each of a few kinds of slow noise."""
    moment_noise: MomentNoise | None = None
    """Over a movie: what the test of agreement allows for."""

    @property
    def over_time(self) -> bool:
        """If so, conditions cannot be exchanged for a test, although people still can."""
        return self.over != "conditions"

    @property
    def shared_conditions(self) -> tuple[str, ...]:
        return tuple(self.conditions[position] for position in self.shared)

    def of_shared(self, squared: bool = False) -> MatrixStack:
        """Everyone's `complete` or `squared` matrices, which are large only where indexed."""
        return each_matrix(self.squared if squared else self.complete, self.dissimilarities)

    def squared(self, matrices: NDArray | None = None) -> NDArray:
        """`complete`, on the scale of squared distances that DISTATIS and MDS start from."""
        kept = self.complete(matrices)
        return kept**2 if self.distance == "plain euclidean" else kept

    def complete(self, matrices: NDArray | None = None) -> NDArray:
        """The shared conditions' dissimilarities, to read only. Any gap makes a matrix all NaN."""
        matrices = np.asarray(self.dissimilarities) if matrices is None else matrices
        if len(self.shared) == len(self.conditions) and not np.isnan(matrices).any():
            return matrices
        kept = matrices.take(self.shared, axis=-1).take(self.shared, axis=-2)
        kept[np.isnan(kept).any(axis=(-2, -1))] = np.nan
        return kept


@dataclass(frozen=True)
class Notes:
    """The summary of an analysis whose tables hold all of its numbers."""

    notes: tuple[str, ...] = ()
