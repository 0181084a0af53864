"""A page as one HTML file that needs nothing else, with its figures and citations beside it."""

import base64
import re
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2

from simspace.io.files import atomic, write_bytes, write_text
from simspace.report.page import Page
from simspace.report.regions import RegionBrowser
from simspace.report.rendering import Picture, render, svg_of
from simspace.version import __version__

_P_VALUE = re.compile(r"\b(p [=<≤] [.\d]*\d)")
"""Kept on one line."""


def write_page(
    page: Page, folder: Path, n_processes: int = 1
) -> tuple[Path, list[Path], list[Path]]:
    """Write the page, its figures as vector files, and its citation files."""
    of_regions = page.regions.pictures()
    pictures = [page.headline] if page.headline else []
    pictures += [picture for section in page.sections for picture in section.pictures]
    pictures += of_regions.values()
    viewers = {picture.name: picture.viewer for picture in pictures if picture.viewer}
    figures = {picture.name: folder / f"{picture.name}.svg" for picture in pictures}
    savers = [partial(_save, picture, figures[picture.name]) for picture in pictures]
    texts = render([*viewers.values(), *savers], n_processes)
    viewer_parts, parts_of = _shared_parts(dict(zip(viewers, texts)))
    # Figures of large matrices take megabytes each, so only one is in memory at a time.
    html = _template().stream(
        page=page,
        source_of=lambda picture: _address(figures[picture.name]),
        viewers=parts_of,
        viewer_parts=viewer_parts,
        region_pictures=of_regions.values(),
        views=_views(page.regions, of_regions),
        version=__version__,
    )
    report = folder / "report.html"
    with atomic(report) as unfinished:
        html.dump(str(unfinished), encoding="utf-8")
    # The first region's figures also have names that do not depend on the results.
    for picture in of_regions.values():
        if (name := picture.name.partition("-")[0]) not in figures:
            figures[name] = write_bytes(folder / f"{name}.svg", figures[picture.name].read_bytes())
    citations = [
        write_text(folder / "CITATION.md", page.methods.markdown()),
        write_text(folder / "CITATION.bib", page.methods.bibtex()),
    ]
    return report, list(figures.values()), citations


def _save(picture: Picture, path: Path) -> None:
    write_text(path, svg_of(picture.draw()))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("simspace.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["split_at_p"] = _P_VALUE.split
    return environment.get_template("page.html")


def _address(svg_file: Path) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg_file.read_bytes()).decode()}"


def _shared_parts(pages: Mapping[str, str]) -> tuple[list[str], dict[str, list[int]]]:
    """The pages' distinct parts, and which each is made of. Viewers repeat megabytes of script."""
    numbers: dict[str, int] = {}
    parts_of = {
        name: [numbers.setdefault(part, len(numbers)) for part in re.split("(?=<script)", page)]
        for name, page in pages.items()
    }
    return list(numbers), parts_of


def _views(
    browser: RegionBrowser, pictures: Mapping[tuple[str, str], Picture]
) -> list[dict[str, Any]]:
    """For regions.js. Each view has an entry for each row of the table."""
    order, views = browser.ordered(), []
    for view in browser.views:
        entries = []
        for region in order:
            entry: dict[str, Any] = {"statistics": view.statistics.get(region, "")}
            if picture := pictures.get((view.title, region)):
                entry["figure"] = picture.name
            else:
                entry["sketch"] = view.sketch.regions.get(region)
            entries.append(entry)
        sketch = view.sketch
        views.append(
            {
                "title": view.title,
                "kind": sketch.kind,
                "caption": sketch.caption,
                "shared": sketch.shared,
                "entries": entries,
            }
        )
    return views
