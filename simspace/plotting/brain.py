"""Values on the brain."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import nibabel as nib
import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io.images import frames, open_image, read_meshes, space_of
from simspace.io.results import Image
from simspace.io.templates import fsaverage5_space, mni_template
from simspace.methods.inference import ALPHA
from simspace.plotting.cortex import draw_cortex, on_template_cortex
from simspace.plotting.slices import HIGHEST, LOWEST, draw_slices
from simspace.plotting.style import PAGE_WIDTH, canvas, colours, printable, styled
from simspace.settings import POOLED_REGIONS
from simspace.stages.anatomy import Anatomy
from simspace.values import Space

_VIEWS = ("auto", "slices", "cortex", "both")
_SLICES_HEIGHT, _HEMISPHERE_HEIGHT = 2.3, 1.45
"""Inches."""
_BRAIN_SHARE = 0.89
"""Of the width. The rest is for the colour bar."""
_TITLE_SHARE = 0.07
_WARM = ListedColormap(colormaps["plasma"](np.linspace(0.25, 0.97, 256)))
"""Without the darkest colours, which would be lost in the anatomy."""
_REGION_COLOURS = ListedColormap([colour for colour in colours(8) if colour != "#000000"])


@styled
def plot_brain(
    image: Any,
    p_values: Any = None,
    *,
    alpha: float = ALPHA,
    threshold: float | None = None,
    background: Any = None,
    mesh: str | Sequence[str] | None = None,
    view: str = "auto",
    label: str = "",
    vmin: float | None = None,
    vmax: float | None = None,
    title: str | None = None,
    ax: Any = None,
) -> Figure:
    """Draw a map on anatomy, or on the inflated cortex.

    Parameters
    ----------
    image : path, list of paths or nibabel image
        One map as NIfTI or CIFTI, or as a GIFTI file for each hemisphere, such as a published
        ``regionmap`` or ``statmap``. Zeros and NaN are not coloured.
    p_values : path, list of paths or nibabel image, optional
        A map on the same grid. Only places with p at most `alpha` are coloured.
    alpha : float
        The level for `p_values`.
    threshold : float, optional
        Values nearer to zero are not coloured.
    background : path or nibabel image, optional
        The anatomy under a volume. By default MNI152, so give one for any other space.
    mesh : "fsaverage5" or list of paths, optional
        For GIFTI and CIFTI, each hemisphere's ``.surf.gii``. It is inflated for drawing.
    view : {"auto", "slices", "cortex", "both"}
        By default, slices for voxels and the cortex for vertices. The slices are those that show
        most of the highest patches. A volume in MNI space can also be drawn on the cortex.
    label : str
        For the colour bar.
    vmin, vmax : float, optional
        The colour bar's ends. By default it includes zero.
    title : str, optional
        Shown above.
    ax : matplotlib.axes.Axes, optional
        The area to draw in.

    Returns
    -------
    matplotlib.figure.Figure, or `ax` if it was given
    """
    if view not in _VIEWS:
        raise DataError(f"view must be one of {', '.join(_VIEWS)}, not {view!r}.")
    found = _as_image(image)
    space, values = _with_mesh(found.space, mesh), found.everywhere()
    if not isinstance(image, Image):
        values[values == 0] = np.nan
    if p_values is not None:
        tested = _as_image(p_values)
        if not tested.space.matches(space):
            raise DataError("The map and its p-values are not on the same grid or mesh.")
        values[~(tested.everywhere() <= np.float32(alpha))] = np.nan
    if threshold is not None:
        values[np.abs(values) < threshold] = np.nan
    scale = colour_scale(values[np.isfinite(values)], vmin, vmax)
    shares = np.clip(np.ma.getdata(scale.norm(values)), 0, 1)
    levels = Image(space, np.arange(space.size), LOWEST + shares * (HIGHEST - LOWEST))
    figure, area = _draw(levels, background, scale.cmap, view, ax, title=title)
    if np.isfinite(values).any():
        bar = figure.colorbar(scale, cax=area.inset_axes((0.915, 0.2, 0.016, 0.6)))
        bar.set_label(printable(label))
    else:
        area.text(_BRAIN_SHARE, 0.5, "nothing\nto colour", va="center", transform=area.transAxes)
    return figure


@styled
def region_overview(anatomy: Anatomy) -> Figure:
    """Regions in colours of their own, over the participant's own image or cortex."""
    names = list(anatomy.layout.members)
    names = [name for name in names if name not in POOLED_REGIONS] or names[:1]
    shares = (np.arange(len(names)) % _REGION_COLOURS.N + 0.5) / _REGION_COLOURS.N
    levels = anatomy.paint(dict(zip(names, LOWEST + shares * (HIGHEST - LOWEST))))
    return _draw(levels, anatomy.own_image, _REGION_COLOURS, "auto", None, survey=True)[0]


def as_nifti(image: Image) -> Any:
    """The voxels, with 0 where there is no value."""
    values = image.space.volume(np.nan_to_num(image.everywhere()))
    return nib.Nifti1Image(values, image.space.affine)


