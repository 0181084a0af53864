"""Deciding what the `simspace` command will compute, and which published results it will use."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from simspace.dataset.atlases import atlas_file, atlas_path, is_atlas_name
from simspace.dataset.study import Study, derivatives_folder
from simspace.errors import (
    MissingInputError,
    NothingMatchedError,
    SimspaceError,
    UsageError,
    combined,
)
from simspace.io.derivatives import check_output_folder
from simspace.io.files import existing
from simspace.io.ownership import check_replaceable
from simspace.io.participants import ID_COLUMNS
from simspace.io.publications import Publication
from simspace.io.tables import read_sheet
from simspace.progress import LOG
from simspace.running.absence import Whereabouts, publications_by_participant
from simspace.running.jobs import Job
from simspace.running.loading import importing
from simspace.running.memory import GroupSize, participant_need
from simspace.running.reuse import Reuse, find_reusable
from simspace.running.shares import Resources, Share, participants_share
from simspace.running.survey import Survey, find_jobs, inspect
from simspace.settings import POOLED_REGIONS, Settings
from simspace.wording import listing, near_names

if TYPE_CHECKING:
    from simspace.stages.workload import Workload

_MOST_EXCLUSIONS_SHOWN = 3


@dataclass(frozen=True)
class Order:
    """What the user asked for."""

    root: Path
    output: Path
    settings: Settings
    with_group: bool
    stated: Collection[str] = ()
    """The settings that were typed as flags."""


@dataclass(frozen=True)
class Agenda:
    order: Order
    """With its settings completed for this dataset."""
    used: Settings
    """The same settings, with named atlases as files, and any defaults of reused results."""
    survey: Survey
    stale: list[str]
    """The participants to compute."""
    reuse: Reuse

    @property
    def jobs(self) -> list[Job]:
        """The participants' that must be run, from images or from published patterns."""
        again = [each.job for each in self.reuse.reanalyses.values()]
        return [*(self.survey.jobs[who] for who in self.stale), *again]

    def require_participants(self) -> None:
        if self.survey.jobs or self.reuse.results:
            return
        if self.survey.failures:
            raise combined(list(self.survey.failures.values()))
        if self.survey.excluded:
            raise combined(list(self.survey.excluded.values())[:_MOST_EXCLUSIONS_SHOWN])
        raise NothingMatchedError(f"{self.order.root} has no sub-* folders with runs.")

    @property
    def workloads(self) -> list["Workload"]:
        """Of everyone who was inspected: before computing, those who need it."""
        previews = [self.survey.previews[who] for who in self.stale]
        previews += [each.preview for each in self.reuse.reanalyses.values()]
        return [seen.work for seen in previews]

    @property
    def group_size(self) -> GroupSize:
        """Those who were not inspected are taken to be like the others."""
        people = self.workloads
        n_others = len(self.survey.jobs | self.reuse.results) - len(people)
        return GroupSize.expected(people + people[:1] * n_others, self.used)

    def share(self, resources: Resources) -> Share:
        needs = [participant_need(work, self.used) for work in self.workloads]
        return participants_share(needs, resources)


