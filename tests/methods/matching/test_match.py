from itertools import permutations

import numpy as np
import pytest
from scipy.linalg import circulant
from scipy.optimize import quadratic_assignment

import simspace
from simspace.errors import DataError
from simspace.methods.matching.branch_and_bound import branch_and_bound
from simspace.methods.matching.enumeration import enumerate_matches
from simspace.methods.matching.objective import standardised
from simspace.methods.matching.posterior import exact_probabilities
from tests.support import upper


def copies(rng, n, noise, dimensions=20):
    """A shuffled noisy copy of a geometry, another copy, and the true match."""
    points, order = rng.normal(size=(n, dimensions)), rng.permutation(n)
    ours, theirs = (np.corrcoef(points + noise * rng.normal(size=points.shape)) for _ in range(2))
    return ours[np.ix_(order, order)], theirs, order


def correlation(ours, theirs, order):
    return np.corrcoef(upper(ours), upper(theirs[np.ix_(order, order)]))[0, 1]


@pytest.mark.parametrize("n", [3, 4, 5, 6, 7])
def test_the_match_and_the_rank_are_those_of_trying_every_order(rng, n):
    ours, theirs, _ = copies(rng, n, 3)
    scores = {order: correlation(ours, theirs, order) for order in permutations(range(n))}
    found = simspace.match(ours, theirs)
    assert tuple(found.permutation) == max(scores, key=scores.get)
    assert found.exact and found.correlation == pytest.approx(max(scores.values()))
    rank = sum(score >= scores[tuple(range(n))] for score in scores.values())
    assert simspace.demoss([ours, theirs]).true_ranks[0] == rank


@pytest.mark.parametrize("n", [4, 8, 9])
def test_branch_and_bound_agrees_with_enumeration(rng, n):
    ours, theirs = standardised(np.array([copies(rng, n, 5)[:2] for _ in range(25)]).swapaxes(0, 1))
    linear = rng.normal(size=(n, n))
    for a, b, expected in zip(ours, theirs, enumerate_matches(ours, theirs, linear)[0]):
        assert branch_and_bound(a, b, linear).tolist() == expected.tolist()


def test_twelve_conditions_are_exact_and_no_start_of_scipy_does_better(rng):
    ours, theirs, _ = copies(rng, 12, 2)
    found = simspace.match(ours, theirs)
    starts = ({"maximize": True, "rng": rng} for _ in range(40))
    rivals = [quadratic_assignment(ours, theirs, "2opt", options).col_ind for options in starts]
    assert found.exact
    assert found.correlation >= max(correlation(ours, theirs, order) for order in rivals) - 1e-12


@pytest.mark.parametrize("n", [40, 450])
def test_a_planted_match_is_recovered_by_several_starts(rng, n):
    ours, theirs, order = copies(rng, n, 0.15)
    found = simspace.match(ours, theirs, effort=0.3)
    assert found.permutation.tolist() == order.tolist()
    assert not found.exact and 1 < found.n_best <= found.n_starts
    assert found.confidence.min() > 0.9


@pytest.mark.parametrize("n", [7, 11, 30])
def test_the_answer_on_pure_noise_does_not_depend_on_the_order_given(rng, n):
    ours, theirs, _ = copies(rng, n, 100)
    rows, columns = rng.permutation(n), rng.permutation(n)
    first = simspace.match(ours, theirs, effort=0.05, n_threads=1)
    second = simspace.match(
        ours[np.ix_(rows, rows)], theirs[np.ix_(columns, columns)], effort=0.05, n_threads=2
    )
    assert columns[second.permutation].tolist() == first.permutation[rows].tolist()
    np.testing.assert_array_equal(second.confidence, first.confidence[rows])


def test_the_search_does_not_prefer_the_true_labels_in_noise(rng):
    pairs = (copies(rng, 20, 100)[:2] for _ in range(20))
    found = [simspace.match(*pair, effort=0.01) for pair in pairs]
    assert np.mean([(f.permutation == np.arange(20)).sum() for f in found]) < 2
    assert np.mean([f.confidence for f in found]) < 0.3


@pytest.mark.parametrize("n", [4, 8, 12])
def test_ties_go_against_the_truth(n):
    ring = circulant(np.cos(2 * np.pi * np.arange(n) / n))
    assert simspace.demoss([ring] * 3).n_correct.tolist() == [0, 0, 0]
    assert simspace.match(ring, ring).correlation == pytest.approx(1)


def test_large_ties_are_broken_at_random():
    blocks = np.kron(np.eye(2), np.ones((10, 10)))
    found = [simspace.match(blocks, blocks, seed, effort=0.02) for seed in range(10)]
    assert np.mean([(f.permutation == np.arange(20)).sum() for f in found]) < 3
    assert all(f.correlation == pytest.approx(1) and f.confidence.max() < 0.5 for f in found)


