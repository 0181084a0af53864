"""Flags, made from the settings, and the values that they resolve to."""

import argparse
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from simspace.errors import UsageError
from simspace.settings import DEFAULTS, OPTIONS, Settings, flag, overridden
from simspace.version import __version__

_SHORT_FLAGS = {"derivatives": ["-d"]}
_BYTES_PER_UNIT = {"k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog, description=description, allow_abbrev=False)
        self.add_argument("--version", action="version", version=f"simspace {__version__}")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")

    def parse(self, argv: Sequence[str] | None) -> argparse.Namespace:
        """Underscores in flags, as in the original BIDS Apps, count as hyphens."""
        words = sys.argv[1:] if argv is None else argv
        return self.parse_args([_hyphenated(word) for word in words])

    def add_settings(self, names: Iterable[str]) -> None:
        groups: dict[str, Any] = {}
        for name in sorted(names, key=list(OPTIONS).index):
            section = OPTIONS[name].section
            if section not in groups:
                groups[section] = self.add_argument_group(section)
            flags = [*_SHORT_FLAGS.get(name, []), flag(name)]
            # None marks a flag that was not typed, which a preset or a file may then supply.
            groups[section].add_argument(*flags, default=None, **_argument_for(name))

    def add_execution(self) -> Any:
        group = self.add_argument_group("execution")
        group.add_argument(
            "--nprocs",
            "--n-cpus",
            type=positive_integer,
            metavar="N",
            help="cores to use in all (default: those that the system and cgroups allow)",
        )
        group.add_argument(
            "--omp-nthreads",
            type=positive_integer,
            metavar="N",
            help="threads for each process (default: the cores, shared among the participants)",
        )
        group.add_argument(
            "--mem",
            "--mem-mb",
            type=_memory,
            metavar="SIZE",
            help="memory to stay within, such as 8G, or a number of MB (default: all allowed)",
        )
        group.add_argument(
            "-w",
            "--work-dir",
            metavar="DIR",
            help="keep intermediate results here (default: a hidden folder in the output, emptied "
            "on success)",
        )
        group.add_argument(
            "--config-file",
            metavar="FILE",
            help="settings as JSON, such as a run's logs/settings.json; flags override them",
        )
        return group


def stated_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that were typed as flags."""
    return {
        name: value for name, value in vars(args).items() if name in OPTIONS and value is not None
    }


def resolve_settings(args: argparse.Namespace, **fixed: Any) -> Settings:
    """The configuration file, then any preset, then the flags. Paths become absolute."""
    given = _with_absolute_paths(stated_settings(args), Path.cwd())
    if args.config_file:
        from simspace.io.files import read_json

        folder = Path(args.config_file).absolute().parent
        given = overridden(_with_absolute_paths(read_json(args.config_file), folder), given)
    return Settings(**given | fixed)


def _hyphenated(word: str) -> str:
    return re.sub(r"^--[\w-]+", lambda found: found[0].replace("_", "-"), word)


def _argument_for(name: str) -> dict[str, Any]:
    option, default = OPTIONS[name], DEFAULTS[name]
    if option.type is bool:
        return {"action": "store_true", "help": option.help}
    argument = {
        "type": _number_or_word if option.or_auto else option.type,
        "choices": option.choices or None,
        "metavar": option.metavar or None,
        "help": option.help,
    }
    if isinstance(default, tuple):
        argument |= {"nargs": "+", "action": "extend"}
        default = " ".join(default) or None
    if default is not None:
        argument["help"] = f"{option.help} (default: {default})"
    return argument


def _with_absolute_paths(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    resolved = dict(values)
    for name, value in values.items():
        if name not in OPTIONS or not OPTIONS[name].is_path or not value:
            continue
        if isinstance(value, list):
            resolved[name] = [_absolute(name, str(path), folder) for path in value]
        else:
            resolved[name] = _absolute(name, str(value), folder)
    return resolved


def _absolute(name: str, given: str, folder: Path) -> str:
    """An atlas, or a derivatives folder, may also be given by name."""
    path = folder / Path(given).expanduser()
    if name == "derivatives" and not path.exists():
        return given
    if name == "atlas" and re.fullmatch(r"[\w-]+", given) and not path.is_file():
        return given
    return str(path)


def _number_or_word(text: str) -> float | str:
    """`Settings` refuses the wrong words."""
    try:
        return float(text)
    except ValueError:
        return text


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _memory(text: str) -> int:
    if not (found := re.fullmatch(r"(\d+\.?\d*)\s*([kmgt]?)i?b?", text.casefold())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 8G or 4000M")
    number, unit = found.groups()
    return int(float(number) * _BYTES_PER_UNIT[unit or "m"])
