"""Results in plain words."""

import math
from collections.abc import Callable, Collection

import pandas as pd
from numpy.typing import NDArray

from simspace.methods.inference import ALPHA
from simspace.settings import ALL_REGIONS, POOLED_REGIONS, SELECTED, WHOLE_BRAIN
from simspace.stages.featured import featured_order, featured_rows
from simspace.wording import counted, in_words, listing

MOST_NAMES = 5
_STORED_DECIMALS = 4
"""Of a p-value in thousandths. Beyond them lies only the rounding of a table."""
_POOLS_IN_WORDS = {
    WHOLE_BRAIN: "the brain as a whole",
    ALL_REGIONS: "all regions taken together",
    SELECTED: "the selected voxels",
}


def significant(table: pd.DataFrame, alpha: float = ALPHA) -> NDArray | None:
    """Which rows survive correction, or None if nothing was tested."""
    return (table.p_corrected <= alpha).to_numpy() if table.p_corrected.notna().any() else None


def p_number(p: float) -> str:
    """To three decimals, rounded up, so that it never claims more than the test showed.

    >>> p_number(0.003), p_number(1 / 301), p_number(1 / 1001), p_number(0.0501), p_number(1)
    ('.003', '.004', '< .001', '.051', '1')
    """
    thousandths = round(p * 1000, _STORED_DECIMALS)
    if thousandths < 1:
        return "< .001"
    rounded = math.ceil(thousandths) / 1000
    return "1" if rounded >= 1 else f"{rounded:.3f}".removeprefix("0")


def p_text(p: float) -> str:
    """
    >>> p_text(0.003), p_text(0.0009)
    ('p = .003', 'p < .001')
    """
    number = p_number(p)
    return f"p {number}" if number.startswith("<") else f"p = {number}"


def level_text(alpha: float = ALPHA) -> str:
    """
    >>> level_text(0.05)
    '.05'
    """
    return f"{alpha:g}".removeprefix("0")


def corrected_p_text(p: float) -> str:
    """For the end of a parenthesis; nothing if there was no test."""
    return "" if pd.isna(p) else f"; corrected {p_text(p)}"


def not_tested(table: pd.DataFrame, subject: str = "") -> str:
    reasons = table.note.dropna()
    reason = reasons.iloc[0] if len(reasons) else "no data"
    return f"{subject} was not tested: {reason}." if subject else f"Not tested: {reason}."


def verdict(
    table: pd.DataFrame,
    by: str,
    yes: str,
    no: str,
    alpha: float = ALPHA,
    score: Callable[[pd.Series], str] | None = None,
) -> str:
    """One sentence on where a test is significant.

    It names the regions from the highest `by` down or, given a `score`, states the first one's.
    """
    if significant(table) is None:
        return not_tested(table)
    tested, found = table[table.p_corrected.notna()], table[table.p_corrected <= alpha]
    if found.empty:
        if len(table) == 1:
            return f"{no} ({p_text(table.p_corrected.iloc[0])})."
        return f"{no} in {nowhere(tested)}, after correction."
    top = leading(found, by, alpha=alpha)
    stated = f"{score(top)}; " if score else ""
    if len(table) == 1:
        return f"{yes} ({stated}{p_text(top.p_corrected)})."
    level = f" (corrected p ≤ {level_text(alpha)})"
    if score:
        level = f" ({stated}corrected {p_text(top.p_corrected)})"
    real = real_rows(found)
    if real.empty or len(real_rows(tested)) == 1:
        first, *others = map(_in_words, featured_order(found, by, alpha=alpha))
        named = in_words([first + level, *others])
        return f"{yes} in {named}{_in_no_single_region(found, tested)}."
    extent, pools = f"{yes} in {len(real)} of {len(real_rows(tested))} regions", _pools(found)
    if score:
        also = f", and in {in_words(pools)}" if pools else ""
        return f"{extent}, {'such as' if len(real) > 1 else 'namely'} {top.region}{level}{also}."
    also = f"; and in {in_words(pools)}" if pools else ""
    return f"{extent}{level}: {region_names(real, by)}{also}."


def real_rows(table: pd.DataFrame) -> pd.DataFrame:
    """A pooled region holds the others, so it is no further place, and is never counted."""
    return table[~table.region.isin(POOLED_REGIONS)]


def counted_regions(names: Collection[str]) -> str:
    """
    >>> counted_regions(["V1", "IT", "whole-brain"]), counted_regions(["whole-brain"])
    ('2 regions', 'the brain as a whole')
    """
    n_real = sum(name not in POOLED_REGIONS for name in names)
    return counted(n_real, "region") if n_real else in_words(list(map(_in_words, names)))


def somewhere(found: pd.DataFrame, tested: pd.DataFrame) -> str:
    """Such as "2 of 8 regions and the brain as a whole". Each table has a row for a region."""
    real, n_tested = real_rows(found), len(real_rows(tested))
    places = real.region.tolist()
    if places and n_tested > 1:
        places = [f"{len(real)} of {n_tested} regions"]
    return in_words(places + _pools(found)) + _in_no_single_region(found, tested)


def nowhere(tested: pd.DataFrame) -> str:
    """Such as "any of 8 regions or the brain as a whole"."""
    places = real_rows(tested).region.tolist()
    if len(places) > 1:
        places = [f"any of {len(places)} regions"]
    return " or ".join(places + _pools(tested))


def _pools(table: pd.DataFrame) -> list[str]:
    return [words for name, words in _POOLS_IN_WORDS.items() if (table.region == name).any()]


def _in_words(region: str) -> str:
    return _POOLS_IN_WORDS.get(region, region)


def _in_no_single_region(found: pd.DataFrame, tested: pd.DataFrame) -> str:
    if len(real_rows(found)) or real_rows(tested).empty:
        return ""
    return f", though that is not shown in {nowhere(real_rows(tested))}"


def leading(
    table: pd.DataFrame, by: str, p_column: str = "p_corrected", alpha: float = ALPHA
) -> pd.Series:
    """The row to feature: significant if any is, and of a real region before a pooled one."""
    p_values = table[p_column] if p_column in table else [math.nan] * len(table)
    return table.iloc[featured_rows(table.region, table[by], p_values, alpha)[0]]


def region_names(table: pd.DataFrame, by: str) -> str:
    """The real regions before the pooled ones, each from the highest down."""
    names = featured_order(table[["region", by]], by)
    return listing(names, len(names) if len(names) == MOST_NAMES + 1 else MOST_NAMES)


def ranked(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """For display: the highest rows first, without columns that are empty."""
    return filled(table.sort_values(by, ascending=False, kind="stable"))


def filled(table: pd.DataFrame) -> pd.DataFrame:
    return table.dropna(axis=1, how="all")


def in_region(table: pd.DataFrame, region: str) -> pd.DataFrame:
    return table[table.region == region]


def place(table: pd.DataFrame, region: str) -> str:
    return f" in {region}" if table.region.nunique() > 1 else ""
