"""The steps of the `simspace` command."""

import argparse
import os
import shutil
import tempfile
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path

from simspace.cli.arguments import Resources, resolve_resources, resolve_settings
from simspace.cli.console import LOG
from simspace.cli.execution import Share, build_graph, compile_classifier, load_libraries, run_jobs
from simspace.cli.jobs import Job, group_job, recipe_of, report_job
from simspace.cli.processes import meanwhile
from simspace.cli.slurm import write_slurm_jobs
from simspace.cli.survey import Survey, describe, find_jobs, inspect, share_resources
from simspace.dataset.atlases import fetch_atlas, is_atlas_name
from simspace.dataset.study import Study, derivatives_folder
from simspace.errors import MissingInputError, NothingMatchedError, SimspaceError, combined
from simspace.io.derivatives import GROUP, Publication, check_output_folder, start_output_folder
from simspace.io.files import existing
from simspace.settings import Settings


def run_levels(args: argparse.Namespace) -> int:
    root, output = Path(args.bids_dir).absolute(), Path(args.output_dir).absolute()
    settings, resources = resolve_settings(args), resolve_resources(args, output)
    make_room_for_fonts(resources)
    with_group = args.analysis_level == GROUP
    if args.reports_only:
        return _remake_reports(output, settings, resources, with_group)
    settings = _completed(settings, root)
    check_output_folder(output, [root, *map(Path, settings.derivatives)])
    with (
        tempfile.TemporaryDirectory()
        if args.dry_run
        else nullcontext(output / "atlases") as atlases
    ):
        named = tuple(
            fetch_atlas(a, Path(atlases)) if is_atlas_name(a) else a for a in settings.atlas
        )
        study = Study(root, replace(settings, atlas=named))
        survey = find_jobs(study, output)
        published = (
            _published_elsewhere(study.settings, output) if with_group and not survey.files else []
        )
        planning = args.dry_run or args.write_slurm
        stale = [who for who, job in survey.jobs.items() if planning or not job.is_done()]
        computing = bool(stale) and not planning and resources.cores > 1
        with meanwhile(compile_classifier, computing and not settings.no_classification):
            inspect(survey, stale, resources.cores)
            if computing:
                load_libraries()
    if survey.previews and with_group:
        from simspace.stages.preflight import check_group_inputs

        check_group_inputs(survey.previews, settings)
    if args.dry_run:
        print(describe(survey))
    if not survey.jobs and not published:
        nobody = NothingMatchedError(f"{root} has no sub-* folders with runs.")
        raise combined([*survey.failures.values()] or [*survey.excluded.values()][:3] or [nobody])
    stale = [who for who in stale if who in survey.jobs]
    share = share_resources([survey.previews[who] for who in stale], resources)
    if planning:
        _raise_failures(survey)
        if not args.dry_run:
            script = write_slurm_jobs(
                Path(args.write_slurm).absolute(),
                root,
                output,
                settings,
                list(survey.jobs),
                resources,
                share,
            )
            print(f"Submit the jobs with: {script}")
        return 0
    start_output_folder(output, asdict(settings))
    if published:
        survey = Survey()
        notes = ["The images are not here, so the published results were used unchecked."]
    else:
        notes = [f"Not analysed: {reason}" for reason in survey.excluded.values()]
        _run_participants(survey, stale, resources, share, notes)
        published = [job.publication for job in survey.jobs.values()]
    shown = list(survey.jobs.values())
    if with_group and published:
        warnings = [
            f"{who} is missing from these results. {error}"
            for who, error in survey.failures.items()
        ]
        shown = [group_job(published, study.settings, notes, warnings)]
        run_group(shown[0], resources)
    if args.write_graph:
        _draw([*list(survey.jobs.values())[:1], *shown[:1]], output / "logs")
    print_answers(shown)
    _raise_failures(survey)
    return 0


def run_group(job: Job, resources: Resources) -> None:
    if not job.is_done():
        LOG.info("Group level")
        paths = (job.inputs or {}).get("similarity_files", [])
        memory = 2**30 + 16 * sum(Path(path).stat().st_size for path in paths)
        share = Share(1, resources.threads or (1 if resources.plugin else resources.cores), memory)
        if failures := run_jobs([job], resources, share):
            raise failures[job.owner]


