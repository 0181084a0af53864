"""What the tables of models allow to be said."""

from dataclasses import dataclass

import pandas as pd

from simspace.methods.inference import ALPHA
from simspace.plotting.rows import has
from simspace.report.verdicts import (
    MOST_NAMES,
    leading,
    level_text,
    nowhere,
    p_text,
    place,
    ranked,
    real_rows,
    region_names,
    somewhere,
)
from simspace.wording import listing

_FEWEST_FOR_A_POPULATION = 8
"""Fewer participants have too few signs to flip for a test that is corrected across regions."""
_FEW = 0.25
"""The share of participants up to which a fit is said to hold only on average."""


@dataclass(frozen=True)
class Basis:
    """The test on which "fits" rests. The design alone chooses it, never the results."""

    p_corrected: str
    note: str
    scope: str
    """Completes "The model fits"."""


NEW_PARTICIPANTS = Basis("p_participants_corrected", "participants_note", "these conditions")
THESE_PARTICIPANTS = Basis("p_corrected", "note", "these participants")


def basis_of(table: pd.DataFrame) -> Basis:
    if not has(table, NEW_PARTICIPANTS.p_corrected):
        return THESE_PARTICIPANTS
    relabelled = table.p_corrected[table.fit.notna()].notna().all()
    few = table.n_participants.max() < _FEWEST_FOR_A_POPULATION
    return THESE_PARTICIPANTS if few and relabelled else NEW_PARTICIPANTS


def fit_sentences(rows: pd.DataFrame, basis: Basis) -> list[str]:
    """On one model's rows."""
    name = f"model {rows.model.iloc[0]}"
    if not has(rows, basis.p_corrected):
        return [f"The fit of the {name} was not tested: {reason_in(rows, basis.note)}."]
    found = ranked(rows[rows[basis.p_corrected] <= ALPHA], "fit")
    if found.empty:
        if len(rows) == 1:
            where = f" ({p_text(rows[basis.p_corrected].iloc[0])})"
        else:
            where = f" in {nowhere(rows.dropna(subset=basis.p_corrected))}, after correction"
        return [f"There is no evidence that the {name} fits{where}."]
    sentences = []
    rare = _shown_by_few(found)
    if not rare.all():
        where = _where(found[~rare], rows, basis.p_corrected)
        sentences.append(f"The {name} fits {basis.scope}{where}{_who(found[~rare], rows)}.")
    if rare.any():
        subject = "It is also" if sentences else f"The {name} is"
        where = _where(found[rare], rows, basis.p_corrected)
        who = _who(found[rare], rows, "only ")
        sentences.append(f"{subject} above chance on average{where}{who}.")
    if has(rows, "p_generalised_corrected"):
        lasting = found[found.p_generalised_corrected <= ALPHA]
        if lasting.empty:
            sentences.append("It is not shown to generalise to new conditions.")
        else:
            where = f" in {region_names(lasting, 'fit')}" if len(found) > 1 else ""
            sentences.append(f"Its mean fit generalises to new participants and conditions{where}.")
    return sentences


def difference_sentences(differences: pd.DataFrame, top: str, where: str) -> list[str]:
    """How the model `top` compares with the others, in one region's rows."""
    rows = differences[(differences.model == top) | (differences.other == top)]
    if not has(rows, "p_corrected"):
        return []
    rivals = rows.other.where(rows.model == top, rows.model)
    beaten = rows.p_corrected <= ALPHA
    if not beaten.any():
        return [
            f"The model {top} is not shown to fit better than any other{where}, after correction."
        ]
    sentence = (
        f"For these conditions{where}, {top} fits better than {listing(rivals[beaten])}"
        f" (corrected p ≤ {level_text()})"
    )
    if has(rows, "p_generalised_corrected"):
        lasting = beaten & (rows.p_generalised_corrected <= ALPHA)
        if lasting.any():
            sentence += f"; for new conditions, it fits better than {listing(rivals[lasting])}"
        else:
            sentence += "; that is not shown for new conditions"
    return [f"{sentence}."]


def combination_sentence(explained: float, shares: pd.DataFrame, where: str) -> str:
    """On one region's rows."""
    if explained <= 0:
        return f"A weighted sum of the models does not predict unseen conditions{where}."
    unique = (
        f"{row.model} {max(row.unique_share, 0):.0%}"
        for row in ranked(shares, "unique_share").itertuples()
    )
    return (
        f"A weighted sum of the models predicts {explained:.0%} of the variance in the group's mean"
        f" dissimilarities{where}, for unseen conditions. The unique shares, which are not tested,"
        f" are {listing(unique, MOST_NAMES)}."
    )


def reason_in(rows: pd.DataFrame, column: str) -> str:
    return next(iter(rows[column].dropna()), "no data")


def _where(found: pd.DataFrame, rows: pd.DataFrame, column: str) -> str:
    if len(rows) == 1:
        return f" ({p_text(found[column].iloc[0])})"
    tested, real = rows.dropna(subset=column), real_rows(found)
    extent = f" in {somewhere(found, tested)}, after correction"
    # Of a group, `_who` goes on to name the leading region.
    if _is_of_a_group(found) or real.empty or len(real_rows(tested)) == 1:
        return extent
    return f"{extent} ({region_names(real, 'fit')})"


def _is_of_a_group(rows: pd.DataFrame) -> bool:
    return "n_participants" in rows and rows.n_participants.min() > 1


def _shown_by_few(found: pd.DataFrame) -> pd.Series:
    """Where a few participants could account for the mean."""
    from scipy.special import bdtrc

    if has(found, "n_significant"):
        return found.n_significant <= _FEW * found.n_participants
    if "n_positive" in found:  # with no test of each participant, a sign test must do
        return bdtrc(found.n_positive - 1, found.n_participants, 0.5) > ALPHA
    return pd.Series(False, found.index)


def _who(found: pd.DataFrame, rows: pd.DataFrame, only: str = "") -> str:
    """How many participants show the fit, in the best of these regions."""
    top = leading(found.drop(columns="p_corrected", errors="ignore"), "fit")
    if not _is_of_a_group(found):
        return ""
    start = f"; in {top.region}," if place(rows, top.region) else ";"
    of_all = f"of {top.n_participants:.0f} participants"
    if has(found, "n_significant"):
        if top.n_significant == 0:
            return f"{start} it is significant in none {of_all} on their own"
        return f"{start} it is significant in {only}{top.n_significant:.0f} {of_all} on their own"
    return f"{start} its fit is above zero in {only}{top.n_positive:.0f} {of_all}"
