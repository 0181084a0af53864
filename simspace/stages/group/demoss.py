"""DEMOSS in each region, against the other participants and against models."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.errors import UsageError
from simspace.io.results import Mapped, archived, table
from simspace.lazy_matrices import MatrixStack
from simspace.limits import MAX_MATCHES_WITH_CONFIDENCE
from simspace.methods.averages import mean_over
from simspace.methods.demoss.assignments import Decoded, Request, decode, leave_one_out
from simspace.methods.demoss.scores import Score, score
from simspace.methods.demoss.support import agreement_among, unsupported, without_confidence
from simspace.methods.inference import ALPHA, Significance
from simspace.methods.matching.match import Overlap
from simspace.methods.models.comparison import correlation_test
from simspace.methods.parallel import Progress, in_parallel, part_of
from simspace.methods.statis.individuals import OwnTest
from simspace.methods.symmetric import scalar_products
from simspace.settings import Settings
from simspace.stages.featured import featured_rows
from simspace.stages.group.stack import if_testable
from simspace.stages.model_matrices import read_models
from simspace.stages.tables import crossed, long_table, only, stacked
from simspace.values import Stack
from simspace.wording import listing


@dataclass(frozen=True)
class FeaturedMatches:
    """Of the region that is decoded best."""

    region: str
    conditions: tuple[str, ...]
    confusions: NDArray
    """True x decoded conditions: how many participants."""


@dataclass(frozen=True)
class DemossSummary:
    featured: FeaturedMatches | None = None
    top_k: int = 0
    exact: bool = False
    """Whether every match between people is provably the best."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class DemossResult:
    summary: DemossSummary = archived("demoss", "The confusions of the region decoded best")
    participants: DataFrame = table("demoss", "Each participant's DEMOSS result in each region")
    assignments: DataFrame = table(
        "assignments", "The decoded label of each condition, and the next best"
    )
    group: DataFrame = table(
        "demossgroup",
        "The group's DEMOSS scores and their tests",
        mapped=(
            Mapped("demoss", "accuracy", where={"score": "item"}),
            Mapped("demosscategory", "accuracy", where={"score": "category"}),
        ),
    )
    confusions: DataFrame = table("confusions", "How often DEMOSS gave each condition each label")
    model_group: DataFrame = table(
        "modelmatchgroup",
        "Like demossgroup.tsv, with a model as the template",
        mapped=Mapped("modelmatch", "accuracy", for_each=("model",), where={"score": "item"}),
    )
    model_participants: DataFrame = table(
        "modelmatch", "Like demoss.tsv, with a model as the template"
    )
    model_assignments: DataFrame = table(
        "modelassignments", "Like assignments.tsv, with a model as the template"
    )


@dataclass(frozen=True)
class _Task:
    stack: Stack
    conditions: tuple[str, ...]
    matrices: MatrixStack
    request: Request
    n_permutations: int


def decode_group(
    stack: Stack, settings: Settings, n_threads: int | None = None, progress: Progress | None = None
) -> DemossResult:
    conditions = stack.conditions if settings.partial_overlap else stack.shared_conditions
    if settings.unlabelled:
        return _not_possible("there are no labels")
    if len(conditions) < 3:
        return _not_possible("it needs at least three conditions, as two have only one similarity")
    notes = []
    top_k = min(settings.top_k, len(conditions) - 1)
    if top_k and len(stack.participants) * len(stack.regions) > MAX_MATCHES_WITH_CONFIDENCE:
        top_k = 0
        notes.append(
            f"No confidence: it is estimated for up to {MAX_MATCHES_WITH_CONFIDENCE} matches."
        )
    request = Request(
        seed=settings.random_seed,
        anchors=_anchors(settings.anchors, conditions),
        overlap=_overlap(settings.overlap),
        top_k=top_k,
        effort=settings.search_effort,
        n_threads=n_threads,
        progress=progress,
        classes=_class_codes(stack, conditions),
    )
    matrices = stack.dissimilarities if settings.partial_overlap else stack.of_shared()
    task = _Task(stack, conditions, matrices, request, settings.n_permutations)
    result = _between_people(task, notes)
    if not settings.match_models:
        return result
    if not (models := read_models(settings, stack.descriptions, conditions)):
        raise UsageError("--match-models needs --model or --model-column.")
    return _with_models(result, task, models)


def _not_possible(reason: str) -> DemossResult:
    return DemossResult(DemossSummary(notes=(f"No DEMOSS: {reason}.",)))


