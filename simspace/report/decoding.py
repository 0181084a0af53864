"""The group page's sections on DEMOSS, classification and selected voxels."""

import math
from collections.abc import Sequence
from itertools import chain
from statistics import NormalDist

import numpy as np
import pandas as pd

from simspace.io import archive
from simspace.io.outcomes import Results
from simspace.model import ConditionPatterns
from simspace.report import brain, plots
from simspace.report.page import Listing, Picture, Section
from simspace.report.wording import best, in_region, p_text, place, ranked, significant, verdict
from simspace.settings import ALL_REGIONS, POOLED_REGIONS, SELECTED, WHOLE_BRAIN, Settings


def demoss_section(results: Results, pattern_files: Sequence[str]) -> Section | None:
    if "demoss.tsv" not in results:
        return None
    found, people, scores = (
        results.findings("decoding"),
        results.table("demoss"),
        results.table("demossgroup"),
    )
    items, region = scores[scores.score == "item"], found.facts["region"]
    top, where = best(items, "accuracy"), place(items, region)
    section = Section("Decoding across people without labels (DEMOSS)")
    section.answer += [
        "Decoding without labels. "
        + verdict(
            items,
            "accuracy",
            "A person's conditions can be named from the others' spaces",
            "Conditions cannot be named above chance",
        ),
        (
            f"DEMOSS names {top.n_correct} of {top.n_scored} conditions{where} ({top.accuracy:.1%};"
            f" chance {top.chance:.1%})."
        ),
    ]
    for row in scores[(scores.region == region) & (scores.score != "item")].itertuples():
        what = (
            "The category is right"
            if row.score == "category"
            else f"The truth is among the top {found.facts['top_k']} labels"
        )
        tested = f"; corrected {p_text(row.p_corrected)}" if row.p_corrected > 0 else ""
        (section.answer if row.score == "category" else section.text).append(
            f"{what} for {row.accuracy:.0%} of conditions{where} (chance {row.chance:.0%}{tested})."
        )
    section.text.append(
        f"The best labellings correlate {top.correlation:.2f} with the template on average, and the"
        f" true ones {top.true_correlation:.2f}. A best value well above the true one means that"
        " the data do not determine the answer; one below it means that the search failed."
    )
    shares = _by_region(
        people.assign(share=people.n_correct / people.n_conditions), "share", items.region
    )
    figure = plots.dot_plot(
        items.region,
        items.accuracy.to_numpy(),
        "DEMOSS accuracy",
        significant(items),
        items.chance.to_numpy(),
        people=shares.to_numpy(),
    )
    section.pictures.append(
        Picture(
            "demoss",
            figure,
            "The share of conditions named correctly. Significance is corrected across regions.",
        )
    )
    section.pictures += _on_brain(
        "demossbrain", pattern_files, items, "DEMOSS accuracy", "Each region's DEMOSS accuracy"
    )
    conditions = found.arrays["conditions"].tolist()
    figure = plots.heat_map(
        found.arrays["confusions"],
        conditions,
        conditions,
        "participants",
        ("true", "decoded"),
        cmap="Blues",
    )
    section.pictures.append(
        Picture("confusions", figure, f"Which label each condition was given{where}.")
    )
    labels = in_region(results.table("assignments"), region)
    labels = labels[labels.condition != labels.decoded]
    section.listings += [
        Listing("Scores", ranked(items, "accuracy")),
        Listing(
            f"Participants{where}",
            people[people.region == region].drop(columns="region").dropna(axis=1, how="all"),
        ),
        Listing(
            f"Mistakes{where}", labels.iloc[:, :7].drop(columns="region").dropna(axis=1, how="all")
        ),
    ]
    return section


