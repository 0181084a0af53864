"""The `simspace-simulate` command."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from simspace.cli.arguments import Parser
from simspace.cli.console import run_command
from simspace.progress import Step
from simspace.settings import flag
from simspace.simulation.options import DESIGNS, Simulation


def build_parser() -> Parser:
    parser = Parser("simspace-simulate", "Write a BIDS dataset with a planted truth.")
    parser.add_argument("output_dir", metavar="OUTPUT_DIR", help="a new or empty folder")
    for item in fields(Simulation):
        name, default = flag(item.name), item.default
        if isinstance(default, bool):
            parser.add_argument(name, action="store_true", help=item.metadata["help"])
            continue
        text = f"{item.metadata['help']} (default: {default})"
        if isinstance(default, tuple):
            parser.add_argument(name, type=int, nargs=3, default=default, metavar="N", help=text)
        elif item.name == "design":
            parser.add_argument(name, choices=list(DESIGNS), default=default, help=text)
        else:
            parser.add_argument(name, type=type(default), default=default, metavar="N", help=text)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    def work() -> int:
        options = vars(build_parser().parse(argv))
        from simspace.simulation.dataset import write_dataset

        folder = Path(options.pop("output_dir"))
        options["shape"] = tuple(options["shape"])
        with Step("simulating"):
            write_dataset(folder, Simulation(**options))
        print(f"Wrote {folder}. Its atlas and planted truth are in {folder / 'sourcedata'}.")
        return 0

    return run_command(work)