def test_confidence_is_calibrated_on_average(rng):
    cases = [copies(rng, 10, noise, 8) for noise in np.linspace(0.1, 1.2, 120)]
    found = [simspace.match(ours, theirs) for ours, theirs, _ in cases]
    confidence = np.concatenate([f.confidence for f in found])
    right = np.concatenate([f.permutation == case[2] for f, case in zip(found, cases)])
    for low, high in ((0, 0.3), (0.3, 0.7), (0.7, 1.01)):
        chosen = (confidence >= low) & (confidence < high)
        assert abs(confidence[chosen].mean() - right[chosen].mean()) < 0.15
    candidates = found[0].candidates(3)
    assert (candidates[:, 0] == found[0].permutation).all() and candidates.min() >= 0


def test_a_smaller_matrix_is_found_inside_a_larger_one_from_either_side(rng):
    ours, theirs, order = copies(rng, 20, 0.1)
    assert (
        simspace.match(ours[:14, :14], theirs, effort=0.3).permutation.tolist()
        == order[:14].tolist()
    )
    expected = np.where(order < 14, order, -1)
    assert (
        simspace.match(ours, theirs[:14, :14], effort=0.3).permutation.tolist() == expected.tolist()
    )


@pytest.mark.parametrize("stated", [True, False])
def test_conditions_without_a_partner_are_left_unmatched(rng, stated):
    ours, theirs, order = copies(rng, 18, 0.05)
    expected = np.where(order[:15] < 15, order[:15], -1)
    overlap = int((expected >= 0).sum()) if stated else "auto"
    found = simspace.match(ours[:15, :15], theirs[:15, :15], overlap=overlap, effort=0.3)
    assert (expected < 0).any() and found.permutation.tolist() == expected.tolist()


def test_anchors_are_kept_and_settle_a_symmetry():
    ring = circulant(np.cos(2 * np.pi * np.arange(16) / 16))
    found = simspace.match(ring, ring, anchors={0: 3, 1: 4})
    assert found.exact and found.permutation.tolist() == np.roll(range(16), -3).tolist()


def test_missing_entries_are_passed_over(rng):
    ours, theirs, order = copies(rng, 16, 0.1)
    gaps = np.triu(rng.random((16, 16)) < 0.25, 1)
    ours[gaps | gaps.T] = np.nan
    assert (
        simspace.match(ours, theirs, allow_missing=True, effort=0.3).permutation.tolist()
        == order.tolist()
    )


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.arange(16.0).reshape(4, 4), "not symmetric"),
        (np.full((4, 4), np.nan), "finite"),
        (np.where(np.eye(4), 1, np.inf), "finite"),
        (np.eye(4), "constant"),
        (np.eye(2), "at least 3"),
        (np.ones((3, 4)), "conditions x conditions"),
        (np.broadcast_to(0.0, (2001, 2001)), "limit is 2000"),
    ],
)
def test_unusable_matrices_get_a_clear_error(matrix, message):
    with pytest.raises(DataError, match=message):
        simspace.match(matrix, matrix)


@pytest.mark.parametrize("n", [1, 2, 5, 6])
def test_exact_probabilities_are_the_sums_over_every_order(rng, n):
    ours, theirs = rng.normal(size=(2, n, n)) * np.tri(n, k=-1)
    ours, theirs, linear = ours + ours.T, theirs + theirs.T, rng.normal(size=(n, n))
    orders = np.array(list(permutations(range(n))))
    scores = np.array(
        [(ours * theirs[np.ix_(p, p)]).sum() / 2 + linear[range(n), p].sum() for p in orders]
    )
    expected = np.tensordot(np.exp(scores / 2), np.eye(n)[orders], axes=1)
    best = orders[[scores.argmax()]]
    found = exact_probabilities(ours[None], theirs[None], linear, best, np.array([2.0]))
    np.testing.assert_allclose(found[0], expected / np.exp(scores / 2).sum())


def test_a_problems_probabilities_do_not_depend_on_those_beside_it(rng):
    ours, theirs = standardised(np.array([copies(rng, 6, 2)[:2] for _ in range(19)]).swapaxes(0, 1))
    linear, temperatures = rng.normal(size=(6, 6)), rng.uniform(0.1, 3, 19)
    best = enumerate_matches(ours, theirs, linear)[0]
    together = exact_probabilities(ours, theirs, linear, best, temperatures)
    for at, expected in enumerate(together):
        alone = exact_probabilities(
            ours[[at]], theirs[[at]], linear, best[[at]], temperatures[[at]]
        )
        np.testing.assert_allclose(alone[0], expected)


def test_single_precision_finds_the_same_matches(rng):
    ours, theirs = standardised(np.array([copies(rng, 7, 5)[:2] for _ in range(40)]).swapaxes(0, 1))
    given = (ours, theirs, np.zeros((7, 7)))
    single = enumerate_matches(*(part.astype(np.float32) for part in given))[0]
    np.testing.assert_array_equal(single, enumerate_matches(*given)[0])


def test_a_group_gets_the_confidence_of_its_single_matches(rng):
    ours, theirs, _ = copies(rng, 6, 0.5)
    alone = simspace.match(ours, theirs).confidence
    np.testing.assert_allclose(simspace.demoss([ours], model=theirs, top_k=2).confidence[0], alone)
