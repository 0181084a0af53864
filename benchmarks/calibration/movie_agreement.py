"""STATIS's agreement over a movie, with the confounds and the censoring of real runs."""

from dataclasses import replace

import numpy as np

import simspace
from benchmarks.calibration.movies import TIMES, film, planned, shared_ends
from benchmarks.calibration.scenario import PERMUTATIONS, Draws, new_seed, one_by_one
from benchmarks.real_noise import RealNoise
from simspace.io.confounds import no_confounds
from simspace.methods.isc.spaces import shifted_agreement
from simspace.methods.symmetric import scalar_products
from simspace.stages.group.movie_stack import moment_noise

_VOLUMES, _REGIONS, _VOXELS = len(TIMES), 3, 20
_SOURCES, _SIGNAL, _CENSORED = 4, 0.6, 0.05
_STRETCH, _SCENES = 4, (12, 30)


def _viewing(rng, shared, courses):
    """A run, and its volumes x regions x voxels. The six motion parameters are random walks."""
    motion = rng.normal(size=(_VOLUMES, 6)).cumsum(axis=0)
    terms = np.hstack([motion, np.gradient(motion, axis=0)])
    confounds = replace(no_confounds(_VOLUMES), regressors=np.hstack([terms, terms**2]))
    kept = rng.random(_VOLUMES) > _CENSORED
    run = planned(kept, confounds).clock(simspace.Settings())
    series = RealNoise(rng, _REGIONS, _VOXELS).run(2 * _VOLUMES)[:_VOLUMES].reshape(_VOLUMES, -1)
    series = series + shared + courses @ rng.normal(size=(_SOURCES, series.shape[1]))
    series[run.kept] -= run.nuisance @ (run.nuisance.T @ series[run.kept])
    return run, (series / series[run.kept].std(axis=0)).reshape(_VOLUMES, _REGIONS, _VOXELS)


def _test(rng, viewings, moments):
    usable = [[own[run.kept[own]] for own in moments] for run, _ in viewings]
    shared = [at for at in range(len(moments)) if all(len(own[at]) for own in usable)]
    people, matrices = [], []
    for own, (run, series) in zip(usable, viewings):
        people.append(({str(at): own[at] for at in shared}, [run]))
        means = np.stack([series[own[at]].mean(axis=0) for at in shared], axis=1)
        matrices.append([1 - np.corrcoef(region) for region in means])
    products = scalar_products(np.array(matrices))
    return shifted_agreement(products, moment_noise(people), PERMUTATIONS, new_seed(rng), 1)


def agreement(rng, n, effect):
    """Everyone has the same start, end and drift, and follows any film in voxels of their own."""
    shared = shared_ends(rng, _VOLUMES, longest_start=45)
    courses = film(rng, _SOURCES) * (_SIGNAL / np.sqrt(_SOURCES) if effect else 0)
    viewings = [_viewing(rng, shared, courses) for _ in range(n)]
    volumes = np.flatnonzero(planned(np.ones(_VOLUMES, bool)).kept)
    divisions = {"time": np.array_split(volumes, len(volumes) // _STRETCH)}
    for n_scenes in _SCENES:
        cuts = rng.choice(np.arange(3, len(volumes) - 2, 3), n_scenes - 1, replace=False)
        divisions[f"{n_scenes} scenes"] = np.split(volumes, np.sort(cuts))
    found = {}
    for name, moments in divisions.items():
        test = _test(rng, viewings, moments)
        found[f"Agreement over {name}"] = test.p_value[0]
        found[f"Agreement over {name}, family-wise"] = test.p_corrected.min()
    return found


SCENARIOS = (one_by_one(agreement, full=Draws((6, 20), 200, 20), quick=None, real_noise=True),)
