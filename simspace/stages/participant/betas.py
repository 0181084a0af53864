"""Patterns that another program estimated."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simspace.dataset.betas import Image, by_image, not_excluded
from simspace.errors import DataError, Problems
from simspace.io.beside import contents_of
from simspace.io.betas import Beta, BetasTable, in_one_spelling
from simspace.io.participants import rows_of
from simspace.io.series import Series
from simspace.io.spellings import check_spellings
from simspace.io.tables import is_missing
from simspace.methods.similarity.sampling import evenly_spaced
from simspace.settings import Settings
from simspace.stages.descriptions import describe_conditions
from simspace.stages.participant.copies import check_betas_differ
from simspace.stages.participant.earlier import Earlier
from simspace.stages.participant.levels import check_levels
from simspace.stages.participant.names import check_betas_names
from simspace.stages.participant.roles import describing_columns, matches
from simspace.stages.participant.trial_filters import parse_filters
from simspace.stages.participant.voxels import (
    analysed_voxels,
    check_same_space,
    in_space_of,
    keep_usable,
)
from simspace.values import Regions, TrialPatterns, Voxels
from simspace.wording import counted, listing, unused_rows

_RUN_LABEL_WIDTH = 12
"""Labels are padded to this, so that run 10 sorts after run 9."""
_VALUES_COMPARED, _LEAST_DISTINCT = 1000, 0.99
"""Values were not rounded if nearly all of this many differ."""


def listed_betas(table: str, participant: str, settings: Settings) -> dict[Image, list[Beta]]:
    """A participant's rows by image, once the headers are known to agree with them."""
    listed = BetasTable(table)
    check_betas_names(listed.sheet, settings)
    for rule in parse_filters(settings.trials):
        cells = in_one_spelling(rule.column, listed.sheet.texts(rule.column))
        respelled = replace(rule, values=tuple(in_one_spelling(rule.column, rule.values)))
        listed.keep(respelled.passes(cells, table, listed.sheet.lines))
    further = describing_columns(settings)
    if name := settings.cross_column:
        further.append(name)
        listed.keep(np.array([not is_missing(cell) for cell in listed.sheet.texts(name)]))
    rows = listed.betas(participant, further)
    rows = not_excluded(rows, participant, settings.exclude_runs)
    by_file = by_image(
        [b for b in rows if not matches(np.array([b.condition]), settings.nuisance_events)[0]]
    )
    problems, spaces = Problems(), []
    for image, betas in by_file.items():
        with problems.collect():
            series = Series(image)
            spaces.append(series.space)
            unstated = any(beta.volume is None for beta in betas) and series.n_volumes > 1
            if unstated or (betas[-1].volume or 0) >= series.n_volumes:
                raise DataError(
                    f"{image[0]} has {counted(series.n_volumes, 'volume')}. In {table}, give "
                    f"each of its rows a volume from 0 to {series.n_volumes - 1}."
                )
    problems.raise_any()
    if not by_file:
        raise DataError(f"{table} lists only nuisance events for {participant}.")
    check_same_space(spaces, [image[0] for image in by_file])
    check_spellings((beta.condition, table) for betas in by_file.values() for beta in betas)
    used = [beta for betas in by_file.values() for beta in betas]
    check_levels([(level, table) for level in map(str, levels_of(used, settings))], settings)
    return by_file


def levels_of(betas: list[Beta], settings: Settings) -> NDArray:
    """Each pattern's level of --cross-column, or nothing without that."""
    if not (name := settings.cross_column):
        return np.zeros(0, int)
    return np.array([beta.session if name == "session" else beta.columns[name] for beta in betas])


def notes_on_betas(table: str, participant: str, n_used: int) -> list[str]:
    listed = BetasTable(table)
    conditions = listed.sheet.texts("condition", "trial_type")
    rows = rows_of(listed.ids, participant)
    n_unlabelled = sum(is_missing(conditions[row]) for row in rows)
    n_distinct = len(listed.betas(participant, []))
    counts = {
        "without a condition": n_unlabelled,
        "listed twice": len(rows) - n_unlabelled - n_distinct,
        "set aside by the settings": n_distinct - n_used,
        "without a participant": listed.ids.count(""),
    }
    return unused_rows(Path(table).name, counts)


def runs_of(betas: list[Beta]) -> tuple[NDArray, tuple[str, ...]]:
    """Each pattern's run, counted from 0, and each run's session."""
    keys = [(beta.session, beta.run.rjust(_RUN_LABEL_WIDTH)) for beta in betas]
    runs = sorted(set(keys))
    return np.array([runs.index(key) for key in keys]), tuple(session for session, _ in runs)


