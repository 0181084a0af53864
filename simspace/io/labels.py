"""The names of an atlas's labels: BIDS dseg.tsv, FSL or SPM XML, or plain text."""

import re
from pathlib import Path
from xml.etree import ElementTree

from simspace.errors import DataError
from simspace.io.files import read_text, stem
from simspace.io.tables import is_missing, is_number, parse_numbers, read_sheet

_INDEX = ("index", "id", "value", "label_id", "roi_id", "number", "no", "roi", "label")
_NAME = ("name", "label_name", "roi_name", "region_name", "region", "label", "structure")
_BACKGROUND = ("background", "unknown", "unclassified")


def read_labels(path: str | Path) -> dict[int, str]:
    text = read_text(path)
    if text.lstrip().startswith("<"):
        entries = _from_xml(text, path)
    else:
        lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
        entries = _from_table(path) if _has_header(lines) else _from_lines(lines, path)
    names: dict[int, str] = {}
    for index, name in entries:
        if names.setdefault(index, name) != name:
            raise DataError(
                f"{path} calls label {index} both {names[index]!r} and {name!r}. Keep one."
            )
    if not names:
        raise DataError(f"{path} names no labels. Give it the columns 'index' and 'name'.")
    return {index: name for index, name in names.items() if index and not is_missing(name)}


def labels_beside(atlas: str | Path) -> Path | None:
    """The label table that lies beside an atlas, under the same name."""
    endings = (".tsv", ".csv", ".xml", ".txt", ".nii.txt")
    candidates = (Path(atlas).with_name(stem(atlas) + ending) for ending in endings)
    return next((file for file in candidates if file.exists()), None)


def read_with(path: str | Path) -> list[Path]:
    """Files that may be read along with this one: a label table, a sidecar, an image's header."""
    file = Path(path)
    if file.suffix == ".npz":
        return []
    partners = [file.with_suffix(suffix) for suffix in (".json", ".hdr", ".img", ".BRIK", ".HEAD")]
    table = labels_beside(file) if file.name.endswith((".nii", ".nii.gz", ".gii")) else None
    return [other for other in (table, *partners) if other and other != file and other.exists()]


def _has_header(lines: list[str]) -> bool:
    for line in lines[:20]:
        words = {w.strip(' "').casefold().replace(" ", "_") for w in re.split(r"[\t;,|]", line)}
        words |= set(line.casefold().split())
        if words & set(_INDEX) and words & set(_NAME) and len(words & {*_INDEX, *_NAME}) > 1:
            return True
    return False


def _from_table(path: str | Path) -> list[tuple[int, str]]:
    sheet = read_sheet(path, _INDEX)
    column = next(
        (name for name in _INDEX if sheet.find(name) is not None and _numeric(sheet.texts(name))),
        next((name for name in _INDEX if sheet.find(name) is not None), "index"),
    )
    indices = parse_numbers(
        [[cell] for cell in sheet.texts(column)], str(path), sheet.lines
    ).ravel()
    if (indices % 1 != 0).any():
        raise DataError(f"{path}: every row needs a whole number in its {column!r} column.")
    names = sheet.texts(*(name for name in _NAME if name != column))
    return list(zip(map(int, indices), names))


def _numeric(cells: list[str]) -> bool:
    return all(map(is_number, cells))


def _from_lines(lines: list[str], path: str | Path) -> list[tuple[int, str]]:
    """'1 Precentral_L 2001', or only names, counted from 1 (from 0 if the first is background)."""
    numbered = [re.fullmatch(r'"?(\d+)"?[\s,;|]+(.+)', line) for line in lines]
    first = next((i for i, found in enumerate(numbered) if found), None)
    if first is not None and first <= 3 and all(numbered[first:]):
        entries = [(int(found[1]), found[2]) for found in numbered if found]
        # Codes or colours follow the name only if every line has them.
        trailing = re.compile(r"([\s,;|]+-?\d+)+[\s,;|]*$")
        bare = [trailing.sub("", name) for _, name in entries]
        coded = all(trailing.search(name) for _, name in entries) and len(set(bare)) == len(bare)
        names = bare if coded else [name for _, name in entries]
        return [(i, name.split("\t")[0].strip(' ",;')) for (i, _), name in zip(entries, names)]
    if any(numbered) or any(re.search(r"(^|[\t;,]\s*)\d+$", line) for line in lines):
        raise DataError(
            f"{path}: cannot tell which number labels which name. Give it a header with the "
            "columns 'index' and 'name'."
        )
    lines = lines[1:] if lines and lines[0].casefold() in _NAME else lines
    return list(enumerate(lines, 0 if lines and lines[0].casefold() in _BACKGROUND else 1))


def _from_xml(text: str, path: str | Path) -> list[tuple[int, str]]:
    try:
        root = ElementTree.fromstring(text.lstrip())
        # FSL numbers a probabilistic atlas's volumes from 0, and its summary image from 1.
        shift = root.findtext("header/type", "").casefold().startswith("probab")
        return [
            (
                int(label.get("index") or label.findtext("index", "")) + shift,
                (label.findtext("name") or label.text or "").strip(),
            )
            for label in root.iter("label")
        ]
    except (ElementTree.ParseError, ValueError) as error:
        raise DataError(f"{path} is not an FSL atlas description ({error}).") from None