def backdrop(background: Any) -> Any:
    """The anatomy as a NIfTI image: MNI152 unless another is given."""
    return mni_template() if background is None else as_nifti(_as_image(background))


def _draw(
    levels: Image,
    background: Any,
    colour_map: Any,
    view: str,
    ax: Any,
    *,
    title: str | None = None,
    survey: bool = False,
) -> tuple[Figure, Any]:
    """The figure, and the axes that span the drawing."""
    has_slices, cortex = _parts(levels, view, is_template=background is None)
    slices_height = _SLICES_HEIGHT if has_slices else 0
    height = slices_height + (_HEMISPHERE_HEIGHT * len(cortex.space.surfaces) if cortex else 0)
    if ax is None:
        figure, ax = canvas(PAGE_WIDTH, height)
        figure.set_layout_engine("none")  # nilearn places its own axes
        ax.set_position((0.005, 0.02, 0.99, 0.96 - (_TITLE_SHARE if title else 0)))
    ax.set_axis_off()
    ax.set_title(printable(title or ""))
    width, below = 1 if survey else _BRAIN_SHARE, 1 - slices_height / height
    if has_slices:
        frame = ax.inset_axes((0, below, width, 1 - below))
        draw_slices(frame, as_nifti(levels), backdrop(background), colour_map, survey=survey)
    if cortex:
        frame = ax.inset_axes((0, 0, width, below))
        draw_cortex(frame, cortex.space, np.nan_to_num(cortex.everywhere()), colour_map)
    return ax.figure, ax


def _parts(levels: Image, view: str, *, is_template: bool) -> tuple[bool, Image | None]:
    """Whether to draw slices, and what to draw on the cortex."""
    space = levels.space
    if not space.surfaces:
        on_cortex = view in ("cortex", "both") and is_template
        if view == "cortex" and not on_cortex:
            raise DataError("Only a volume in MNI space can be drawn on the cortex. Use slices.")
        return view != "cortex", on_template_cortex(levels) if on_cortex else None
    if view == "slices":
        if space.size == space.n_vertices:
            raise DataError("This map has no voxels to cut through. Use view='cortex'.")
        return True, None
    if not space.has_meshes:
        raise DataError(
            "A surface needs its mesh. Give mesh='fsaverage5', or each hemisphere's .surf.gii file."
        )
    in_voxels = np.isfinite(levels.everywhere()[space.n_vertices :]).any()
    return bool(in_voxels) and view != "cortex", levels


def colour_scale(values: NDArray, low: float | None, high: float | None) -> ScalarMappable:
    """From zero up; or about zero, if there are values below it and no lower end is given."""
    if low is None and (values < 0).any():
        reach = np.abs(values).max() if high is None else high
        return ScalarMappable(Normalize(-reach, reach), "RdBu_r")
    low = 0 if low is None else low
    high = values.max(initial=low) if high is None else high
    return ScalarMappable(Normalize(low, high if high > low else low + 1), _WARM)


def _as_image(given: Any) -> Image:
    if isinstance(given, Image):
        return given
    parts = [_read(part) for part in (given if isinstance(given, list | tuple) else [given])]
    if len(parts) == 1:
        return parts[0]
    surfaces = {name: size for part in parts for name, size in part.space.surfaces.items()}
    if not parts or len(surfaces) != len(parts):
        raise DataError("Give one image, or a GIFTI file for each hemisphere.")
    values = np.concatenate([part.values for part in parts])
    return Image(Space(surfaces), np.arange(len(values)), values)


def _read(given: Any) -> Image:
    image = open_image(str(given)) if isinstance(given, str | PathLike) else given
    if not isinstance(image, nib.filebasedimages.FileBasedImage):
        raise DataError(f"A brain is drawn from an image or its path, not {type(given).__name__}.")
    name = str(given) if image is not given else image.get_filename() or "The image"
    space, stored = space_of(image, name), frames(image)
    if len(stored) != 1:
        raise DataError(f"{name} has {len(stored)} volumes. Give one map.")
    locations = space.columns if len(space.columns) else np.arange(space.size)
    return Image(space, locations, stored[0])


def _with_mesh(space: Space, mesh: str | Sequence[str] | None) -> Space:
    if mesh is None or not space.surfaces:
        return space
    if mesh == "fsaverage5":
        known = fsaverage5_space()
        meshes = {name: (known.points[name], known.faces[name]) for name in known.surfaces}
    else:
        meshes = read_meshes([str(mesh)] if isinstance(mesh, str | PathLike) else mesh)
    for name, size in space.surfaces.items():
        if name not in meshes or len(meshes[name][0]) != size:
            raise DataError(
                f"The map has {size} vertices in a hemisphere, which {mesh} does not. Give the"
                " mesh that the data were sampled on."
            )
    return replace(
        space,
        points={name: meshes[name][0] for name in space.surfaces},
        faces={name: meshes[name][1] for name in space.surfaces},
    )
