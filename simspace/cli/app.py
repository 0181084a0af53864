"""The `simspace` command. Only the parser loads here, so that --help answers at once."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simspace.cli.arguments import Parser, resolve_settings, stated_settings
from simspace.cli.console import print_answers, run_command
from simspace.errors import UnknownLevelError
from simspace.settings import OPTIONS

LEVELS = ("participant", "group")
_LEVELS_IN_SPEC = {"subject": "participant", "dataset": "group"}
"""The BIDS execution specification's names for them."""


class _PrintDescriptor(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from simspace.cli.boutiques import descriptor

        print(descriptor(parser, list(_LEVELS_IN_SPEC)))
        parser.exit()


def build_parser() -> Parser:
    parser = Parser(
        "simspace", "Do different people represent things alike, and where in the brain?"
    )
    parser.add_argument("bids_dir", metavar="BIDS_DIR", help="the BIDS dataset")
    parser.add_argument("output_dir", metavar="OUTPUT_DIR", help="where results and reports go")
    parser.add_argument(
        "analysis_level",
        metavar="{participant,group}",
        help="group first computes any participant that is missing or out of date",
    )
    parser.add_settings(OPTIONS)
    group = parser.add_execution()
    group.add_argument(
        "--use-plugin",
        metavar="FILE",
        help="a Nipype plugin, such as SLURM, SGE, PBS or LSF, or a YAML file with plugin and "
        "plugin_args",
    )
    group.add_argument(
        "--dry-run",
        action="store_true",
        help="print what would be analysed, its time and memory, and every problem; write nothing",
    )
    group.add_argument(
        "--reports-only", action="store_true", help="remake the reports from the published results"
    )
    group.add_argument(
        "--write-graph", action="store_true", help="draw the Nipype graphs into the logs folder"
    )
    group.add_argument(
        "--write-slurm",
        metavar="DIR",
        help="write a job array and a dependent group job here, in place of running",
    )
    group.add_argument(
        "--bids-exec-spec", action=_PrintDescriptor, nargs=0, help="print the Boutiques descriptor"
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(build_parser().parse(argv)))


def _run(args: argparse.Namespace) -> int:
    level = _LEVELS_IN_SPEC.get(args.analysis_level, args.analysis_level)
    if level not in LEVELS:
        raise UnknownLevelError(
            f"The level must be participant or group, not {args.analysis_level!r}."
        )
    from simspace.cli.dry_run import describe, describe_cost
    from simspace.cli.resources import resolve_resources
    from simspace.progress import Step
    from simspace.running.levels import compute, remake_reports
    from simspace.running.loading import make_room_for_fonts
    from simspace.running.memory import group_need
    from simspace.running.planning import Order, make_agenda
    from simspace.running.shares import group_share
    from simspace.running.slurm_scripts import write_slurm_scripts

    order = Order(
        root=Path(args.bids_dir).absolute(),
        output=Path(args.output_dir).absolute(),
        settings=resolve_settings(args),
        with_group=level == "group",
        stated=set(stated_settings(args)),
    )
    resources = resolve_resources(args, order.output, args.use_plugin)
    make_room_for_fonts(resources.work)
    if args.reports_only:
        with Step("remaking the reports"):
            published = remake_reports(order, resources)
        print_answers(published)
        return 0

    computing = not (args.dry_run or args.write_slurm)
    with Step("checking the inputs"):
        agenda = make_agenda(order, resources.cores, computing=computing, writing=not args.dry_run)
    if args.dry_run:
        print(describe(agenda))
    agenda.require_participants()
    share = agenda.share(resources)
    for_group = None
    if order.with_group and agenda.workloads and (computing or args.dry_run):
        # A group that would not fit is refused before the participants' work.
        for_group = group_share(group_need(agenda.group_size, agenda.used), resources)
    if args.dry_run:
        print(describe_cost(agenda, resources, share, for_group))
    if computing:
        with Step("the analysis"):
            published = compute(agenda, resources, share, draw_graphs=args.write_graph)
        print_answers(published)
    agenda.survey.raise_failures()
    if args.write_slurm and not args.dry_run:
        script = write_slurm_scripts(Path(args.write_slurm).absolute(), agenda, resources, share)
        print(f"Submit the jobs with: {script}")
    return 0
