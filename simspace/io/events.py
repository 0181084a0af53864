"""BIDS events files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io.tables import Sheet, is_missing, is_number, parse_numbers, read_sheet
from simspace.limits import MAX_EVENTS
from simspace.values import Events


def read_events(
    path: str | Path, condition_columns: Sequence[str], further: Sequence[str] = ()
) -> Events:
    """Rows in time order. Those without an onset are only counted."""
    sheet = read_sheet(path, ["onset"])
    if len(sheet.rows) > MAX_EVENTS:
        raise DataError(f"{path} has {len(sheet.rows)} events; the limit is {MAX_EVENTS} a run.")
    timing = list(zip(sheet.texts("onset"), sheet.texts("duration")))
    remedy = "Name one of them with --condition-column."
    columns = {name: sheet.texts(name, remedy=remedy) for name in condition_columns}
    labels = np.array([_label(cells) for cells in zip(*columns.values())], str)
    columns |= {name: sheet.texts(name) for name in further}
    for row in np.flatnonzero(labels == ""):
        if not any(map(str.isdigit, timing[row][0])):  # units, a total or a remark
            timing[row] = ("", "")
    onsets, durations = _numbers(timing, sheet.path, sheet.lines).reshape(-1, 2).T
    types = sheet.texts("trial_type") if sheet.has("trial_type") else [""] * len(labels)
    events = Events(
        onsets=onsets,
        durations=np.where(np.isnan(durations), 0, durations),
        untimed=np.isnan(durations),
        amplitudes=_amplitudes(sheet, columns),
        conditions=labels,
        types=np.array([_label([cell]) for cell in types], str),
        columns={name: np.array(cells, str) for name, cells in columns.items()},
        lines=np.array(sheet.lines, int),
    )
    is_sound = np.isfinite(events.ends) & (events.durations >= 0)
    # BIDS allows an unknown onset. A file with no known one was filled in wrongly.
    is_excused = np.isnan(onsets) & is_sound.any()
    if len(bad := events.lines[events.is_labelled & ~is_sound & ~is_excused]):
        raise DataError(
            f"{path}, line {bad[0]}: an event needs an onset, and a duration of 0 or more. "
            "Correct the row, or set its condition to n/a."
        )
    events = replace(events.only(is_sound), n_without_time=int((~is_sound).sum()))
    return events.only(np.lexsort((events.conditions, events.durations, events.onsets)))


def _label(cells: Sequence[str]) -> str:
    return "" if any(map(is_missing, cells)) else "_".join(cells)


def _amplitudes(sheet: Sheet, in_other_use: Iterable[str]) -> NDArray:
    """A column of words, or one that was named for something else, holds no amplitudes."""
    column = sheet.find("modulation")
    if column is not None and column not in map(sheet.find, in_other_use):
        cells = sheet.texts("modulation")
        if any(is_number(cell) and not is_missing(cell) for cell in cells):
            return finite_or_missing(cells, sheet.path, sheet.lines)
    return np.ones(len(sheet.rows))


def finite_or_missing(cells: Sequence[str], path: str, lines: Sequence[int]) -> NDArray:
    """A column of events as numbers, with NaN where there is none."""
    numbers = _numbers([[cell] for cell in cells], path, lines).ravel()
    return np.where(np.isinf(numbers), np.nan, numbers)


def _numbers(rows: Sequence[Sequence[str]], path: str, lines: Sequence[int]) -> NDArray:
    """Presentation software writes None where nothing happened."""
    plain = [["" if cell.casefold() in ("none", "null") else cell for cell in row] for row in rows]
    return parse_numbers(plain, path, lines)