def make_agenda(order: Order, cores: int, *, computing: bool, writing: bool) -> Agenda:
    """Unless `computing` follows, everyone is inspected, even those who are up to date."""
    order = replace(order, settings=_with_participants_file(order.settings, order.root))
    check_group_files(order.settings)
    check_nuisance(order.settings, order.root / "participants.tsv")
    check_output_folder(order.output, [order.root])
    whereabouts = Whereabouts(order.root, order.settings)
    found = publications_by_participant(order.output, order.settings)
    # Someone who has been taken out of the dataset must not return from old outputs.
    published = {who: found[who] for who in whereabouts.members(list(found))}
    absent = [who for who in published if not whereabouts.has_images(who)]
    removed = [] if order.settings.participant_label else whereabouts.left_behind()
    wanted = order.settings.wanted_participants or set(whereabouts.people())
    others = sorted(wanted - {*absent, *removed})

    if absent and not any(map(whereabouts.has_images, others)):
        survey, stale = _survey_without_images(order, absent, others), []
    else:
        order = _with_derivatives(order)
        imports = importing(order.settings) if computing else None
        keeping = nullcontext(order.output / "atlases")
        with keeping if writing else tempfile.TemporaryDirectory() as atlases:
            # If everyone has results, there may be nothing to compute, and no use for libraries.
            meanwhile = None if published.keys() >= set(others) else imports
            survey = _survey(order, absent, removed, Path(atlases), cores, meanwhile)
            stale = [who for who, job in survey.jobs.items() if not computing or not job.is_done()]
            inspect(survey, stale, cores, imports, reading_betas=not computing)
        stale = [who for who in stale if who in survey.jobs]

    used = _with_atlas_files(order)
    reuse = _reuse(replace(order, settings=used), survey, published, absent, whereabouts)
    _require_one_task_and_space(survey, reuse)
    if order.settings.cross_column and not reuse.results:
        _require_two_levels(survey, order.settings)
    _check_room(order, survey, stale, reuse)
    if order.with_group and (gone := sorted(found.keys() - published.keys() - survey.jobs.keys())):
        LOG.info("Note: Not in the dataset, so their results are not used: %s.", listing(gone))
    previews = survey.previews | {who: each.preview for who, each in reuse.reanalyses.items()}
    if previews and order.with_group:
        from simspace.stages.featured import check_shown_regions
        from simspace.stages.preflight import check_audience, check_group_inputs

        check_group_inputs(previews, order.settings)
        if previews.keys() >= {*survey.jobs, *reuse.results}:  # others may have further regions
            names = dict.fromkeys(name for seen in previews.values() for name in seen.regions)
            check_shown_regions(order.settings.show_regions, [*names, *POOLED_REGIONS])
        # Those who are up to date, or elsewhere, may be the ones who share a run.
        if order.settings.movie and previews.keys() >= {*survey.jobs, *reuse.results}:
            notes = check_audience(previews, order.settings)
            for note in () if computing else notes:  # the group's answer has them
                LOG.info("Note: %s", note)
    return Agenda(order, reuse.settings_for_group(used, survey.jobs), survey, stale, reuse)


def check_group_files(settings: Settings) -> None:
    for path in (settings.classes, settings.participants_file, *settings.model):
        if path:
            existing(path)


def check_nuisance(settings: Settings, usual_table: Path | None) -> None:
    """At any level, as the name is easily taken for --nuisance-events."""
    table = Path(settings.participants_file) if settings.participants_file else usual_table
    if not settings.nuisance:
        return
    sheet = read_sheet(table, ID_COLUMNS) if table and table.is_file() else None
    for name in settings.nuisance:
        if sheet is None or not sheet.has(name):
            offer = near_names(name, sheet.header) if sheet else "There is no such table."
            raise UsageError(
                f"--nuisance {name!r} is not a column of {table or 'the participants table'}. "
                f"{offer} To model events without analysing them, use --nuisance-events."
            )
    if not settings.group_column and not settings.covariate:
        LOG.info("Note: --nuisance has no effect without --group-column or --covariate.")


def _with_participants_file(settings: Settings, root: Path) -> Settings:
    if not settings.participants_file and (settings.group_column or settings.covariate):
        return replace(settings, participants_file=str(root / "participants.tsv"))
    return settings


def _with_derivatives(order: Order) -> Order:
    folders = tuple(derivatives_folder(given, order.root) for given in order.settings.derivatives)
    check_output_folder(order.output, [Path(folder) for folder in folders])
    return replace(order, settings=replace(order.settings, derivatives=folders))


def _with_atlas_files(order: Order) -> Settings:
    folder = order.output / "atlases"
    files = [str(atlas_path(a, folder)) if is_atlas_name(a) else a for a in order.settings.atlas]
    return replace(order.settings, atlas=tuple(files))


def _check_room(order: Order, survey: Survey, stale: list[str], reuse: Reuse) -> None:
    """Publishing checks this too, but only after the work."""
    to_write = [survey.jobs[who].publication for who in stale]
    to_write += [each.job.publication for each in reuse.reanalyses.values()]
    if order.with_group:
        to_write += {source.publication.group for source in (survey.jobs | reuse.results).values()}
    check_replaceable(path for publication in to_write for path in publication.unlisted_files())


