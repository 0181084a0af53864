"""Searchlight neighbourhoods, from arrays, images or meshes."""

from numbers import Real
from os import PathLike, fspath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simspace.errors import DataError
from simspace.functions.inputs import images
from simspace.functions.inputs.images import Extractor, Grid
from simspace.methods.checks import checked_columns, checked_numbers
from simspace.methods.maps.spheres import Spheres, SurfaceSpheres, VolumeSpheres


class MaskSpheres(VolumeSpheres):
    """`Spheres` that remember their mask, so that searchlights take images and maps become one."""

    def __init__(self, grid: Grid, radius: float, masker: Any = None) -> None:
        super().__init__(np.argwhere(grid.mask), grid.affine, radius)
        self.grid = grid
        self.extractor = Extractor(grid, masker)

    def to_image(self, values: ArrayLike, outside: float = np.nan) -> Any:
        """A map as a NIfTI image.

        Parameters
        ----------
        values : array-like of shape (n_voxels,) or (n_voxels, n_volumes)
            As a searchlight function or `group_map_test` gives them.
        outside : float, default NaN
            The value of the voxels outside the mask.

        Returns
        -------
        nibabel.Nifti1Image
        """
        maps = checked_numbers(values, "The map")
        if maps.ndim not in (1, 2) or len(maps) != len(self):
            raise DataError(f"A map needs a row for each of the {len(self)} spheres.")
        volume = np.full(self.grid.mask.shape + maps.shape[1:], outside, np.float32)
        volume[self.grid.mask] = maps
        return self.grid.image_of(volume)


def spheres_in_volume(mask: Any, affine: Any = None, radius: float | None = None) -> MaskSpheres:
    """A sphere around each voxel of a mask.

    Parameters
    ----------
    mask : image, path, NiftiMasker or array-like of shape (n_x, n_y, n_z)
        The voxels to use. Patterns that are arrays must have their columns in the order of
        ``image[mask]``, as a ``NiftiMasker`` gives them.
    affine : array-like of shape (4, 4), optional
        From voxel indices to millimetres. Only an array needs it.
    radius : float
        In millimetres. A sphere holds the mask's voxels whose centres lie within it.

    Returns
    -------
    MaskSpheres
        For the searchlight functions; ``to_image`` makes images of their maps. Voxels touch if they
        share a face.

    References
    ----------
    Kriegeskorte, Goebel and Bandettini (2006). Information-based functional brain mapping.
    PNAS, 103, 3863-3868.

    Examples
    --------
    >>> import numpy as np
    >>> spheres = spheres_in_volume(np.ones((3, 3, 3)), np.diag([2, 2, 2, 1]), radius=2)
    >>> len(spheres)
    27
    >>> spheres.members(slice(13, 14)).tolist()  # the middle voxel and its six neighbours
    [[4, 10, 12, 13, 14, 16, 22]]
    """
    affine, radius = _with_radius(affine, radius)
    if images.is_masker(mask) or images.is_image(mask):
        extractor = images.extractor_for(mask)
        if extractor.grid is None:
            raise DataError("Spheres need a mask of voxels: an image, or a NiftiMasker.")
        if affine is not None and not np.allclose(affine, extractor.grid.affine):
            raise DataError("The mask has an affine of its own, which differs. Leave affine out.")
        return MaskSpheres(extractor.grid, radius, extractor.masker)
    inside = np.nan_to_num(checked_numbers(mask, "The mask")) != 0
    if inside.ndim != 3 or np.shape(affine) != (4, 4):
        raise DataError("Give a mask of three axes and its 4 x 4 affine, or the mask as an image.")
    affine = checked_numbers(affine, "The affine")
    if not np.isfinite(affine).all() or not np.linalg.det(affine[:3, :3]):
        raise DataError("The affine gives the voxels no size. Give that of the mask's image.")
    return MaskSpheres(Grid(inside, affine), radius)


def spheres_on_surface(
    coordinates: Any, faces: Any = None, radius: float | None = None, vertices: Any = None
) -> Spheres:
    """A disc around each vertex of a mesh.

    Parameters
    ----------
    coordinates : array-like of shape (n_vertices, 3), nilearn mesh or path
        In millimetres.
    faces : array-like of shape (n_faces, 3), optional
        The vertices of each triangle. A mesh has its own.
    radius : float
        In millimetres, along the mesh's edges.
    vertices : array-like of shape (n_columns,), optional
        The vertex of each column of the patterns, or a mask of those that have one. By default
        every vertex, in order. Paths may pass through the vertices that are left out.

    Returns
    -------
    Spheres
        For the searchlight functions. Vertices touch if they share an edge.

    References
    ----------
    Oosterhof, Wiestler, Downing and Diedrichsen (2011). A comparison of volume-based and
    surface-based multi-voxel pattern analysis. NeuroImage, 56, 593-600.

    Examples
    --------
    >>> square = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]
    >>> spheres = spheres_on_surface(square, [[0, 1, 2], [1, 2, 3]], radius=1)
    >>> spheres.members(slice(0, 1)).tolist()
    [[0, 1, 2]]
    """
    faces, radius = _with_radius(faces, radius)
    if faces is None:
        coordinates, faces = _mesh(coordinates)
    points = checked_numbers(coordinates, "The coordinates")
    corners = checked_numbers(faces, "The faces")
    is_mesh = points.shape[1:] == corners.shape[1:] == (3,) and np.isfinite(points).all()
    if not is_mesh or not np.isin(corners, np.arange(len(points))).all():
        raise DataError("Give vertices x 3 coordinates, and faces x 3 vertices, numbered from 0.")
    used = checked_columns(slice(None) if vertices is None else vertices, len(points), "vertices")
    return SurfaceSpheres(points.astype(np.float64), corners, used, radius)


def _with_radius(second: Any, radius: Any) -> tuple[Any, float]:
    """After an image or a mesh, the second argument may be the radius."""
    if radius is None and np.isscalar(second):
        second, radius = None, second
    if not isinstance(radius, Real):
        raise DataError("Give the spheres a radius, in millimetres.")
    return second, float(radius)


def _mesh(mesh: Any) -> tuple[Any, Any]:
    """Hemispheres follow one another, as in a surface masker's columns."""
    if isinstance(mesh, str | PathLike):
        from nilearn.surface import load_surf_mesh

        from simspace.io.files import existing
        from simspace.io.images import reading

        with reading(fspath(mesh)):
            mesh = load_surf_mesh(existing(fspath(mesh)))
    parts = list(mesh.parts.values()) if hasattr(mesh, "parts") else [mesh]
    if not all(hasattr(part, "faces") for part in parts):
        raise DataError("Give the coordinates and the faces, or a nilearn mesh, or its file.")
    starts = np.cumsum([0, *(len(part.coordinates) for part in parts)])
    faces = [part.faces + start for part, start in zip(parts, starts)]
    return np.vstack([part.coordinates for part in parts]), np.vstack(faces)
