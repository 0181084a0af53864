import numpy as np
import pytest
from scipy import stats

from simspace.methods.inference.shared_orders import shared_orders
from simspace.methods.statis.agreement import mean_rv


@pytest.mark.parametrize(
    ("n_draws", "n_people"), [(1, 2), (1000, 2), (19, 5), (199, 17), (999, 37)]
)
def test_no_two_draws_align_a_pair_alike_and_none_as_observed(rng, n_draws, n_people):
    shared = shared_orders(rng, n_draws, n_people, 6)
    choices = np.vstack([np.zeros(n_people), shared.choices])
    in_common = (choices[:, None] == choices).sum(axis=2)
    assert len(shared) == n_draws and (shared.orders[:, 0] == np.arange(6)).all()
    assert in_common[np.triu_indices(len(choices), 1)].max() <= 1


def test_a_crowd_gets_distinct_draws_that_part_most_pairs(rng):
    choices = shared_orders(rng, 199, 1000, 4).choices
    assert len(np.unique(choices, axis=0)) == 199
    assert (choices == 0).mean(axis=1).max() < 0.35


@pytest.mark.parametrize("n_people", [2, 4, 30])
def test_the_observed_rank_is_uniform_without_agreement(rng, n_people):
    ranks = []
    for _ in range(600):
        points = rng.standard_exponential(size=(n_people, 1, 9, 2)) ** 2
        values = mean_rv(points @ points.mT, shared_orders(rng, 9, n_people, 9))[:, 0]
        ranks.append((values[1:] > values[0]).sum())
    assert stats.chisquare(np.bincount(ranks, minlength=10)).pvalue > 0.01
