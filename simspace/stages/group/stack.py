"""Matrices from many files, aligned by name into one stack."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.errors import DataError, Problems
from simspace.io.participants import notes_on_classes, read_classes
from simspace.io.results import archived, table
from simspace.io.spellings import check_spellings
from simspace.methods.inference import Significance, untested
from simspace.methods.inference.uneven_noise import pooled_noise
from simspace.methods.similarity.sampling import evenly_spaced
from simspace.settings import Settings
from simspace.stages.descriptions import describe_conditions
from simspace.stages.group.averaging import averaged
from simspace.stages.group.matrix_files import (
    Entry,
    check_diagonals,
    check_folder_names,
    read_entries,
)
from simspace.stages.group.unlabelled import aligned, by_position
from simspace.stages.participant.measure import WITHIN_RUN
from simspace.values import Stack
from simspace.wording import listing

_REGIONS_COMPARED = 8
"""Enough to tell a copy."""


@dataclass(frozen=True)
class StackResult:
    stack: Stack = archived("stack", "Everyone's dissimilarities, aligned by name")
    alignment: DataFrame = table(
        "alignment", "Each participant's conditions in the consensus (--unlabelled)"
    )


def stack_matrices(
    paths: Sequence[str],
    settings: Settings,
    kind: str | None = None,
    labels: tuple[str, ...] = (),
    n_threads: int | None = None,
) -> StackResult:
    """Read published similarities or users' matrices. One person's files are averaged."""
    problems = Problems()
    entries: list[Entry] = []
    for path in dict.fromkeys(paths):
        with problems.collect():
            entries += read_entries(path, kind, labels, settings.partial_overlap)
    problems.raise_any()
    check_folder_names(entries)
    if kind is None:
        check_diagonals(entries)
    entries, notes = _one_distance(entries, stated=kind is not None)
    if not settings.unlabelled:
        return StackResult(_stacked(entries, settings, notes))
    own_labels = {entry.participant: entry.conditions for entry in reversed(entries)}
    stack = _stacked(by_position(entries, own_labels), settings, notes)
    return StackResult(*aligned(stack, own_labels, settings, n_threads))


def if_testable(stack: Stack, test: Significance) -> Significance:
    """The test, or the reason why these matrices allow none."""
    return untested(test.p_value.shape, stack.untestable) if stack.untestable else test


def _stacked(entries: list[Entry], settings: Settings, notes: list[str]) -> Stack:
    check_spellings((condition, entry.path) for entry in entries for condition in entry.conditions)
    people: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        people[entry.participant].append(entry)
    regions = tuple(dict.fromkeys(region for entry in entries for region in entry.regions))
    conditions = tuple(dict.fromkeys(c for entry in entries for c in entry.conditions))
    group = averaged(list(people.values()), regions, conditions)
    if several := [name for name, own in people.items() if len(own) > 1]:
        notes.append(f"Averaged the files of {listing(several)}, as each person's sessions.")
    notes += _notes_on_copies(entries)
    shared = np.flatnonzero(group.has.all(axis=0))
    if lacking := _lacking(group.has, tuple(people), conditions):
        if len(shared) < 2 and not settings.partial_overlap:
            remedy = "Check the labels, or see --partial-overlap and --unlabelled."
            if entries[0].over == "time":
                remedy = "To divide everyone's movie alike, give their series to StackMovies."
            raise DataError(
                f"{entries[0].path} and the other files share fewer than two conditions: "
                f"{listing(lacking, 4)}. {remedy}"
            )
        scope = "every analysis but DEMOSS" if settings.partial_overlap else "the group's spaces"
        notes.append(f"Left out of {scope}: {listing(lacking)}.")
    classes = _classes(entries, conditions, settings)
    if settings.classes and classes:
        notes += notes_on_classes(settings.classes, classes, conditions)
    described = (
        (entry.path, column, condition, value)
        for entry in entries
        for column, values in entry.descriptions.items()
        for condition, value in values.items()
    )
    return Stack(
        participants=tuple(people),
        regions=regions,
        conditions=conditions,
        dissimilarities=group.matrices,
        distance=entries[0].distance,
        shared=shared,
        untestable=_why_untestable(entries),
        sessions=group.sessions,
        classes=classes,
        descriptions=describe_conditions(described, None),
        notes=tuple(notes),
        noise=_noise(entries, [conditions[c] for c in shared]),
        beyond_amplitude=group.beyond_amplitude,
        over=entries[0].over,
    )


def _why_untestable(entries: list[Entry]) -> str:
    if any(entry.over != "conditions" for entry in entries):
        return "slow noise alone makes everyone's matrices over a movie alike"
    return "" if entries[0].testable else WITHIN_RUN


def _notes_on_copies(entries: list[Entry]) -> list[str]:
    """Measured matrices never coincide, though ratings may."""
    owners: dict[bytes, list[str]] = defaultdict(list)
    for entry in entries:
        sample = entry.dissimilarities[evenly_spaced(len(entry.regions), _REGIONS_COMPARED)]
        if len(np.unique(sample[:, 0][np.isfinite(sample[:, 0])])) > 2:
            owners[sha256(sample.tobytes()).digest()].append(entry.participant)
    return [
        f"{listing(dict.fromkeys(names))} have identical matrices. If one is a copy, remove it: it"
        " passes for agreement."
        for names in owners.values()
        if len(set(names)) > 1
    ]


def _one_distance(entries: list[Entry], stated: bool) -> tuple[list[Entry], list[str]]:
    """Matrices of different measures are never pooled."""
    names = Counter(entry.participant for entry in entries)
    for entry in entries:
        if names[entry.participant] > 1 and not entry.participant.startswith("sub-"):
            raise DataError(
                f"Several files are called {entry.participant}, such as {entry.path}. Put a sub- "
                "label in each name, to say whose it is."
            )
    usual = Counter((e.distance, e.testable) for e in entries).most_common(1)[0][0]
    kept = [entry for entry in entries if (entry.distance, entry.testable) == usual]
    odd = [entry for entry in entries if (entry.distance, entry.testable) != usual]
    distance = kept[0].distance
    if odd and all(entry.testable for entry in entries):
        raise DataError(
            f"{odd[0].path} holds {odd[0].distance}, but {kept[0].path} holds {distance}. Give "
            "matrices of one kind, made with the same settings."
        )
    if odd:
        return kept, [
            f"Left {listing(entry.participant for entry in odd)} out of the analyses of similarity:"
            f" their runs give {odd[0].distance} and the others' {distance}. Choose one with"
            " --distance."
        ]
    if stated or distance not in ("similarity", "dissimilarity"):
        return kept, []
    note = f"Read each matrix as a {distance}, going by its diagonal."
    if distance == "dissimilarity":
        note += " Give --kind euclidean if they are plain distances."
    return kept, [note]


def _lacking(has: NDArray, people: tuple[str, ...], conditions: tuple[str, ...]) -> list[str]:
    """Each condition that not everyone has, with who lacks it."""
    return [
        f"{condition} (not in {listing(np.array(people)[~holders], 4)})"
        for condition, holders in zip(conditions, has.T)
        if not holders.all()
    ]


def _classes(
    entries: list[Entry], conditions: tuple[str, ...], settings: Settings
) -> dict[str, str]:
    if not settings.classes:
        return {c: label for entry in entries for c, label in entry.classes.items()}
    table = read_classes(settings.classes, settings.class_column)
    if set(conditions) <= set(table.values()) - set(table):  # the matrices are of the classes
        return {}
    return read_classes(settings.classes, settings.class_column, conditions)


def _noise(entries: list[Entry], shared: list[str]) -> NDArray | None:
    known = [e for e in entries if len(e.noise) and set(shared) <= set(e.conditions)]
    if not known or len(shared) < 3:
        return None
    rows = [[entry.conditions.index(condition) for condition in shared] for entry in known]
    return pooled_noise(np.array([entry.noise[np.ix_(at, at)] for entry, at in zip(known, rows)]))
