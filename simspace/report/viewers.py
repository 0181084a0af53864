"""nilearn's interactive viewers, as pages that load nothing from elsewhere."""

import re

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap

from simspace.io.results import Image
from simspace.plotting.brain import as_nifti, backdrop, colour_scale
from simspace.plotting.cortex import inflated
from simspace.values import LEFT

_RANDOM_ID = re.compile(r"-[0-9a-f]{32}\b")
"""In the names of nilearn's elements. Without it, the same map is always the same page."""
_REMOTE_ICON = re.compile(r'href="https://[^"]*favicon\.ico"')
_ABOVE_ZERO = 1e-6
"""The threshold that leaves only places without a value uncoloured."""
_NEGATIVE_COLOURS = {
    "useNegativeCmap: true": "useNegativeCmap: false",
    'colormapNegative = "CustomNeg"': 'colormapNegative = ""',
}
"""What switches them off in the surface viewer's script. nilearn has no argument for it."""
_GAP_MM = 15
"""Between each hemisphere and the midline, so that its inner side can be seen."""


def viewer_page(image: Image, background: Image | None) -> str:
    """The cortex if the image has surfaces, and otherwise slices."""
    scale = colour_scale(image.values[np.isfinite(image.values)], None, None)
    page = _cortex(image, scale) if image.space.surfaces else _slices(image, background, scale)
    return _REMOTE_ICON.sub('href="data:,"', _RANDOM_ID.sub("", page))


def _slices(image: Image, background: Image | None, scale: ScalarMappable) -> str:
    from nilearn.plotting import view_img

    highest = image.space.millimetres(image.locations[image.values == np.nanmax(image.values)])
    anatomy = backdrop(background)
    if background is None:  # at 1 mm, the template would add megabytes to the page
        anatomy = anatomy.slicer[::2, ::2, ::2]
    view = view_img(
        as_nifti(image),
        bg_img=anatomy,
        cut_coords=highest[len(highest) // 2].tolist(),
        threshold=_ABOVE_ZERO,
        cmap=scale.cmap,
        symmetric_cmap=False,
        vmin=scale.norm.vmin,
        vmax=scale.norm.vmax,
        black_bg=background is not None,
        dim=0,
        resampling_interpolation="nearest",
    )
    return view.get_standalone()


def _cortex(image: Image, scale: ScalarMappable) -> str:
    from nilearn.plotting import view_surf

    space, points, faces, depths = image.space, [], [], []
    for name, part in space.surface_slices().items():
        own, depth = inflated(name, space.points[name], space.faces[name])
        inner = own[:, 0].max() + _GAP_MM if name == LEFT else own[:, 0].min() - _GAP_MM
        points.append(own - (inner, 0, 0))
        faces.append(space.faces[name] + part.start)
        depths.append(depth)
    # This viewer's colours always run from minus the largest value to plus it.
    reach = float(np.nanmax(np.abs(image.values))) or 1.0
    view = view_surf(
        (np.concatenate(points).astype(np.float32), np.concatenate(faces).astype(np.int32)),
        np.nan_to_num(image.everywhere()[: space.n_vertices]),
        bg_map=(np.concatenate(depths) <= 0).astype(np.float32),
        threshold=_ABOVE_ZERO,
        cmap=ListedColormap(scale.to_rgba(np.linspace(-reach, reach, 2 * scale.cmap.N))),
        vmax=reach,
        engine="niivue",
        title=" ",
    )
    page = view.get_standalone()
    if not (image.values < 0).any():
        for on, off in _NEGATIVE_COLOURS.items():
            page = page.replace(on, off)
    return page
