"""The group page's section on classification."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from simspace.io.outcomes import Results
from simspace.report import plots
from simspace.report.by_region import on_brain, people_by_region
from simspace.report.page import Listing, Picture, Section
from simspace.report.wording import best, place, ranked, significant, verdict
from simspace.settings import ALL_REGIONS, WHOLE_BRAIN, Settings


def classification_section(
    results: Results, settings: Settings, pattern_files: Sequence[str]
) -> Section | None:
    found = results.findings("classification")
    if not found.arrays:
        return None
    table, alpha = results.table("accuracy"), settings.accuracy_alpha
    top, marked = best(table, "accuracy"), significant(table, alpha)
    where, what = place(table, top.region), "classes" if settings.class_column else "conditions"
    section = Section("Where the information is (classification)")
    section.answer += [
        "Classification. "
        + verdict(
            table,
            "accuracy",
            f"The {what} can be told apart",
            f"There is no evidence that the {what} can be told apart",
            alpha,
        ),
        f"Accuracy reaches {top.accuracy:.1%}{where} (chance {top.chance:.1%}).",
    ]
    if top.prevalence >= 0 and marked is not None:
        section.text.append(
            f"An estimated {top.prevalence:.0%} of people show this{where} (95% lower bound"
            f" {top.prevalence_lower:.0%})."
        )
    if settings.class_column and not found.facts["unseen_items"] and settings.test_items == "seen":
        section.text.append(
            "The same items were trained on and tested, so item identity alone can pass for class."
        )
    if found.facts["unseen_items"] and found.facts["log_distinct"] < math.log(1000):
        floor = math.exp(-found.facts["log_distinct"])
        section.answer.append(
            f"With so few items, a test on unseen ones cannot go much below p = {floor:.2g}."
        )
    threshold = None
    if settings.accuracy_test == "binomial":
        z = -NormalDist().inv_cdf(alpha / table.accuracy.notna().sum())
        threshold = top.chance + z * math.sqrt(
            top.chance * (1 - top.chance) / found.facts["n_trials"]
        )
    people = people_by_region(results.table("accuracies"), "accuracy", table.region)
    figure = plots.dot_plot(
        table.region,
        table.accuracy.to_numpy(),
        "accuracy",
        marked,
        table.chance.to_numpy(),
        people=people.to_numpy(),
        threshold=threshold,
    )
    section.pictures.append(
        Picture(
            "accuracy",
            figure,
            "Mean cross-validated, balanced accuracy. Significance is corrected across regions.",
        )
    )
    shown, which = (
        (table[marked], "significant regions")
        if marked is not None and marked.any()
        else (table, "regions")
    )
    section.pictures += on_brain(
        "accuracybrain", pattern_files, shown, "accuracy", f"Mean accuracy in the {which}"
    )
    whole = next((name for name in (WHOLE_BRAIN, ALL_REGIONS) if name in people), None)
    order = (
        (people[whole] if whole else people.mean(axis=1))
        .sort_values(ascending=False, kind="stable")
        .index
    )
    grid = people.loc[order, ranked(shown, "accuracy").region[: plots.MOST_ROWS]].T
    figure = plots.heat_map(
        grid.where(grid > top.chance).to_numpy(),
        grid.index.tolist(),
        grid.columns.tolist(),
        "accuracy",
        vmin=top.chance,
        vmax=max(np.nanmax(grid.to_numpy()), top.chance + 0.01),
    )
    section.pictures.append(
        Picture(
            "participants",
            figure,
            f"Each participant in the {which}, ordered by {whole or 'mean'} accuracy. White is at"
            " or below chance.",
        )
    )
    classes, counts = found.arrays["classes"].tolist(), found.arrays["confusions"]
    figure = plots.heat_map(
        counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
        classes,
        classes,
        "share of trials",
        ("true", "predicted"),
        cmap="Blues",
        vmin=0,
    )
    section.pictures.append(
        Picture(
            "predictions", figure, f"The classifier's confusions{where}, over all participants."
        )
    )
    section.listings.append(Listing("Accuracy", ranked(table, "accuracy")))
    return section