def _anchors(labels: tuple[str, ...], conditions: tuple[str, ...]) -> tuple[int, ...]:
    if unknown := [label for label in labels if label not in conditions]:
        raise UsageError(f"--anchors: there is no condition {listing(unknown)}.")
    return tuple(conditions.index(label) for label in labels)


def _overlap(given: str | None) -> Overlap:
    if given is None:
        return None
    return "auto" if given == "auto" else int(given)


def _class_codes(stack: Stack, conditions: tuple[str, ...]) -> NDArray | None:
    """None unless there are classes that say more than the conditions do."""
    if not stack.classes:
        return None
    names, codes = np.unique([stack.classes[c] for c in conditions], return_inverse=True)
    return codes if 1 < len(names) < len(conditions) else None


def _between_people(task: _Task, notes: list[str]) -> DemossResult:
    stack, request = task.stack, task.request
    n_permutations = 0 if stack.untestable else task.n_permutations
    n_passes = 2 if n_permutations else 1
    matching, testing = (
        replace(request, progress=part_of(request.progress, slice(at, at + 1), n_passes))
        for at in (0, n_passes - 1)
    )
    decoded = decode(task.matrices, leave_one_out, matching)
    if not decoded.scored.any():
        note = "No DEMOSS between people: it needs at least two participants with data."
        return DemossResult(DemossSummary(notes=(*notes, note)))
    scores = score(task.matrices, decoded, testing, n_permutations, against_model=False)
    scores = _if_testable(stack, scores)
    accuracy = scores["item"].accuracy
    if task.n_permutations or request.top_k:
        agreement = _agreement(task)
        own_p = _own_agreement(task, n_permutations)
        if stack.noise is not None and n_permutations:
            scores = _requiring(scores, agreement)
            participant_p = np.maximum(scores["item"].participant_p, own_p)
            scores["item"] = replace(scores["item"], participant_p=participant_p)
        baseless = unsupported(agreement, scores["item"].test)
        apart = (own_p > ALPHA) & ~(scores["item"].participant_p <= ALPHA)
        decoded = without_confidence(decoded, baseless | apart)
        if np.isfinite(accuracy[~baseless]).any():
            accuracy = np.where(baseless, np.nan, accuracy)
    best = featured_rows(stack.regions, accuracy, scores["item"].test.p_corrected)[0]
    confusions, matrix = _confusions(task, decoded, best)
    summary = DemossSummary(
        featured=FeaturedMatches(stack.regions[best], task.conditions, matrix),
        top_k=request.top_k,
        exact=bool(decoded.exact[decoded.scored.any(axis=2)].all()),
        notes=tuple(notes),
    )
    return DemossResult(
        summary=summary,
        participants=_participants(stack, decoded, scores),
        assignments=_assignments(task, decoded),
        group=_group(stack, decoded, scores),
        confusions=confusions,
    )


def _agreement(task: _Task) -> Significance:
    """As STATIS tests it, unless too few conditions are everyone's."""
    stack = task.stack
    if len(stack.shared) > len(task.conditions) / 2:
        return agreement_among(
            stack.of_shared(squared=True), task.n_permutations, task.request, stack.noise
        )
    return agreement_among(task.matrices, task.n_permutations, task.request)


def _own_agreement(task: _Task, n_permutations: int) -> NDArray:
    """Participants x regions: the p of each one's agreement with the rest, or 0 without a test."""
    stack = task.stack
    p_values = np.zeros(task.matrices.shape[:2])
    if not n_permutations or len(stack.shared) < 3:
        return p_values
    test = OwnTest(len(stack.shared), n_permutations, task.request.seed, stack.noise)

    def fill(r: int) -> None:
        matrices = stack.squared(stack.dissimilarities[:, r])
        rows = np.isfinite(matrices[:, 0, 0])
        own = test.p_values(scalar_products(matrices[rows]))
        p_values[rows, r] = np.nan_to_num(own)

    in_parallel(fill, range(len(stack.regions)), task.request.n_threads)
    return p_values


