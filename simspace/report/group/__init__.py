"""The group's page."""

import pkgutil
from collections.abc import Mapping, Sequence
from importlib import import_module

from simspace.io import archive
from simspace.io.results import ResultFiles
from simspace.report.events_text import shifts_in_words
from simspace.report.group import sections
from simspace.report.group.caveats import caveats
from simspace.report.group.context import Group, Member
from simspace.report.methods_text import close_methods, open_methods
from simspace.report.page import Page
from simspace.report.regions import RegionBrowser
from simspace.report.verdicts import counted_regions
from simspace.settings import Settings
from simspace.stages.anatomy import read_anatomy
from simspace.stages.featured import check_shown_regions
from simspace.stages.group.isc import IscResult
from simspace.stages.group.stack import StackResult
from simspace.stages.thumbnails import read_thumbnails
from simspace.values import Quality, Stack
from simspace.wording import CONDITIONS_CALLED, counted

_ANALYSES = sorted(
    (
        import_module(f"{sections.__name__}.{module.name}")
        for module in pkgutil.iter_modules(sections.__path__)
    ),
    key=lambda module: module.PLACE,
)


def group_page(
    result_files: Sequence[str],
    settings: Settings,
    *,
    pattern_files: Sequence[str],
    quality_files: Sequence[str],
    members: Mapping[str, Mapping[str, str]],
    notes: Sequence[str],
    warnings: Sequence[str],
) -> Page:
    """`members` has the fields of a `Member` for each participant."""
    results = ResultFiles(result_files)
    stack = results.require(StackResult).stack
    check_shown_regions(settings.show_regions, stack.regions)
    qualities = [archive.load(path, Quality, without=("background",)) for path in quality_files]
    summary = f"{_people(stack, results)}, {_shared(stack)}, {counted_regions(stack.regions)}."
    if shifts := shifts_in_words([own.design for own in qualities if own.design]):
        summary += f" {shifts}"
    page = Page(
        title="Do these people represent things alike?",
        summary=summary,
        is_overview=True,
        regions=RegionBrowser(stack.regions, settings.show_regions),
        notes=[*notes, *stack.notes],
        warnings=list(warnings),
    )
    open_methods(page.methods, settings, qualities, stack.distance, stack.over)
    if settings.unlabelled:
        page.methods.add(
            "Conditions were aligned across participants without labels, by matching to a"
            " consensus."
        )
    group = Group(
        results=results,
        stack=stack,
        settings=settings,
        pattern_files=pattern_files,
        anatomy=read_anatomy(pattern_files, quality_files),
        thumbnails=read_thumbnails(quality_files),
        members={name: Member(**own) for name, own in members.items()},
    )
    for analysis in _ANALYSES:
        analysis.add_to(page, group)
    page.notes += [*_notes_on_participants(qualities), *caveats(stack, qualities, settings)]
    close_methods(page.methods, settings, results)
    return page


def _people(stack: Stack, results: ResultFiles) -> str:
    """Under --movie, someone can be in one analysis and not in another."""
    isc = results.get(IscResult)
    everyone = {*stack.participants, *(isc.summary.participants if isc else ())}
    people = counted(len(everyone), "participant")
    if len(everyone) > len(stack.participants):
        return f"{people} ({len(stack.participants)} in STATIS)"
    return people


def _shared(stack: Stack) -> str:
    if stack.over_time:
        return f"{len(stack.shared)} {CONDITIONS_CALLED[stack.over]}"
    return counted(len(stack.shared), "shared condition")


def _notes_on_participants(qualities: list[Quality]) -> list[str]:
    notes = []
    if dropped := sum(run.dropped for own in qualities if own.design for run in own.design.runs):
        notes.append(
            f"Dropped {counted(dropped, 'trial')} whose response falls outside the usable volumes."
        )
    timings = [own.design.timing for own in qualities if own.design and own.design.timing]
    if mistimed := sum(timing.suggested is not None for timing in timings):
        notes.append(
            f"For {counted(mistimed, 'participant')} the response is not where it is usually"
            " found. See their pages."
        )
    if noted := sum(bool(own.notes) for own in qualities):
        notes.append(f"There are further notes on the pages of {counted(noted, 'participant')}.")
    return notes
