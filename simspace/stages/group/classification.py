"""The group's classification accuracy in each region."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.io.results import Mapped, archived, table
from simspace.methods.averages import mean_over
from simspace.methods.inference import binomial_test, prevalence, significance, too_few
from simspace.settings import Settings
from simspace.stages.featured import featured_rows
from simspace.stages.participant.classification import (
    ACCURACY_TABLE,
    Accuracies,
    RegionScores,
    Scheme,
)
from simspace.stages.tables import crossed, long_table
from simspace.wording import listing


@dataclass(frozen=True)
class FeaturedConfusions:
    """Of the most accurate region, summed over participants."""

    region: str
    classes: NDArray
    confusions: NDArray


@dataclass(frozen=True)
class AccuracySummary:
    featured: FeaturedConfusions | None = None
    scheme: Scheme | None = None
    """The first participant's, with the median number of trials."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class GroupClassificationResult:
    summary: AccuracySummary = archived(
        "classification", "The most accurate region's confusions, and the cross-validation"
    )
    accuracy: DataFrame = table("accuracy", ACCURACY_TABLE, mapped=Mapped("accuracy", "accuracy"))
    accuracies: DataFrame = table("accuracies", "Every participant's classification accuracy")
    predictions: DataFrame = table(
        "predictions", "The classifier's confusions, summed over participants"
    )


@dataclass(frozen=True)
class _Aligned:
    """Everyone's scores by name, as participants x regions, with NaN for what is lacking."""

    regions: list[str]
    classes: NDArray
    accuracy: NDArray
    p_values: NDArray
    chance: NDArray
    places: NDArray
    """Of the region among the participant's own, or -1."""
    null_total: NDArray
    """Permutations x regions, summed over participants."""


def group_accuracy(people: Sequence[Accuracies], settings: Settings) -> GroupClassificationResult:
    """Average the participants' accuracies, and their nulls permutation by permutation."""
    notes = _why_some_lack_scores(people)
    if not (scores := [own.scores for own in people if own.scores]):
        return GroupClassificationResult(AccuracySummary(notes=notes))
    group = _aligned(scores)
    present, mean = np.isfinite(group.accuracy), mean_over(group.accuracy)
    n_trials = round(np.median([own.scheme.n_trials for own in scores]))
    scheme = replace(
        scores[0].scheme,
        n_trials=n_trials,
        centred=any(own.scheme.centred for own in scores),
        noise_matched=any(own.scheme.noise_matched for own in scores),
        widened=any(own.scheme.widened for own in scores),
        by_order=max(own.scheme.by_order for own in scores),
        without_offsets=any(own.scheme.without_offsets for own in scores),
        damped=any(own.scheme.damped for own in scores),
    )
    if settings.accuracy_test == "binomial":
        test = binomial_test(mean, n_trials, float(np.nanmean(group.chance)))
    else:
        each = np.where(present, [[own.scheme.log_distinct] for own in scores], 0)
        # Items are permuted alike for everyone, so more people give no more permutations.
        log_distinct = each.max(axis=0) if scheme.unseen_items else each.sum(axis=0)
        reasons = np.where(present.any(axis=0), too_few(log_distinct, "trials or items"), "no data")
        null = group.null_total / np.maximum(present.sum(axis=0), 1)
        test = significance(mean, null, reasons, standardise=not scheme.unseen_items)
    share, bound = prevalence(group.p_values, test.p_value)
    best = featured_rows(group.regions, mean, test.p_corrected, settings.accuracy_alpha)[0]
    featured = FeaturedConfusions(
        group.regions[best], group.classes, _confusions(scores, group, best)
    )
    return GroupClassificationResult(
        summary=AccuracySummary(featured, scheme, notes),
        accuracy=long_table(
            crossed(region=group.regions),
            accuracy=mean,
            chance=mean_over(group.chance),
            n_participants=present.sum(axis=0),
            prevalence=share,
            prevalence_lower=bound,
            **test.columns(),
        ),
        accuracies=long_table(
            crossed(
                participant_id=[own.participant for own in people if own.scores],
                region=group.regions,
            ),
            accuracy=group.accuracy,
            p_value=group.p_values,
        ),
        predictions=_predictions(scores, group),
    )


def _confusions(scores: list[RegionScores], group: _Aligned, r: int) -> NDArray:
    """One region's, summed over participants."""
    total = np.zeros((len(group.classes),) * 2, np.int32)
    for own, at in zip(scores, group.places[:, r]):
        if at >= 0 and len(own.classes) == len(total):
            total += own.confusions[at]
        elif at >= 0:
            labels = np.searchsorted(group.classes, own.classes)
            total[np.ix_(labels, labels)] += own.confusions[at]
    return total


def _predictions(scores: list[RegionScores], group: _Aligned) -> DataFrame:
    """Every confusion that occurred."""
    cells = []
    for r in range(len(group.regions)):
        counts = _confusions(scores, group, r)
        truth, guess = np.nonzero(counts)
        cells.append([np.full(len(truth), r), truth, guess, counts[truth, guess]])
    region, truth, guess, count = np.hstack(cells)
    classes = group.classes.astype(object)
    return DataFrame(
        {
            "region": np.array(group.regions, object)[region],
            "class": classes[truth],
            "predicted": classes[guess],
            "count": count,
        }
    )


def _why_some_lack_scores(people: Sequence[Accuracies]) -> tuple[str, ...]:
    by_reason = defaultdict(list)
    for own in people:
        if not own.scores:
            by_reason[own.notes[0]].append(own.participant)
    return tuple(f"{listing(names)}: {reason}" for reason, names in by_reason.items())


def _aligned(scores: list[RegionScores]) -> _Aligned:
    regions = list(dict.fromkeys(name for own in scores for name in own.regions))
    place = {name: r for r, name in enumerate(regions)}
    classes = np.unique(np.concatenate([own.classes for own in scores]))
    accuracy, p_values, chance = np.full((3, len(scores), len(regions)), np.nan)
    null = np.zeros((min(len(own.null) for own in scores), len(regions)))
    places = np.full(accuracy.shape, -1)
    for g, own in enumerate(scores):
        at = np.array([place[name] for name in own.regions])
        places[g, at] = np.arange(len(at))
        accuracy[g, at] = own.accuracy
        p_values[g, at] = own.p_values
        chance[g, at] = 1 / len(own.classes)
        null[:, at] += np.nan_to_num(own.null[: len(null)])
    return _Aligned(
        regions=regions,
        classes=classes,
        accuracy=accuracy,
        p_values=p_values,
        chance=chance,
        places=places,
        null_total=null,
    )
