"""One trial order and one drift in every run, so that each condition has its own part of it."""

import numpy as np

from benchmarks.calibration.scenario import Draws, Scenario
from benchmarks.calibration.studies import fixed_runs, planted_study
from simspace.stages.group.classification import group_accuracy
from simspace.stages.group.statis import find_compromises
from simspace.stages.participant.classification import classify

_SIZE = 3.0
"""What each shape of drift spans, in deviations of the noise."""
_SETTLING = 25.0
"""Seconds, and on purpose not those of the model's own decay."""
_FULL = Draws((3, 8), null=200, planted=20)
DESIGNS = {
    "blocks": (fixed_runs([1] * 6, interval=20, duration=12), "glm"),
    "runs of 50 s": (fixed_runs([1] * 6, interval=5), "glm"),
    "spaced, lsa": (fixed_runs([2] * 6, interval=10), "lsa"),
    "rapid, lss": (fixed_runs([4] * 6, interval=4), "lss"),
}


def scanner_drift(times):
    """Volumes x a linear, a quadratic and a settling drift."""
    share = times / times[-1]
    return _SIZE * np.column_stack([share, (2 * share - 1) ** 2, np.exp(-times / _SETTLING)])


def scenario(name, runs, estimator):
    def p_values(sizes, n_datasets, effect, seed):
        with planted_study(
            runs,
            n_participants=max(sizes),
            n_regions=n_datasets,
            seed=seed,
            settings={"estimator": estimator},
            gain=2.0 if effect else 0.0,
            drift=scanner_drift,
        ) as study:
            return {
                (f"Shared drift, {name}: {test}", n): study.by_region(table)
                for test, n, table in _tables(study, sizes)
            }

    return Scenario(name, p_values, full=_FULL, quick=None, real_noise=True)


def _tables(study, sizes):
    """Each test's name, number of participants and table."""
    settings = study.settings
    accuracies = [classify(found, study.regions, settings, 1).summary for found in study.patterns]
    for n, stack in study.stacks(sizes).items():
        yield "STATIS agreement", n, find_compromises(stack, [], settings, 1).quality
        yield "Classification, group", n, group_accuracy(accuracies[:n], settings).accuracy


SCENARIOS = tuple(scenario(name, *design) for name, design in DESIGNS.items())
