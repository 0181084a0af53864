"""Our own values as self-describing .npz files: a format version, plain arrays and no pickle.

Arrays and tuples of text are stored under their field's name; the rest is JSON under `metadata`.
A file states the oldest format that describes it, so a value whose fields never changed keeps its
bytes from release to release.
"""

import json
import math
import os
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io.files import atomic, check_array_bytes, damaged_arrays, existing
from simspace.io.migrations import from_format_1
from simspace.lazy_matrices import PIECE_BYTES, LazyMatrices, StoredMatrices, is_large
from simspace.limits import MAX_ARRAY_BYTES
from simspace.methods.parallel import batches

FORMAT_VERSION = 2
_AS_IN_FORMAT_1 = ("ConditionPatterns", "Regions")
_PATTERNS, _NOISE = "patterns", "estimation.noise"
_BY_COLUMN = {"TrialPatterns": (_PATTERNS, _NOISE)}
"""The arrays of each type that are stored in Fortran order, so that a region is read by itself."""
_VALUES_AT_ONCE, _FEWEST_COLUMNS = 100_000, 256
"""When changing an array's order: so few that they stay in the processor's cache."""
_NAME_LENGTHS_AT = 26
"""Where a zip member's header gives the lengths of the two fields that precede its data."""
_ARRAY = {"stored": "array"}
"""In the JSON, it precedes the name of an array."""
Value = TypeVar("Value")


def save(path: Path, value: Any) -> Path:
    arrays: dict[str, Any] = {}
    described = _describe(value, "", arrays)
    kind = type(value).__name__
    arrays["format_version"] = 1 if kind in _AS_IN_FORMAT_1 else FORMAT_VERSION
    arrays["metadata"] = json.dumps({"type": kind, "fields": described})
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if isinstance(array, LazyMatrices):
                    _write_matrices(member, array)
                elif name in _BY_COLUMN.get(kind, ()):
                    _write_columns(member, array)
                else:
                    _write_array(member, np.asarray(array, order="C"))
    return path


def _write_array(stream: Any, array: NDArray) -> None:
    """As `numpy.save` without pickles, which would copy the array on its way into an archive."""
    npy.write_array_header_1_0(stream, npy.header_data_from_array_1_0(array))
    stream.write(array.reshape(-1).view(np.uint8))  # arrays of objects refuse this view


def _write_matrices(stream: Any, matrices: LazyMatrices) -> None:
    header = {"descr": matrices.dtype.str, "fortran_order": False, "shape": matrices.shape}
    npy.write_array_header_1_0(stream, header)
    for at in np.ndindex(matrices.shape[:-2]):
        stream.write(matrices[at])


def _write_columns(stream: Any, array: NDArray) -> None:
    header = npy.header_data_from_array_1_0(array) | {"fortran_order": True}
    npy.write_array_header_1_0(stream, header)
    for block in _column_blocks(array.shape):
        stream.write(np.ascontiguousarray(array[:, block].T))


def _column_blocks(shape: tuple[int, ...]) -> list[slice]:
    return batches(shape[1], max(_FEWEST_COLUMNS, _VALUES_AT_ONCE / max(shape[0], 1)))


def load(path: str | Path, kind: type[Value], without: tuple[str, ...] = ()) -> Value:
    """Read a value of any format. Arrays named in `without` stay on disk, and come back empty."""
    with opened(path) as archive:
        metadata = _metadata(archive, path)
        if metadata and int(archive["format_version"]) == 1:
            metadata = from_format_1(metadata, kind.__name__, archive)
        if metadata.get("type") != kind.__name__:
            found = metadata.get("type", "something else")
            raise DataError(f"{path} should hold simspace {kind.__name__}, but holds {found}.")
        return _rebuild(kind, metadata["fields"], "", archive, without)


def holds(path: str | Path, kind: type) -> bool:
    if Path(path).suffix != ".npz":
        return False
    with opened(path) as archive:
        return _metadata(archive, path).get("type") == kind.__name__


@contextmanager
def opened(path: str | Path) -> Iterator[Any]:
    """Only compressed arrays have a limit here, since our own stacks are read in pieces."""
    try:
        archive: Any
        with existing(path).open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
            packed = (member for member in archive.zip.infolist() if member.compress_type)
            check_array_bytes(path, sum(member.file_size for member in packed))
            yield archive
    except DataError:
        raise
    except (zipfile.BadZipFile, ValueError, EOFError, KeyError, MemoryError) as error:
        # NumPy gives the shape that it had no room for, which a damaged header can make absurd.
        n_values = math.prod(getattr(error, "shape", ()))
        if isinstance(error, MemoryError) and n_values <= MAX_ARRAY_BYTES:
            raise
        raise damaged_arrays(path, error) from None


