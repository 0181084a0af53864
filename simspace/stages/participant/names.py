"""Refusing labels that were typed on the command line and match no event."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from simspace.errors import SimspaceError, UsageError
from simspace.io.betas import in_one_spelling
from simspace.io.files import entity
from simspace.io.tables import Sheet, is_number
from simspace.settings import Settings
from simspace.stages.participant.roles import matches, names_of, read_all_events
from simspace.stages.participant.trial_filters import comparable, parse_filters
from simspace.wording import near_names


@dataclass
class Vocabulary:
    labels: set[str] = field(default_factory=set)
    cells: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """Of each column that --trials names."""

    def read_events(self, path: str, settings: Settings) -> None:
        events = read_all_events(path, settings)
        self.labels.update(names_of(events, settings).ravel().tolist())
        for rule in parse_filters(settings.trials):
            self.cells[rule.column].update(events.columns[rule.column].tolist())

    def complaints(self, settings: Settings, baseline: str | None) -> Iterator[str]:
        labels = sorted(self.labels - {"", "n/a"})
        for pattern in settings.nuisance_events:
            if not matches(np.array(labels), (pattern,)).any():
                nearest = near_names(pattern, labels)
                yield f"--nuisance-events {pattern!r} matches no event. {nearest}"
        if baseline is not None and baseline not in labels:
            yield f"--baseline {baseline!r} matches no event. {near_names(baseline, labels)}"
        for rule in parse_filters(settings.trials):
            cells = sorted(self.cells[rule.column] - {""})
            known = {comparable(cell) for cell in cells}
            for value in () if rule.is_numeric else rule.values:
                # Nobody may have made an error, say, and then there is nothing to leave out.
                is_harmless = rule.relation == "!=" and is_number(value)
                if comparable(value) not in known and not is_harmless:
                    yield f"--trials: {rule.column} is never {value!r}. {near_names(value, cells)}"


def check_names(events_files: Iterable[str], settings: Settings) -> None:
    """Files are read only until every name has been seen."""
    parse_filters(settings.trials)
    if not (settings.nuisance_events or settings.baseline or settings.trials):
        return
    vocabulary, complaints = Vocabulary(), []
    for path in events_files:
        with suppress(SimspaceError):  # reported if that run is analysed
            vocabulary.read_events(path, settings)
            if not (complaints := list(vocabulary.complaints(settings, settings.baseline))):
                return
    if complaints:
        raise UsageError("\n".join(complaints))


def check_betas_names(sheet: Sheet, settings: Settings) -> None:
    vocabulary = Vocabulary(labels=set(sheet.texts("condition", "trial_type")))
    for rule in parse_filters(settings.trials):
        cells = sheet.texts(rule.column)
        vocabulary.cells[rule.column] = {*cells, *in_one_spelling(rule.column, cells)}
    if complaints := list(vocabulary.complaints(settings, baseline=None)):
        raise UsageError("\n".join(complaints))


def with_other_participants(events_files: Sequence[str]) -> Iterator[str]:
    """These files, then the dataset's others for the same tasks. One person may lack an event."""
    yield from events_files
    tasks = {entity(path, "task") for path in events_files}
    folders = {folder for path in events_files for folder in Path(path).parents[:3]}
    for root in sorted({folder.parent for folder in folders if folder.name.startswith("sub-")}):
        for path in root.glob("sub-*/**/*_events.tsv"):
            if entity(str(path), "task") in tasks:
                yield str(path)
