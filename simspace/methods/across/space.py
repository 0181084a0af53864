"""Functional alignment as whitened STATIS.

Each person's samples x voxels ``X`` gives a cross-product ``X C^-1 X'``, where ``C`` is the voxels'
covariance, shrunk. The leading eigenvectors of their sum are the shared responses, and ridge
regression takes each person's voxels to them. A row of NaN is a sample that the person lacks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cho_solve, cholesky, eigh, lapack

from simspace.errors import DataError
from simspace.methods.parallel import batches, in_parallel

MAX_SAMPLES = 20_000
"""The sum of the cross-products then takes 1.6 GB."""
LEAST_SHRINKAGE, MOST_SHRINKAGE = 0.001, 0.999
"""Beyond these, single precision would not do."""
_BLOCK, _SOLVED_BLOCK = 240, 96
"""Triangles are multiplied and solved in so many columns, by NumPy, which lets threads run."""
_LANCZOS_FROM = 500
_LANCZOS_SHARE = 0.1
"""From so many samples on, up to this share of the eigenvectors are found sooner by iteration."""


@dataclass(frozen=True)
class FittedSpace:
    responses: NDArray
    """Samples x axes: the shared responses, orthonormal, from the strongest down."""
    means: list[NDArray]
    weights: list[NDArray]
    """For each person: the voxels' means, and voxels x axes."""

    def project(self, people: Sequence[NDArray]) -> list[NDArray]:
        return [(own - mean) @ axes for own, mean, axes in zip(people, self.means, self.weights)]


class Training:
    """One person's training samples, with what does not depend on the shrinkage.

    They are scaled so that the covariance's eigenvalues average 1, those aside that are zero for
    lack of samples. A shrinkage then means the same for any number of voxels.
    """

    def __init__(self, samples: NDArray) -> None:
        has = has_samples(samples)
        n_present = max(int(has.sum()), 1)
        present = samples if has.all() else samples[has]
        self.mean = (present.sum(axis=0, dtype=np.float64) / n_present).astype(samples.dtype)
        self.samples = np.subtract(samples, self.mean, out=np.empty_like(samples, np.float32))
        self.samples[~has] = 0
        rank = min(n_present - 1, samples.shape[1])
        length = blas.snrm2(self.samples.ravel("K"))
        self.scale = rank**0.5 / length if length else 0.0
        self.samples *= self.scale
        self.is_wide = samples.shape[1] >= len(samples)
        """If so, the covariance is inverted on the samples' side."""
        short = self.samples if self.is_wide else self.samples.T
        self.products = short @ short.T

    def factor(self, shrinkage: float) -> NDArray:
        """The upper Cholesky factor of the shrunk covariance."""
        shrunk = np.float32(1 - shrinkage) * self.products
        np.einsum("ii->i", shrunk)[:] += shrinkage
        return cholesky(shrunk.T, overwrite_a=True, check_finite=False)

    def add_cross_product(self, total: NDArray, factor: NDArray, shrinkage: float) -> None:
        """Of wide samples: add ``X C^-1 X'`` to the upper triangle of `total`."""
        total -= shrinkage / (1 - shrinkage) * lapack.spotri(factor)[0]
        np.einsum("ii->i", total)[:] += 1 / (1 - shrinkage)

    def whiten(self, factor: NDArray, out: NDArray) -> None:
        """Of other samples: fill `out` with ``W``, such that ``W W'`` is ``X C^-1 X'``."""
        for part in batches(len(factor), _SOLVED_BLOCK):
            done = slice(part.start)
            rest = self.samples[:, part] - out[:, done] @ factor[done, part]
            np.matmul(rest, lapack.strtri(factor[part, part])[0], out=out[:, part])

    def weights(self, factor: NDArray, responses: NDArray) -> NDArray:
        """The ridge regression of `responses` on the voxels, in their own units."""
        if self.is_wide:
            found = self.samples.T @ cho_solve((factor, False), responses, check_finite=False)
        else:
            found = cho_solve((factor, False), self.samples.T @ responses, check_finite=False)
        return self.scale * found


def checked_samples(samples: NDArray, owner: str) -> NDArray:
    """In floating point. A sample must be finite, or else missing as a whole."""
    samples = samples.astype(np.result_type(samples, np.float32), copy=False)
    if np.isfinite(samples).all():
        return samples
    missing = np.isnan(samples).all(axis=1)
    if missing.all() or not (np.isfinite(samples).all(axis=1) | missing).all():
        raise DataError(
            f"{owner}: some values are missing or infinite. Leave those voxels out, or mark a "
            "sample as missing with a whole row of NaN."
        )
    return samples


def has_samples(samples: NDArray) -> NDArray:
    return ~np.isnan(samples[..., 0])


def fit_space(
    people: Sequence[Training], size: int, shrinkage: float, n_threads: int | None = 1
) -> FittedSpace:
    n_samples = len(people[0].samples)
    ends = np.cumsum([0 if own.is_wide else own.samples.shape[1] for own in people])
    whitened = np.empty((n_samples, ends[-1]), np.float32)
    shares = np.hsplit(whitened, ends[:-1])
    total = np.zeros((n_samples, n_samples), np.float32, order="F")

    def prepare(who: int) -> NDArray:
        factor = people[who].factor(shrinkage)
        if not people[who].is_wide:
            people[who].whiten(factor, shares[who])
        return factor

    def fill_columns(part: slice) -> None:
        own = whitened[part]
        total[part, part] = own @ own.T
        total[: part.start, part] = (own @ whitened[: part.start].T).T

    factors = in_parallel(prepare, range(len(people)), n_threads)
    in_parallel(fill_columns, batches(n_samples, _BLOCK)[::-1], n_threads)
    for own, factor in zip(people, factors):
        if own.is_wide:
            own.add_cross_product(total, factor, shrinkage)
    responses = _leading_eigenvectors(total, size)
    weights = in_parallel(
        lambda who: people[who].weights(factors[who], responses), range(len(people)), n_threads
    )
    return FittedSpace(responses, [own.mean for own in people], weights)


def _leading_eigenvectors(upper: NDArray, count: int) -> NDArray:
    """Of a symmetric matrix, from its upper triangle. Each one's largest entry is positive."""
    n = len(upper)
    if n >= _LANCZOS_FROM and count <= _LANCZOS_SHARE * n and upper.diagonal().any():
        from scipy.sparse.linalg import LinearOperator, eigsh

        product = LinearOperator((n, n), lambda x: blas.ssymv(1, upper, x), dtype=np.float32)
        start = np.random.default_rng(0).standard_normal(n, np.float32)
        vectors = eigsh(product, count, which="LA", v0=start)[1]
    else:
        wanted = (n - count, n - 1)
        _, vectors = eigh(upper, lower=False, subset_by_index=wanted, check_finite=False)
    vectors = vectors[:, ::-1]
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
