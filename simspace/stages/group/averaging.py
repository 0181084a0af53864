"""Each person's files as one set of matrices, in the group's order of regions and conditions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.lazy_matrices import MatrixStack, empty_matrices, region_pieces
from simspace.limits import MAX_CONDITIONS, MAX_STACK_BYTES
from simspace.methods.averages import mean_over
from simspace.stages.group.matrix_files import Entry


@dataclass(frozen=True)
class Averaged:
    """Arrays as in `Stack`."""

    matrices: MatrixStack
    sessions: MatrixStack
    beyond_amplitude: MatrixStack | None
    has: NDArray
    """Participants x conditions: whether any region has data."""


def check_stack_size(n_participants: int, n_regions: int, n_conditions: int) -> None:
    n_bytes = n_participants * n_regions * n_conditions**2 * np.float64().nbytes
    if n_conditions > MAX_CONDITIONS or n_bytes > MAX_STACK_BYTES:
        raise DataError(
            f"{n_participants} participants x {n_regions} regions x {n_conditions} conditions is "
            f"past the limit of {MAX_CONDITIONS} conditions or {MAX_STACK_BYTES // 10**9} GB of "
            "matrices. Analyse fewer regions or conditions."
        )


def averaged(
    people: list[list[Entry]], regions: tuple[str, ...], conditions: tuple[str, ...]
) -> Averaged:
    """Sessions are the odd and the even ones, if anyone has two."""
    shape = (len(people), len(regions), len(conditions), len(conditions))
    check_stack_size(*shape[:3])
    repeated = any(len(own) > 1 or len(own[0].halves) for own in people)
    matrices, sessions = empty_matrices(shape), empty_matrices((2 if repeated else 0, *shape))
    beyond = None
    if all(entry.beyond_amplitude.size for own in people for entry in own):
        beyond = empty_matrices(shape, np.float32)
    has = np.zeros((len(people), len(conditions)), bool)
    for g, own in enumerate(people):
        for part in region_pieces((len(own), *shape[1:])):
            places = [_Places(entry, regions[part], conditions) for entry in own]
            placed = np.array([at.of(e.dissimilarities) for at, e in zip(places, own)])
            matrices[g, part] = mean = _mean(placed)
            has[g] |= np.isfinite(np.einsum("rii->ri", mean)).any(axis=0)
            if len(own) > 1:
                sessions[:, g, part] = np.array([_mean(placed[::2]), _mean(placed[1::2])])
            elif len(own[0].halves):
                sessions[:, g, part] = places[0].of(own[0].halves)
            else:
                sessions[:, g, part] = np.nan
            if beyond is not None:
                placed = np.array([at.of(e.beyond_amplitude) for at, e in zip(places, own)])
                beyond[g, part] = _mean(placed)
    return Averaged(matrices, sessions, beyond, has)


def _mean(files: NDArray) -> NDArray:
    return files[0] if len(files) == 1 else mean_over(files)


class _Places:
    """Where one file has some of the group's regions, and where its conditions go."""

    def __init__(self, entry: Entry, regions: tuple[str, ...], conditions: tuple[str, ...]) -> None:
        own = {name: at for at, name in enumerate(entry.regions)}
        rows = {name: at for at, name in enumerate(conditions)}
        self.sources = np.array([own[name] for name in regions if name in own], int)
        self.targets = np.flatnonzero([name in own for name in regions])
        self.rows = np.array([rows[name] for name in entry.conditions])
        self.shape = (len(regions), len(conditions), len(conditions))
        self.is_plain = len(self.targets) == len(regions) and entry.conditions == conditions

    def of(self, matrices: MatrixStack) -> NDArray:
        """From ... x the file's regions x its conditions x its conditions."""
        leading: Any = (slice(None),) * (len(matrices.shape) - 3)
        found = matrices[*leading, self.sources]
        if self.is_plain:
            return found
        placed = np.full((*found.shape[:-3], *self.shape), np.nan)
        placed[*leading, *np.ix_(self.targets, self.rows, self.rows)] = found
        return placed
