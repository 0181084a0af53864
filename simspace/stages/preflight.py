"""Everything that can be checked before heavy work: for refusals, dry runs and memory planning."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError, Problems, UsageError
from simspace.io.files import entity
from simspace.io.movies import MovieRun
from simspace.io.participants import read_classes
from simspace.io.series import Series
from simspace.limits import MAX_CONDITIONS
from simspace.methods.cross.design import Crossing
from simspace.settings import Settings
from simspace.stages.group.audience import notes_on_grids
from simspace.stages.group.averaging import check_stack_size
from simspace.stages.group.grids import on_commonest_grid
from simspace.stages.group.variables import read_variables
from simspace.stages.movie_clock import common_clock
from simspace.stages.movie_spaces import moments_of
from simspace.stages.participant.betas import (
    check_betas,
    count_rows,
    levels_of,
    listed_betas,
    notes_on_betas,
    runs_of,
    voxels_of_betas,
)
from simspace.stages.participant.copies import check_starts_differ
from simspace.stages.participant.estimators import ESTIMATORS
from simspace.stages.participant.levels import notes_on_levels
from simspace.stages.participant.measure import choose_measure
from simspace.stages.participant.movie_runs import notes_on_runs, plan_runs
from simspace.stages.participant.patterns import noise_samples_per_run
from simspace.stages.participant.regions import define_regions
from simspace.stages.participant.repeats import classified_rows, entering
from simspace.stages.participant.runs import ModelledRun, descriptions_of, model_runs, notes_on
from simspace.stages.participant.voxels import analysed_voxels
from simspace.stages.workload import Workload, reading_of
from simspace.values import (
    Efficiency,
    ParticipantFiles,
    Regions,
    RunSummary,
    Space,
    TrialPatterns,
    Voxels,
)


@dataclass(frozen=True)
class Preview:
    """What a participant's analysis will cover."""

    runs: list[RunSummary]
    """Empty for betas."""
    counts: dict[str, int]
    regions: dict[str, str]
    """Each region's size, or why it is empty."""
    efficiency: Efficiency | None
    notes: list[str]
    work: Workload
    levels: dict[str, int] = field(default_factory=dict)
    """Under --cross-column, the runs that each level is in."""
    movie_runs: tuple[MovieRun, ...] = ()
    space: Space = field(default_factory=Space)
    """Of a movie, which people must share to be compared voxel by voxel."""


