"""The `simspace-matrices` command: the group level from matrices alone."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from simspace.cli.arguments import Parser, resolve_settings
from simspace.cli.console import print_answers, run_command
from simspace.settings import GROUP_ANALYSES, KINDS, MATCHING, MODELS, TESTS, names_in


def build_parser() -> Parser:
    parser = Parser("simspace-matrices", "STATIS, DEMOSS, models and their tests, from matrices.")
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="TSV, CSV, .npz, .npy or .mat; files with one sub- label are one person's sessions",
    )
    parser.add_argument(
        "-o",
        "--output-dir",
        required=True,
        metavar="OUTPUT_DIR",
        help="where results and the report go",
    )
    parser.add_argument(
        "--kind",
        choices=KINDS,
        help="what the matrices hold; euclidean means plain distances, which DISTATIS squares "
        "(default: from the diagonal)",
    )
    parser.add_argument(
        "--labels",
        metavar="FILE",
        help="the conditions of matrices that have no labels, one on each line",
    )
    parser.add_settings(
        {*names_in(GROUP_ANALYSES, MODELS, MATCHING, TESTS), "class_column"}
        - {"statis", "across_participants"}
    )
    parser.add_execution()
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _run(build_parser().parse(argv)))


def _run(args: argparse.Namespace) -> int:
    from simspace.cli.resources import resolve_resources
    from simspace.io.files import existing
    from simspace.progress import Step
    from simspace.running.levels import compute_from_matrices
    from simspace.running.loading import make_room_for_fonts

    output = Path(args.output_dir).absolute()
    settings = resolve_settings(
        args,
        no_classification=True,
        searchlight=None,
        across_participants=False,
        statis="distances",
        model_column=(),
    )
    resources = resolve_resources(args, output)
    make_room_for_fonts(resources.work)
    with Step("the analysis"):
        published = compute_from_matrices(
            [str(existing(path).absolute()) for path in args.files],
            kind=args.kind,
            labels=str(existing(args.labels).absolute()) if args.labels else None,
            settings=settings,
            output=output,
            resources=resources,
        )
    print_answers(published)
    return 0
