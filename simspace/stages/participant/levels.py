"""The levels of --cross-column: where they come from, and the patterns of one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io.files import entity
from simspace.io.spellings import check_spellings
from simspace.io.tables import read_sheet
from simspace.limits import MAX_LEVELS
from simspace.methods.cross.design import Crossing
from simspace.settings import Settings
from simspace.values import Run, TrialPatterns, WindowVolumes
from simspace.wording import listing

_ENTITIES = {"task": "task", "session": "ses"}


def levels_in_names(runs: Sequence[Run], settings: Settings) -> Sequence[str | None]:
    """Each run's task or session, if that is what is crossed; otherwise None for each.

    Where all runs have the same one, the name may stand for a column of the events.
    """
    if key := _ENTITIES.get(settings.cross_column or ""):
        named = [entity(run.bold[0], key) or "" for run in runs]
        if len(set(named)) > 1 or not all(_has_column(run, settings) for run in runs):
            return [name or "none" for name in named]
    return [None] * len(runs)


def _has_column(run: Run, settings: Settings) -> bool:
    return read_sheet(run.events, ["onset"]).has(settings.cross_column or "")


def check_levels(levels: Sequence[tuple[str, str]], settings: Settings) -> None:
    """Of (level, file) pairs."""
    check_spellings(levels)
    names = sorted({level for level, _ in levels})
    if len(names) > MAX_LEVELS:
        raise DataError(
            f"{levels[0][1]}: --cross-column {settings.cross_column} has {len(names)} levels "
            f"({listing(names, 4)}); the limit is {MAX_LEVELS}. Name a column of a few labels, or "
            "choose some with --trials, --task or --session-label."
        )


def notes_on_levels(who: str, design: Crossing) -> list[str]:
    """What the design keeps out of classification across levels."""
    if not design.pairs:
        return [f"{who} has only the level {design.names[0]}, and so no comparison of levels."]
    notes = []
    for first, second in design.pairs:
        try:
            rows, _ = design.between(design.classes, first, second)
        except DataError as reason:
            notes.append(f"No classification across {first} and {second}: {reason}.")
            continue
        in_either = design.classes[np.isin(design.levels, [first, second])]
        if len(lacking := np.setdiff1d(in_either, design.classes[rows])):
            notes.append(
                f"Left out between {first} and {second}, as they are not in different runs of "
                f"both: {listing(lacking, 4)}."
            )
    return notes


def patterns_in(found: TrialPatterns, rows: NDArray) -> TrialPatterns:
    """As if only these rows, in ascending order, had been estimated. Runs count from 0 again."""
    kept, runs = np.unique(found.runs[rows], return_inverse=True)
    if estimation := found.estimation:
        is_kept = np.isin(np.arange(len(found.runs)), rows)
        masks = [is_kept[found.runs == run] for run in kept]
        covariances = estimation.covariances and tuple(
            estimation.covariances[run][np.ix_(mask, mask)] for run, mask in zip(kept, masks)
        )
        if volumes := estimation.volumes:
            volumes = WindowVolumes(
                volumes.counts[rows], volumes.within_trials[kept], volumes.within_rest[kept]
            )
        estimation = replace(
            estimation,
            blocks=estimation.blocks[rows],
            spans=estimation.spans[rows],
            errors=None if estimation.errors is None else estimation.errors[rows],
            covariances=covariances,
            volumes=volumes,
        )
    return replace(
        found,
        patterns=found.patterns[rows],
        conditions=found.conditions[rows],
        levels=found.levels[rows] if len(found.levels) else found.levels,
        runs=runs,
        sessions=tuple(found.sessions[run] for run in kept),
        estimation=estimation,
    )
