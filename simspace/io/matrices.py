"""Users' matrices and feature tables: TSV, CSV, .npz, .npy and .mat."""

from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError, is_out_of_memory
from simspace.io.archive import opened
from simspace.io.files import check_array_bytes, damaged_arrays, existing, read_text
from simspace.io.spellings import check_spellings
from simspace.io.tables import (
    as_number,
    check_fits,
    count_titles,
    find_header,
    is_number,
    parse_numbers,
    read_rows,
    read_sheet,
    rectangular,
)
from simspace.limits import MAX_CONDITIONS, MAX_STACK_BYTES
from simspace.wording import listing

_LABEL_KEYS = ("conditions", "labels")
_LABEL_HEADERS = ("condition", "label", "name", "trial_type", *_LABEL_KEYS)
_HEADER_ROWS = 3
"""Names of groups of features may stand above the features' own."""
_ROUNDING = 1e-4
_LABELS_SHOWN = 6
"""Enough in a message to show what kind of mismatch it is."""


@dataclass(frozen=True)
class Matrices:
    """Participants x regions x conditions x conditions. Names that a file lacks are empty."""

    values: NDArray
    conditions: tuple[str, ...] = ()
    participants: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Features:
    values: NDArray
    conditions: tuple[str, ...]


def read_matrices(path: str | Path, labels: tuple[str, ...] = ()) -> Matrices:
    """`labels` name the conditions of a file that does not."""
    found = _as_stored(path, as_features=False)
    if isinstance(found, Features):
        raise DataError(
            f"{path} is not a square matrix with the same labels on its rows and columns. Check "
            "the header and the first column; a triangle needs labels on both, or on its columns."
        )
    n = found.values.shape[-1]
    _check_count(n, path)
    conditions = found.conditions or labels or tuple(str(i + 1) for i in range(n))
    if len(conditions) != n:
        raise DataError(f"{path} has {n} conditions, but there are {len(conditions)} labels.")
    return replace(_in_double_precision(found, path), conditions=_distinct(conditions, path))


def read_model(path: str | Path, as_features: bool = False) -> Matrices | Features:
    """Matrices, or a table with a row for each condition and features as its columns."""
    found = _as_stored(path, as_features)
    return found if isinstance(found, Features) else _in_double_precision(found, path)


def read_condition_labels(path: str | Path) -> tuple[str, ...]:
    """One label on each line or all on one, or a table's first column, under any header."""
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if lines and any(mark in lines[0] for mark in "\t,;"):
        sheet = read_sheet(path)
        lines = [row[0] for row in (sheet.header, *sheet.rows)] if sheet.rows else sheet.header
    headed = lines and _heads_labels(lines[0])
    return tuple(lines[1:] if headed else lines)


def _as_stored(path: str | Path, as_features: bool) -> Matrices | Features:
    suffix = existing(path).suffix.casefold()
    if suffix in (".xlsx", ".xls", ".ods", ".pkl", ".pickle"):
        raise DataError(f"{path}: save it as TSV, CSV, .npz, .npy or .mat.")
    if suffix not in (".npz", ".npy", ".mat"):
        return _from_table(path, as_features)
    return _from_arrays(_variables(Path(path), suffix), path)


def _check_count(n_conditions: int, path: str | Path) -> None:
    if n_conditions > MAX_CONDITIONS:
        raise DataError(f"{path} has {n_conditions} conditions; the limit is {MAX_CONDITIONS}.")


def _in_double_precision(found: Matrices, path: str | Path) -> Matrices:
    if found.values.size * np.dtype(np.float64).itemsize > MAX_STACK_BYTES:
        raise DataError(
            f"{path} would take over {MAX_STACK_BYTES // 10**9} GB at 8 bytes an entry, the limit. "
            "Use fewer regions or conditions."
        )
    return replace(found, values=found.values.astype(np.float64))


def _from_arrays(variables: dict[str, NDArray], path: str | Path) -> Matrices:
    numeric = {
        name: array
        for name, array in variables.items()
        if array.dtype.kind in "fiub" and _square_axes(array)
    }
    if "matrices" not in numeric and len(numeric) != 1:
        raise DataError(
            f"{path} must hold one array of square matrices, or one called 'matrices'; it has "
            f"{', '.join(f'{k} {v.shape}' for k, v in variables.items())}."
        )
    values = numeric.get("matrices", next(iter(numeric.values())))
    values = np.moveaxis(values, _square_axes(values), (-2, -1))
    conditions = next((_names(variables[k]) for k in _LABEL_KEYS if k in variables), ())
    participants, regions = (_names(variables.get(k, [])) for k in ("participants", "regions"))
    # A stack of matrices is one for each participant, unless its names say regions.
    by_region = regions and len(participants) <= 1 and len(regions) == len(values)
    if values.ndim == 3 and not by_region:
        values = values[:, None]
    values = values.reshape((1,) * (4 - values.ndim) + values.shape)
    for names, size in zip((participants, regions, conditions), values.shape):
        if names and len(_distinct(names, path)) != size:
            raise DataError(f"{path} has {len(names)} names for an axis of length {size}.")
    return Matrices(values, conditions, participants, regions)


