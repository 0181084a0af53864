"""Reading NIfTI, CIFTI and GIFTI images as one value for each location of a space."""

import math
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError, ImageDataError
from nibabel.wrapstruct import WrapStructError
from numpy.typing import NDArray

from simspace.errors import DataError, is_out_of_memory
from simspace.io.files import entity, existing
from simspace.limits import MAX_VOLUMES, MAX_VOXELS
from simspace.values import LEFT, RIGHT, Space

_DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    ValueError,
    ExpatError,
    zlib.error,
    isal_zlib.error,
    ImageFileError,
    HeaderDataError,
    WrapStructError,
)
_TIGHTEST_DEFLATE = 1100
"""Gzip cannot make a file more than this many times smaller."""
_CHUNK_BYTES = 4 * 2**20
_IS_TEMPLATE = {"scanner": False, "talairach": True, "mni": True, "template": True}
"""By the name of a NIfTI header's transform code. The other codes leave it open."""
GIFTI_STRUCTURES = {LEFT: "CortexLeft", RIGHT: "CortexRight"}
_HEMISPHERE_WORDS = {
    LEFT: {GIFTI_STRUCTURES[LEFT], "L", "lh", "left"},
    RIGHT: {GIFTI_STRUCTURES[RIGHT], "R", "rh", "right"},
}


@dataclass(frozen=True)
class Map:
    space: Space
    values: NDArray
    names: dict[int, str]
    """The label table inside the file, if it has one."""
    is_sparse: bool = False
    """Whether the file lists only some vertices, so that its mesh may have more than `space`."""


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (DataError, FileNotFoundError):
        raise
    except ImageDataError as error:
        raise DataError(
            f"{path} cannot be read ({error}). Convert it to one type, as with AFNI's "
            "`3dAFNItoNIFTI -float`."
        ) from None
    except _DAMAGE as error:
        if is_out_of_memory(error):
            raise
        raise DataError(
            f"{path} is truncated, corrupt or not an image ({error}). Copy or make it again."
        ) from None


def open_image(path: str | Path) -> Any:
    """Read the header, and refuse one that is past the limits or claims more than is there."""
    file = existing(path)
    with reading(file):
        image = nib.load(file)
        if isinstance(image, nib.GiftiImage):
            return image
        shape = [int(size) for size in image.shape]
        if is_cifti(image):
            volumes, voxels = shape[:1], shape[1:]
        else:
            voxels, volumes = shape[:3], shape[3:]
        if math.prod(voxels) > MAX_VOXELS or math.prod(volumes) > MAX_VOLUMES:
            raise DataError(
                f"{file} has the shape {tuple(shape)}; the limits are {MAX_VOXELS} voxels and "
                f"{MAX_VOLUMES} volumes."
            )
        if image.get_data_dtype().kind not in "fiu" or min(shape) < 1:
            raise DataError(f"{file} does not hold real numbers. Use a magnitude image.")
        if file.name.endswith((".nii", ".nii.gz")):
            _check_length(
                file, image.dataobj.offset + math.prod(shape) * image.dataobj.dtype.itemsize
            )
    return image


def _check_length(file: Path, claimed: int) -> None:
    held = file.stat().st_size
    if file.suffix == ".gz" and claimed < _TIGHTEST_DEFLATE * held:
        with file.open("rb") as raw:
            raw.seek(-4, os.SEEK_END)  # gzip ends with the content's length, in 32 bits
            if int.from_bytes(raw.read(4), "little") == claimed % 2**32:
                return
        with igzip.open(file) as stream:  # a file in several members has no usable trailer
            held = 0
            while chunk := stream.read(_CHUNK_BYTES):
                held += len(chunk)
    if held < claimed:
        raise DataError(
            f"{file} is truncated: its header claims {claimed} bytes, more than it holds. Copy or "
            "make it again."
        )


def is_cifti(image: Any) -> bool:
    return isinstance(image, nib.Cifti2Image)


def hemisphere(image: Any, path: str | Path) -> str:
    """The structure that a GIFTI file belongs to."""
    metas = [image.meta, *(array.meta for array in image.darrays[:1])]
    stated = {entity(path, "hemi"), *(meta.get("AnatomicalStructurePrimary") for meta in metas)}
    words = set(re.split(r"[._-]", Path(path).name))
    # Left and right may name a hand or a visual field, so they count only if nothing else does.
    for evidence in (stated, words - {"left", "right"}, words):
        sides = [side for side, hints in _HEMISPHERE_WORDS.items() if evidence & hints]
        if len(sides) == 1:
            return sides[0]
        if sides:
            raise DataError(
                f"{path} names both hemispheres, in its name or its metadata. Make hemi-L or "
                "hemi-R in its name agree with its AnatomicalStructurePrimary."
            )
    raise DataError(
        f"{path} does not say which hemisphere it is. Put hemi-L or hemi-R in its name."
    )


def _listed_vertices(image: Any) -> NDArray | None:
    """The vertices that a sparse GIFTI file has values for."""
    if not isinstance(image, nib.GiftiImage):
        return None
    arrays = image.get_arrays_from_intent("NIFTI_INTENT_NODE_INDEX")
    return arrays[0].data.ravel().astype(int) if arrays else None


