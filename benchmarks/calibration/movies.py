"""Inter-subject correlation, after the command's own trimming and denoising."""

from functools import cache

import numpy as np

import simspace
from benchmarks.calibration.scenario import PERMUTATIONS, Draws, new_seed, one_by_one
from benchmarks.real_noise import DATA, RealNoise
from simspace.io.confounds import no_confounds
from simspace.methods.differences.design import design_of
from simspace.methods.differences.lags import (
    FEWEST_SCENES,
    noise_covariances,
    without_lags,
    without_noise,
)
from simspace.methods.differences.participants import relate
from simspace.methods.differences.shapes import Bias
from simspace.methods.estimation.edges import usual_trim
from simspace.simulation.signal import responses
from simspace.stages.participant.movie_runs import PlannedRun
from simspace.stages.participant.timeline import Scan
from simspace.values import Run, Space

_TR, _VOLUMES, _SHORT = 1.5, 220, 100
TIMES = _TR * np.arange(_VOLUMES)
_REGIONS, _VOXELS = 3, 20
_COLUMNS = dict(enumerate(np.arange(_REGIONS * _VOXELS).reshape(_REGIONS, _VOXELS)))
_SIGNAL = 0.3
_TRANSIENT = 3.0
"""Both in deviations of the noise."""
_SOURCES, _STRETCH = 4, 4
_NOISIER = "one noisier"
_SCENES, _TWICE = (FEWEST_SCENES, 30), 2.0
_FULL = Draws((2, 6, 20), null=500, planted=50)


def planned(kept, confounds=None):
    times = TIMES[: len(kept)]
    scan = Scan(Run(("run",), "", {}), Space(), times, kept, confounds or no_confounds(len(kept)))
    return PlannedRun("run", scan, usual_trim(times[kept]), None)


def denoised(series, kept):
    """Volumes x voxels as the participant level leaves them, before z-scoring."""
    run = planned(kept)
    basis, found = run.nuisance(simspace.Settings()), np.full(series.shape, np.nan)
    found[run.kept] = series[run.kept] - basis @ (basis.T @ series[run.kept])
    return found


def film(rng, n_columns):
    onsets = np.arange(0, TIMES[-1], 4.0)
    courses = responses(onsets, 4.0, TIMES) @ rng.normal(size=(len(onsets), n_columns))
    return courses / courses.std()


def _isc(rng, series, effect, regions, kept=None):
    if effect:
        series = series + _SIGNAL * film(rng, series.shape[2])[: series.shape[1]]
    kept = np.ones(series.shape[:2], bool) if kept is None else kept
    clean = np.array([denoised(*own) for own in zip(series, kept)])
    clean = clean[:, np.isfinite(clean[:, :, 0]).sum(axis=0) >= max(2, len(clean) / 2)]
    return simspace.isc(clean, PERMUTATIONS, new_seed(rng), regions=regions, n_threads=1)


def _tests(name, rng, series, effect, kept=None):
    found = _isc(rng, series, effect, _COLUMNS, kept)
    over_time, patterns = found.regions.test, found.regions.pattern_test
    return {
        f"{name}: ISC": over_time.p_value[0],
        f"{name}: ISC, family-wise": over_time.p_corrected.min(),
        f"{name}: ISC map, maximum statistic": found.p_corrected.min(),
        f"{name}: pattern ISC": patterns.p_value[0],
        f"{name}: pattern ISC, family-wise": patterns.p_corrected.min(),
    }


def _noise(rng, n):
    """Cut from a longer run, so that its ends do not join as a circular shift would like."""
    runs = [RealNoise(rng, _REGIONS, _VOXELS).run(2 * _VOLUMES)[:_VOLUMES] for _ in range(n)]
    return np.reshape(runs, (n, _VOLUMES, -1))


def real_noise(rng, n, effect):
    return _tests("Real noise", rng, _noise(rng, n), effect)


def searchlight(rng, n, effect):
    spheres = simspace.spheres_in_volume(np.ones((5, 4, _REGIONS)), np.eye(4), 1)
    found = _isc(rng, _noise(rng, n), effect, spheres).regions
    return {
        f"Real noise: {name} in spheres, maximum statistic": test.p_corrected.min()
        for name, test in {"ISC": found.test, "pattern ISC": found.pattern_test}.items()
    }


def shared_ends(rng, n_volumes, longest_start):
    """Volumes x voxels of the responses to the start and the end, and of drift."""
    times = TIMES[:n_volumes]
    start = responses(np.zeros(1), rng.uniform(5, longest_start), times)[:, 0]
    shapes = [
        start / start.max(),
        np.exp(-times / rng.uniform(5, 30)),
        np.exp((times - times[-1]) / rng.uniform(5, 30)),
        np.linspace(-1, 1, n_volumes) ** 2,
    ]
    gains = _TRANSIENT * rng.uniform(0.5, 1.5, (len(shapes), _REGIONS * _VOXELS))
    return np.dot(np.transpose(shapes), gains)


def ends_of_the_scan(rng, n, effect):
    series = shared_ends(rng, _VOLUMES, longest_start=45) + _noise(rng, n)
    return _tests("Shared start, end and drift", rng, series, effect)


def short_run(rng, n, effect):
    """Its trim is shorter, and so must the response to its start be."""
    series = shared_ends(rng, _SHORT, longest_start=30) + _noise(rng, n)[:, :_SHORT]
    return _tests("The same in 150 s", rng, series, effect)