def _from_table(path: str | Path, as_features: bool) -> Matrices | Features:
    grid, lines = _grid(path)
    header, *rows = grid
    n, first = len(rows), [row[0] for row in rows]
    is_square = len(header) == n + 1
    if is_square and sorted(first) == sorted(header[1:]) and not _bare(header, rows):
        # Labels on rows and columns, perhaps in different orders.
        _check_corner(header, rows, path)
        labels = _distinct(tuple(first), path)
        order = [header.index(label, 1) for label in labels]
        cells = [[row[column] for column in order] for row in rows]
        return _matrix(parse_numbers(cells, str(path), lines[1:]), labels)
    if is_square and all(map(is_number, header + first)):
        values = parse_numbers(grid, str(path), lines)
        _check_diagonal(values, path)
        return _matrix(values, ())
    if len(header) == n and all(map(is_number, first)) and not _heads_labels(header[0]):
        # Labels on the columns alone.
        return _matrix(parse_numbers(rows, str(path), lines[1:]), _distinct(tuple(header), path))
    if _is_entry(header):
        header, rows, lines = [], grid, [0, *lines]
    labels = _distinct(tuple(row[0] for row in rows), path)
    values = parse_numbers([row[1:] for row in rows], str(path), lines[1:])
    if as_features:
        return Features(values, labels)
    # Features, unless so many labels recur, or so many numbers, that a matrix was meant.
    if not _counts_up(header[1:]) and len(set(labels) & set(header[1:])) > n / 2:
        odd = listing(sorted(set(labels) ^ set(header[1:])), _LABELS_SHOWN)
        raise DataError(
            f"{path}: rows and columns have different labels ({odd or 'one is repeated'}). Correct "
            "them or, if these are a model's features, give --model-kind features."
        )
    if values.shape == values.T.shape and np.allclose(values, values.T, equal_nan=True):
        return _matrix(values, labels)
    return Features(values, labels)


def _grid(path: str | Path) -> tuple[list[list[str]], list[int]]:
    """The rows under any title, of one length and with their labels first; and their lines."""
    rows, lines = read_rows(path)
    # The first rows of a triangle are as short as a title, but end in a number.
    ends = ([cell for cell in row if cell][-1] for row in rows[: count_titles(rows)])
    n_titles = len(list(takewhile(lambda cell: not is_number(cell), ends)))
    start = find_header(rows[: n_titles + _HEADER_ROWS], ["condition"], default=n_titles)
    header, body, lines = rows[start], rows[start + 1 :], lines[start:]
    if not body:
        raise DataError(f"{path} has no rows of numbers under its header.")
    _check_count(len(body), path)
    if len(header) > 2 or not is_number(header[-1]):  # or else a triangle starts here
        if all(len(row) == len(header) + 1 and row[-1] for row in body):
            header = ["", *header]  # R leaves the corner out above row names
        for row, line in zip(body, lines[1:]):
            check_fits(row, len(header), path, line)
    header, *body = rectangular([header, *body])
    names = [name.casefold() for name in header]
    label_column = names.index("condition") if "condition" in names else 0
    return _without_clutter(header, body, label_column), lines


def _check_diagonal(values: NDArray, path: str | Path) -> None:
    """Without column labels, a triangle that lacks its diagonal looks like a smaller one."""
    is_triangle = np.isnan(_mirrored(values)).sum() < np.isnan(values).sum()
    is_level = np.allclose(np.diag(values), values[0, 0], atol=_ROUNDING, equal_nan=True)
    if is_triangle and not is_level:
        raise DataError(
            f"{path} is a triangle whose rows do not end in one value, so it may lack its diagonal."
            " Add the diagonal, or label the rows and columns."
        )


