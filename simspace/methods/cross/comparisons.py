"""Every comparison that a participant's levels allow."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.methods.cross.decoding import Decoder, Transfer
from simspace.methods.cross.design import Crossing
from simspace.methods.cross.geometry import Geometry
from simspace.methods.cross.identity import Identity
from simspace.methods.cross.scores import ACCURACY, GEOMETRY, IDENTITY, Comparison, Impossible, Key


@dataclass(frozen=True)
class Levels:
    """One participant's patterns, and how to compare their levels."""

    design: Crossing
    patterns: NDArray
    """Trials x voxels as they were estimated, which distances weigh for themselves."""
    decoder: Decoder
    distance: str
    within: Callable[[str, NDArray], Comparison]
    """Plans the classification of a level, given its rows."""

    def comparisons(
        self, n_permutations: int, seed: int, rng: np.random.Generator
    ) -> Iterator[Comparison]:
        """One at a time, as each copies patterns. All participants share `seed`, but not `rng`."""
        design, decoder = self.design, self.decoder
        for level in design.names if design.pairs else ():
            yield _if_possible(partial(self._within, level), Key(ACCURACY, level, level))
        for pair in design.pairs:
            yield _if_possible(
                partial(Transfer, decoder, design, pair, n_permutations, seed, rng),
                Key(ACCURACY, *pair),
                Key(ACCURACY, *reversed(pair)),
            )
            yield _if_possible(
                partial(Identity, decoder.patterns, design, pair, n_permutations, rng),
                Key(IDENTITY, *pair),
            )
            geometry = partial(Geometry, self.patterns, decoder.noise, design, pair, self.distance)
            yield _if_possible(partial(geometry, n_permutations, seed, rng), Key(GEOMETRY, *pair))

    def _within(self, level: str) -> Comparison:
        return self.within(level, self.design.within(level))


def own_stream(seed: int, participant: str) -> np.random.Generator:
    """Participants get permutations of their own, as the group's null requires."""
    return np.random.default_rng([seed, zlib.crc32(participant.encode())])


def _if_possible(plan: Callable[[], Comparison], *keys: Key) -> Comparison:
    try:
        return plan()
    except DataError as reason:
        return Impossible(keys, str(reason))
