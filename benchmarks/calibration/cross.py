"""What carries over between levels, in real noise, through the stages."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

import simspace
from benchmarks import planted
from benchmarks.calibration.scenario import PERMUTATIONS, Draws, Scenario, new_seed, one_by_one
from benchmarks.calibration.studies import planted_study
from simspace.stages.cross_tables import cross_tables
from simspace.stages.participant.cross import cross_levels

_FULL = Draws((1, 6, 12), null=200, planted=25)
_COUNTS = [1, 1, 3, 3, 3, 3]


def in_runs_of_their_own(counts, n_runs, **timing):
    """One order serves every run of both levels, and everyone."""
    events = planted.random_order(np.random.default_rng(0), counts, **timing)
    return [events.assign(level=level) for level in "ab" for _ in range(n_runs)]


def phases_of_a_trial():
    """The second level follows the first at once, so their estimates share noise."""
    first = planted.random_order(np.random.default_rng(0), _COUNTS, interval=12, duration=3)
    second = first.assign(onset=first.onset + 3)
    return [pd.concat([first.assign(level="a"), second.assign(level="b")])] * 4


def half_in_each_run(repeats=2):
    """Both levels divide the conditions between their runs in the same way."""
    halves = [
        planted.random_order(
            np.random.default_rng(0), np.roll([repeats] * 4 + [0] * 4, shift), interval=4
        )
        for shift in (0, 4, 0, 4)
    ]
    return [events.assign(level=level) for level in "ab" for events in halves]


def in_categories(label):
    """Two categories stand far apart at both levels, but along unrelated patterns."""
    level, condition = label.split()
    place = planted.features(condition) / 2 + [int(condition[1:]) % 2, 0, 0, 0]
    return np.roll(np.pad(place, (0, len(place))), len(place) * (level == "b"))


def shared(label):
    return planted.features(label.split()[1])


@dataclass(frozen=True)
class Design:
    runs: list
    unrelated: Callable | None = None
    """The signal under the null, if there is any."""
    measures: tuple[str, ...] = ("accuracy within", "accuracy across", "identity", "geometry")
    as_betas: bool = False
    settings: dict = field(default_factory=dict)
    full: Draws = _FULL
    quick: Draws | None = None


_PATTERNS = ("accuracy across", "identity")
DESIGNS = {
    "Tasks, fixed order, unequal counts": Design(in_runs_of_their_own(_COUNTS, 3, interval=4)),
    "Tasks, half the conditions in each run": Design(
        half_in_each_run(), full=replace(_FULL, null=500)
    ),
    "The same in runs of 150 s": Design(
        half_in_each_run(repeats=8),
        measures=("accuracy within", "geometry"),
        quick=Draws((12,), null=40, planted=8),
    ),
    "Phases of a trial, unequal counts": Design(phases_of_a_trial()),
    "Phases of a trial, from betas": Design(phases_of_a_trial(), as_betas=True),
    "One run each of 24 scenes in one order, from betas": Design(
        in_runs_of_their_own([1] * 24, 1, interval=10, duration=10),
        measures=_PATTERNS,
        as_betas=True,
        settings={"drift_cutoff": 0},
        quick=Draws((4,), null=40, planted=8),
    ),
    "Like categories in unrelated patterns": Design(
        in_runs_of_their_own([2] * 8, 2), in_categories, _PATTERNS
    ),
    "Like categories in unrelated patterns, logistic (not a default)": Design(
        in_runs_of_their_own([2] * 8, 2),
        in_categories,
        _PATTERNS[:1],
        settings={"classifier": "logistic"},
    ),
}


def by_measure(tables):
    accuracy = tables.accuracy[tables.accuracy.train == "a"]
    return {
        "accuracy within": accuracy[accuracy.test == "a"],
        "accuracy across": accuracy[accuracy.test == "b"],
        "identity": tables.identity,
        "geometry": tables.geometry,
    }


def scenario(name, design):
    runs = [run.assign(evoked=run.level + " " + run.trial_type) for run in design.runs]

    def p_values(sizes, n_datasets, effect, seed):
        with planted_study(
            lambda rng, person: runs,
            n_participants=max(sizes),
            n_regions=n_datasets,
            seed=seed,
            settings={"cross_column": "level", "lag": 0} | design.settings,
            where=shared if effect else design.unrelated or shared,
            gain=1.5 if effect or design.unrelated else 0.0,
        ) as study:
            patterns = (study.as_betas() if design.as_betas else study).patterns
            people = [cross_levels(own, study.regions, study.settings, 1) for own in patterns]
            tables = {n: cross_tables([own.summary for own in people[:n]]) for n in sizes}
            return {
                (f"{name}: {measure}", n): study.by_region(by_measure(tables[n])[measure])
                for measure in design.measures
                for n in sizes
            }

    return Scenario(name, p_values, full=design.full, quick=design.quick, real_noise=True)


def _group(rng, n, signal, conditions, **options):
    """Three runs at each level. `signal()` gives one person's levels x conditions x voxels."""
    labels, runs = np.tile(conditions, 6), np.repeat(range(6), len(conditions))
    levels = np.where(runs < 3, "a", "b")
    people = {}
    for person in range(n):
        means = signal()[runs // 3, labels]
        people[person] = means + rng.normal(size=means.shape)
    return by_measure(
        simspace.cross_decode(
            people, labels, levels, runs, None, PERMUTATIONS, new_seed(rng), n_threads=1, **options
        )
    )


def unrelated_geometries(rng, n, effect):
    """Each level has a geometry that everyone shares."""
    geometries = rng.normal(size=(1 if effect else 2, 7, 3))
    tables = _group(rng, n, lambda: geometries @ rng.normal(size=(2, 3, 20)), range(7))
    return {"Unrelated geometries: geometry": tables["geometry"].p_value.iloc[0]}


def arbitrary_classes(rng, n, effect):
    """Items carry over, in the same geometry for everyone, but their classes are arbitrary."""
    items = np.arange(24)
    features = rng.normal(size=(24, 6))
    features[:, :4] += 4 * effect * np.eye(4)[items % 4]

    def signal():
        return np.tile(features @ rng.normal(size=(6, 20)), (2, 1, 1))

    tables = _group(rng, n, signal, items, classes=dict(zip(items, items % 4)))
    return {"Arbitrary classes: accuracy across": tables["accuracy across"].p_value.iloc[0]}


def maps(rng, n, effect):
    """Each level of each person has patterns of its own. Some conditions are noisier in all."""
    spheres = simspace.spheres_in_volume(np.ones((30, 1, 1)), np.eye(4), radius=3)
    labels, runs = np.tile(range(6), 6), np.repeat(range(6), 6)
    people = []
    for _ in range(n):
        signal = rng.normal(size=(2, 6, 30))[runs // 3 * (not effect), labels]
        patterns = signal + rng.normal(size=signal.shape) * np.where(labels < 2, 2, 1)[:, None]
        people.append(
            simspace.searchlight_cross(patterns, labels, runs // 3, runs, spheres, n_threads=1)
        )
    rows = {}
    for measure, chance in (("accuracy", 1 / 6), ("identity", 0), ("geometry", 0)):
        values = [own[measure, "0", "1"] for own in people]
        test = simspace.group_map_test(values, spheres, chance, PERMUTATIONS, new_seed(rng), 1)
        rows[f"Map of {measure}, cluster mass"] = test.p_cluster.min()
        rows[f"Map of {measure}, maximum statistic"] = test.p_voxel.min()
    return rows


SCENARIOS = (
    *(scenario(name, design) for name, design in DESIGNS.items()),
    one_by_one(unrelated_geometries, full=_FULL, quick=None),
    one_by_one(arbitrary_classes, full=Draws((3,), null=200, planted=25), quick=None),
    one_by_one(maps, full=Draws((12,), null=200, planted=25), quick=None),
)
