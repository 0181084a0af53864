"""Opening one file for each participant, so that nobody counts twice."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from simspace.errors import DataError

Opened = TypeVar("Opened")


def one_file_each(
    files: Sequence[str], read: Callable[[str], Opened], owner: Callable[[Opened], str]
) -> dict[str, Opened]:
    """By participant, in the order of their names."""
    paths: dict[str, str] = {}
    people = {}
    for path in dict.fromkeys(files):
        opened = read(path)
        who = owner(opened)
        if who in paths:
            raise DataError(
                f"{paths[who]} and {path} are both of {who}. Give one file for each participant."
            )
        paths[who], people[who] = path, opened
    return dict(sorted(people.items()))
