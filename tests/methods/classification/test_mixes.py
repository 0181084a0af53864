"""Which runs can be centred although they hold different classes."""

import numpy as np
import pytest

from simspace.methods.classification.folds import scrambled_mixes

RNG = np.random.default_rng(0)
MIXES = {
    "half of the classes at random": ([RNG.permutation(50)[:25] for _ in range(12)], True),
    "one trial missing": ([range(8)] * 7 + [range(7)], True),
    "one mix": ([range(8)] * 4, False),
    "two fixed sets": ([range(100), range(100, 200)] * 4, False),
    "two fixed sets and a catch trial": ([range(51), range(50, 101)] * 4, False),
    "one class in each run": ([[0] * 30, [1] * 30] * 4, False),
    "a few classes at random": ([RNG.permutation(6)[:3] for _ in range(12)], False),
}


@pytest.mark.parametrize(("runs", "expected"), MIXES.values(), ids=MIXES)
def test_mixes_are_scrambled_only_if_a_class_cannot_be_known_by_its_company(runs, expected):
    folds = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
    assert scrambled_mixes(np.concatenate(runs), folds) == expected
