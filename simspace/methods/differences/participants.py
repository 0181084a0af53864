"""Relating people's spaces to a group or a covariate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simspace.errors import DataError
from simspace.lazy_matrices import MatrixStack
from simspace.methods.checks import check_permutations
from simspace.methods.differences.design import Design, design_of
from simspace.methods.differences.effect import Effect
from simspace.methods.differences.geometry import geometry_scores
from simspace.methods.differences.shapes import (
    Bias,
    inferred_bias,
    is_complete,
    shape_vectors,
    why_shapeless,
)
from simspace.methods.differences.vectors import by_region, correlation_vectors
from simspace.methods.inference import Significance, significance, untested
from simspace.methods.parallel import batches, in_parallel

TYPICALITY_UNTESTED = (
    "noise alone lowers someone's correlation with the others, and one matrix for each person"
    " cannot tell noise from an unusual space"
)
_NO_VARIANCE = 1e-20
_VALUES_PER_JOB = 5e5


@dataclass(frozen=True)
class Relation:
    """One variable against people's spaces. Arrays have a value for each region."""

    geometry: Effect
    typicality: Effect
    z: NDArray
    """The geometry's statistic, over its standard error."""


def individual_differences(
    matrices: ArrayLike,
    variable: ArrayLike,
    nuisance: ArrayLike | None = None,
    n_permutations: int = 1000,
    seed: int = 0,
    n_threads: int | None = None,
) -> dict[str, Effect]:
    """`simspace.individual_differences`, on plain arrays."""
    check_permutations(n_permutations)
    stack, design = by_region(matrices), design_of(variable, nuisance)
    if len(design.variable) != len(stack):
        raise DataError("Give the variable, and any nuisance values, for every participant.")
    tops = np.nan_to_num(np.einsum("grii->gri", stack)).mean(axis=-1)[..., None, None]
    similar = bool((tops > np.nan_to_num(stack).mean(axis=(-2, -1), keepdims=True)).mean() > 0.5)
    dissimilarities = tops - stack if similar else stack
    bias = inferred_bias(dissimilarities)
    found = relate(dissimilarities, bias, design, design.flips(n_permutations, seed), n_threads)
    return {"geometry": found.geometry, "typicality": found.typicality}


def relate(
    dissimilarities: MatrixStack, bias: Bias, design: Design, flips: NDArray, n_threads: int | None
) -> Relation:
    """For participants x regions of matrices, and the design's `flips`."""
    n, n_regions, n_conditions, _ = dissimilarities.shape
    geometry, typicality, z = np.full((3, n_regions), np.nan)
    null = np.zeros((len(flips), n_regions), np.float32)
    reason = design.why_untestable or why_shapeless(n_conditions, bias)
    reasons = np.full(n_regions, reason, object)

    def run(batch: slice) -> None:
        matrices = dissimilarities[:, batch]
        own = correlation_vectors(matrices).swapaxes(0, 1)
        with_others = np.einsum("rge,rge->rg", own, own.sum(axis=1, keepdims=True) - own)
        geometry[batch] = _explained(own, design)
        typicality[batch] = _explained(with_others[:, :, None], design)
        if not reason:
            shapes = shape_vectors(matrices.swapaxes(0, 1), bias)
            z[batch], null[:, batch] = geometry_scores(shapes @ shapes.mT, design, flips)
            reasons[batch][~is_complete(shapes)] = "some participants' matrices are flat"
        reasons[batch][~is_complete(own)] = "some participants lack this region"

    size = _VALUES_PER_JOB / (n * max(n, n_conditions**2))
    in_parallel(run, batches(n_regions, size), n_threads)
    test = significance(z, null, reasons, standardise=False)
    if reason:
        test = Significance(test.p_value, test.p_corrected, test.p_fdr, reasons)
    return Relation(
        geometry=Effect(geometry, test),
        typicality=Effect(typicality, untested(n_regions, TYPICALITY_UNTESTED)),
        z=np.where(reasons == "", z, np.nan),
    )


def _explained(outcome: NDArray, design: Design) -> NDArray:
    """For each region, the share of what the nuisance leaves that the variable explains."""
    left = outcome - design.held @ (design.held.T @ outcome)
    explained = ((design.tested.T @ left) ** 2).sum(axis=(1, 2))
    return explained / np.maximum((left**2).sum(axis=(1, 2)), _NO_VARIANCE)
