"""The group page's sections on models, individual differences, sessions and regions."""

from typing import Any

import numpy as np
import pandas as pd

from simspace.io.outcomes import Results
from simspace.methods.inference import ALPHA
from simspace.report import plots
from simspace.report.page import Listing, Picture, Section
from simspace.report.wording import best, in_region, names, place, ranked, significant, verdict


def models_section(results: Results) -> Section | None:
    if "models.tsv" not in results or results.table("models").fit.isna().all():
        return None
    table = results.table("models")
    top = best(table, "fit")
    own, where = table[table.region == top.region], place(table, top.region)
    ceiling = (
        f"; the noise ceiling is {top.ceiling_lower:.2f} to {top.ceiling_upper:.2f}"
        if pd.notna(top.ceiling_lower)
        else ""
    )
    section = Section(
        "Models", [f"Models. The best fit is {top.model}{where}, at {top.fit:.2f}{ceiling}."]
    )
    for model, rows in table.groupby("model", sort=False):
        sentence = verdict(rows, "fit", "It fits", "There is no evidence that it fits")
        (section.answer if model == top.model else section.text).append(f"{model}: {sentence}")
    people = in_region(results.table("modelfits"), top.region).pivot(
        index="participant_id", columns="model", values="fit"
    )
    figure = plots.dot_plot(
        own.model,
        own.fit.to_numpy(),
        f"model fit{where}",
        significant(own),
        0,
        "no fit",
        people[own.model.tolist()].to_numpy(),
        band=(top.ceiling_lower, top.ceiling_upper) if ceiling else None,
    )
    section.pictures.append(
        Picture(
            "models",
            figure,
            "Mean fits. The grey band is the noise ceiling: the fit that the true model could"
            " reach. Significance is corrected across regions and models.",
        )
    )
    if where:
        grid = table.pivot(index="region", columns="model", values="fit")
        grid = grid.loc[grid.max(axis=1).sort_values(ascending=False).index[: plots.MOST_ROWS]]
        figure = plots.heat_map(
            grid.to_numpy(), grid.index.tolist(), grid.columns.tolist(), "mean fit"
        )
        section.pictures.append(
            Picture("modelregions", figure, "Every model in the regions that fit best.")
        )
    section.listings.append(
        Listing(
            "Fits, and partial fits with the other models held constant",
            ranked(table, "fit").drop(
                columns=["p_fdr", "partial_p_fdr", "partial_p_value"], errors="ignore"
            ),
        )
    )
    if "modeldifferences.tsv" in results:
        gaps = results.table("modeldifferences")
        section.listings.append(
            Listing(
                f"Differences between models{where}",
                gaps[gaps.region == top.region].dropna(axis=1, how="all"),
            )
        )
    return section


def differences_section(results: Results) -> Section | None:
    if "differences.tsv" not in results:
        return None
    table, section = results.table("differences"), Section("Individual differences")
    claims = {
        "geometry": "the shape of people's spaces",
        "typicality": "how much someone resembles the others",
    }
    for index, ((variable, test), rows) in enumerate(
        table.groupby(["variable", "test"], sort=False)
    ):
        claim = claims[test]
        section.answer.append(
            f"{variable}: "
            + verdict(
                rows, "r_squared", f"It is related to {claim}", f"No relation to {claim} was found"
            )
        )
        figure = plots.dot_plot(
            rows.region, rows.r_squared.to_numpy(), "partial R squared", significant(rows)
        )
        section.pictures.append(
            Picture(
                f"differences{index + 1}",
                figure,
                f"The share of the variation in {claim} that {variable} explains.",
            )
        )
    section.listings.append(Listing("Tests", ranked(table, "r_squared")))
    return section


def reliability_section(results: Results) -> Section | None:
    if "reliability.tsv" not in results or results.table("reliability").correlation.isna().all():
        return None
    table = results.table("reliability")
    people = results.table("sessions").pivot(
        index="participant_id", columns="region", values="correlation"
    )
    figure = plots.dot_plot(
        table.region,
        table.correlation.to_numpy(),
        "correlation between sessions",
        significant(table),
        0,
        "no reliability",
        people[table.region.tolist()].to_numpy(),
    )
    return Section(
        "Reliability across sessions",
        [
            "Sessions. "
            + verdict(
                table,
                "correlation",
                "A person's space recurs across sessions",
                "There is no evidence that spaces recur across sessions",
            )
        ],
        pictures=[
            Picture(
                "reliability",
                figure,
                "The correlation between each person's odd and even sessions. It limits how well"
                " people can agree.",
            )
        ],
        listings=[Listing("Reliability", ranked(table, "correlation"))],
    )


def regions_section(results: Results) -> Section | None:
    arrays = results.findings("comparisons").arrays
    if not arrays or not np.isfinite(arrays["correlations"]).any():
        return None
    table = results.table("regionpairs")
    shared = ranked(table[table.p_corrected <= ALPHA], "correlation")
    if significant(table) is None:
        sentence = verdict(table, "correlation", "", "")
    elif len(shared):
        sentence = (
            f"{len(shared)} of {len(table)} pairs share a geometry (corrected p ≤ {ALPHA}):"
            f" {names(shared.region + ' with ' + shared.other, 3)}."
        )
    else:
        sentence = "There is no evidence that any two regions share a geometry, after correction."
    return Section(
        "Regions compared",
        text=[sentence],
        pictures=[
            Picture(
                "regionpairs",
                _region_matrix(arrays),
                "The correlation of one person's region with other people's. The diagonal is each"
                " region's own agreement.",
            )
        ],
        listings=[Listing("Pairs of regions", ranked(table, "correlation").head(15))],
    )


def _region_matrix(arrays: dict[str, Any]) -> Any:
    values = arrays["correlations"]
    order = np.argsort(-np.nan_to_num(np.diag(values), nan=-2), kind="stable")[: plots.MOST_ROWS]
    labels, reach = arrays["regions"][order].tolist(), np.nanmax(np.abs(values))
    return plots.heat_map(
        values[np.ix_(order, order)],
        labels,
        labels,
        "correlation",
        cmap="RdBu_r",
        vmin=-reach,
        vmax=reach,
    )