def preview(files: ParticipantFiles, settings: Settings, reading_betas: bool = False) -> Preview:
    """Raises every problem in the headers, the tables and the regions at once.

    Reading betas is most of importing them, so it is worth it only if no import follows.
    """
    if settings.movie:
        return _movie_preview(files, settings)
    problems = Problems()
    models, class_column = None, settings.class_column or ""
    classes: dict[str, str] | None
    runs: list[ModelledRun] = []
    with problems.collect():
        if settings.betas:
            by_file = listed_betas(settings.betas, files.participant, settings)
            betas = [beta for rows in by_file.values() for beta in rows]
            conditions = trials = np.array([beta.condition for beta in betas])
            run_of, levels = runs_of(betas)[0], levels_of(betas, settings)
            sessions: set[str | None] = {beta.session for beta in betas}
            classes = {b.condition: b.columns.get(class_column, b.condition) for b in betas}
        else:
            models = model_runs(files.runs, settings)
            runs = models.runs
            conditions = np.concatenate([run.model.conditions for run in runs])
            trials = np.concatenate([run.timeline.trials.conditions for run in runs])
            run_of = np.repeat(range(len(runs)), [len(run.model.conditions) for run in runs])
            levels = np.concatenate([run.model.levels for run in runs])
            sessions = {entity(run.timeline.run.bold[0], "ses") for run in runs}
            classes = descriptions_of([r.timeline for r in runs], settings).get(class_column, {})
        classes = _classes(conditions, classes if class_column else None, settings)
        work, on_matrices = _checked_work(files.participant, conditions, run_of, classes, settings)
    with problems.collect():
        regions = _regions(files, settings)
    problems.raise_any()

    if models:
        first = runs[0].timeline
        volume = Series(first.run.bold).volume(int(first.kept.argmax()))
        ESTIMATORS[settings.estimator].check_image(volume, files.reference[0])
        notes = notes_on(models, settings)
        voxels = _voxels(files, regions, volume, settings)
    else:
        table = str(settings.betas)
        notes = notes_on_betas(table, files.participant, count_rows(by_file))
        voxels = voxels_of_betas(by_file, regions, settings)
        if reading_betas:
            check_betas(by_file, voxels.locations, table)
    notes += on_matrices
    design = None
    if settings.cross_column:
        labels = np.array([classes[c] for c in conditions]) if classes else conditions
        design = Crossing(conditions, labels, levels, run_of)
        notes += notes_on_levels(files.participant, design)
    locations = voxels.locations
    check_starts_differ([run.timeline.run for run in runs], locations)

    n_noise = noise_samples_per_run(len(runs), settings)
    streamed = max((len(r.model.operator) + len(r.model.conditions) for r in runs), default=0)
    n_volumes = sum(len(run.timeline.times) for run in runs) or len(conditions)
    work = replace(
        work.in_voxels(regions, locations, settings.searchlight),
        n_noise=n_noise * len(runs),
        n_sessions=len(sessions),
        reading=reading_of(files.reference, len(runs), n_volumes, streamed + n_noise),
    )
    return Preview(
        runs=[run.summary() for run in runs],
        counts=dict(sorted(Counter(trials.tolist()).items())),
        regions=_sizes(regions, work),
        efficiency=models.efficiency if models else None,
        notes=[*notes, *voxels.notes],
        work=work,
        levels=design.run_counts if design else {},
    )


def _classes(
    conditions: NDArray, in_column: dict[str, str] | None, settings: Settings
) -> dict[str, str] | None:
    """Those of --classes, if this level of the analysis will use them; or of --class-column."""
    names = np.unique(conditions)
    is_used = not settings.no_classification or settings.cross_column or len(names) > MAX_CONDITIONS
    if settings.classes and is_used:
        return read_classes(settings.classes, settings.class_column, names)
    return in_column


def _movie_preview(files: ParticipantFiles, settings: Settings) -> Preview:
    problems = Problems()
    with problems.collect():
        planned = plan_runs(files.runs, settings)
    with problems.collect():
        regions = _regions(files, settings)
    problems.raise_any()
    volume = Series(files.reference).volume(int(planned[0].scan.kept.argmax()))
    voxels = _voxels(files, regions, volume, settings)
    runs, summaries = [run.clock(settings) for run in planned], [run.summary() for run in planned]
    counts = sum((Counter(run.counts) for run in summaries), Counter[str]())
    lengths = [run.volumes for run in summaries]
    moments = tuple(moments_of(files.participant, runs))
    work = Workload(
        n_patterns=len(moments),
        n_runs=len(runs),
        conditions=moments,
        n_entering=len(moments),
        reading=reading_of(files.reference, len(runs), sum(lengths), max(lengths)),
    ).in_voxels(regions, voxels.locations, settings.searchlight)
    return Preview(
        runs=summaries,
        counts=dict(sorted(counts.items())),
        regions=_sizes(regions, work),
        efficiency=None,
        notes=[*notes_on_runs(planned), *voxels.notes],
        work=work,
        movie_runs=tuple(runs),
        space=regions.space,
    )


def _voxels(
    files: ParticipantFiles, regions: Regions, volume: NDArray, settings: Settings
) -> Voxels:
    masks = [run.brain_mask for run in files.runs if run.brain_mask]
    return analysed_voxels(regions, volume, masks, settings)


def _regions(files: ParticipantFiles, settings: Settings) -> Regions:
    regions = define_regions(files.reference, files.grey_matter, settings)
    if settings.searchlight and not regions.space.has_meshes:
        raise DataError(
            f"A searchlight on {files.reference[0]} needs its mesh. Give --surface-mesh."
        )
    return regions