def print_answers(jobs: list[Job]) -> None:
    for job in jobs:
        print(
            "\n".join(["", *job.publication.record()["answer"], f"Report: {job.publication.page}"])
        )


def make_room_for_fonts(resources: Resources) -> None:
    """Matplotlib needs a folder to write to, and a container may have no home and no /tmp."""
    if not os.access(os.environ.get("HOME", ""), os.W_OK):
        os.environ.setdefault("MPLCONFIGDIR", str(resources.work / "matplotlib"))


def check_files(settings: Settings) -> None:
    """Files that every participant, or the group, will need."""
    for path in (
        settings.atlas_labels,
        settings.classes,
        settings.participants_file,
        *settings.model,
    ):
        if path:
            existing(path)


def _completed(settings: Settings, root: Path) -> Settings:
    """Fill in what depends on where the dataset is."""
    table = settings.participants_file
    if not table and (settings.group_column or settings.covariate):
        table = str(root / "participants.tsv")
    folders = tuple(derivatives_folder(given, root) for given in settings.derivatives)
    settings = replace(settings, derivatives=folders, participants_file=table)
    check_files(settings)
    return settings


def _run_participants(
    survey: Survey, stale: list[str], resources: Resources, share: Share, notes: list[str]
) -> None:
    found = [
        note for who in stale for note in (*survey.files[who].notes, *survey.previews[who].notes)
    ]
    for note in dict.fromkeys(notes + found):
        LOG.info("Note: %s", note)
    if survey.failures:
        LOG.error(
            "Cannot analyse %s:\n%s",
            ", ".join(survey.failures),
            combined([*survey.failures.values()]),
        )
    LOG.info(
        "%d participant(s) to compute, %d up to date", len(stale), len(survey.jobs) - len(stale)
    )
    for who, error in run_jobs([survey.jobs[who] for who in stale], resources, share).items():
        survey.fail(who, error)


def _raise_failures(survey: Survey) -> None:
    if survey.failures:
        error = combined([*survey.failures.values()])
        raise type(error)(f"No results for {', '.join(survey.failures)}.\n{error}")


def _wanted(publications: list[Publication], settings: Settings) -> list[Publication]:
    labels = settings.wanted_participants
    latest = {p.owner: p for p in publications if p.record() and (not labels or p.owner in labels)}
    return [latest[owner] for owner in sorted(latest)]


def _published_elsewhere(settings: Settings, output: Path) -> list[Publication]:
    """The participants' results, for a group level on a machine that has none of the images."""
    found, recipe = Publication.found_in(output, "sub-*"), recipe_of(settings)
    usable = _wanted([p for p in found if p.record().get("recipe") == recipe], settings)
    odd = {p.owner for p in _wanted(found, settings)} - {p.owner for p in usable}
    if usable and odd:
        raise MissingInputError(
            f"The results of {', '.join(sorted(odd))} were made with other settings, and their "
            "images are not here. Run them again, or leave them out with --participant-label."
        )
    return usable


def _remake_reports(
    output: Path, settings: Settings, resources: Resources, with_group: bool
) -> int:
    found = _wanted(Publication.found_in(output, "sub-*"), settings)
    found += [p for p in Publication.found_in(output, GROUP) if p.record()][-1:] * with_group
    if not found:
        raise MissingInputError(f"{output} has no finished results. Run without --reports-only.")
    jobs = [report_job(publication) for publication in found]
    failures: dict[str, SimspaceError] = run_jobs(
        jobs, replace(resources, plugin=None), Share(resources.cores, 1, 2**30)
    )
    if failures:
        raise combined([*failures.values()])
    print_answers(jobs[-1:] if with_group else jobs)
    return 0


def _draw(jobs: list[Job], folder: Path) -> None:
    """Graphviz source, and a picture if Graphviz is installed."""
    for job in jobs:
        name = folder / f"graph-{GROUP if job.owner == GROUP else 'participant'}.dot"
        graph = build_graph(job, Share(1, 1, 0))
        graph.base_dir = str(folder)
        LOG.info(
            "Graph: %s",
            graph.write_graph(str(name), "colored", "svg" if shutil.which("dot") else "dot"),
        )
