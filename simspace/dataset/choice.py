"""Choosing one version of each run, by rules that give every participant the same answer."""

from collections import defaultdict
from typing import Any

from simspace.dataset.index import File, entity_definitions, normal
from simspace.errors import DataError, NothingMatchedError, UsageError
from simspace.io.files import entity, read_json
from simspace.settings import Settings

NATIVE_SPACES = (
    "T1w",
    "T2w",
    "anat",
    "func",
    "boldref",
    "sbref",
    "individual",
    "fsnative",
    "native",
)
FORMATS = {".nii.gz": "volume", ".nii": "volume", ".dtseries.nii": "cifti", ".func.gii": "gifti"}
_ACQUISITION = ("subject", "session", "task", "acquisition", "ceagent", "direction", "run")
_VERSION = ("part", "echo", "reconstruction", "desc", "space", "cohort", "res", "den")


def acquisition(file: File) -> tuple[str, ...]:
    """What tells one run from another, in an order that sorts them."""
    return tuple(file.entities.get(key, "").rjust(12) for key in _ACQUISITION)


def read_filters(settings: Settings) -> dict[str, list[str | None]]:
    """The wanted values of each entity. None stands for its absence, and '*' for any value."""
    wanted: dict[str, Any] = {}
    if path := settings.bids_filter_file:
        wanted = read_json(path).get("bold", {})
        if not isinstance(wanted, dict) or not wanted:
            raise UsageError(f'{path} needs an entry such as {{"bold": {{"session": "1"}}}}.')
        if unknown := set(wanted) - {*entity_definitions(), "cohort"}:
            raise UsageError(
                f"{path}: {', '.join(sorted(unknown))} is no entity. Use pybids's names, such as "
                "session, acquisition, direction, run and echo."
            )
        wanted = {k: v for k, v in wanted.items() if k not in ("datatype", "suffix")}
    if settings.task:
        wanted["task"] = [task.removeprefix("task-") for task in settings.task]
    if settings.session_label:
        wanted["session"] = [session.removeprefix("ses-") for session in settings.session_label]
    if settings.space:
        space, *modifiers = settings.space.split(":")
        wanted |= {"space": space} | dict(part.partition("-")[::2] for part in modifiers)
    listed = {k: v if isinstance(v, list) else [v] for k, v in wanted.items()}
    return {k: [None if v is None else normal(k, v) for v in vs] for k, vs in listed.items()}


def filtered(files: list[File], filters: dict[str, list[str | None]], who: str) -> list[File]:
    for key, values in filters.items():
        found = [file.extension if key == "extension" else file.entities.get(key) for file in files]
        kept = [f for f, v in zip(files, found) if v in values or (v and "*" in values)]
        if files and not kept:
            choices = ", ".join(sorted({value or "none" for value in found}))
            raise NothingMatchedError(
                f"{who} has no run with {key} {' or '.join(map(str, values))}; it has {choices}."
            )
        files = kept
    return files


def one_version(files: list[File], settings: Settings) -> tuple[list[list[File]], list[str]]:
    """The image, or pair of hemispheres, of each run; and notes on what was chosen."""
    notes, runs = [], {acquisition(file): file for file in files}
    formats = {FORMATS[file.extension] for file in files}
    chosen = next(name for name in _format_preference(settings) if name in formats)
    files = [file for file in files if FORMATS[file.extension] == chosen]
    for key in _VERSION:
        versions: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for file in files:
            versions[acquisition(file)].add(file.entities.get(key, ""))
        values = sorted(set().union(*versions.values()))
        # A run's only version stands, unless the entity decides where the voxels are.
        if max(map(len, versions.values())) > 1 or (len(values) > 1 and key in _VERSION[4:]):
            value = _preferred(key, values, settings, files[0])
            files = [file for file in files if file.entities.get(key, "") == value]
            notes.append(
                f"Of {key} {', '.join(v or 'none' for v in values)}, used {value or 'none'}."
            )
    grouped: dict[tuple[str, ...], dict[str, File]] = defaultdict(dict)
    for file in sorted(files, key=lambda file: (acquisition(file), len(file.extension))):
        other = grouped[acquisition(file)].setdefault(file.entities.get("hemi", ""), file)
        if str(file.path) not in (str(other.path), f"{other.path}.gz"):
            raise DataError(f"{other.path} and {file.path} are the same run. Remove one of them.")
    if lost := [file.path.name for key, file in runs.items() if key not in grouped]:
        raise DataError(
            f"The runs of {', '.join(lost)} do not exist in the version used for the others. "
            "Choose one that all have with --space, or leave them out with --bids-filter-file."
        )
    return [list(hemispheres.values()) for hemispheres in grouped.values()], notes


def _format_preference(settings: Settings) -> list[str]:
    names = (*settings.atlas, *settings.mask)
    if any(name.endswith((".dlabel.nii", ".dscalar.nii")) for name in names):
        return ["cifti", "gifti", "volume"]
    if any(name.endswith(".gii") for name in names):
        return ["gifti", "cifti", "volume"]
    return ["volume", "cifti", "gifti"]


def declared_space(path: str) -> str | None:
    return entity(path, "space") or entity(path, "tpl")


def _preferred(key: str, values: list[str], settings: Settings, example: File) -> str:
    order = {"part": ["mag", ""], "echo": [""], "reconstruction": [""], "desc": ["preproc", ""]}
    order |= {"res": ["", *values], "den": values}
    if settings.confounds == "ica_aroma":
        order["desc"] = ["smoothAROMAnonaggr"]
    if key == "space":
        templates = [value for value in values if value and value not in NATIVE_SPACES]
        declared = [declared_space(path) or "" for path in (*settings.atlas, *settings.mask)]
        order[key] = [*filter(None, declared), "MNI152NLin2009cAsym", "MNI152NLin6Asym"]
        order[key] += templates if len(templates) == 1 else [] if templates else ["T1w"]
    for value in order.get(key, []):
        if value in values:
            return value
    remedy = "--space" if key in ("space", "cohort") else "--bids-filter-file"
    raise UsageError(
        f"{example.path.parent} has each run in several versions: {key} "
        f"{', '.join(value or 'none' for value in values)}. Choose one with {remedy}."
    )