def model_match_section(results: Results) -> Section | None:
    if "modelmatchgroup.tsv" not in results:
        return None
    scores = results.table("modelmatchgroup").dropna(subset="accuracy")
    section = Section(
        "Decoding from models", listings=[Listing("Scores", ranked(scores, "accuracy"))]
    )
    for (model, kind), rows in scores[scores.score != "top_k"].groupby(
        ["model", "score"], sort=False
    ):
        top = best(rows, "accuracy")
        tested = f"; corrected {p_text(top.p_corrected)}" if top.p_corrected > 0 else ""
        section.answer.append(
            f"Matching to {model} gets the {kind} right for"
            f" {top.accuracy:.0%}{place(rows, top.region)} (chance {top.chance:.0%}{tested})."
        )
    items = scores[scores.score == "item"]
    if len(items):
        figure = plots.dot_plot(
            items.model + ", " + items.region,
            items.accuracy.to_numpy(),
            "accuracy",
            significant(items),
            items.chance.to_numpy(),
        )
        section.pictures.append(
            Picture(
                "modelmatch",
                figure,
                "Conditions named by matching each participant's space to a model's.",
            )
        )
    return section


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
            f"The {what} cannot be told apart",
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
    threshold = None
    if settings.accuracy_test == "binomial":
        z = -NormalDist().inv_cdf(alpha / table.accuracy.notna().sum())
        threshold = top.chance + z * math.sqrt(
            top.chance * (1 - top.chance) / found.facts["n_trials"]
        )
    people = _by_region(results.table("accuracies"), "accuracy", table.region)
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
    section.pictures += _on_brain(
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


def selection_section(pattern_files: Sequence[str]) -> Section | None:
    people = (archive.load(path, ConditionPatterns, without=("means",)) for path in pattern_files)
    if (first := next(people, None)) is None:
        return None
    space, counts = first.regions.space, np.zeros(first.regions.space.size, int)
    section = Section("Selected voxels")
    section.text.append(
        "Selecting voxels by F groups each person's trials by condition, and favours voxels that"
        " separate them in these very data. DEMOSS on them is therefore not wholly label-free,"
        " though no label passes between people. Classification selected within each training set."
    )
    for own in chain([first], people):
        if not own.regions.space.matches(space):
            section.text.append("The images are not on one grid, so the overlap is not drawn.")
            return section
        counts[own.regions.members()[own.regions.names.index(SELECTED)]] += 1
    if brain.can_draw(first):
        places = np.union1d(first.locations, np.flatnonzero(counts))
        figure = brain.projections(
            space.millimetres(places),
            space.cell,
            np.where(counts[places], counts[places], np.nan),
            "participants",
            1,
        )
        section.pictures.append(
            Picture("overlap", figure, "How many participants selected each voxel.")
        )
    figure, axes = plots.canvas(4.2, 2.3)
    shares = np.bincount(counts, minlength=min(len(pattern_files), 30) + 1)[1:]
    axes.bar(np.arange(1, len(shares) + 1), shares, color=plots.INK)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="participants who selected the voxel", ylabel="voxels")
    section.pictures.append(
        Picture(
            "overlaphistogram",
            figure,
            "Tall bars on the left mean that people's informative voxels lie in different places.",
        )
    )
    return section


def _by_region(table: pd.DataFrame, values: str, regions: pd.Series) -> pd.DataFrame:
    return table.pivot(index="participant_id", columns="region", values=values)[regions.tolist()]


def _on_brain(
    name: str, pattern_files: Sequence[str], table: pd.DataFrame, title: str, caption: str
) -> list[Picture]:
    table = table[~table.region.isin(POOLED_REGIONS)].dropna(subset="accuracy")
    if not pattern_files or not len(table):
        return []
    own = archive.load(pattern_files[0], ConditionPatterns, without=("means",))
    if not brain.can_draw(own):
        return []
    space, values = own.regions.space, brain.by_region(own, dict(zip(table.region, table.accuracy)))
    figure = brain.projections(
        space.millimetres(own.locations), space.cell, values, title, table.chance.min()
    )
    return [
        Picture(
            name,
            figure,
            f"{caption}, as the highest value along each line of sight through {own.participant}'s"
            " brain.",
        )
    ]
