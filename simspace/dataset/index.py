"""One participant's files in a BIDS folder, with entities parsed by pybids.

Only the wanted participant's folders are listed, and only file names are parsed. So the cost does
not grow with the dataset, and a parent folder's name or someone else's broken file is harmless.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

_OLD_SUFFIXES = {
    "preproc": {"suffix": "bold", "desc": "preproc"},
    "brainmask": {"suffix": "mask", "desc": "brain"},
    "confounds": {"suffix": "timeseries", "desc": "confounds"},
    "regressors": {"suffix": "timeseries"},
    "probtissue": {"suffix": "probseg"},
}
_UNKNOWN_TO_PYBIDS = {"cohort": "cohort", "class": "label", "variant": "desc"}


@dataclass(frozen=True)
class File:
    path: Path
    suffix: str
    extension: str
    entities: dict[str, str]

    def applies_to(self, other: "File") -> bool:
        """BIDS inheritance: every entity of this file is also the other's."""
        return self.entities.items() <= other.entities.items()


class Index:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def _top(self) -> list[os.DirEntry]:
        return _entries(self.root)

    @cached_property
    def _top_files(self) -> list[File]:
        names = (entry.name for entry in self._top if not entry.name.startswith("sub-"))
        return [parse(self.root / name) for name in names if name.endswith((".json", ".tsv"))]

    def participants(self) -> list[str]:
        return [e.name for e in self._top if re.fullmatch(r"sub-[\w+]+", e.name) and e.is_dir()]

    def files(self, participant: str) -> list[File]:
        """From the top folder down, so that later files override earlier ones."""
        found, folders = list(self._top_files), [self.root / participant]
        for folder in folders:
            for entry in _entries(folder):
                if not entry.is_dir():
                    found.append(parse(folder / entry.name))
                elif entry.name in ("func", "anat") or entry.name.startswith("ses-"):
                    folders.append(folder / entry.name)
        return found


def parse(path: Path) -> File:
    from bids.layout import parse_file_entities

    parsed = parse_file_entities(f"/{path.name}", entities=entity_definitions().values())
    entities = {key: normal(key, value) for key, value in parsed.items()}
    entities |= _OLD_SUFFIXES.get(entities.get("suffix", ""), {})
    for key, name in _UNKNOWN_TO_PYBIDS.items():
        if found := re.search(rf"_{key}-([a-zA-Z0-9+]+)", path.name):
            entities[name] = found[1]
    suffix, extension = entities.pop("suffix", ""), entities.pop("extension", "")
    if extension.endswith(".func.gii"):
        entities.setdefault("hemi", extension[1])  # once named like space-fsaverage5.L.func.gii
        suffix, extension = "bold", ".func.gii"
    return File(path, suffix, extension, entities)


def normal(key: str, value: Any) -> str:
    """An entity's value as text, so that run-01 and run-1 are the same."""
    return str(int(value)) if key in ("run", "echo") and str(value).isdecimal() else str(value)


def of_kind(files: Iterable[File], suffix: str, *extensions: str) -> list[File]:
    return [file for file in files if file.suffix == suffix and file.extension in extensions]


@cache
def entity_definitions() -> dict[str, Any]:
    from bids.layout import Config

    return {**Config.load("bids").entities, **Config.load("derivatives").entities}


def _entries(folder: Path) -> list[os.DirEntry]:
    if not folder.is_dir():
        return []
    return sorted((e for e in os.scandir(folder) if e.name[0] != "."), key=lambda e: e.name)
