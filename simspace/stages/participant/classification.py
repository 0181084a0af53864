"""Classifying one participant's trials in each region."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.errors import DataError
from simspace.io.participants import notes_on_classes
from simspace.io.results import Mapped, archived, table
from simspace.lazy_matrices import MatrixStack
from simspace.methods.classification.folds import (
    plan_folds,
    plan_unseen_items,
    presentation_folds,
    scrambled_mixes,
    time_folds,
)
from simspace.methods.classification.lda import has_one_mix
from simspace.methods.classification.regions import (
    Task,
    classify_regions,
    classify_selected,
    confusions,
)
from simspace.methods.inference import binomial_test, significance, too_few, untested, widened
from simspace.methods.parallel import Progress
from simspace.settings import SELECTED, Settings
from simspace.stages.participant.classifier_input import ClassifierInput
from simspace.stages.participant.cutting import Cut, cut_regions, selector
from simspace.stages.participant.estimators import ESTIMATORS
from simspace.stages.participant.repeats import classes_of, for_classifying
from simspace.values import Regions, TrialPatterns

ACCURACY_TABLE = "Cross-validated, balanced classification accuracy in each region"
WIDER_NULL = 1.1
"""A noisy class sways several folds at once, which widens the null by up to 8% in simulations."""


@dataclass(frozen=True)
class Scheme:
    """How trials were cross-validated."""

    folds: str
    """What each fold leaves out."""
    n_folds: int
    unseen_items: bool
    n_trials: int
    log_distinct: float
    """The logarithm of the number of distinct permutations."""
    classifier: str = "logistic"
    centred: bool = False
    """Whether each fold's mean pattern was removed."""
    damped: bool = False
    """Whether any run had weak contrasts to damp."""
    noise_matched: bool = False
    """Whether noise was added to the more precise conditions."""
    widened: bool = False
    """Whether the null allows for conditions of uneven noise."""
    n_conditions: int = 0
    """How many were merged into the classes, if any were."""
    without_offsets: bool = False
    """Whether each run's mean pattern was removed although the runs' mixes of classes differ."""
    by_order: float = 1.0
    """How much more accuracy scatters, going by the design, for runs being in the same order."""

    @property
    def widening(self) -> float:
        """What the null's departures from its mean are multiplied by.

        `by_order` gets the same margin, since real noise is slower than the model's AR(1).
        """
        return WIDER_NULL * self.by_order if self.widened or self.by_order > 1 else 1.0


@dataclass(frozen=True)
class RegionScores:
    regions: tuple[str, ...]
    classes: NDArray
    accuracy: NDArray
    null: NDArray
    """Permutations x regions."""
    p_values: NDArray
    confusions: MatrixStack
    """Regions x true classes x predicted classes."""
    scheme: Scheme


@dataclass(frozen=True)
class Accuracies:
    """What the group reads. Where there are no `scores`, the notes say why."""

    participant: str
    scores: RegionScores | None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ClassificationResult:
    summary: Accuracies = archived(
        "classification", "Each region's accuracy, its null and its confusions"
    )
    accuracy: DataFrame = table("accuracy", ACCURACY_TABLE, mapped=Mapped("accuracy", "accuracy"))


