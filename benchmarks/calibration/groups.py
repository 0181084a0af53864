"""Groups and covariates, where people differ in noise, signal or amount of data."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

import simspace
from benchmarks import planted
from benchmarks.calibration.scenario import PERMUTATIONS, Draws, Scenario, new_seed, one_by_one
from benchmarks.calibration.studies import planted_study, random_runs, real_runs
from simspace.methods.differences.design import design_of
from simspace.methods.differences.details import locate_differences
from simspace.methods.differences.participants import relate
from simspace.methods.differences.shapes import BIAS_OF_DISTANCE
from simspace.methods.maps.differences import difference_map
from simspace.methods.maps.searchlight import sweep_source
from simspace.methods.maps.sweep import Sweep

_FULL = Draws((12, 24), null=200, planted=20)
_FAMILY = 4
"""Regions that are corrected together."""
_NOISIER = 1.4
_EQUAL, _UNEQUAL = (
    random_runs([3] * 8, interval=5),
    random_runs([1, 1, 2, 2, 4, 4, 5, 5], interval=5),
)


def is_patient(person):
    """A third of any study."""
    return person % 3 == 2


def motion(person):
    """Skewed, as framewise displacement is, and about 1 on average."""
    return np.random.default_rng(person).lognormal(-0.1, 0.5)


def changed(label, amount):
    """A label's place, moved by `amount` towards an unrelated geometry."""
    return planted.features(label) + amount * planted.features(f"changed {label}")


def _noisier(person):
    return {"noise": _NOISIER if is_patient(person) else 1.0}


def _half_for_patients(rng, person):
    return _EQUAL(rng, person)[: 2 if is_patient(person) else 4]


@dataclass(frozen=True)
class Study:
    runs: Callable = _EQUAL
    each: Callable = _noisier
    """How a person differs under the null, as arguments of `planted.write_participant`."""
    variable: Callable = is_patient
    planting: dict = field(default_factory=lambda: {"gain": 1.0})
    every_route: bool = False
    """Whether to go through correlation, betas and a searchlight too."""
    full: Draws = _FULL
    quick: Draws | None = None


def _under(name):
    design = planted.DESIGNS[name]
    planting = {"tr": design.tr, "gain": design.gain}
    return Study(real_runs(design), planting=planting, full=Draws((18,), null=100, planted=20))


STUDIES = {
    "noisier patients": Study(every_route=True, quick=Draws((24,), null=24, planted=12)),
    "noisier patients, unequal counts": Study(_UNEQUAL, every_route=True),
    "patients with half the runs": Study(_half_for_patients, each=lambda person: {}),
    "patients with half the signal": Study(
        each=lambda person: {"gain": 0.5 if is_patient(person) else 1.0}
    ),
    "motion as a covariate": Study(
        each=lambda person: {"noise": 0.5 + motion(person) / 2}, variable=motion
    ),
    "noisier patients, ds000105": _under("ds000105, blocks of pictures"),
    "noisier patients, ds000233": _under("ds000233, rapid clips"),
}


def scenario(name, study):
    def p_values(sizes, n_datasets, effect, seed):
        def each(person):
            amount = float(1.5 * effect * study.variable(person))
            return study.each(person) | {"where": partial(changed, amount=amount)}

        rng, found = np.random.default_rng(seed), defaultdict(list)
        with planted_study(
            study.runs, max(sizes), n_datasets, seed, each=each, **study.planting
        ) as made:
            routes = {"": made.stacks(sizes)}
            if study.every_route:
                routes[", correlation"] = made.stacks(sizes, distance="correlation")
                routes[", betas"] = made.as_betas().stacks(sizes)
            for n in sizes:
                design = design_of([study.variable(person) for person in range(n)])
                for route, stacks in routes.items():
                    matrices = stacks[n].squared()[:, :n_datasets]
                    for test, p in _tests(matrices, stacks[n].distance, design, rng, not route):
                        found[f"{name}{route}: {test}", n].extend(p)
                if study.every_route:
                    found[f"{name}: map, family-wise", n] = _maps(made.patterns[:n], design, rng)
        return found

    return Scenario(name, p_values, full=study.full, quick=study.quick, real_noise=True)


def _tests(matrices, distance, design, rng, in_detail):
    """Each test's name and p-values, for one small family of regions after another."""
    bias = BIAS_OF_DISTANCE[distance]
    for start in range(0, matrices.shape[1], _FAMILY):
        own, flips = matrices[:, start : start + _FAMILY], design.flips(PERMUTATIONS, new_seed(rng))
        test = relate(own, bias, design, flips, 1).geometry.test
        yield "geometry", test.p_value
        if in_detail:
            details = locate_differences(own, bias, design, flips, test, 1)
            yield "geometry, family-wise", [test.p_corrected.min()]
            yield "pairs, family-wise", [details.pairs.changes().test.p_corrected.min()]
            yield "axes, family-wise", [details.axes.test.p_corrected.min()]


def _maps(people, design, rng):
    """The smallest family-wise p of a searchlight in each region's patch."""
    spheres = simspace.spheres_in_volume(np.ones((1, *planted.PATCH)), planted.AFFINE, radius=6)
    places = people[0].voxels.space.voxels(people[0].voxels.locations)
    in_order = np.lexsort(places.T[::-1]).reshape(-1, len(spheres))
    smallest = []
    for columns in in_order:
        sources = [
            sweep_source(own.patterns[:, columns], own.conditions, own.runs, "crossnobis", spheres)
            for own in people
        ]
        flips = design.flips(PERMUTATIONS, new_seed(rng))
        smallest.append(difference_map(sources, design, flips, Sweep(spheres, 1))[1].min())
    return smallest


def _measured(rng, points, noise, n_runs=4, n_voxels=30):
    """Crossnobis matrices of participants x conditions x dimensions, each with their own noise."""
    conditions = np.tile(np.arange(points.shape[1]), n_runs)
    runs = np.repeat(np.arange(n_runs), points.shape[1])
    signals = (points @ rng.normal(size=(len(points), points.shape[2], n_voxels)))[:, conditions]
    patterns = signals + noise[:, None, None] * rng.normal(size=signals.shape)
    return [
        simspace.distances(own, conditions, runs, "crossnobis", n_threads=1) for own in patterns
    ]


def designs(rng, n, effect):
    """Noise goes with the variable in each, and the nuisance variables change the shape."""
    base, change, other = 0.3 * rng.normal(size=(3, 8, 3))
    people = np.arange(n)
    patient = is_patient(people)
    age = patient + 0.7 * rng.normal(size=n)
    site = rng.random(n) < np.where(patient, 0.7, 0.3)
    rows = {
        "Three groups": ((people % 3).astype(str), None, people % 3 / 2),
        "Groups, with a confounded age": (patient, 0.4 * age, patient),
        "Groups, with a confounded site": (patient, 1.0 * site, patient),
    }
    found = {}
    for row, (variable, nuisance, amount) in rows.items():
        points = base + np.multiply.outer(1.5 * effect * amount, change)
        if nuisance is not None:
            points += np.multiply.outer(nuisance, other)
        matrices = _measured(rng, points, 1 + (_NOISIER - 1) * amount)
        tests = simspace.individual_differences(
            matrices, variable, nuisance, PERMUTATIONS, new_seed(rng), 1
        )
        found[row] = tests["geometry"].test.p_value[0]
    return found


SCENARIOS = (
    *(scenario(name, study) for name, study in STUDIES.items()),
    one_by_one(
        designs,
        full=Draws((12, 24), null=400, planted=50),
        quick=Draws((24,), null=40, planted=10),
    ),
)
