"""The `simspace` command. Only the parser loads here, so that --help answers at once."""

import argparse
from collections.abc import Sequence
from typing import Any

from simspace.cli.arguments import Parser
from simspace.cli.console import run_command
from simspace.errors import UnknownLevelError
from simspace.settings import OPTIONS

LEVELS = ("participant", "group")


class _PrintDescriptor(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from simspace.cli.boutiques import descriptor

        print(descriptor(parser, LEVELS))
        parser.exit()


def build_parser() -> Parser:
    parser = Parser(
        "simspace", "Do different people represent things alike, and where in the brain?"
    )
    parser.add_argument("bids_dir", metavar="BIDS_DIR", help="the BIDS dataset")
    parser.add_argument("output_dir", metavar="OUTPUT_DIR", help="where results and reports go")
    parser.add_argument(
        "analysis_level", metavar="{participant,group}",
        help="group first computes any participant that is missing or out of date",
    )  # fmt: skip
    parser.add_settings(OPTIONS)
    group = parser.add_execution()
    group.add_argument(
        "--use-plugin",
        metavar="FILE",
        help="a Nipype plugin's name, or a YAML file with plugin and plugin_args",
    )
    group.add_argument(
        "--dry-run",
        action="store_true",
        help="print what would be analysed and every problem, and write nothing",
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
    def work() -> int:
        args = build_parser().parse(argv)
        if args.analysis_level not in LEVELS:
            raise UnknownLevelError(
                f"The level must be participant or group, not {args.analysis_level!r}."
            )
        from simspace.cli.levels import run_levels

        return run_levels(args)

    return run_command(work)