def classify(
    found: TrialPatterns,
    regions: Regions | None,
    settings: Settings,
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> ClassificationResult:
    found = for_classifying(found, settings)
    classes = classes_of(found, settings)  # a faulty table is an error, not a reason to skip
    cuts = cut_regions(found, regions, settings)
    names = tuple(cut.name for cut in cuts)
    rows = DataFrame({"region": names, "n_voxels": [len(cut.columns) for cut in cuts]})
    binomial = settings.accuracy_test == "binomial"
    try:
        task, scheme = plan_classification(
            found, classes, settings, 0 if binomial else settings.n_permutations
        )
    except DataError as reason:
        return ClassificationResult(
            Accuracies(found.participant, None, (f"No classification: {reason}.",)),
            rows.assign(accuracy=np.nan, **untested(len(cuts), str(reason)).columns()),
        )
    plan = task.scheme
    accuracy, predictions = _cross_validated(found, cuts, task, settings, n_threads, progress)
    observed, null, chance = accuracy[0], accuracy[1:], 1 / len(plan.classes)
    if scheme.widening > 1:
        null = widened(null, scheme.widening)
    if binomial:
        test = binomial_test(observed, scheme.n_trials, chance)
    else:
        reasons = too_few(plan.log_distinct, "trials or items")
        test = significance(observed, null, reasons, standardise=not scheme.unseen_items)
    rows = rows.assign(accuracy=observed, chance=chance, **test.columns())
    rows["note"] = [cut.reason or reason for cut, reason in zip(cuts, test.reasons)]
    scores = RegionScores(
        regions=names,
        classes=plan.classes,
        accuracy=observed,
        null=null.astype(np.float32),
        p_values=test.p_value,
        confusions=confusions(plan.labellings[0], predictions, len(plan.classes)),
        scheme=scheme,
    )
    notes = []
    if settings.classes and classes:
        notes = notes_on_classes(settings.classes, classes, set(found.conditions))
    return ClassificationResult(Accuracies(found.participant, scores, tuple(notes)), rows)


def plan_classification(
    found: TrialPatterns,
    classes: dict[str, str] | None,
    settings: Settings,
    n_permutations: int,
    by_run: bool = False,
) -> tuple[Task, Scheme]:
    """Folds that never split trials that share signal. `by_run` overrules --folds."""
    labels = np.array([classes[c] for c in found.conditions]) if classes else found.conditions
    estimation, spans = found.estimation, None
    blocks = estimation.blocks if estimation else np.arange(len(labels))
    if not by_run and settings.folds == "presentation":
        folds, left_out = presentation_folds(found.conditions, blocks), "presentation"
    elif len(found.sessions) > 1:
        folds, left_out = found.runs, "run"
    elif estimation and ESTIMATORS[estimation.estimator].per_trial:
        folds, left_out = time_folds(blocks), "stretch of the run"
        spans = estimation.spans
    else:
        raise DataError("classification needs two runs, or --estimator lss for a single one")
    unseen = settings.test_items == "unseen" and len(set(labels)) < len(set(found.conditions))
    if unseen:
        seed = settings.random_seed
        plan = plan_unseen_items(labels, found.conditions, folds, n_permutations, seed, spans)
    else:
        # Participants get permutations of their own, as the group null requires.
        rng = np.random.default_rng([settings.random_seed, zlib.crc32(found.participant.encode())])
        plan = plan_folds(labels, folds, n_permutations, rng, blocks, spans)
    prepared = ClassifierInput(found, settings.classifier)
    codes, permutes_within_runs = plan.labellings[0], left_out == "run" and not unseen
    without_offsets = (
        settings.classifier == "lda"
        and permutes_within_runs
        and scrambled_mixes(codes, folds)
        and prepared.has_large_offsets()
    )
    scheme = Scheme(
        folds=left_out,
        n_folds=len(set(folds)),
        unseen_items=unseen,
        n_trials=len(labels),
        log_distinct=plan.log_distinct,
        classifier=settings.classifier,
        centred=settings.classifier == "lda" and has_one_mix(plan),
        damped=bool(prepared.dampings),
        noise_matched=prepared.added is not None,
        widened=settings.classifier == "lda" and not unseen and prepared.has_uneven_noise(),
        n_conditions=len(set(found.conditions)) if classes else 0,
        without_offsets=without_offsets,
        by_order=prepared.widening_by_order(codes) if permutes_within_runs else 1.0,
    )
    return prepared.task(plan, without_offsets), scheme


def _cross_validated(
    found: TrialPatterns,
    cuts: list[Cut],
    task: Task,
    settings: Settings,
    n_threads: int | None,
    progress: Progress | None,
) -> tuple[NDArray, NDArray]:
    """Labellings x regions accuracy, and regions x trials predictions."""
    # Voxels are selected anew inside each training set, so that region waits.
    columns = [cut.columns[:0] if cut.name == SELECTED else cut.columns for cut in cuts]
    accuracy, predictions = classify_regions(task, columns, n_threads, progress)
    for at, cut in enumerate(cuts):
        if cut.name == SELECTED and settings.select_voxels and len(cut.columns):
            choose = selector(found, settings.select_voxels)
            accuracy[:, at], predictions[at] = classify_selected(task, choose, n_threads)
    return accuracy, predictions
