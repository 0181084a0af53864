"""Counts and lists, as a researcher would write them."""

import difflib
from collections.abc import Iterable, Mapping, Sequence

_NAMES_OFFERED = 30
CONDITIONS_CALLED = {"conditions": "conditions", "scenes": "scenes", "time": "stretches of time"}
"""By what a stack or a participant's matrices are over."""


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun.

    >>> counted(1, "run"), counted(6, "run"), counted(2, "axis", "axes")
    ('1 run', '6 runs', '2 axes')
    """
    if number == 1:
        return f"1 {noun}"
    return f"{number} {plural or noun + 's'}"


def in_words(terms: Sequence[str]) -> str:
    """All of them, with "and" before the last.

    >>> in_words(["a"]), in_words(["a", "b", "c"])
    ('a', 'a, b and c')
    """
    if len(terms) == 1:
        return terms[0]
    return f"{', '.join(terms[:-1])} and {terms[-1]}"


def listing(names: Iterable[object], most: int = 12) -> str:
    """The first `most` names, and a count of the rest.

    >>> listing("abcd", 2)
    'a, b and 2 more'
    """
    texts = [str(name) for name in names]
    if len(texts) > most:
        return f"{', '.join(texts[:most])} and {len(texts) - most} more"
    return ", ".join(texts)


def unused_rows(table: str, counts: Mapping[str, int]) -> list[str]:
    """A note on the rows of a table that play no part, if there are any.

    >>> unused_rows("betas.tsv", {"without a condition": 2, "listed twice": 0})
    ['Not used from betas.tsv: 2 rows without a condition.']
    """
    parts = [f"{counted(count, 'row')} {reason}" for reason, count in counts.items() if count]
    return [f"Not used from {table}: {in_words(parts)}."] if parts else []


def near_names(typed: str, names: Sequence[str]) -> str:
    """A sentence that offers what a mistyped name may have meant.

    >>> near_names("Cues", ["cue", "face"]), near_names("x", ["cue", "face"])
    ("Did you mean 'cue'?", 'The names are: cue, face.')
    """
    by_key = {name.casefold(): name for name in names}
    if close := difflib.get_close_matches(typed.casefold(), by_key):
        return f"Did you mean {' or '.join(repr(by_key[key]) for key in close)}?"
    return f"The names are: {listing(names, _NAMES_OFFERED) or 'none'}."