def _gifti_frames(image: Any) -> NDArray:
    index = nib.nifti1.intent_codes.code["NIFTI_INTENT_NODE_INDEX"]
    stored = np.vstack([np.atleast_2d(a.data.T) for a in image.darrays if a.intent != index])
    vertices = _listed_vertices(image)
    if vertices is None:
        return stored
    values = np.zeros((len(stored), vertices.max() + 1), stored.dtype)
    values[:, vertices] = stored
    return values


def space_of(image: Any, path: str | Path) -> Space:
    if isinstance(image, nib.GiftiImage):
        if not image.darrays:
            raise DataError(f"{path} holds no data. Copy or make it again.")
        vertices, size = _listed_vertices(image), len(image.darrays[-1].data)
        if vertices is not None:
            if len(image.darrays) < 2 or not size or len(vertices) != size or vertices.min() < 0:
                raise DataError(f"{path} has no value for each NODE_INDEX. Make it again.")
            size = int(vertices.max()) + 1
        return Space({hemisphere(image, path): size})
    if not is_cifti(image):
        if not np.isfinite(image.affine).all() or not np.linalg.det(image.affine):
            raise DataError(f"{path} has no usable affine. Repair its header.")
        shape = (*image.shape, 1, 1)[:3]  # an image may have fewer than three axes
        return Space({}, tuple(map(int, shape)), image.affine)
    return _cifti_space(image, path)


def _cifti_space(image: Any, path: str | Path) -> Space:
    axis = image.header.get_axis(1)
    if not isinstance(axis, nib.cifti2.BrainModelAxis):
        raise DataError(f"{path} is parcellated. Use a dense CIFTI file (dtseries, dlabel).")
    has_volume = axis.volume_mask.any()
    space = Space(
        {str(name): int(count) for name, count in sorted(axis.nvertices.items())},
        tuple(map(int, axis.volume_shape)) if has_volume else (0, 0, 0),
        axis.affine if has_volume else np.eye(4),
    )
    columns, names, sizes = [], [], []
    for name, _, part in axis.iter_structures():
        if name in space.surfaces:
            columns.append(space.surface_slices()[name].start + part.vertex)
        else:
            flat = np.ravel_multi_index(tuple(part.voxel.T), space.shape, order="F")
            columns.append(space.n_vertices + flat)
        names.append(str(name))
        sizes.append(len(part))
    return replace(
        space,
        columns=np.concatenate(columns),
        structures=tuple(names),
        structure_sizes=tuple(sizes),
    )


def frames(image: Any) -> NDArray:
    """All of an image as frames x stored values."""
    if isinstance(image, nib.GiftiImage):
        return _gifti_frames(image)
    data = np.asanyarray(image.dataobj)
    return data if is_cifti(image) else data.reshape(math.prod(data.shape[:3]), -1, order="F").T


def spread(space: Space, stored: NDArray) -> NDArray:
    """A frame's stored values by location; a CIFTI file stores only some locations."""
    if not len(space.columns):
        return stored
    values = np.zeros(space.size, stored.dtype)
    values[space.columns] = stored
    return values


def read_map(path: str | Path) -> Map:
    """A mask, atlas or probability map."""
    image = open_image(path)
    names = {}
    with reading(path):
        if isinstance(image, nib.GiftiImage):
            names = {label.key: getattr(label, "label", "") for label in image.labeltable.labels}
        elif not is_cifti(image):
            image = nib.as_closest_canonical(image)  # so that flipped storage rounds alike
        elif isinstance(axis := image.header.get_axis(0), nib.cifti2.LabelAxis):
            names = {key: name for key, (name, _) in axis.label[0].items()}
        space, values = space_of(image, path), frames(image)
    if len(values) != 1:
        raise DataError(f"{path} has {len(values)} volumes; a mask or atlas must have one.")
    is_sparse = _listed_vertices(image) is not None
    return Map(space, spread(space, np.nan_to_num(values[0])), names, is_sparse)


def in_template_space(path: str | Path) -> bool | None:
    """What a NIfTI header says: True for a template, False for the scanner, None for neither."""
    header = getattr(open_image(path), "header", None)
    if not isinstance(header, nib.Nifti1Header):
        return None
    code = int(header["sform_code"] or header["qform_code"])
    return _IS_TEMPLATE.get(nib.nifti1.xform_codes.label.get(code))


def read_meshes(paths: Sequence[str]) -> dict[str, tuple[NDArray, NDArray]]:
    """Each hemisphere's coordinates and faces."""
    meshes = {}
    for path in paths:
        image = open_image(path)
        parts: Any = ()
        if isinstance(image, nib.GiftiImage):
            parts = image.agg_data(("pointset", "triangle"))
        if not parts or not all(len(part) for part in parts):
            raise DataError(f"{path} is not a surface mesh. Give a .surf.gii file.")
        meshes[hemisphere(image, path)] = parts
    return meshes
