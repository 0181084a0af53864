"""What carries over between levels, in the group."""

from collections.abc import Sequence
from dataclasses import dataclass

from pandas import DataFrame

from simspace.io.results import Mapped, archived, table
from simspace.stages.cross_tables import CROSS_TABLE, GEOMETRY_TABLE, IDENTITY_TABLE, cross_tables
from simspace.stages.participant.cross import CrossScores
from simspace.wording import listing

_LEVELS = ("level", "other")


@dataclass(frozen=True)
class CrossSummary:
    unseen_items: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class GroupCross:
    summary: CrossSummary = archived("cross", "How levels were compared, and who is left out")
    cross: DataFrame = table(
        "cross", CROSS_TABLE, Mapped("cross", "accuracy", for_each=("train", "test"))
    )
    identity: DataFrame = table(
        "crossidentity", IDENTITY_TABLE, Mapped("crossidentity", "same", for_each=_LEVELS)
    )
    geometry: DataFrame = table(
        "crossgeometry", GEOMETRY_TABLE, Mapped("crossgeometry", "geometry", for_each=_LEVELS)
    )
    participants: DataFrame = table(
        "crossparticipants", "Each participant's measures between levels"
    )


def group_cross(people: Sequence[CrossScores]) -> GroupCross:
    tables = cross_tables(people)
    summary = CrossSummary(any(own.unseen_items for own in people), tuple(_left_out(people)))
    return GroupCross(
        summary=summary,
        cross=tables.accuracy,
        identity=tables.identity,
        geometry=tables.geometry,
        participants=tables.participants,
    )


def _left_out(people: Sequence[CrossScores]) -> list[str]:
    """Those who do not count towards a measure that others have."""
    counted = [{own.key for own in person.scores if not own.reason} for person in people]
    anyones = set().union(*counted)
    notes = []
    if lacking := [person.participant for person in people if not person.scores]:
        notes.append(f"Levels could not be compared in {listing(lacking)}, with one level only.")
    partial = [
        person.participant
        for person, keys in zip(people, counted)
        if person.scores and keys != anyones
    ]
    if partial:
        notes.append(
            f"Some comparisons of levels leave out {listing(partial)}, for lack of a level, of "
            "conditions or of runs."
        )
    return notes
