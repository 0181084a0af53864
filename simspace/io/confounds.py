"""fMRIPrep's confounds tables, old and new, under nilearn's strategy names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io.files import read_json
from simspace.io.tables import Sheet, read_sheet

_MOTION = [("trans_x", "X"), ("trans_y", "Y"), ("trans_z", "Z"), ("rot_x",), ("rot_y",), ("rot_z",)]
_TISSUES: list[tuple[str, ...]] = [("white_matter",), ("csf",)]
_STRATEGIES: dict[str, tuple[list[tuple[str, ...]], list[tuple[str, ...]]]] = {
    # The columns taken as they are, and those that also get derivatives and squares.
    "none": ([], []),
    "auto": (_TISSUES, _MOTION),
    "simple": (_TISSUES, _MOTION),
    "scrubbing": ([], _MOTION + _TISSUES),
    "compcor": ([], _MOTION),
    "ica_aroma": (_TISSUES, []),
}
_SHORTEST_SEGMENT = 5


@dataclass(frozen=True)
class Confounds:
    regressors: NDArray
    """Volumes x regressors."""
    has_cosines: bool
    unsteady: NDArray
    censored: NDArray
    displacement: NDArray
    lacking: tuple[str, ...] = ()


def no_confounds(n_volumes: int) -> Confounds:
    nothing = np.zeros(n_volumes, bool)
    return Confounds(np.zeros((n_volumes, 0)), False, nothing, nothing, np.full(n_volumes, np.nan))


def read_confounds(
    path: str | Path, strategy: str, fd_threshold: float | None, n_volumes: int
) -> Confounds:
    sheet = read_sheet(path, ["csf", "trans_x", "framewise_displacement", "global_signal"])
    if len(sheet.rows) != n_volumes:
        raise DataError(
            f"{path} has {len(sheet.rows)} rows, but its run has {n_volumes} volumes. Use the "
            "confounds and the image from the same preprocessing, with no volumes cut from either."
        )
    plain, expanded = _STRATEGIES[strategy]
    lacking = [names for names in plain + expanded if sheet.find(*names) is None]
    columns = []
    for names in plain + expanded:
        if strategy != "auto" or names not in lacking:
            values = _filled(sheet, *names)
            columns.append(values)
            if names in expanded:
                change = np.diff(values, prepend=2 * values[0] - values[1])
                columns += [change, values**2, change**2]
    cosines = sheet.matching(r"cosine\d+") if strategy != "none" else []
    components = _components(sheet) if strategy == "compcor" else []
    columns += [_filled(sheet, name) for name in cosines + components]
    unsteady = np.zeros(n_volumes, bool)
    for name in sheet.matching(r"nonsteadystateoutlier\d*"):
        unsteady |= sheet.numbers(name) > 0
    displacement = np.full(n_volumes, np.nan)
    scrubbing = strategy == "scrubbing"
    if sheet.find("framewise_displacement") is not None or fd_threshold or scrubbing:
        displacement = sheet.numbers("framewise_displacement")
    censored = displacement > (fd_threshold or (0.5 if scrubbing else np.inf))
    if scrubbing:
        censored = _with_short_segments(censored | (sheet.numbers("std_dvars") > 1.5))
    regressors = np.reshape(columns, (-1, n_volumes)).T
    return Confounds(
        regressors - regressors.mean(axis=0), bool(cosines), unsteady, censored, displacement,
        tuple(names[0] for names in lacking),
    )  # fmt: skip


def _filled(sheet: Sheet, *names: str) -> NDArray:
    values = sheet.numbers(*names)
    if np.isnan(values[0]):
        values[0] = values[1]
    if len(gaps := np.flatnonzero(~np.isfinite(values))):
        raise DataError(
            f"{sheet.path}, line {sheet.lines[gaps[0]]}: {names[0]} is missing. Fill it in, or "
            "choose other --confounds."
        )
    return values


def _components(sheet: Sheet) -> list[str]:
    """Anatomical CompCor components from the combined mask."""
    names, sidecar = sheet.matching(r"acompcor\d+"), Path(sheet.path).with_suffix(".json")
    if sidecar.exists():
        about = read_json(sidecar)
        names = [
            name for name in names if about.get(name, {}).get("Mask", "combined") == "combined"
        ]
    if not names:
        raise DataError(f"{sheet.path} has no a_comp_cor columns. Choose other --confounds.")
    return names


def _with_short_segments(censored: NDArray) -> NDArray:
    """Also censor stretches too short to be trusted (Power et al., 2014)."""
    segment = np.cumsum(censored)
    return censored | (np.bincount(segment, ~censored)[segment] < _SHORTEST_SEGMENT)