def _with_models(result: DemossResult, task: _Task, models: dict[str, NDArray]) -> DemossResult:
    stack, request = task.stack, task.request
    shared = [task.conditions.index(condition) for condition in stack.shared_conditions]
    n_permutations = 0 if stack.untestable else task.n_permutations
    groups, participants, assignments = [], [], []
    for name, model in models.items():
        decoded = decode(task.matrices, partial(_as_template, model), request)
        scores = score(task.matrices, decoded, request, n_permutations, against_model=True)
        if stack.noise is not None and n_permutations:
            fit = correlation_test(
                stack.of_shared(),
                model[np.ix_(shared, shared)],
                n_permutations=n_permutations,
                seed=request.seed,
                n_threads=request.n_threads,
                noise=stack.noise,
            )
            scores = _requiring(scores, fit)
        scores = _if_testable(stack, scores)
        baseless = scores["item"].test.p_corrected > ALPHA
        decoded = without_confidence(decoded, baseless | bool(stack.untestable))
        groups.append(_group(stack, decoded, scores))
        participants.append(_participants(stack, decoded, scores))
        assignments.append(_assignments(task, decoded))
        for rows in (groups[-1], participants[-1], assignments[-1]):
            rows.insert(0, "model", name)
    return replace(
        result,
        model_group=stacked(groups),
        model_participants=stacked(participants),
        model_assignments=stacked(assignments),
    )


def _as_template(model: NDArray, _matrices: NDArray) -> NDArray:
    return model


def _if_testable(stack: Stack, scores: dict[str, Score]) -> dict[str, Score]:
    return {kind: replace(own, test=if_testable(stack, own.test)) for kind, own in scores.items()}


def _requiring(scores: dict[str, Score], correlation: Significance) -> dict[str, Score]:
    """A rare condition can be matched by its noise alone, so the spaces must also correlate."""
    return {
        kind: replace(own, test=own.test.requiring(correlation)) for kind, own in scores.items()
    }


def _participants(stack: Stack, decoded: Decoded, scores: dict[str, Score]) -> DataFrame:
    items = scores["item"]

    def where_scored(counts: NDArray) -> NDArray:
        return np.where(items.n_scored > 0, counts, np.nan)

    other_scores = {
        f"n_{kind}_correct": where_scored(own.n_correct)
        for kind, own in scores.items()
        if kind != "item"
    }
    return long_table(
        crossed(participant_id=stack.participants, region=stack.regions),
        n_correct=where_scored(items.n_correct),
        n_conditions=where_scored(items.n_scored),
        correlation=decoded.correlations,
        true_correlation=decoded.true_correlations,
        true_rank=decoded.true_ranks,
        p_value=np.where(bool(stack.untestable), np.nan, items.participant_p),
        **other_scores,
        exact=decoded.exact,
        n_starts=decoded.n_starts,
        n_best=decoded.n_best,
    )


def _assignments(task: _Task, decoded: Decoded) -> DataFrame:
    names = np.array([*task.conditions, ""], object)  # so that -1, no partner, is empty
    columns = {"decoded": names[decoded.assignments], "confidence": decoded.probabilities[..., 0]}
    for place in range(1, decoded.candidates.shape[-1]):
        columns[f"choice_{place + 1}"] = names[decoded.candidates[..., place]]
        columns[f"confidence_{place + 1}"] = decoded.probabilities[..., place]
    labels = crossed(
        participant_id=task.stack.participants, region=task.stack.regions, condition=task.conditions
    )
    return only(long_table(labels, **columns), decoded.scored)


def _group(stack: Stack, decoded: Decoded, scores: dict[str, Score]) -> DataFrame:
    tables = [
        long_table(
            crossed(region=stack.regions, score=[kind]),
            n_correct=own.n_correct.sum(axis=0),
            n_scored=own.n_scored.sum(axis=0),
            accuracy=own.accuracy,
            chance=own.chance,
            correlation=mean_over(decoded.correlations),
            true_correlation=mean_over(decoded.true_correlations),
            null=[own.null] * len(stack.regions),
            **own.test.columns(),
        )
        for kind, own in scores.items()
    ]
    return stacked(tables)


def _confusions(task: _Task, decoded: Decoded, shown: int) -> tuple[DataFrame, NDArray]:
    """Every confusion that occurred, and one region's as a matrix."""
    n = len(task.conditions)
    shape = (len(task.stack.regions), n, n)
    answered = decoded.scored & (decoded.assignments >= 0)
    _, region, truth = np.nonzero(answered)
    cells = np.ravel_multi_index((region, truth, decoded.assignments[answered]), shape)
    cells, counts = np.unique(cells, return_counts=True)
    region, truth, guess = np.unravel_index(cells, shape)
    matrix = np.zeros((n, n), np.int32)
    matrix[truth[region == shown], guess[region == shown]] = counts[region == shown]
    names = np.array(task.conditions, object)
    labels = {
        "region": np.array(task.stack.regions, object)[region],
        "condition": names[truth],
        "decoded": names[guess],
    }
    return long_table(labels, count=counts), matrix
