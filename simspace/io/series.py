"""A run's volumes, a block at a time, so that memory does not grow with the run."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io.images import frames, is_cifti, open_image, reading, space_of, spread
from simspace.values import Space

_BLOCK_BYTES = 12_000_000
_FEWEST_VOLUMES = 4
"""A block is small beside a run, but holds enough volumes to be worth a matrix product."""


@dataclass(frozen=True)
class Scaling:
    """From the numbers that a file stores to those that it means."""

    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, stored: NDArray) -> NDArray:
        if (self.slope, self.intercept) == (1, 0):
            return stored
        return stored * self.slope + self.intercept


class Series:
    """One NIfTI or CIFTI image, or a GIFTI file for each hemisphere."""

    def __init__(self, files: Sequence[str]) -> None:
        self.path = files[0]
        images = [open_image(file) for file in files]
        parts = [(space_of(image, file), image) for image, file in zip(images, files)]
        spaces, ordered = zip(*sorted(parts, key=lambda part: list(part[0].surfaces)))  # left first
        self.space: Space = spaces[0]
        self.image = ordered[0]
        self.stored: NDArray | None = None
        if isinstance(self.image, nib.GiftiImage):
            self.space = Space(
                {name: size for space in spaces for name, size in space.surfaces.items()}
            )
            halves = [frames(image) for image in ordered]
            if len({len(half) for half in halves}) > 1 or len(self.space.surfaces) < len(files):
                raise DataError(f"{' and '.join(files)} must be two hemispheres of the same run.")
            self.stored = np.hstack(halves)
            self.n_volumes = len(self.stored)
        elif is_cifti(self.image):
            self.n_volumes = self.image.shape[0]
        else:
            self.n_volumes = int(np.prod(self.image.shape[3:]))
        self.scaled = Scaling()
        if self._streams():  # nibabel scales what it reads whole
            self.scaled = Scaling(float(self.image.dataobj.slope), float(self.image.dataobj.inter))

    def volume(self, index: int) -> NDArray:
        """One volume, with a value for every location."""
        with reading(self.path):
            if self._streams():
                stored = next(self._streamed(np.arange(index + 1) == index))
                return self.scaled(stored).astype(np.float32)
            return spread(self.space, self._frames()[index].astype(np.float32))

    def first_volumes(self, locations: NDArray, count: int | None = None) -> NDArray:
        """Volumes x a few locations, without reading any further. By default, all volumes."""
        volumes = self.stored_volumes(locations, np.ones(self.n_volumes, bool))
        return self.scaled(np.array(list(islice(volumes, count)))).astype(np.float32)

    def stored_type(self) -> np.dtype:
        """Of the `stored_volumes`."""
        with reading(self.path):
            return self.image.dataobj.dtype if self._streams() else self._frames().dtype

    def stored_volumes(self, locations: NDArray, kept: NDArray) -> Iterator[NDArray]:
        """Each kept volume's locations, in the file's own type and yet to be `scaled`."""
        with reading(self.path):
            if self._streams():
                yield from (volume.take(locations) for volume in self._streamed(kept))
                return
            stored = self._frames()
            columns = spread(self.space, np.arange(stored.shape[1]))[locations]
            yield from (stored[time].take(columns) for time in np.flatnonzero(kept))

    def blocks(self, locations: NDArray, kept: NDArray, read_ahead: bool) -> Iterator[NDArray]:
        """Blocks of kept volumes x locations, each valid until the next is asked for.

        `read_ahead` inflates on a second thread.
        """
        volumes = map(self.scaled, self.stored_volumes(locations, kept))
        shape = (int(kept.sum()), len(locations))
        blocks = in_blocks(volumes, shape, n_buffers=2 if read_ahead else 1)
        if not read_ahead:
            yield from blocks
            return
        with ThreadPoolExecutor(1) as pool:
            pending = pool.submit(next, blocks, None)
            while (block := pending.result()) is not None:
                pending = pool.submit(next, blocks, None)
                yield block

    def _streams(self) -> bool:
        return isinstance(self.image, nib.Nifti1Image) and self.path.endswith((".nii", ".nii.gz"))

    def _frames(self) -> NDArray:
        if self.stored is None:
            self.stored = frames(self.image)
        return self.stored

    def _streamed(self, kept: NDArray) -> Iterator[NDArray]:
        """Each is valid until the next is asked for."""
        proxy = self.image.dataobj
        volume = np.empty(self.space.size, proxy.dtype)
        opener: Any = igzip.open if Path(self.path).suffix == ".gz" else open
        with opener(self.path, "rb") as stream:
            stream.read(proxy.offset)
            for keep in kept:
                if stream.readinto(volume.view(np.uint8)) != volume.nbytes:
                    raise EOFError("it ends before its last volume")
                if keep:
                    yield volume
            stream.read(1)  # gzip checks its sum only when asked for more


def in_blocks(
    volumes: Iterator[NDArray], shape: tuple[int, int], n_buffers: int = 1
) -> Iterator[NDArray]:
    """`shape` is that of all the volumes together. The blocks take turns in so many buffers."""
    n_volumes, n_locations = shape
    size = max(_FEWEST_VOLUMES, _BLOCK_BYTES // (n_locations * np.dtype(np.float32).itemsize))
    buffers = np.empty((n_buffers, min(size, n_volumes), n_locations), np.float32)
    for start, buffer in zip(range(0, n_volumes, size), cycle(buffers)):
        block = buffer[: n_volumes - start]
        for row in block:
            row[:] = next(volumes)
        yield block
    next(volumes, None)  # reading to the end verifies the checksum