class StoredRows:
    """The rows of one array in an archive, read from disk only when they are asked for."""

    def __init__(self, path: str | Path, name: str) -> None:
        self.path = Path(path)
        with zipfile.ZipFile(path) as archive, self.path.open("rb") as stream:
            stream.seek(archive.getinfo(f"{name}.npy").header_offset + _NAME_LENGTHS_AT)
            stream.seek(sum(struct.unpack("<HH", stream.read(4))), 1)
            npy.read_magic(stream)
            self.shape, self.by_column, self.dtype = npy.read_array_header_1_0(stream)
            self.offset = stream.tell()

    def take(self, rows: NDArray) -> NDArray:
        # An array in a zip file is seldom aligned, and `take` would then copy all of it first.
        return self.mapped()[rows]

    def mapped(self) -> NDArray:
        """Afresh for each call, so that pages already read do not stay in memory."""
        order: Literal["C", "F"] = "F" if self.by_column else "C"
        return np.asarray(np.memmap(self.path, self.dtype, "r", self.offset, self.shape, order))


def read_part(path: str | Path, name: str, index: Any) -> NDArray:
    """`array[index]` of one array in an archive, without reading the rest."""
    with opened(path):  # for its errors
        return np.array(StoredRows(path, name).mapped()[index], order="C")


def _metadata(archive: Any, path: str | Path) -> dict[str, Any]:
    if "format_version" not in archive or "metadata" not in archive:
        return {}
    if int(archive["format_version"]) > FORMAT_VERSION:
        raise DataError(f"{path} was written by a newer simspace. Upgrade to read it.")
    return json.loads(str(archive["metadata"]))


def _describe(value: Any, name: str, arrays: dict[str, Any]) -> Any:
    """Move arrays into `arrays`, and return the rest as JSON values."""
    if is_dataclass(value):
        value = {item.name: getattr(value, item.name) for item in fields(value)}
    if isinstance(value, dict):
        return {key: _describe(item, _child(name, key), arrays) for key, item in value.items()}
    if isinstance(value, LazyMatrices):
        arrays[name] = value
        return [_ARRAY, name]
    texts = isinstance(value, tuple) and value and isinstance(value[0], str)
    if isinstance(value, np.ndarray) or texts:
        arrays[name] = np.asarray(value)
        return [_ARRAY, name]
    if isinstance(value, tuple):
        return [_describe(item, _child(name, i), arrays) for i, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(kind: Any, described: Any, name: str, archive: Any, without: tuple[str, ...]) -> Any:
    """The inverse of `_describe`, guided by the annotation `kind`."""

    def part(kind: Any, item: Any, key: object) -> Any:
        return _rebuild(kind, item, _child(name, key), archive, without)

    if described is None:
        return None
    may_be_lazy = LazyMatrices in get_args(kind)
    if get_origin(kind) in (Union, UnionType):
        kind = get_args(kind)[0]  # of X | None
    if isinstance(kind, type) and is_dataclass(kind):
        kinds = {item.name: item.type for item in fields(kind)}
        return kind(**{key: part(kinds[key], item, key) for key, item in described.items()})
    if isinstance(described, dict):
        return {key: part(get_args(kind)[1], item, key) for key, item in described.items()}
    if isinstance(described, list) and described[:1] == [_ARRAY]:
        if name in without:
            return np.zeros(0)
        if may_be_lazy and (stored := _if_large(archive, described[1])) is not None:
            return stored
        array = _read_array(archive, described[1])
        return tuple(array.tolist()) if get_origin(kind) is tuple else array
    if get_origin(kind) is tuple:
        return tuple(part(get_args(kind)[0], item, i) for i, item in enumerate(described))
    return described


def _read_array(archive: Any, name: str) -> NDArray:
    """In the order that it had before it was saved, since sums round differently in another."""
    if name == _NOISE:
        return np.asarray(archive[name], order="F")
    if name != _PATTERNS or archive.zip.getinfo(f"{name}.npy").compress_type:
        return np.asarray(archive[name], order="C")
    stored = StoredRows(archive.zip.fp.name, name)
    if not stored.by_column or not all(stored.shape):
        return np.asarray(archive[name], order="C")
    rows = np.empty(stored.shape, stored.dtype)
    for block in _column_blocks(rows.shape):
        rows[:, block] = stored.mapped()[:, block]
    return rows


def _if_large(archive: Any, name: str) -> StoredMatrices | None:
    member = archive.zip.getinfo(f"{name}.npy")
    if member.compress_type or member.file_size < PIECE_BYTES:
        return None
    stored = StoredRows(archive.zip.fp.name, name)
    if not is_large(stored.shape, stored.dtype):
        return None
    # The file that is open now, whatever is published under its name later.
    stream = os.fdopen(os.dup(archive.zip.fp.fileno()), "rb")
    return StoredMatrices(stream, stored.offset, stored.shape, stored.dtype)


def _child(name: str, key: object) -> str:
    return f"{name}.{key}" if name else str(key)