def gaps(rng, n, effect):
    """A third stop half way, and people tend to move at the same moments."""
    kept = ~(rng.random((n, _VOLUMES)) < np.where(rng.random(_VOLUMES) < 0.2, 0.7, 0.02))
    kept[: n // 3, _VOLUMES // 2 :] = False
    return _tests("Censoring and short runs", rng, _noise(rng, n), effect, kept)


@cache
def _sherlock():
    return np.load(DATA / "sherlock-movie.npz")["movie"]


def sherlock_out_of_step(rng, n, effect):
    """Real viewers, each at another part of the film."""
    movie = _sherlock()
    voxels = rng.integers(movie.shape[2] - _REGIONS * _VOXELS) + np.arange(_REGIONS * _VOXELS)
    step = (movie.shape[1] - 2 * _VOLUMES) // n
    starts = rng.integers(_VOLUMES // 2) + step * np.arange(n)
    people = rng.permutation(len(movie))[:n]
    series = np.array([movie[i, at : at + _VOLUMES, voxels].T for i, at in zip(people, starts)])
    return _tests("Sherlock, out of step", rng, series / series.std(), effect)


def _two_groups(rng, n, effect):
    """Everyone follows a film, in voxels of their own. Under the effect a group sees another."""
    is_patient = np.arange(n) % 3 == 2
    films, noise = [film(rng, _SOURCES) for _ in range(2)], _noise(rng, n)
    loadings = rng.normal(size=(n, _SOURCES, noise.shape[2])) / np.sqrt(_SOURCES)
    signal = 2 * _SIGNAL * np.array([films[int(effect and own)] for own in is_patient]) @ loadings
    return is_patient, signal, noise


def groups(rng, n, effect):
    is_patient, signal, noise = _two_groups(rng, n, effect)
    found, design = {}, design_of(is_patient.astype(str), None)
    for name, level in {"Groups over time": 1.0, f"Groups over time, {_NOISIER}": 1.4}.items():
        series = signal + np.where(is_patient, level, 1.0)[:, None, None] * noise
        matrices = np.array([_over_time(own) for own in series])
        matrices = without_lags(matrices, np.zeros(matrices.shape[-1]))
        flips = design.flips(PERMUTATIONS, new_seed(rng))
        test = relate(matrices, Bias.SCALED, design, flips, 1).geometry.test
        found |= {name: test.p_value[0], f"{name}, family-wise": test.p_corrected.min()}
    return found


def scenes(rng, n, effect):
    """Scenes of random lengths. One group has twice the noise, which goes with the covariate."""
    is_patient, signal, noise = _two_groups(rng, n, effect)
    series = signal + np.where(is_patient, _TWICE, 1.0)[:, None, None] * noise
    clean = np.array([denoised(own, np.ones(_VOLUMES, bool)) for own in series])
    kept = np.isfinite(clean[0, :, 0])
    scores = clean[:, kept] / clean[:, kept].std(axis=1, keepdims=True)
    basis = planned(np.ones(_VOLUMES, bool)).nuisance(simspace.Settings())
    variables = {"Groups": is_patient.astype(str), "A covariate": is_patient + rng.random(n)}
    found = {}
    for n_scenes in _SCENES:
        cuts = np.sort(rng.choice(np.arange(2, kept.sum() - 1, 2), n_scenes - 1, replace=False))
        labels = np.searchsorted(cuts, np.arange(kept.sum()), "right")
        weights = np.zeros((n_scenes, _VOLUMES))
        weights[labels, kept] = 1 / np.bincount(labels)[labels]
        matrices = [
            simspace.distances(own, labels, distance="euclidean", regions=_COLUMNS, n_threads=1)
            for own in scores
        ]
        covariances = noise_covariances(weights, TIMES, kept, basis)
        matrices = without_noise(np.array(matrices), covariances)
        for name, variable in variables.items():
            design = design_of(variable, None)
            flips = design.flips(PERMUTATIONS, new_seed(rng))
            test = relate(matrices, Bias.ADDED, design, flips, 1).geometry.test
            found[f"{name} over {n_scenes} scenes, unequal noise, family-wise"] = (
                test.p_corrected.min()
            )
    return found


def _over_time(series):
    clean = denoised(series, np.ones(_VOLUMES, bool))
    clean = clean[np.isfinite(clean[:, 0])]
    stretches = np.arange(len(clean)) // _STRETCH
    return simspace.distances(clean / clean.std(axis=0), stretches, regions=_COLUMNS, n_threads=1)


SCENARIOS = (
    one_by_one(searchlight, full=Draws((2, 6, 20), 200, 20), quick=None, real_noise=True),
    one_by_one(groups, full=Draws((12, 24), 200, 20), quick=None, real_noise=True),
    one_by_one(scenes, full=Draws((12, 24), 200, 20), quick=None, real_noise=True),
    one_by_one(real_noise, full=_FULL, quick=None, real_noise=True),
    one_by_one(
        ends_of_the_scan, full=_FULL, quick=Draws((6,), null=20, planted=5), real_noise=True
    ),
    one_by_one(short_run, full=Draws((6, 20), 200, 20), quick=None, real_noise=True),
    one_by_one(gaps, full=_FULL, quick=None, real_noise=True),
    one_by_one(sherlock_out_of_step, full=Draws((2, 6, 16), 500, 50), quick=None, real_noise=True),
)