def import_betas(
    participant: str,
    table: str,
    regions: Regions | None,
    settings: Settings,
    earlier: Earlier | None = None,
) -> TrialPatterns:
    by_file = listed_betas(table, participant, settings)
    betas = [beta for rows in by_file.values() for beta in rows]
    example = Series(next(iter(by_file)))
    regions = regions or Regions(example.space)
    check_same_space([example.space, regions.space], [example.path, "The regions' image"])
    voxels = in_space_of(voxels_of_betas(by_file, regions, settings), example.path)
    values = (
        (table, column, beta.condition, beta.columns[column])
        for beta in betas
        for column in describing_columns(settings)
    )
    descriptions = describe_conditions(values, settings.class_column)
    notes = tuple(notes_on_betas(table, participant, count_rows(by_file)))
    earlier = earlier or Earlier()
    levels = levels_of(betas, settings)
    inputs = [_described(by_file), levels.tolist(), notes]
    made_from = earlier.fingerprint(participant, voxels, inputs)
    if unchanged := earlier.patterns(made_from, voxels, descriptions):
        return unchanged

    patterns, filled = np.empty((len(betas), len(voxels.locations)), np.float32), 0
    for block in _blocks(by_file, voxels.locations, table):
        patterns[filled : filled + len(block)] = block
        filled += len(block)
    runs, sessions = runs_of(betas)
    found = TrialPatterns(
        participant=participant,
        voxels=voxels,
        patterns=patterns,
        conditions=np.array([beta.condition for beta in betas]),
        runs=runs,
        sessions=sessions,
        descriptions=descriptions,
        notes=notes,
        run_names=_run_names(betas, runs),
        made_from=made_from,
        levels=levels,
    )
    found = keep_usable(found, _usable(patterns, runs), example.path)
    check_betas_differ(found.patterns, runs, _names(by_file))
    return found


def voxels_of_betas(
    by_file: dict[Image, list[Beta]], regions: Regions, settings: Settings
) -> Voxels:
    """Effects have no brightness to find a brain by, only a place where they were estimated."""
    image, rows = next(iter(by_file.items()))
    background = Series(image).volume(rows[0].volume or 0)
    estimated = (np.nan_to_num(background) != 0).astype(np.float32)
    return replace(analysed_voxels(regions, estimated, [], settings), background=background)


def count_rows(by_file: dict[Image, list[Beta]]) -> int:
    """Of the table, in which each hemisphere has its own."""
    return sum(len(image) * len(rows) for image, rows in by_file.items())


def check_betas(by_file: dict[Image, list[Beta]], locations: NDArray, table: str) -> None:
    """Refuse empty and copied patterns as `import_betas` would, holding only a sample of each."""
    sampled = evenly_spaced(len(locations), _VALUES_COMPARED)
    sample = np.vstack([block[:, sampled] for block in _blocks(by_file, locations, table)])
    runs, _ = runs_of([beta for rows in by_file.values() for beta in rows])
    if (usable := _usable(sample, runs)).any():
        check_betas_differ(sample[:, usable], runs, _names(by_file))


def _blocks(by_file: dict[Image, list[Beta]], locations: NDArray, table: str) -> Iterator[NDArray]:
    """Patterns x locations, in the order of the rows. Empty ones are refused at the end.

    Programs write an empty image for a condition that a run did not have.
    """
    is_estimated: list[bool] = []
    for image, rows in by_file.items():
        series = Series(image)
        wanted = np.isin(np.arange(series.n_volumes), [beta.volume or 0 for beta in rows])
        for block in series.blocks(locations, wanted, read_ahead=False):
            is_estimated += np.nan_to_num(block).any(axis=1).tolist()
            yield block
    if empty := [name for name, has_any in zip(_names(by_file), is_estimated) if not has_any]:
        raise DataError(
            f"Every analysed voxel is zero or missing in {listing(empty)}. Check the image and the "
            f"regions, or remove its row from {table}."
        )


def _names(by_file: dict[Image, list[Beta]]) -> list[str]:
    betas = (beta for rows in by_file.values() for beta in rows)
    return [b.file if b.volume is None else f"{b.file} (volume {b.volume})" for b in betas]


def _described(by_file: dict[Image, list[Beta]]) -> list[object]:
    return [
        [contents_of(image), [(b.volume, b.condition, b.session, b.run) for b in rows]]
        for image, rows in by_file.items()
    ]


def _run_names(betas: list[Beta], runs: NDArray) -> tuple[str, ...]:
    firsts = [betas[at] for at in np.unique(runs, return_index=True)[1]]
    return tuple(f"ses-{b.session}_run-{b.run}" if b.session else b.run for b in firsts)


def _usable(patterns: NDArray, runs: NDArray) -> NDArray:
    return _estimated_in_all(patterns, runs) & (patterns != patterns[0]).any(axis=0)


def _estimated_in_all(patterns: NDArray, runs: NDArray) -> NDArray:
    """SPM writes NaN outside its mask, but FSL and AFNI write 0."""
    estimated = np.isfinite(patterns).all(axis=0)
    for run in np.unique(runs):
        estimated &= patterns[runs == run].any(axis=0)
    for pattern in patterns:
        if not pattern[estimated].all() and _is_continuous(pattern[estimated]):
            estimated &= pattern != 0
    return estimated


def _is_continuous(pattern: NDArray) -> bool:
    """Whether the values are so fine that none of them would be exactly 0 by chance."""
    values = pattern[pattern != 0]
    if not (values % 1).any():
        return False
    values = values[evenly_spaced(len(values), _VALUES_COMPARED)]
    return len(np.unique(values)) >= _LEAST_DISTINCT * len(values)
