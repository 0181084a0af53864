"""Which locations are analysed."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simspace.dataset.spaces import SpaceName
from simspace.errors import DataError
from simspace.io.images import in_template_space
from simspace.methods.similarity.sampling import columns_of
from simspace.settings import ALL_REGIONS, WHOLE_BRAIN, Settings
from simspace.stages.participant.resampling import read_mask
from simspace.values import Regions, Space, TrialPatterns, Voxels
from simspace.wording import listing

_AIR = 1 / 8
"""As in SPM's global mean, voxels below this share of an image's mean are not head."""
_DARKEST_BRAIN = 0.15
"""As a share of the head's mean. Generous, so that areas of signal loss stay in."""
_LEAST_COVERED = 0.5
"""A brain mask is named if it has less than this share of what the best one has of a region."""


def analysed_voxels(
    regions: Regions, volume: NDArray, brain_masks: Sequence[str], settings: Settings
) -> Voxels:
    """The voxels to estimate patterns for.

    They are the brain masks' intersection. Without brain masks they are the masks and spheres
    that were given, or else the bright part of `volume` together with any atlas.
    """
    space, name = regions.space, WHOLE_BRAIN
    inside = np.zeros(space.size, bool)
    inside[regions.locations] = True
    notes: tuple[str, ...] = ()
    if brain_masks:
        masks = {path: read_mask(path, space) for path in dict.fromkeys(brain_masks)}
        inside = _intersection(masks)
        notes = _notes_on_coverage(masks, regions)
    elif regions.names and not regions.from_atlas:
        name = ALL_REGIONS
    else:
        inside |= brain_of(volume, space)
    if len(space.columns):
        inside &= np.isin(np.arange(space.size), space.columns)
    if settings.grey_matter:
        if not len(regions.grey):
            raise DataError("--grey-matter needs fMRIPrep's label-GM_probseg map in this space.")
        inside &= regions.grey >= settings.grey_matter
    if not inside.any():
        where = f" within {brain_masks[0]}" if brain_masks else ""
        raise DataError(
            f"No voxel is left to analyse{where}. Check the brain masks and the images."
        )
    return Voxels(space, np.flatnonzero(inside), name, volume, notes)


def in_space_of(voxels: Voxels, image: str) -> Voxels:
    """With the name of the image's space. Raw data can state a template only in their headers."""
    name = SpaceName.of(image).name or ("MNI" if in_template_space(image) else "")
    return replace(voxels, space_name=name)


def _intersection(masks: dict[str, NDArray]) -> NDArray:
    inside = np.ones_like(next(iter(masks.values())))
    for path, mask in masks.items():
        if not (inside & mask).any():
            raise DataError(
                f"No voxel is left to analyse within {path}: it is empty, or lies outside the "
                "other brain masks. Check it, or leave its run out with --exclude-runs."
            )
        inside &= mask
    return inside


def _notes_on_coverage(masks: dict[str, NDArray], regions: Regions) -> tuple[str, ...]:
    members = dict(zip(regions.names, regions.members())) | {WHOLE_BRAIN: slice(None)}
    covered = np.array([[mask[own].sum() for own in members.values()] for mask in masks.values()])
    poor = covered < _LEAST_COVERED * covered.max(axis=0)
    return tuple(
        f"{Path(path).name} misses most of what other runs cover of "
        f"{listing(name for name, missed in zip(members, row) if missed)}, and so every run loses "
        "those voxels. To keep them, leave that run out with --exclude-runs."
        for path, row in zip(masks, poor)
        if row.any()
    )


def notes_on_unusable(usable: NDArray, example: str) -> list[str]:
    """Counts the voxels that are missing or constant in any run, and refuses if all are."""
    if not usable.any():
        raise DataError(
            f"Every analysed voxel is missing or constant in {example} or another of the "
            "participant's images. Check the images and the masks."
        )
    if usable.all():
        return []
    return [f"Left out {(~usable).sum()} of {len(usable)} voxels: missing or constant in some run."]


def keep_usable(found: TrialPatterns, usable: NDArray, example: str) -> TrialPatterns:
    """Leave out, and count, the voxels that are missing or constant in any run."""
    if not (notes := notes_on_unusable(usable, example)):
        return found

    def cut(values: NDArray) -> NDArray:
        return values.compress(usable, axis=-1)

    if estimation := found.estimation:
        if volumes := estimation.volumes:
            volumes = replace(
                volumes,
                within_trials=cut(volumes.within_trials),
                within_rest=cut(volumes.within_rest),
            )
        noise = columns_of(estimation.noise, np.flatnonzero(usable))
        estimation = replace(estimation, noise=noise, volumes=volumes)
    return replace(
        found,
        voxels=replace(found.voxels, locations=cut(found.voxels.locations)),
        patterns=cut(found.patterns),
        estimation=estimation,
        notes=(*found.notes, *notes),
    )


def is_centred(volume: NDArray) -> bool:
    """Whether a good part of the values are negative, as no scanner's are."""
    values = volume[np.isfinite(volume)]
    return bool(values.sum(dtype=np.float64) <= np.abs(values).sum(dtype=np.float64) / 2)


def brain_of(volume: NDArray, space: Space) -> NDArray:
    values = np.nan_to_num(volume, posinf=0, neginf=0)
    if space.surfaces or not values.any():
        return np.ones(space.size, bool)
    if is_centred(values):
        return values != 0
    return values > _DARKEST_BRAIN * values[values > _AIR * values.mean()].mean()


def check_same_space(spaces: Sequence[Space], paths: Sequence[str]) -> None:
    names = {SpaceName.of(path): path for path in paths}
    for first, second in combinations(names, 2):
        if first.contradicts(second):
            raise DataError(
                f"{names[first]} is in {first} space, but {names[second]} is in {second} space. "
                "Use images of one space."
            )
    for space, path in zip(spaces, paths):
        if not space.matches(spaces[0]):
            raise DataError(
                f"{path} is not on the same grid as {paths[0]}. Use images that preprocessing has "
                "aligned, choose one session with --session-label, or use --exclude-runs."
            )
