"""The group page's sections on DEMOSS."""

from collections.abc import Sequence

from simspace.io.outcomes import Results
from simspace.report import plots
from simspace.report.by_region import on_brain, people_by_region
from simspace.report.page import Listing, Picture, Section
from simspace.report.wording import best, in_region, p_text, place, ranked, significant, verdict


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
            "There is no evidence that conditions can be named",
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
    shares = people_by_region(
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
    section.pictures += on_brain(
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
