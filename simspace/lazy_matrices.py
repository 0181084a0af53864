"""Stacks of matrices that are too large to hold, and so are read or computed where indexed."""

import math
import os
import weakref
from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

PIECE_BYTES = 32_000_000
"""Smaller stacks are plain arrays, and larger ones are worked on in pieces of about this size."""
_LEAST_MATRIX_BYTES = 16_000
"""Smaller matrices are too slow to fetch one by one."""


class LazyMatrices:
    """Like an array of ... x rows x columns, of which only the leading axes can be indexed.

    Indexing gives a plain array, and `numpy.asarray` the whole.
    """

    def __init__(
        self, shape: tuple[int, ...], dtype: DTypeLike, read: Callable[[int], NDArray]
    ) -> None:
        """`read` gives the matrix at a position among them all."""
        self.shape, self.dtype, self.read = shape, np.dtype(dtype), read
        self.size = math.prod(shape)
        self.positions = np.arange(math.prod(shape[:-2])).reshape(shape[:-2])

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> NDArray:
        positions = self.positions[index]
        matrices = np.empty((*positions.shape, *self.shape[-2:]), self.dtype)
        for at, position in np.ndenumerate(positions):
            matrices[at] = self.read(int(position))
        return matrices

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return np.asarray(self[...], dtype)


class StoredMatrices(LazyMatrices):
    """Matrices that follow one another in a file, which stays open as long as they are in use."""

    def __init__(
        self, stream: IO[bytes], offset: int, shape: tuple[int, ...], dtype: DTypeLike
    ) -> None:
        n_bytes, descriptor = math.prod(shape[-2:]) * np.dtype(dtype).itemsize, stream.fileno()

        def read(position: int) -> NDArray:
            stored = os.pread(descriptor, n_bytes, offset + position * n_bytes)
            return np.frombuffer(stored, dtype).reshape(shape[-2:])

        super().__init__(shape, dtype, read)
        self._descriptor, self._offset, self._n_bytes = descriptor, offset, n_bytes
        weakref.finalize(read, stream.close)

    def __setitem__(self, index: Any, values: NDArray | float) -> None:
        positions = self.positions[index]
        matrices = np.broadcast_to(values, (*positions.shape, *self.shape[-2:]))
        for at, position in np.ndenumerate(positions):
            left = np.ascontiguousarray(matrices[at], self.dtype).ravel().view(np.uint8).data
            end = self._offset + (int(position) + 1) * self._n_bytes
            while left:  # a disk that fills up takes a part, and only then raises
                left = left[os.pwrite(self._descriptor, left, end - len(left)) :]


MatrixStack: TypeAlias = NDArray | LazyMatrices


def is_large(shape: tuple[int, ...], dtype: DTypeLike) -> bool:
    matrix_bytes = math.prod(shape[-2:]) * np.dtype(dtype).itemsize
    many = len(shape) > 2 and math.prod(shape[:-2]) * matrix_bytes > PIECE_BYTES
    return many and matrix_bytes >= _LEAST_MATRIX_BYTES


def empty_matrices(
    shape: tuple[int, ...], dtype: DTypeLike = np.float64
) -> NDArray | StoredMatrices:
    """To be filled in. A large stack goes to the working directory, which is a node's own."""
    if not is_large(shape, dtype):
        return np.empty(shape, dtype)
    return StoredMatrices(TemporaryFile(dir=os.curdir), 0, shape, dtype)


def empty_beside(
    source: MatrixStack, shape: tuple[int, ...], dtype: DTypeLike = np.float64
) -> NDArray | StoredMatrices:
    """For what is computed from `source`. A caller who could hold that gets no file on disk."""
    if isinstance(source, LazyMatrices):
        return empty_matrices(shape, dtype)
    return np.empty(shape, dtype)


def selected(matrices: MatrixStack, index: Any) -> MatrixStack:
    """`matrices[index]`, without reading what has not been read."""
    if not isinstance(matrices, LazyMatrices):
        return matrices[index]
    positions = matrices.positions[index]

    def read(position: int) -> NDArray:
        return matrices.read(int(positions.flat[position]))

    return LazyMatrices((*positions.shape, *matrices.shape[-2:]), matrices.dtype, read)


def each_matrix(function: Callable[[NDArray], NDArray], matrices: MatrixStack) -> MatrixStack:
    """Apply a function that takes any number of leading axes, and treats each matrix by itself."""
    if not isinstance(matrices, LazyMatrices):
        return function(matrices)

    def read(position: int) -> NDArray:
        return function(matrices.read(position)[None])[0]

    first = read(0)
    return LazyMatrices((*matrices.shape[:-2], *first.shape), first.dtype, read)


def has_entries(matrices: MatrixStack) -> NDArray:
    """For each matrix, whether anything in it is known."""
    known = each_matrix(lambda own: np.isfinite(own).any(axis=(-2, -1), keepdims=True), matrices)
    return np.asarray(known)[..., 0, 0]


def region_pieces(shape: tuple[int, ...], itemsize: int = 8) -> list[slice]:
    """Slices of the regions in ... x regions x rows x columns, each of about `PIECE_BYTES`."""
    n_regions = shape[-3]
    region_bytes = itemsize * math.prod(shape[:-3]) * math.prod(shape[-2:])
    step = max(1, PIECE_BYTES // max(region_bytes, 1))
    return [slice(start, min(start + step, n_regions)) for start in range(0, n_regions, step)]