def _check_corner(header: list[str], rows: list[list[str]], path: str | Path) -> None:
    """Beside an empty corner, fractions in no order and of the entries' size may be entries."""
    labels = header[1:]
    if header[0] or not all(map(is_number, labels)) or labels == sorted(labels):
        return
    numbers = np.array([as_number(label) for label in labels])
    steps = np.diff(numbers)
    if (numbers == numbers.round()).all() or (steps > 0).all() or (steps < 0).all():
        return
    entries = np.array([as_number(cell) for row in rows for cell in row[1:]])
    middle = np.median(numbers)
    if (entries <= middle).any() and (entries >= middle).any():
        raise DataError(
            f"{path} has an empty first cell, so its first row and column may be labels or entries."
            " Write 'condition' there if they are labels, or else the value of the diagonal."
        )


def _matrix(values: NDArray, labels: tuple[str, ...]) -> Matrices:
    return Matrices(_mirrored(values)[None, None], labels)


def _heads_labels(cell: str) -> bool:
    return cell.casefold() in _LABEL_HEADERS


def _counts_up(cells: list[str]) -> bool:
    """Whether they are 0, 1, 2, ... or 1, 2, 3, ..., as programs number columns."""
    return cells in ([str(start + i) for i in range(len(cells))] for start in (0, 1))


def _is_entry(row: list[str]) -> bool:
    """Whether a first row is a label with its numbers, and so no header."""
    is_label = bool(row[0]) and not _heads_labels(row[0])
    return is_label and all(map(is_number, row[1:])) and not _counts_up(row[1:])


def _mirrored(values: NDArray) -> NDArray:
    """Fill an empty triangle from the other."""
    lower = np.tri(len(values), k=-1, dtype=bool)
    for triangle in (lower, lower.T):
        if np.isnan(values[triangle]).all():
            values = np.where(triangle, values.T, values)
    return values


def _without_clutter(
    header: list[str], rows: list[list[str]], label_column: int
) -> list[list[str]]:
    """Put the labels first. In a labelled matrix, drop columns of remarks and spell as rows do."""
    spelling = {row[label_column].casefold(): row[label_column] for row in rows}
    columns = [column for column in range(len(header)) if column != label_column]
    if len(spelling) == len(rows) and set(spelling) <= {header[c].casefold() for c in columns}:
        header = [spelling.get(name.casefold(), name) for name in header]
        columns = [
            c
            for c in columns
            if header[c].casefold() in spelling or any(row[c] and is_number(row[c]) for row in rows)
        ]
    return [[row[c] for c in (label_column, *columns)] for row in (header, *rows)]


def _bare(header: list[str], rows: list[list[str]]) -> bool:
    """Whether the 'labels' are only the first row and column of a symmetric matrix of numbers."""
    diagonal = {row[i + 1] for i, row in enumerate(rows)}
    if not all(map(is_number, header)):
        return False
    is_level, is_whole = diagonal == {header[0]}, all(cell.isdecimal() for cell in header[1:])
    if not header[0]:  # the corner above labels, or the start of an empty diagonal
        is_full = all(row.count("") == 1 for row in rows)
        return is_level and is_full and not is_whole
    return is_level or not is_whole


def _variables(path: Path, suffix: str) -> dict[str, NDArray]:
    check_array_bytes(path, path.stat().st_size)
    if suffix == ".npz":
        with opened(path) as archive:
            return dict(archive)
    try:
        if suffix == ".npy":
            return {"matrices": np.load(path, mmap_mode="r")}
        from scipy.io import loadmat

        found = loadmat(path, simplify_cells=True)
    except NotImplementedError:
        raise DataError(f"{path} is in MATLAB's 7.3 format. Save it with '-v7'.") from None
    except Exception as error:  # both readers raise many kinds on a damaged file
        if is_out_of_memory(error):
            raise
        raise damaged_arrays(path, error) from None
    return {name: np.asarray(value) for name, value in found.items() if not name.startswith("__")}


def _square_axes(array: NDArray) -> tuple[int, ...]:
    """The two axes of conditions: the last, or the first as MATLAB users stack them."""
    if not 2 <= array.ndim <= 4:
        return ()
    options = [(a, b) for a, b in ((-2, -1), (0, 1)) if array.shape[a] == array.shape[b] > 1]
    if len(options) == 2 and array.ndim > 2:
        options.sort(key=lambda axes: not np.allclose(array, array.swapaxes(*axes), equal_nan=True))
    return options[0] if options else ()


def _names(values: Any) -> tuple[str, ...]:
    return tuple(name.strip() for name in np.ravel(values).astype(str).tolist())


def _distinct(names: tuple[str, ...], path: str | Path) -> tuple[str, ...]:
    if "" in names:
        raise DataError(f"{path} has a row or a column without a label. Label it, or delete it.")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise DataError(f"{path} has the label {twice!r} twice. Make each label distinct.")
    check_spellings((name, str(path)) for name in names)
    return names