def check_audience(previews: dict[str, Preview], settings: Settings) -> list[str]:
    """Refuse runs of a movie that cannot be matched, and give the group's notes on the others."""
    if (settings.model or settings.model_column) and not any(s.counts for s in previews.values()):
        raise UsageError(
            "Under --movie, models describe scenes, but no run has any. List the scenes in "
            "events.tsv files, or leave out --model and --model-column."
        )
    clock = common_clock({who: seen.movie_runs for who, seen in previews.items()})
    alike = on_commonest_grid([previews[who].space for who in clock.participants])
    others = [who for i, who in enumerate(clock.participants) if i not in alike]
    return [*clock.notes, *notes_on_grids(others)]


def check_group_inputs(previews: dict[str, Preview], settings: Settings) -> None:
    """Read the models and the participants table now, not after every participant has run."""
    problems = Problems()
    each = [
        set(seen.counts if settings.movie else seen.work.conditions) for seen in previews.values()
    ]
    shared = sorted(set.intersection(*each))
    with problems.collect():
        n_regions = 1 + max(len(seen.regions) for seen in previews.values())
        check_stack_size(len(previews), n_regions, len(set.union(*each)))
    with problems.collect():
        read_variables(list(previews), settings)
    if settings.model and len(shared) > 2 and not settings.unlabelled:
        from simspace.stages.model_matrices import read_models

        with problems.collect():
            read_models(settings, {}, shared)
    problems.raise_any()


def preview_of_patterns(found: TrialPatterns, regions: Regions, settings: Settings) -> Preview:
    """Of published patterns, whose large arrays need not have been read."""
    in_column = found.descriptions.get(settings.class_column or "")
    classes = _classes(found.conditions, in_column, settings)
    work, notes = _checked_work(found.participant, found.conditions, found.runs, classes, settings)
    if settings.searchlight and not regions.space.has_meshes:
        raise DataError("A searchlight needs a mesh, and the patterns were published without one.")
    locations, n_runs = found.voxels.locations, len(found.sessions)
    n_noise = n_runs * noise_samples_per_run(n_runs, settings) if found.estimation else 0
    work = replace(work.in_voxels(regions, locations, settings.searchlight), n_noise=n_noise)
    return Preview(
        runs=[],
        counts=dict(sorted(Counter(found.conditions.tolist()).items())),
        regions=_sizes(regions, work),
        efficiency=None,
        notes=notes,
        work=work,
    )


def _checked_work(
    who: str,
    conditions: NDArray,
    runs: NDArray,
    classes: dict[str, str] | None,
    settings: Settings,
) -> tuple[Workload, list[str]]:
    """The design's sizes, and notes on its matrices."""
    names = np.unique(conditions)
    if settings.cross_column and len(names) > MAX_CONDITIONS:
        raise DataError(
            f"{who} has {len(names)} conditions; the limit under --cross-column is "
            f"{MAX_CONDITIONS}. Choose some with --trials."
        )
    own = entering(who, conditions, runs, classes, settings)
    measure = choose_measure(who, own.conditions, runs[own.rows], settings.distance)
    labels = conditions[:0]
    if not settings.no_classification:
        labels = conditions[classified_rows(who, conditions, runs, has_classes=bool(classes))]
    work = Workload(
        n_patterns=len(conditions),
        n_runs=len(np.unique(runs)),
        conditions=tuple(np.unique(own.conditions[measure.trials]).tolist()),
        n_entering=len(measure.trials),
        n_classified=len(labels),
        n_classes=len({classes[label] for label in labels} if classes else set(labels)),
    )
    return work, [*own.notes, *measure.notes]


def _sizes(regions: Regions, work: Workload) -> dict[str, str]:
    return {
        name: reason or f"{size} voxels"
        for name, size, reason in zip(regions.names, work.region_sizes, regions.reasons)
    }
