import numpy as np
import pytest

from simspace.methods.estimation.fixed_order import null_widening

N_CLASSES, N_RUNS = 6, 4
PLACES = np.arange(N_CLASSES)
NEIGHBOURS = 0.7 ** np.abs(PLACES[:, None] - PLACES)


def test_the_widening_is_the_simulated_one_under_a_fixed_order(rng):
    first, second = rng.multivariate_normal(np.zeros(N_CLASSES), NEIGHBOURS, (2, 20_000))
    first, second = (run - run.mean(axis=1, keepdims=True) for run in (first, second))
    first, second = first / first.std(axis=0), second / second.std(axis=0)
    simulated = (
        np.vecdot(first, second).std() / np.vecdot(first, rng.permuted(second, axis=1)).std()
    )
    found = null_widening([NEIGHBOURS] * N_RUNS, [PLACES] * N_RUNS)
    assert found > 1.15 and found == pytest.approx(simulated, rel=0.04)


def test_random_orders_a_shared_level_and_runs_of_one_class_need_none(rng):
    orders = [rng.permutation(N_CLASSES) for _ in range(40)]
    assert null_widening([NEIGHBOURS] * len(orders), orders) == pytest.approx(1, abs=0.02)
    assert null_widening([np.eye(N_CLASSES) + 100] * N_RUNS, [PLACES] * N_RUNS) == pytest.approx(1)
    assert null_widening([NEIGHBOURS] * 2, [np.full(N_CLASSES, code) for code in (0, 1)]) == 1
