"""Models against each region's geometry."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from simspace.errors import DataError
from simspace.io.results import Mapped, archived, table
from simspace.methods.averages import mean_over
from simspace.methods.inference import ALPHA, Significance, untested
from simspace.methods.models import (
    Generalisation,
    ModelCombination,
    ModelComparison,
    combine_models,
    compare_models,
)
from simspace.settings import Settings
from simspace.stages.model_matrices import notes_on_models, read_models
from simspace.stages.tables import crossed, long_table
from simspace.values import Notes, Stack


@dataclass(frozen=True)
class ModelsResult:
    summary: Notes = archived("models", "How models were read, and why any were not compared")
    fits: DataFrame = table("modelfits", "Each participant's model fits")
    models: DataFrame = table(
        "models",
        "Mean model fits, noise ceilings and tests",
        mapped=Mapped("model", "fit", "p_participants_corrected", for_each=("model",)),
    )
    differences: DataFrame = table("modeldifferences", "Two-sided tests between models")
    combination: DataFrame = table(
        "modelcombination", "How well a weighted sum of the models predicts unseen conditions"
    )
    shares: DataFrame = table("modelshares", "Each model's weight and unique share in that sum")


def fit_models(stack: Stack, settings: Settings, n_threads: int | None = None) -> ModelsResult:
    if len(stack.shared) < 3 or settings.unlabelled:
        reason = "it needs at least three labelled conditions that everyone has"
        return ModelsResult(Notes((f"No model comparison: {reason}.",)))
    if not (models := read_models(settings, stack.descriptions, stack.shared_conditions)):
        return ModelsResult(Notes())
    names, matrices = list(models), stack.of_shared()
    found = compare_models(
        matrices,
        models.values(),
        measure=settings.model_measure,
        n_permutations=0 if stack.untestable else settings.n_permutations,
        seed=settings.random_seed,
        n_threads=n_threads,
        noise=stack.noise,
    )
    notes = tuple(notes_on_models(settings, stack.shared_conditions))
    result = replace(
        model_tables(found, stack.participants, stack.regions, names, stack.untestable),
        summary=Notes(notes),
    )
    if len(names) == 1:
        return result
    try:
        combined = combine_models(
            matrices, models.values(), settings.model_measure, settings.random_seed, n_threads
        )
    except DataError as reason:
        return replace(result, summary=Notes((*notes, f"No combination of models. {reason}")))
    return replace(
        result,
        combination=long_table(
            crossed(region=stack.regions),
            fit=mean_over(combined.fits),
            explained=combined.explained,
        ),
        shares=_shares(stack, names, combined),
    )


def model_tables(
    found: ModelComparison,
    participants: Sequence[str],
    regions: Sequence[str],
    models: Sequence[str],
    untestable: str = "",
) -> ModelsResult:
    """A comparison as tables. `untestable` is any reason why the matrices allow no test."""
    return ModelsResult(
        summary=Notes(),
        fits=long_table(
            crossed(participant_id=participants, region=regions, model=models),
            fit=found.fits,
            partial_fit=found.partial_fits,
            p_value=found.own_p_values,
        ),
        models=_models(regions, models, found, untestable),
        differences=_differences(regions, models, found, untestable)
        if found.pairs
        else DataFrame(),
    )


def _models(
    regions: Sequence[str], names: Sequence[str], found: ModelComparison, untestable: str
) -> DataFrame:
    lower, upper = found.ceilings.T
    tested_alone = np.isfinite(found.own_p_values).any(axis=0)
    return long_table(
        crossed(region=regions, model=names),
        fit=mean_over(found.fits),
        ceiling_lower=np.repeat(lower, len(names)),
        ceiling_upper=np.repeat(upper, len(names)),
        **_unless(untestable, found.test).columns(),
        partial_fit=mean_over(found.partial_fits),
        **_unless(untestable, found.partial_test).columns("partial_"),
        n_participants=np.isfinite(found.fits).sum(axis=0),
        n_positive=(found.fits > 0).sum(axis=0),
        n_significant=np.where(tested_alone, (found.own_p_values <= ALPHA).sum(axis=0), np.nan),
        **_columns(untestable, "participants", found.participants),
        **_columns(untestable, "generalised", found.generalised),
    )


def _differences(
    regions: Sequence[str], names: Sequence[str], found: ModelComparison, untestable: str
) -> DataFrame:
    first, second = np.transpose(found.pairs)
    means = mean_over(found.fits)
    return long_table(
        crossed(region=regions, model=[names[i] for i in first]),
        other=[names[i] for i in second] * len(regions),
        difference=means[:, first] - means[:, second],
        **_unless(untestable, found.difference_test).columns(),
        **_columns(untestable, "participants", found.difference_participants),
        **_columns(untestable, "generalised", found.difference_generalised),
    )


def _columns(untestable: str, claim: str, found: Generalisation) -> dict[str, NDArray]:
    test = _unless(untestable, found.test)
    estimates = {"se": found.standard_error, "lower": found.lower, "upper": found.upper}
    return {
        f"p_{claim}": test.p_value,
        f"p_{claim}_corrected": test.p_corrected,
        f"p_{claim}_fdr": test.p_fdr,
        **{
            f"{claim}_{name}": np.where(bool(untestable), np.nan, values)
            for name, values in estimates.items()
        },
        f"{claim}_note": test.reasons,
    }


def _unless(untestable: str, test: Significance) -> Significance:
    return untested(test.p_value.shape, untestable) if untestable else test


def _shares(stack: Stack, names: list[str], combined: ModelCombination) -> DataFrame:
    return long_table(
        crossed(region=stack.regions, model=names),
        model_weight=combined.weights,
        share_alone=combined.alone,
        unique_share=combined.unique,
    )
