"""Values on the inflated cortex."""

from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from numpy.typing import NDArray

from simspace.io.results import Image
from simspace.io.templates import fsaverage5, fsaverage5_space
from simspace.plotting.slices import HIGHEST, LOWEST
from simspace.values import LEFT, RIGHT, Space

_HEMISPHERES = {LEFT: "left", RIGHT: "right"}
_VIEWS = ("lateral", "medial", "ventral")
_DEPTHS = (0.5, 0.25, 0.75, 0, 1)
"""From the white surface to the pial, in the order in which a vertex looks for a value."""
_VERTICES_FOR_A_STEP, _MOST_STEPS = 80, 600
"""Of smoothing. A finer mesh needs more steps to unfold as far."""
_GYRUS, _SULCUS = 0.8, 0.58
"""Greys, where 1 is white."""
_FILLED_ACROSS, _FILLED_UP = 0.92, 0.78
"""Of a view's cell, which also holds its name."""


def on_template_cortex(volume: Image) -> Image:
    """A volume in MNI space on fsaverage5. Values are picked, never blended across an edge."""
    from nibabel.affines import apply_affine
    from scipy.ndimage import map_coordinates

    values, to_voxels = volume.space.volume(volume.everywhere()), np.linalg.inv(volume.space.affine)
    space, parts = fsaverage5_space(), []
    for side in map(fsaverage5, space.surfaces):
        picked = np.full(len(side.pial), np.nan)
        for depth in _DEPTHS:
            voxels = apply_affine(to_voxels, side.white + depth * (side.pial - side.white))
            found = map_coordinates(values, voxels.T, order=0, mode="grid-constant", cval=np.nan)
            picked = np.where(np.isnan(picked), found, picked)
        parts.append(picked)
    return Image(space, np.arange(space.size), np.concatenate(parts))


def draw_cortex(frame: Any, space: Space, levels: NDArray, colour_map: Any) -> None:
    """Each hemisphere from the side, the middle and below. `levels` is 0 where nothing is drawn."""
    parts = {name: part for name, part in space.surface_slices().items() if name in _HEMISPHERES}
    cell_width = frame.bbox.width / len(_VIEWS) / (frame.bbox.height / len(parts))
    triangles, colours = [], []
    for row, (name, part) in enumerate(parts.items()):
        faces = space.faces[name]
        points, depth = inflated(name, space.points[name], faces)
        points, normals = _in_a_cell(points, cell_width), _normals(points, faces)
        face_colours = _face_colours(faces, levels[part], depth, colour_map)
        for column, view in enumerate(_VIEWS):
            rightward, upward, nearward = _bearings(name, view)
            front = np.flatnonzero(normals @ nearward >= 0)
            front = front[np.argsort((points @ nearward)[faces[front]].sum(axis=1))]
            middle, bottom = (column + 0.5) * cell_width, -row - 1
            flat = np.column_stack([middle + points @ rightward, bottom + 0.5 + points @ upward])
            triangles.append(flat[faces[front]])
            colours.append(face_colours[front])
            frame.text(middle, bottom, f"{_HEMISPHERES[name]} {view}", ha="center", size=7)
    corners: Any = np.concatenate(triangles)
    painted = PolyCollection(
        corners,
        facecolors=np.concatenate(colours),
        edgecolors="none",
        antialiased=False,  # or the page would show between them
        rasterized=True,  # as vectors they would take megabytes
        in_layout=False,
    )
    frame.add_collection(painted, autolim=False)
    frame.set(xlim=(0, len(_VIEWS) * cell_width), ylim=(-len(parts), 0), aspect="equal")
    frame.set_axis_off()


def _in_a_cell(points: NDArray, cell_width: float) -> NDArray:
    """About the origin, and as large as a cell of height 1 allows in every view."""
    wide, long, high = np.ptp(points, axis=0)
    size = max(long / (_FILLED_ACROSS * cell_width), max(wide, high) / _FILLED_UP)
    return (points - (points.min(axis=0) + points.max(axis=0)) / 2) / size


def _face_colours(faces: NDArray, levels: NDArray, depth: NDArray, colour_map: Any) -> NDArray:
    """That of a triangle's highest corner or, if none has a value, the grey of its fold."""
    highest = levels[faces].max(axis=1, keepdims=True)
    greys = np.where(depth > 0, _SULCUS, _GYRUS)[faces].mean(axis=1, keepdims=True)
    tints = colour_map((highest[:, 0] - LOWEST) / (HIGHEST - LOWEST))[:, :3]
    return np.where(highest > 0, tints, greys)


def _bearings(name: str, view: str) -> tuple[NDArray, NDArray, NDArray]:
    """The directions in the brain that point right, up, and at the viewer."""
    right, forward, top = np.eye(3)
    if view == "ventral":
        return -forward, -right, -top
    is_from_the_left = (name == LEFT) == (view == "lateral")
    return (-forward, top, -right) if is_from_the_left else (forward, top, right)


def inflated(name: str, points: NDArray, faces: NDArray) -> tuple[NDArray, NDArray]:
    """The mesh unfolded, and a depth that is positive in its sulci."""
    from scipy.sparse import csr_array

    template = fsaverage5(name)
    if np.array_equal(faces, template.faces):
        return template.inflated, template.depth
    starts, ends = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    edges = csr_array((np.ones(len(starts)), (starts, ends)), shape=(len(points), len(points)))
    edges = edges + edges.T
    counts = edges.sum(axis=1)[:, None]
    smooth = points.astype(float)
    for _ in range(min(len(points) // _VERTICES_FOR_A_STEP, _MOST_STEPS)):
        smooth = np.where(counts > 0, edges @ smooth / np.maximum(counts, 1), smooth)
    outward = np.zeros_like(smooth)
    np.add.at(outward, faces, _normals(smooth, faces)[:, None])
    outward /= np.maximum(np.linalg.norm(outward, axis=1, keepdims=True), np.finfo(float).tiny)
    sunk = np.einsum("vi,vi->v", smooth - points, outward)
    return smooth, sunk - np.median(sunk)


def _normals(points: NDArray, faces: NDArray) -> NDArray:
    """Outward, whichever way the file winds its triangles."""
    first, second, third = (points - points.mean(axis=0))[faces.T]
    normals = np.cross(second - first, third - first)
    if not _is_wound_alike(faces):
        return normals * np.sign(np.vecdot(normals, first))[:, None]
    return normals if np.vdot(normals, first) >= 0 else -normals


def _is_wound_alike(faces: NDArray) -> bool:
    """Then no two triangles run along an edge in the same direction."""
    edges = faces.astype(np.int64) * (faces.max() + 1) + np.roll(faces, 1, axis=1)
    return bool(np.diff(np.sort(edges, axis=None)).all())
