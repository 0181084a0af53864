"""The table that lists patterns estimated by another program."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io.participants import ID_COLUMNS, label_key, rows_of
from simspace.io.tables import NO_NUMBER, Sheet, is_missing, read_sheet

_PARTICIPANT = re.compile(r"(?:sub-)?(\w[\w+-]{0,63})", re.IGNORECASE)
"""A label names folders, files and Slurm tasks."""
_ENTITIES = {"session": "ses", "run": "run"}


@dataclass(frozen=True)
class Beta:
    """One row of the table. `volume` is None for a 3D image."""

    file: str
    volume: int | None
    condition: str
    session: str
    run: str
    columns: dict[str, str]


class BetasTable:
    """Paths in the table are relative to it. Rows without a condition are passed over."""

    def __init__(self, path: str | Path) -> None:
        self.sheet = read_sheet(path, ID_COLUMNS)
        self.ids = _participants(self.sheet)

    def keep(self, rows: NDArray) -> None:
        """Pass over all but the marked rows."""
        self.ids = [cell if is_kept else "" for cell, is_kept in zip(self.ids, rows)]

    def participants(self) -> list[str]:
        return sorted(set(self.ids) - {""})

    def betas(self, participant: str, further: list[str]) -> list[Beta]:
        sheet = self.sheet
        files = sheet.texts("file", "filename", "path", "beta")
        runs = sheet.texts("run")
        conditions = sheet.texts("condition", "trial_type")
        sessions = sheet.texts("session") if sheet.has("session") else [""] * len(files)
        volumes = sheet.numbers("volume") if sheet.has("volume") else np.full(len(files), np.nan)
        columns = {name: sheet.texts(name) for name in further}
        found: dict[tuple[str, int | None], Beta] = {}
        for row in rows_of(self.ids, participant):
            if is_missing(conditions[row]):
                continue
            is_whole = np.isnan(volumes[row]) or (volumes[row] >= 0 and volumes[row].is_integer())
            if is_missing(files[row]) or runs[row].casefold() in NO_NUMBER or not is_whole:
                raise DataError(
                    f"{sheet.path}, line {sheet.lines[row]}: give the file, the run, and any "
                    "volume as a whole number from 0."
                )
            beta = Beta(
                file=str(Path(sheet.path).absolute().parent / files[row]),
                volume=None if np.isnan(volumes[row]) else int(volumes[row]),
                condition=conditions[row],
                session="" if is_missing(sessions[row]) else entity_key(sessions[row], "ses"),
                run=entity_key(runs[row], "run"),
                columns={name: cells[row] for name, cells in columns.items()},
            )
            if found.setdefault((beta.file, beta.volume), beta) != beta:
                raise DataError(
                    f"{sheet.path}, line {sheet.lines[row]}: {files[row]} is listed twice. For a "
                    "4D image, give each row's volume, counted from 0."
                )
        if not found:
            raise DataError(f"{sheet.path} lists no patterns for {participant}.")
        return list(found.values())


def in_one_spelling(column: str, cells: Iterable[str]) -> list[str]:
    """A column's cells or a filter's values, with sessions and runs as `Beta` has them."""
    entity = _ENTITIES.get(column.casefold())
    return [entity_key(cell, entity) if entity else cell for cell in cells]


def entity_key(cell: str, entity: str) -> str:
    """One name for 1, 01, 1.0 and run-1, lest a run be split between folds."""
    return label_key(cell.removeprefix(f"{entity}-").removesuffix(".0"))


def _participants(sheet: Sheet) -> list[str]:
    """Each row's participant, as sub-LABEL. A row of remarks has none."""
    ids, spellings = [], dict[str, str]()
    conditions = sheet.texts("condition", "trial_type")
    for cell, condition, line in zip(sheet.texts(*ID_COLUMNS), conditions, sheet.lines):
        if not cell and is_missing(condition):
            ids.append("")
            continue
        if not (found := _PARTICIPANT.fullmatch(cell)):
            raise DataError(
                f"{sheet.path}, line {line}: {cell!r} cannot name a participant's files. Give "
                "every row a short label of letters and digits, such as sub-01 or pilot1."
            )
        label = found[1]
        if (other := spellings.setdefault(label_key(label).casefold(), label)) != label:
            raise DataError(
                f"{sheet.path}, line {line}: {label!r} and {other!r} may be one participant or "
                "two. Use one spelling, or labels that differ more."
            )
        ids.append(f"sub-{label}")
    return ids
