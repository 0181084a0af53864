"""The null of the axes' test, against plain eigenvalues."""

import numpy as np
import pytest

import simspace
from simspace.methods.inference import relabellings, sign_flips
from simspace.methods.statis.eigenvalue_null import reached
from simspace.methods.statis.individuals import OwnTest


@pytest.mark.parametrize("n", [2, 5, 8, 20, 43, 130])
def test_counts_are_those_of_the_largest_eigenvalues(rng, n):
    matrices = rng.normal(size=(3, n, n))
    matrices += matrices.mT
    orders, signs = relabellings(rng, 40, 3, n), sign_flips(rng, 40, 3, n)
    sums = [
        sum((m * np.outer(s, s))[np.ix_(o, o)] for m, o, s in zip(matrices, *draw))
        for draw in zip(np.argsort(orders), signs)
    ]
    largest = np.linalg.eigvalsh(sums)[:, -1]
    middle, top = np.median(largest) - 0.01, largest.max()
    above = np.flatnonzero(largest >= middle)

    assert reached(matrices, orders, signs, np.array([middle]), 99) == (len(above), 40, 0)
    assert reached(matrices, orders, signs, np.array([middle]), 5) == (5, above[4] + 1, 0)
    levels = np.array([top + 1, top + 0.01, top - 0.01, middle])
    assert reached(matrices, orders, signs, levels, 5) == (0, 40, 2)


def test_planted_axes_are_found_among_many_conditions(rng):
    shared = rng.normal(size=(60, 4)) * [3, 2, 1.5, 1]
    people = [shared @ rng.normal(size=(4, 80)) + 4 * rng.normal(size=(60, 80)) for _ in range(6)]
    p_values = simspace.statis(people, n_permutations=199).axis_p_values
    assert p_values[:4].tolist() == [0.005] * 4
    assert p_values[4] > 0.05 and np.isnan(p_values[5:]).all()


def test_rotations_that_are_used_again_give_the_same_null(rng, monkeypatch):
    own, others = rng.normal(size=(2, 1, 150)) ** 3
    own -= own.mean()
    fresh = OwnTest(151, 200, seed=0)._null(own, others)
    monkeypatch.setattr("simspace.methods.statis.individuals._ENTRIES", 1e5)
    reused = OwnTest(151, 499, seed=0)._null(own, others)
    variance = 2 * (own**2).sum() * 150 * others.var() / (149 * 152)
    assert len(np.unique(reused)) == 499
    assert [fresh.var(), reused.var()] == pytest.approx([variance] * 2, rel=0.3)
