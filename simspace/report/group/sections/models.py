"""How well models fit."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simspace.methods.inference import ALPHA
from simspace.methods.models.comparison import BOOTSTRAPPED_AS
from simspace.plotting.charts import MOST_ROWS, heat_map
from simspace.plotting.models import plot_models, share_plot
from simspace.plotting.rows import has
from simspace.report.group import model_claims as claims
from simspace.report.group.context import Group, add_on_brain, by_region, finding_of
from simspace.report.page import Page, Section
from simspace.report.references import Methods
from simspace.report.regions import View
from simspace.report.rendering import Picture
from simspace.report.sketches import dots, dots_sketch
from simspace.report.verdicts import (
    MOST_NAMES,
    corrected_p_text,
    filled,
    in_region,
    leading,
    place,
    ranked,
)
from simspace.stages.featured import featured_order, featured_rows
from simspace.stages.group.models import ModelsResult
from simspace.wording import listing

PLACE = 40
_MEASURES = {
    "rho-a": "Spearman correlation with ties broken at random (rho-a)",
    "pearson": "Pearson correlation",
    "spearman": "Spearman correlation",
    "tau-a": "Kendall's tau-a (relabelled through Spearman correlation)",
    "whitened-cosine": "whitened cosine similarity",
}
_INTERVALS = {
    "participants": "Blue lines are 95% intervals for new participants.",
    "generalised": "Orange ones are for new conditions too.",
}
_FIGURE_CAPTION = "Each model's mean fit. Any tests are corrected; intervals are not."
_MOST_BRAINS = 3
_HEADINGS = {
    "model": "model",
    "other": "other",
    "fit": "fit",
    "difference": "difference",
    "ceiling_lower": "lower ceiling",
    "ceiling_upper": "upper ceiling",
    "n_significant": "significant on their own",
    "p_participants_corrected": "p, new participants",
    "p_generalised_corrected": "p, new conditions too",
}
_RELABELLED = {
    "p_corrected": "p, relabelling",
    "partial_fit": "partial fit",
    "partial_p_corrected": "p, partial fit",
}


def add_to(page: Page, group: Group) -> None:
    if not (result := group.results.get(ModelsResult)):
        return
    page.notes += result.summary.notes
    if result.models.empty or result.models.fit.isna().all():
        return
    if group.stack.untestable:
        result = _without_tests(result, group.stack.untestable)
    table = result.models
    section, basis = page.add_section("Models"), claims.basis_of(table)
    fitting = table[table[basis.p_corrected] <= ALPHA]
    top = leading(table, "fit", basis.p_corrected)
    _answer(section, table, top, basis)
    if not fitting.empty:
        _compare(section, result, top)
    _add_findings(page, section, group, table, basis)
    page.regions.views.append(_fits(result, basis))
    _show_regions(section, table, basis)
    if not fitting.empty and not result.shares.empty:
        _show_shares(section, result, top.region)
    _list(section, result, top.region)
    _describe(page.methods, result, group.settings.model_measure)


def _without_tests(result: ModelsResult, reason: str) -> ModelsResult:
    """An earlier release stored tests of matrices that allow none."""
    nothing = dict.fromkeys(("p_value", "p_corrected", "partial_p_corrected"), np.nan)
    return replace(
        result,
        models=result.models.assign(**nothing, note=reason),
        differences=result.differences.assign(**nothing),
    )


def _answer(section: Section, table: pd.DataFrame, top: pd.Series, basis: claims.Basis) -> None:
    """The page opens with the leading model, and names the others that are above chance."""
    fitting = table.model[table[basis.p_corrected] <= ALPHA].unique().tolist()
    tested = table.model[table[basis.p_corrected].notna()].nunique()
    if not fitting and tested > 1:
        section.answer.append(
            f"There is no evidence that any of {tested} models fits, after correction."
        )
    for model, rows in table.sort_values("fit", ascending=False).groupby("model", sort=False):
        said = " ".join(claims.fit_sentences(rows, basis))
        if model == top.model and (fitting or tested < 2):
            if others := [name for name in fitting if name != model]:
                said += f" Also above chance: {listing(others, MOST_NAMES)}."
            section.answer.append(said)
        elif model in fitting:
            section.details.append(said)
        elif fitting:
            section.text.append(said)
    if fitting and "p_generalised" in table and not has(table, "p_generalised"):
        reason = claims.reason_in(table, "generalised_note")
        section.details.append(f"Generalisation to new conditions was not tested: {reason}.")
    if basis is claims.NEW_PARTICIPANTS:
        section.text.append(
            "A model fits these conditions if its mean fit would be above chance in new"
            " participants who saw them. With few conditions, even an unrelated model can resemble"
            " a shared geometry; the test for new conditions guards against that."
        )
    elif has(table, basis.p_corrected):
        section.text.append(
            "A model fits these participants if it does better than with its conditions"
            " relabelled. That is no claim about other participants."
        )


def _compare(section: Section, result: ModelsResult, top: pd.Series) -> None:
    where = place(result.models, top.region)
    own = in_region(result.models, top.region)
    if not result.differences.empty and top.fit == own.fit.max():
        differences = in_region(result.differences, top.region)
        section.details += claims.difference_sentences(differences, top.model, where)
    if not result.shares.empty:
        explained = in_region(result.combination, top.region).explained.item()
        shares = in_region(result.shares, top.region)
        section.details.append(claims.combination_sentence(explained, shares, where))


def _best_in_each_region(table: pd.DataFrame, basis: claims.Basis) -> pd.DataFrame:
    """The row of the model that fits best, among the significant ones if there are any."""
    order = featured_rows(table.region, table.fit, table[basis.p_corrected])
    return table.iloc[order].drop_duplicates("region").dropna(subset="fit")


def _add_findings(
    page: Page, section: Section, group: Group, table: pd.DataFrame, basis: claims.Basis
) -> None:
    """One column for all models, and a brain for each of the first few that fit."""
    names, p = table.model.unique().tolist(), basis.p_corrected
    best = _best_in_each_region(table, basis)
    finding = finding_of(best, value="fit", title="Best model's fit", p=p)
    page.regions.findings.append(replace(finding, labels=best.set_index("region").model))
    fitting = table[table[p] <= ALPHA].sort_values("fit", ascending=False).model.unique()
    for model in fitting[:_MOST_BRAINS]:
        own = finding_of(table[table.model == model], value="fit", title=f"Fit of {model}", p=p)
        add_on_brain(page, section, group, own, f"modelbrain{names.index(model) + 1}")


def _fits(result: ModelsResult, basis: claims.Basis) -> View:
    table = result.models
    intervals = [claim for claim in _INTERVALS if has(table, f"{claim}_lower")]
    caption = " ".join(["Mean fits.", *(_INTERVALS[claim] for claim in intervals)])
    if has(table, "ceiling_lower"):
        caption += " The grey band is the noise ceiling, where the true model's fit is expected."
    if has(table, basis.p_corrected):
        caption += " Hollow dots are not significant, after correction across regions and models."

    def picture(region: str) -> Picture:
        draw = partial(
            plot_models,
            table,
            result.differences,
            result.fits,
            region=region,
            p_column=basis.p_corrected,
            title=region,
        )
        return Picture("models", draw, _FIGURE_CAPTION)

    def statistics(best: Any) -> str:
        line = f"{best.model}: mean fit {best.fit:.2f}"
        if pd.notna(best.ceiling_lower):
            line += f"; noise ceiling {best.ceiling_lower:.2f} to {best.ceiling_upper:.2f}"
        return f"{line}{corrected_p_text(getattr(best, basis.p_corrected))}."

    sketches = {
        region: dots(
            rows.fit,
            reference=0,
            hollow=rows[basis.p_corrected] > ALPHA,
            intervals=[(rows[f"{claim}_lower"], rows[f"{claim}_upper"]) for claim in intervals],
            band=(rows.ceiling_lower.iloc[0], rows.ceiling_upper.iloc[0]),
        )
        for region, rows in by_region(table).items()
        if rows.fit.notna().any()
    }
    sketch = dots_sketch(sketches, table.model.unique().tolist(), "model fit", caption=caption)
    lines = {
        best.region: statistics(best) for best in _best_in_each_region(table, basis).itertuples()
    }
    return View("Models", sketch, picture, lines)


def _show_regions(section: Section, table: pd.DataFrame, basis: claims.Basis) -> None:
    if table.region.nunique() < 2:
        return
    order = featured_order(table, "fit", basis.p_corrected)[:MOST_ROWS]
    grid = table.pivot(index="region", columns="model", values="fit").loc[order]
    draw = partial(heat_map, grid.to_numpy(), order, grid.columns.tolist(), "mean fit")
    section.add_picture("modelregions", draw, "Every model in the regions that fit best.")


def _show_shares(section: Section, result: ModelsResult, region: str) -> None:
    shares = in_region(result.shares, region)
    draw = partial(
        share_plot,
        shares.model.tolist(),
        shares.share_alone.to_numpy(),
        shares.unique_share.to_numpy(),
        in_region(result.combination, region).explained.item(),
        f"variance predicted for unseen conditions{place(result.models, region)}",
    )
    section.add_picture(
        "modelshares",
        draw,
        "What each model predicts of the group's mean dissimilarities alone, and what the weighted"
        " sum of all models loses without it. A share below zero is none.",
    )


def _list(section: Section, result: ModelsResult, region: str) -> None:
    def headed(table: pd.DataFrame, headings: dict[str, str]) -> pd.DataFrame:
        return filled(table.filter(list(headings))).rename(columns=headings)

    section.add_table(
        f"Fits{place(result.models, region)}. A partial fit holds the other models constant. Every"
        " p is corrected.",
        headed(ranked(in_region(result.models, region), "fit"), _HEADINGS | _RELABELLED),
    )
    if not result.differences.empty:
        headings = _HEADINGS
        if "p_participants" not in result.differences:  # an earlier release's name for it
            headings = _HEADINGS | {"p_corrected": _HEADINGS["p_participants_corrected"]}
        section.add_table(
            f"Differences between models{place(result.models, region)}. Every p is corrected.",
            headed(in_region(result.differences, region), headings),
        )


def _describe(methods: Methods, result: ModelsResult, measure: str) -> None:
    table = result.models
    ceilings = (
        f", with noise ceilings {methods.cite('nili')}" if has(table, "ceiling_lower") else ""
    )
    methods.add(f"Models were compared with the data by {_MEASURES[measure]}{ceilings}.")
    if has(table, "p_value"):
        methods.add("Fits were tested by relabelling the models' conditions.")
    compared = has(result.differences, "p_value")
    subject = "Fits and their differences" if compared else "Fits"
    if has(table, "p_participants"):
        methods.add(
            f"{subject} were tested across participants by sign flipping, requiring the same"
            " result of a linear contrast of the dissimilarities, and corrected across regions and"
            " models by the maximum statistic."
        )
    elif compared:
        methods.add("Differences between models were tested by sign flipping.")
    if has(table, "p_generalised"):
        through = (
            f", by {_MEASURES[BOOTSTRAPPED_AS[measure]]}" if measure in BOOTSTRAPPED_AS else ""
        )
        methods.add(
            "Generalisation to new conditions was tested with the corrected two-factor bootstrap of"
            f" participants and conditions {methods.cite('schuett')}{through}, with Holm's"
            " correction."
        )
    if not result.shares.empty:
        methods.add(
            "Models were combined by non-negative least squares, cross-validated over conditions."
            " A model's unique share is the predicted variance that was lost without it."
        )
