"""Masks, atlases and spheres, as locations in a participant's images."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simspace.dataset.regions import check_named_space
from simspace.errors import DataError, Problems, UsageError
from simspace.io.beside import labels_beside
from simspace.io.files import stem
from simspace.io.images import Map, read_map, read_meshes
from simspace.io.labels import read_labels
from simspace.io.series import Series
from simspace.limits import MAX_REGIONS
from simspace.settings import POOLED_REGIONS, Settings
from simspace.stages.participant.resampling import binary, resampled, shares_in_view
from simspace.values import LEFT, RIGHT, Regions, Space
from simspace.wording import listing

_SIDES = {"x": ("left", "right"), "y": ("posterior", "anterior"), "z": ("inferior", "superior")}
_HEMISPHERES: dict[tuple[str, ...], str] = {(LEFT,): "left", (RIGHT,): "right"}
_WHOLE_WITHIN, _MOST_FRACTIONAL = 0.25, 0.01
"""Labels stored as scaled numbers are nearly whole. More than a few others mean interpolation."""
_ROUNDING_MM = 1e-6


@dataclass(frozen=True)
class _Region:
    name: str
    locations: NDArray
    in_view: float = 1.0
    reason: str = ""
    qualifier: str = ""
    """Added to the name if another region has the same."""


def define_regions(
    reference: Sequence[str], grey_matter: str | None, settings: Settings
) -> Regions:
    """The regions that the settings ask for, in the space of the `reference` image."""
    space = _with_meshes(Series(reference).space, settings.surface_mesh)
    problems = Problems()
    regions: list[_Region] = []
    for path in (*settings.mask, *settings.atlas):
        with problems.collect():
            check_named_space(path, reference[0])
    for path in settings.mask:
        with problems.collect():
            regions.append(_from_mask(path, space))
    for path in settings.atlas:
        with problems.collect():
            regions += _from_atlas(path, settings.atlas_labels, space)
    for text in settings.sphere:
        with problems.collect():
            regions.append(_from_sphere(text, space))
    problems.raise_any()
    if regions and not any(len(region.locations) for region in regions):
        raise DataError(
            f"No region has any voxel in {reference[0]}:"
            f" {(*settings.mask, *settings.atlas, *settings.sphere)[0]} {regions[0].reason}. Check"
            " that the regions are not empty, and are in the images' space."
        )
    regions = _distinct(regions)
    for rule in settings.split_plane:
        regions = _split_by_planes(regions, rule, space)
    if settings.split_hemispheres:
        regions = [part for region in regions for part in _split_by_side(region, space)]
    grey = np.zeros(0, np.float16)
    if grey_matter and not space.surfaces:
        grey = resampled(read_map(grey_matter), space, grey_matter).astype(np.float16)
    return Regions(
        space=space,
        names=tuple(region.name for region in _distinct(regions)),
        sizes=np.array([len(region.locations) for region in regions], int),
        locations=np.concatenate([np.zeros(0, int), *(region.locations for region in regions)]),
        in_view=np.array([region.in_view for region in regions]),
        reasons=tuple(region.reason for region in regions),
        from_atlas=bool(settings.atlas),
        grey=grey,
    )


def _with_meshes(space: Space, paths: Sequence[str]) -> Space:
    meshes = {name: mesh for name, mesh in read_meshes(paths).items() if name in space.surfaces}
    if any(len(points) != space.surfaces[name] for name, (points, _) in meshes.items()):
        raise DataError(f"{paths[0]} has other vertices than the data. Give its --surface-mesh.")
    points = {name: points for name, (points, _) in meshes.items()}
    faces = {name: faces for name, (_, faces) in meshes.items()}
    return replace(space, points=points, faces=faces)


def _from_mask(path: str, space: Space) -> _Region:
    name = re.sub(r"(^|_)(sub|ses)-[^\W_]+", "", stem(path)).strip("_") or "mask"
    (region,) = _labelled(binary(read_map(path)), {1: name}, space, path)
    return replace(region, qualifier=Path(path).parent.name)


def _from_atlas(path: str, table: str | None, space: Space) -> list[_Region]:
    source = read_map(path)
    labels = np.rint(source.values).astype(np.int32)
    inside = np.flatnonzero(source.values)
    if not len(inside):
        raise DataError(f"{path} is empty: it has no labels. Check the file.")
    if np.mean(np.abs(source.values[inside] - labels[inside]) > _WHOLE_WITHIN) > _MOST_FRACTIONAL:
        raise DataError(
            f"{path} is not a label image: its values are not whole numbers. If it was resampled, "
            "do that again by nearest neighbour."
        )
    present = [label for label in np.unique(labels[inside]).tolist() if label > 0]
    if len(present) > MAX_REGIONS:
        raise DataError(f"{path} has {len(present)} labels; the limit is {MAX_REGIONS}.")
    beside = table or labels_beside(path)
    highest = None if source.space.surfaces else max(present, default=None)
    known = read_labels(beside, highest) if beside else source.names
    if table and not set(known) & set(present):
        raise DataError(f"{table} names none of the labels in {path}. Give the atlas's own table.")
    # A region that the table promises keeps its row, unless the table is a general catalogue.
    is_catalogue = len(known) >= 2 * (len(present) + 2)
    if beside and not is_catalogue and not source.space.surfaces:
        present = sorted({*present, *known})
    names = {label: known.get(label) or f"label-{label}" for label in present}
    return list(_labelled(replace(source, values=labels), names, space, path))


def _labelled(source: Map, names: dict[int, str], space: Space, path: str) -> Iterator[_Region]:
    values = resampled(source, space, path)
    order = np.flatnonzero(values)
    order = order[np.argsort(values[order], kind="stable")]
    starts, stops = (
        np.searchsorted(values[order], list(names), side) for side in ("left", "right")
    )
    shares = shares_in_view(source, space)
    side = _HEMISPHERES.get(tuple(source.space.surfaces))
    for (label, name), start, stop in zip(names.items(), starts, stops):
        reason = ""
        if label not in shares:
            reason = "has no voxels in its own file"
        elif start == stop:
            reason = "vanishes in resampling" if shares[label] else "lies outside the images"
        yield _Region(name, order[start:stop], shares.get(label, 0.0), reason, side or str(label))


def _from_sphere(text: str, space: Space) -> _Region:
    name, _, numbers = text.rpartition("=")
    try:
        x, y, z, radius = map(float, numbers.split(","))
    except ValueError:
        raise UsageError(f"--sphere {text}: write it as NAME=X,Y,Z,RADIUS, in mm.") from None
    distances = np.linalg.norm(space.millimetres(np.arange(space.size)) - [x, y, z], axis=1)
    locations = np.flatnonzero(distances <= radius + _ROUNDING_MM)
    reason = "" if len(locations) else "lies outside the images"
    return _Region(name or f"sphere {numbers}", locations, 1.0, reason, numbers)


def _split_by_planes(regions: list[_Region], rule: str, space: Space) -> list[_Region]:
    found = re.fullmatch(r"(.+):([xyz])=(-?[\d.]+(?:,-?[\d.]+)*)", rule)
    try:
        pattern, axis, numbers = found.groups() if found else ("", "", "")
        cuts = sorted(set(map(float, numbers.split(","))))
    except ValueError:
        raise UsageError(f"--split-plane {rule}: write it as REGION:y=-38,-15, in mm.") from None
    chosen = {r.name for r in regions if r.name == pattern or fnmatchcase(r.name, pattern)}
    if not chosen:
        names = listing((region.name for region in regions), 3) or "none"
        raise UsageError(f"--split-plane {rule} matches no region. The regions are {names}.")
    middles = ["middle"] if len(cuts) == 2 else [f"middle{i}" for i in range(1, len(cuts))]
    lowest, highest = _SIDES[axis]
    parts = []
    for region in regions:
        if region.name not in chosen:
            parts.append(region)
            continue
        position = space.millimetres(region.locations)[:, "xyz".index(axis)]
        if np.isnan(position).any():
            raise UsageError("--split-plane needs --surface-mesh for data on a surface.")
        for name, (low, high) in zip(
            [lowest, *middles, highest], pairwise([-np.inf, *cuts, np.inf])
        ):
            parts.append(_part(region, name, (position >= low) & (position < high)))
    return parts


def _split_by_side(region: _Region, space: Space) -> list[_Region]:
    """Voxels on the midline belong to neither side. A region that has one side already is kept."""
    side = np.sign(space.millimetres(region.locations)[:, 0].round(3))
    for name, part in space.surface_slices().items():
        side[(region.locations >= part.start) & (region.locations < part.stop)] = (
            -1 if name == LEFT else 1
        )
    sided = re.search(r"(^|[\W_])(l|r|lh|rh|left|right)($|[\W_])", region.name, re.IGNORECASE)
    if sided or not ((side < 0).any() and (side > 0).any()):
        return [region]
    return [_part(region, "left", side < 0), _part(region, "right", side > 0)]


def _part(region: _Region, name: str, inside: NDArray) -> _Region:
    reason = region.reason or ("" if inside.any() else "has no voxels between these planes")
    return _Region(f"{region.name} {name}", region.locations[inside], region.in_view, reason)


def _distinct(regions: list[_Region]) -> list[_Region]:
    """Regions are aligned by name, so no two may share one."""
    counts = Counter([*POOLED_REGIONS, *(region.name for region in regions)])
    regions = [
        replace(r, name=f"{r.name} ({r.qualifier})") if counts[r.name] > 1 else r for r in regions
    ]
    for name, count in Counter(region.name for region in regions).items():
        if count > 1:
            raise DataError(f"Two regions are both called {name!r}. Rename a mask or a label.")
    return regions
