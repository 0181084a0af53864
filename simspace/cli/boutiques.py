"""The Boutiques descriptor, generated from the parser."""

import argparse
import json
from collections.abc import Sequence
from typing import Any

from simspace.cli.arguments import positive_integer
from simspace.settings import OPTIONS
from simspace.version import __version__

_NOT_INPUTS = ("bids_exec_spec",)
_REQUIRED_IDS = {
    "bids_dir": "InputDataset",
    "output_dir": "OutputLocation",
    "analysis_level": "AnalysisLevel",
    "help": "Help",
    "version": "ToolVersion",
}
"""The execution specification's names for these arguments."""
_EXIT_CODES = {
    16: "The dataset is not valid BIDS",
    17: "Unknown analysis level",
    18: "The filters match nothing",
    64: "Wrong usage",
    65: "Bad data",
    66: "An input is missing",
    73: "The output cannot be created",
    74: "Reading or writing failed",
}


def descriptor(parser: argparse.ArgumentParser, levels: Sequence[str]) -> str:
    inputs = [
        _input(action, levels) for action in parser._actions if action.dest not in _NOT_INPUTS
    ]
    content = {
        "name": parser.prog,
        "description": parser.description,
        "tool-version": __version__,
        "schema-version": "0.5",
        "command-line": " ".join([parser.prog, *(item["value-key"] for item in inputs)]),
        "inputs": inputs,
        "output-files": [
            {
                "id": "results",
                "name": "Results and reports",
                "path-template": "[OUTPUT_DIR]",
                "optional": True,
            }
        ],
        "error-codes": [{"code": code, "description": text} for code, text in _EXIT_CODES.items()],
        "custom": {"BIDSAppSpecVersion": "0.1.0"},
    }
    return json.dumps(content, indent=2)


def _input(action: argparse.Action, levels: Sequence[str]) -> dict[str, Any]:
    item: dict[str, Any] = {
        "id": _REQUIRED_IDS.get(action.dest, action.dest),
        "name": action.dest.replace("_", " "),
        "description": action.help,
        "type": _type_of(action),
        "value-key": f"[{action.dest.upper()}]",
        "optional": bool(action.option_strings),
    }
    if action.option_strings:
        item["command-line-flag"] = next(
            flag for flag in action.option_strings if flag.startswith("--")
        )
    if action.dest == "analysis_level":
        item["value-choices"] = list(levels)
    elif action.choices:
        item["value-choices"] = list(action.choices)
    if action.dest == "bids_dir":
        item |= {"list": True, "max-list-entries": 1}
        item["description"] += "; only one, so order does not matter"
    if action.nargs == "+":
        item["list"] = True
    if item["type"] == "Number" and _value_type(action) is not float:
        item["integer"] = True
    return item


def _value_type(action: argparse.Action) -> Any:
    """A setting declares its own, whereas its flag's converter may also let `auto` pass."""
    return OPTIONS[action.dest].type if action.dest in OPTIONS else action.type


def _type_of(action: argparse.Action) -> str:
    if action.nargs == 0:
        return "Flag"
    if _value_type(action) in (int, float, positive_integer):
        return "Number"
    if action.metavar in ("FILE", "BIDS_DIR"):
        return "File"
    return "String"
