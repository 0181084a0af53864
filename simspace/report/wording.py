"""Results in plain words."""

import pandas as pd
from numpy.typing import NDArray

from simspace.methods.inference import ALPHA


def significant(table: pd.DataFrame, alpha: float = ALPHA) -> NDArray | None:
    """Which rows survive correction, or None if nothing was tested."""
    return (table.p_corrected <= alpha).to_numpy() if table.p_corrected.notna().any() else None


def p_text(p: float) -> str:
    return f"p = {p:.2g}"


def names(labels: pd.Series, most: int = 5) -> str:
    more = f" and {len(labels) - most} more" if len(labels) > most else ""
    return ", ".join(map(str, labels.iloc[:most])) + more


def verdict(table: pd.DataFrame, by: str, yes: str, no: str, alpha: float = ALPHA) -> str:
    """One sentence on where a test is significant, with the regions from the highest `by` down."""
    if significant(table) is None:
        reasons = table.note.dropna()
        return f"Not tested: {reasons.iloc[0] if len(reasons) else 'no data'}."
    tested, found = table.p_corrected.notna().sum(), table[table.p_corrected <= alpha]
    if len(table) == 1:
        return f"{yes if len(found) else no} ({p_text(table.p_corrected.iloc[0])})."
    if not len(found):
        return f"{no} in any of {tested} regions, after correction."
    where = names(found.sort_values(by, ascending=False, kind="stable").region)
    return f"{yes} in {len(found)} of {tested} regions (corrected p ≤ {alpha:g}): {where}."


def best(table: pd.DataFrame, by: str) -> pd.Series:
    return table.loc[table[by].idxmax()]


def ranked(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """For display: the highest rows first, without columns that are empty."""
    return table.sort_values(by, ascending=False, kind="stable").dropna(axis=1, how="all")


def in_region(table: pd.DataFrame, region: str) -> pd.DataFrame:
    return table[table.region == region]


def place(table: pd.DataFrame, region: str) -> str:
    return f" in {region}" if table.region.nunique() > 1 else ""
