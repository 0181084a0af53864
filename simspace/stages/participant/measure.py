"""Choosing the distance that a participant's design allows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.limits import MAX_CONDITIONS
from simspace.methods.similarity.cells import Trials
from simspace.values import TrialPatterns
from simspace.wording import listing

BETWEEN_RUNS = ("auto", "crossnobis")
"""The choices of distance that compare different runs."""
_A_STUDY_OF_THEIR_OWN = 50
"""So many repeated conditions were planned, however many others there are."""
_NAMES_NOTED = 40
WITHIN_RUN = (
    "conditions do not repeat across runs, and correlations within a run are biased by timing; "
    "give --distance correlation to test them anyway"
)


@dataclass(frozen=True)
class Measure:
    """The distance, and the trials that it can use."""

    distance: str
    trials: NDArray
    testable: bool = True
    notes: tuple[str, ...] = ()


def in_several_runs(conditions: NDArray, runs: NDArray) -> tuple[NDArray, NDArray]:
    """The conditions' names, and whether each occurs in two runs or more."""
    names, codes = np.unique(conditions, return_inverse=True)
    in_runs = np.unique(np.column_stack([codes, runs]), axis=0)[:, 0]
    return names, np.bincount(in_runs) > 1


def repeats_suffice(is_repeated: NDArray) -> bool:
    """Whether the repeated conditions are worth analysing without those that are shown once."""
    count, total = int(is_repeated.sum()), len(is_repeated)
    return count >= 2 and (count >= min(total / 2, _A_STUDY_OF_THEIR_OWN) or total > MAX_CONDITIONS)


def choose_measure(who: str, conditions: NDArray, runs: NDArray, wanted: str) -> Measure:
    names, is_repeated = in_several_runs(conditions, runs)
    if len(names) < 2:
        raise DataError(
            f"{who} has only the condition {str(names[0])!r}; similarity needs at least two. Check "
            "--condition-column."
        )
    everything = np.arange(len(conditions))
    if wanted not in BETWEEN_RUNS:
        return Measure(wanted, everything)
    once = names[~is_repeated].tolist()
    if not once:
        return Measure("crossnobis", everything)
    if repeats_suffice(is_repeated):
        named = listing(once, _NAMES_NOTED)
        note = f"Left out of the similarity space, as they occur in one run only: {named}."
        return Measure("crossnobis", everything[~np.isin(conditions, once)], notes=(note,))
    if wanted == "crossnobis":
        raise DataError(
            f"{who}: crossnobis needs conditions that repeat across runs. Choose another"
            " --distance."
        )
    note = f"Used correlation: {WITHIN_RUN}."
    return Measure("correlation", everything, testable=False, notes=(note,))


def trials_of(found: TrialPatterns) -> Trials:
    covariances = found.estimation.covariances if found.estimation else ()
    return Trials.all_of(found.conditions, found.runs, covariances or None)