def _survey_without_images(order: Order, absent: list[str], without_results: list[str]) -> Survey:
    """Nothing can be computed, so the files that only computing needs may be missing too."""
    settings = order.settings
    chosen = Settings(
        exclude_runs=settings.exclude_runs, participant_label=settings.participant_label
    )
    Study(order.root, chosen).check_exclusions([*absent, *without_results])
    survey = Survey()
    for who in without_results:
        reason = NothingMatchedError(f"{who} has neither images here nor published results.")
        _leave_out(survey, order, who, reason)
    return survey


def _survey(
    order: Order,
    absent: list[str],
    removed: list[str],
    atlases: Path,
    cores: int,
    imports: Iterator[object] | None,
) -> Survey:
    """Find the files of all but the absent and the removed."""
    settings = order.settings
    if settings.atlas_labels:
        existing(settings.atlas_labels)
    atlas = tuple(atlas_file(given, atlases) for given in settings.atlas)
    labels = tuple(sorted(settings.wanted_participants - set(absent)))
    study = Study(order.root, replace(settings, atlas=atlas, participant_label=labels))
    study.check_exclusions(absent)
    present = sorted(set(study.participants()) - {*absent, *removed})
    everyone = sorted({*study.everyone(), *absent})
    survey = find_jobs(study, order.output, present, everyone, cores, imports)
    for who in removed:
        survey.excluded[who] = NothingMatchedError(
            f"{who} has preprocessed images, but no folder in the dataset. To analyse them, "
            "restore the folder or name them with --participant-label."
        )
    return survey


def _reuse(
    order: Order,
    survey: Survey,
    published: dict[str, list[Publication]],
    absent: list[str],
    whereabouts: Whereabouts,
) -> Reuse:
    """Move those whose results can stand in for their images out of the survey."""
    if not order.with_group:
        for who in absent:
            reason = MissingInputError(
                f"The images of {who} are not here. Fetch them, with `datalad get` if they are "
                f"links, or run the group level, which uses the results in {order.output}."
            )
            _leave_out(survey, order, who, reason)
        return Reuse()
    # Some who have images lack the ones that are needed.
    errors = {who: e for who, e in (survey.failures | survey.excluded).items() if who in published}
    dropped = [
        who
        for who, error in errors.items()
        if isinstance(error, MissingInputError) and whereabouts.lacks_some(who)
    ]
    unmatched = [who for who, error in errors.items() if isinstance(error, NothingMatchedError)]
    candidates = {who: published[who] for who in sorted([*absent, *dropped, *unmatched])}
    reuse = find_reusable(candidates, order.settings, order.stated, whereabouts.sources)
    for who in unmatched:  # results of other runs do not show that the wanted ones ever existed
        reuse.objections.pop(who, None)
    reuse.raise_objections()
    for who in reuse.results:
        survey.forget(who)
    for who in sorted(reuse.unmatched.keys() & absent):
        _leave_out(survey, order, who, reuse.unmatched[who])
    return reuse


def _leave_out(survey: Survey, order: Order, participant: str, reason: SimspaceError) -> None:
    """That is a failure only if the participant was asked for by name."""
    where = survey.failures if order.settings.participant_label else survey.excluded
    where[participant] = reason


def _require_two_levels(survey: Survey, settings: Settings) -> None:
    """A job for a few participants may have only those who lack a level."""
    seen = [survey.previews.get(who) for who in survey.jobs]
    if not seen or any(own is None or len(own.levels) > 1 for own in seen):
        return
    takes_one_tasks_name = settings.cross_column == "task" and not settings.task
    if settings.participant_label and not takes_one_tasks_name:
        return
    levels = listing(sorted({level for own in seen if own for level in own.levels}))
    raise UsageError(
        f"--cross-column {settings.cross_column} needs two levels in a participant, but nobody has "
        f"more than one ({levels}). Check the name, and any --trials, --task or --session-label; "
        "to analyse someone who lacks a task, name every task with --task."
    )


def _require_one_task_and_space(survey: Survey, reuse: Reuse) -> None:
    kinds = Counter(
        (source.publication.task, source.manifest["space"])
        for source in (survey.jobs | reuse.results).values()
    )
    if len(kinds) > 1:
        listed = "; ".join(
            f"{n} with task {task} in space {space or 'none'}" for (task, space), n in kinds.items()
        )
        raise UsageError(
            f"Participants differ: {listed}. Choose with --task, --space or --participant-label."
        )
