"""Recognising one participant's data from the others'."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from pandas import DataFrame, Series

from simspace.io.results import Image
from simspace.methods.across.comparison import ALIGNED, ANATOMICAL
from simspace.methods.inference import ALPHA
from simspace.plotting.across import plot_across
from simspace.report.group.context import Group, add_by_region
from simspace.report.maps import add_map
from simspace.report.page import Page, Section
from simspace.report.verdicts import (
    leading,
    level_text,
    not_tested,
    place,
    real_rows,
    region_names,
    significant,
    verdict,
)
from simspace.stages.group.across import AcrossResult, AcrossSummary
from simspace.stages.group.across_people import AcrossScheme
from simspace.stages.group.classification import GroupClassificationResult
from simspace.stages.group.demoss import DemossResult
from simspace.wording import counted

PLACE = 37
_DEMOSS_SCORES = {"conditions": "item", "classes": "category"}
_SAME_CHANCE = 0.1
"""Chance levels that differ by less than this share are taken for one."""
_SMALL_CHANCE = 0.01


@dataclass(frozen=True)
class _Words:
    route: str
    title: str


_WORDS = {
    ANATOMICAL: _Words("by anatomy alone", "Accuracy by anatomy"),
    ALIGNED: _Words("after alignment", "Accuracy after alignment"),
}


def add_to(page: Page, group: Group) -> None:
    if not (result := group.results.get(AcrossResult)):
        return
    page.notes += result.summary.notes
    if not (scheme := result.summary.scheme):
        return
    is_movie = scheme.what == "segments"
    section = page.add_section(
        "Matching segments across participants"
        if is_movie
        else "Classification across participants"
    )
    tables = {name: result.across[result.across.alignment == name] for name in _WORDS}
    measured = {name: rows for name, rows in tables.items() if rows.accuracy.notna().any()}
    if measured:
        _show_routes(section, group, result.across, scheme)
    for name, rows in tables.items():
        if name in measured:
            section.answer.append(_verdict(name, rows, scheme))
            add_by_region(
                page,
                section,
                group,
                rows,
                value="accuracy",
                title=_WORDS[name].title,
                name=f"across{name}brain",
                share=True,
            )
        else:
            reason = rows.note.iloc[0]
            section.details.append(f"People were not compared {_WORDS[name].route}: {reason}.")
    if not measured:
        return
    if len(measured) == len(tables):
        _say_which_wins(section, measured[ANATOMICAL], measured[ALIGNED])
    if ALIGNED in measured and not is_movie:
        _qualify_alignment(section, measured[ALIGNED], scheme)
    _show_maps(page, section, group, result.summary)
    _describe(page, group, result.summary, scheme, measured)


def _chance(row: Series) -> str:
    return format(row.chance, ".1%" if row.chance >= _SMALL_CHANCE else ".2%")


def _score(row: Series) -> str:
    return f"accuracy {row.accuracy:.1%}; chance {_chance(row)}"


def _verdict(alignment: str, rows: DataFrame, scheme: AcrossScheme) -> str:
    route, claim = _WORDS[alignment].route, "segments of the movie are matched to other people's"
    if scheme.what != "segments":
        claim = f"{scheme.what} are classified from other people's patterns"
        if alignment == ALIGNED:
            route += " on other items" if scheme.unseen_items else " on other runs"
    if significant(rows) is None:
        top = leading(rows, "accuracy")
        return (
            f"Across people, {route}, accuracy reaches {top.accuracy:.1%}{place(rows, top.region)}"
            f" (chance {_chance(top)}). {not_tested(rows[rows.accuracy.notna()], 'That')}"
        )
    yes = f"{route.capitalize()}, a person's {claim}"
    no = f"{route.capitalize()}, there is no evidence that a person's {claim}"
    return verdict(rows, "accuracy", yes, no, score=_score)


def _say_which_wins(section: Section, anatomical: DataFrame, aligned: DataFrame) -> None:
    """Only where there is something to win: between two guesses, the better one says nothing."""
    both = anatomical.merge(aligned, on="region", suffixes=("", "_aligned"))
    both = both.dropna(subset=["accuracy", "accuracy_aligned"])
    which = "that have both"
    if is_tested := both.p_corrected.notna().any() or both.p_corrected_aligned.notna().any():
        both = both[(both.p_corrected <= ALPHA) | (both.p_corrected_aligned <= ALPHA)]
        which = "where either is significant"
    if both.empty:
        return
    if len(real := real_rows(both)):
        both = real
    wins = both[both.accuracy > both.accuracy_aligned]
    if wins.empty:
        extent = f" in all {len(both)} regions {which}" if len(both) > 1 else ""
        where = extent or place(anatomical, both.region.iloc[0])
        section.details.append(f"Alignment scores at least as high as anatomy{where}.")
        return
    top = leading(wins, "accuracy")
    scores = f"{top.accuracy:.1%} against {top.accuracy_aligned:.1%}"
    where = f"{place(anatomical, top.region)} ({scores})"
    if len(both) > 1:
        names = region_names(wins, "accuracy")
        where = f" in {len(wins)} of the {len(both)} regions {which}: {names}"
    caveat = "" if is_tested else " Without a test, that may be only noise."
    section.answer.append(f"Anatomy alone scores higher than alignment{where}.{caveat}")
    section.text.append(
        "Alignment learns from half of the data, and can lose to anatomy where voxels already "
        "correspond. The difference between the two is not tested."
    )


def _qualify_alignment(section: Section, rows: DataFrame, scheme: AcrossScheme) -> None:
    if scheme.unseen_items:
        section.text.append(
            "The items that are tested enter neither the alignment nor the classes' means, so an "
            "item's identity cannot pass for its class."
        )
        return
    found = significant(rows)
    lines = section.answer if found is not None and found.any() else section.text
    lines.append(
        "Alignment uses that person's own labels, so it can succeed even if people share no "
        "geometry."
    )
    if scheme.what == "classes":
        section.text.append(
            "The same items were trained on and tested, so item identity alone can pass for class."
        )


def _show_routes(section: Section, group: Group, table: DataFrame, scheme: AcrossScheme) -> None:
    caption = "Mean accuracy for the participant who is left out."
    demoss = within = None
    if (decoded := group.results.get(DemossResult)) and len(decoded.group):
        rows = decoded.group[decoded.group.score == _DEMOSS_SCORES.get(scheme.what)]
        if len(rows):
            demoss = rows
            caption += (
                " DEMOSS labels each condition's mean over all runs, and not single patterns."
            )
    own = group.results.get(GroupClassificationResult)
    if own and len(own.accuracy) and _has_same_labels(own.accuracy, table):
        within = own.accuracy
        caption += " Within people, a classifier is trained and tested on the same person."
    draw = partial(plot_across, table, demoss=demoss, within=within)
    section.add_picture("across", draw, caption)


def _has_same_labels(within: DataFrame, across: DataFrame) -> bool:
    """A classifier of other labels has another chance level, and cannot share the figure."""
    return bool(np.isclose(within.chance.median(), across.chance.median(), rtol=_SAME_CHANCE))


def _show_maps(page: Page, section: Section, group: Group, summary: AcrossSummary) -> None:
    for name, own in summary.maps.items():
        words, values = _WORDS[name], own.accuracy
        caption = f"{words.title}, in the searchlight."
        if np.isfinite(own.p_corrected).any():
            values = np.where(own.p_corrected <= ALPHA, values, np.nan)
            extent = "nowhere"
            if n_found := np.isfinite(values).sum():
                extent = f"at {counted(n_found, 'place')} of {len(values):,}"
            section.details.append(
                f"In the searchlight, accuracy {words.route} is significant {extent} (corrected)."
            )
            caption += f" Only places with p ≤ {level_text()}, family-wise, are coloured."
        else:
            caption += " It was not tested, so every place is coloured."
        if summary.n_spheres < len(values):
            caption += f" Each has the result of the nearest of {summary.n_spheres:,} spheres."
        if group.anatomy and np.isfinite(values).any():
            add_map(
                page,
                section,
                group.anatomy,
                Image(summary.space, summary.locations, values, np.nan),
                name=f"desc-across{name}_searchlight",
                title=words.title,
                caption=caption,
            )


def _describe(
    page: Page,
    group: Group,
    summary: AcrossSummary,
    scheme: AcrossScheme,
    measured: dict[str, DataFrame],
) -> None:
    methods, is_movie = page.methods, scheme.what == "segments"
    routes = " and ".join(_WORDS[name].route for name in measured)
    if is_movie:
        methods.add(
            f"Each participant's segments of {scheme.segment_volumes} volumes were matched, by"
            " cosine, among the non-overlapping segments of the others' mean series"
            f" {methods.cite('haxby')}, {routes}."
        )
    else:
        unseen = ", leaving out the items that were tested" if scheme.unseen_items else ""
        methods.add(
            "Each participant's centred patterns were assigned, by cosine, to the nearest of the"
            f" other participants' means of the {scheme.what}{unseen}, {routes}."
        )
    if ALIGNED in measured:
        data = "" if is_movie else "the conditions' means in "
        part = "the run" if scheme.one_run else "the runs"
        methods.add(
            f"The alignment was STATIS {methods.cite('lavit')} of whitened cross-products, fitted"
            f" to {data}one half of {part} and tested on the other, in both directions; the test"
            " data had no say in its size and shrinkage."
        )
        if scheme.one_run:
            methods.add("Slow components were removed from the half that was tested.")
    if any(significant(rows) is not None for rows in measured.values()):
        null = "circular shifts of time" if is_movie else "flips of participants' signs"
        if scheme.one_run and ALIGNED in measured:
            null += " and, after alignment, a control in which people started at different times"
        if scheme.unseen_items:
            null += ", and against permutations of the items' classes"
        methods.add(f"Recognition across people was tested against {null}.")
    if summary.maps:
        spheres = "every sphere"
        if summary.n_spheres < len(summary.locations):
            spheres = f"{summary.n_spheres:,} spheres that together covered the voxels"
        methods.add(
            f"This was repeated in {spheres} of a searchlight of {group.settings.searchlight:g} mm"
            " radius."
        )
