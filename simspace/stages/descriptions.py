"""What further columns of the events say about each condition."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from simspace.errors import DataError
from simspace.io.spellings import check_spellings
from simspace.io.tables import is_missing, is_number, parse_numbers


def describe_conditions(
    rows: Iterable[tuple[str, str, str, str]], class_column: str | None
) -> dict[str, dict[str, str]]:
    """Each condition's value in each column, from (file, column, condition, value) rows.

    Numbers are averaged over trials. Text, and any class, must be the same throughout.
    """
    seen: dict[tuple[str, str], list[str]] = defaultdict(list)
    sources = {}
    for path, column, condition, value in rows:
        seen[column, condition].append(value)
        sources[column, condition] = path
    described: dict[str, dict[str, str]] = defaultdict(dict)
    for (column, condition), cells in seen.items():
        values = [cell for cell in cells if not is_missing(cell)]
        path = sources[column, condition]
        if values and column != class_column and all(map(is_number, values)):
            numbers = parse_numbers([values], path, [0])
            described[column][condition] = repr(float(np.nanmean(numbers)))
        elif len(set(values)) == 1:
            described[column][condition] = values[0]
        else:
            raise DataError(
                f"{path}: condition {condition!r} needs one value of {column!r} throughout, but has"
                f" {', '.join(sorted(set(values))) or 'none'}. Correct it, or leave the condition"
                " out with --nuisance-events."
            )
    classes = described.get(class_column or "", {})
    check_spellings((label, sources[class_column or "", c]) for c, label in classes.items())
    return dict(described)
