"""Designs with many stimuli, most of which are shown once and can enter no matrix."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io.participants import read_classes
from simspace.limits import MAX_CONDITIONS, MAX_ITEMS
from simspace.settings import Settings
from simspace.stages.participant.levels import patterns_in
from simspace.stages.participant.measure import BETWEEN_RUNS, in_several_runs, repeats_suffice
from simspace.values import TrialPatterns
from simspace.wording import counted


@dataclass(frozen=True)
class Entering:
    """The patterns that enter the matrices, and the conditions that they enter as."""

    rows: NDArray
    conditions: NDArray
    as_classes: bool = False
    notes: tuple[str, ...] = ()


def repeated_rows(conditions: NDArray, runs: NDArray) -> NDArray | None:
    """The patterns of the repeated conditions, if the others are most, or pass the limit.

    Fewer others stay among the patterns, and only `choose_measure` sets them aside.
    """
    names, is_repeated = in_several_runs(conditions, runs)
    n_repeated = is_repeated.sum()
    is_crowded = n_repeated < len(names) / 2 or len(names) > MAX_CONDITIONS
    if is_crowded and repeats_suffice(is_repeated) and n_repeated <= MAX_CONDITIONS:
        return np.flatnonzero(np.isin(conditions, names[is_repeated]))
    return None


def classified_rows(who: str, conditions: NDArray, runs: NDArray, has_classes: bool) -> NDArray:
    """Without classes, a condition that is shown once can never be both trained and tested."""
    rows = None if has_classes else repeated_rows(conditions, runs)
    rows = np.arange(len(conditions)) if rows is None else rows
    n_conditions = len(np.unique(conditions[rows]))
    if n_conditions > (MAX_ITEMS if has_classes else MAX_CONDITIONS):
        raise DataError(
            f"{who} has {n_conditions} conditions; the limit for classifying is {MAX_CONDITIONS}, "
            f"or {MAX_ITEMS} in classes. Choose some with --trials, or give --no-classification."
        )
    return rows


def entering(
    who: str, conditions: NDArray, runs: NDArray, classes: dict[str, str] | None, settings: Settings
) -> Entering:
    """Everything; or else the repeated conditions; or, where those are too many, the classes."""
    n_conditions = len(np.unique(conditions))
    if settings.distance in BETWEEN_RUNS and (rows := repeated_rows(conditions, runs)) is not None:
        once = counted(n_conditions - len(np.unique(conditions[rows])), "condition")
        note = f"Left out of the similarity space, for occurring in one run only: {once}."
        return Entering(rows, conditions[rows], notes=(note,))
    everything = np.arange(len(conditions))
    if n_conditions <= MAX_CONDITIONS:
        return Entering(everything, conditions)
    if not classes or len(set(classes.values())) > MAX_CONDITIONS or settings.model_column:
        raise DataError(
            f"{who} has {n_conditions} conditions for one matrix; the limit is {MAX_CONDITIONS}. "
            "Check --condition-column, or choose some with --trials."
        )
    note = f"The similarity space is of the classes, as {n_conditions} conditions are too many."
    labels = np.array([classes[condition] for condition in conditions])
    return Entering(everything, labels, as_classes=True, notes=(note,))


def for_matrices(found: TrialPatterns, settings: Settings) -> TrialPatterns:
    """As if only what is `entering` had been estimated."""
    classes = None
    if len(set(found.conditions)) > MAX_CONDITIONS:
        classes = classes_of(found, settings)
    own = entering(found.participant, found.conditions, found.runs, classes, settings)
    if len(own.rows) < len(found.conditions):
        found = patterns_in(found, own.rows)
    kept = set(own.conditions)
    descriptions = {
        column: {condition: value for condition, value in values.items() if condition in kept}
        for column, values in found.descriptions.items()
    }
    return replace(
        found,
        conditions=own.conditions,
        descriptions={} if own.as_classes else descriptions,
        notes=(*found.notes, *own.notes),
    )


def for_classifying(found: TrialPatterns, settings: Settings) -> TrialPatterns:
    has_classes = bool(settings.classes or settings.class_column)
    rows = classified_rows(found.participant, found.conditions, found.runs, has_classes)
    return found if len(rows) == len(found.runs) else patterns_in(found, rows)


def classes_of(found: TrialPatterns, settings: Settings) -> dict[str, str] | None:
    if settings.classes:
        return read_classes(settings.classes, settings.class_column, np.unique(found.conditions))
    return found.descriptions.get(settings.class_column or "")
