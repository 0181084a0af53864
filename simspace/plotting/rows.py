"""Picking what to draw out of a long table."""

from collections.abc import Sequence
from typing import Any

from pandas import DataFrame

from simspace.errors import DataError
from simspace.settings import POOLED_REGIONS
from simspace.wording import near_names


def checked_table(table: Any, columns: Sequence[str], expected: str) -> DataFrame:
    if not isinstance(table, DataFrame):
        raise DataError(f"Give {expected}, not {type(table).__name__}.")
    if missing := [name for name in columns if name not in table]:
        raise DataError(f"The table has no column {missing[0]!r}. Give {expected}.")
    if table.empty:
        raise DataError(f"The table has no rows. Give {expected}.")
    return table


def has(table: DataFrame, column: str) -> bool:
    """Whether a column holds any value. The tables of earlier releases lack some."""
    return column in table and bool(table[column].notna().any())


def chosen_region(table: DataFrame, region: str | None, order: Sequence[str] = ()) -> str | None:
    """The one that was asked for, the first in `order`, or the only real one."""
    if "region" not in table:
        return None
    names = table.region.astype(str).unique().tolist()
    if region is not None:
        if str(region) not in names:
            raise DataError(f"There is no region {region!r}. {near_names(str(region), names)}")
        return str(region)
    if order:
        return str(order[0])
    real = [name for name in names if name not in POOLED_REGIONS] or names
    if len(real) > 1:
        raise DataError(f"The table has several regions. Give region=. {near_names('', names)}")
    return real[0]


def rows_in(table: DataFrame | None, region: str | None) -> DataFrame:
    if table is None:
        return DataFrame()
    if region is None or "region" not in table:
        return table
    return table[table.region.astype(str) == region]
