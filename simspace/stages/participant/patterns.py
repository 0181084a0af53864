"""Runs to trial patterns, inflating each image once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io.beside import contents_of
from simspace.io.files import entity, stem
from simspace.io.series import Series
from simspace.methods.estimation.streaming import accumulate, noise_contrasts
from simspace.methods.parallel import Progress, in_parallel
from simspace.resources import available_cores
from simspace.settings import WINDOW_ESTIMATORS, Settings
from simspace.stages.participant.copies import check_runs_differ, thinned
from simspace.stages.participant.earlier import Earlier
from simspace.stages.participant.estimators import ESTIMATORS
from simspace.stages.participant.lag import lagged_runs, telling_runs
from simspace.stages.participant.measure import BETWEEN_RUNS
from simspace.stages.participant.reading import RunReader
from simspace.stages.participant.runs import (
    ModelledRun,
    Models,
    blaming,
    descriptions_of,
    model_runs,
    notes_on,
)
from simspace.stages.participant.voxels import (
    analysed_voxels,
    check_same_space,
    in_space_of,
    keep_usable,
)
from simspace.stages.thumbnails import thumbnails_of
from simspace.values import (
    Design,
    Estimation,
    Regions,
    Response,
    Run,
    Timing,
    TrialPatterns,
    WindowVolumes,
)

_NOISE_SAMPLES = 192
"""Over all runs. More would whiten a little better, and cost memory for every voxel."""
_FEWEST_NOISE_SAMPLES, _MOST_NOISE_SAMPLES = 4, 32
"""Of one run."""
_RUN_GAP = 10**7
"""Seconds put between runs on the participant's clock."""


@dataclass(frozen=True)
class _Destination:
    """Where one run's large arrays go."""

    patterns: NDArray
    noise: Path
    noise_contrasts: NDArray


@dataclass(frozen=True)
class _Estimates:
    usable: NDArray
    errors: NDArray | None
    covariance: NDArray | None
    volumes: WindowVolumes | None
    sample: NDArray | None
    trace: NDArray
    """A few voxels' time courses, which tell the run from the others."""


def noise_samples_per_run(n_runs: int, settings: Settings) -> int:
    """Crossnobis and the default classifier whiten by them. The papers' recipes use neither."""
    is_crossed = settings.distance in BETWEEN_RUNS
    if not n_runs or (settings.estimator in WINDOW_ESTIMATORS and not is_crossed):
        return 0
    return int(np.clip(_NOISE_SAMPLES // n_runs, _FEWEST_NOISE_SAMPLES, _MOST_NOISE_SAMPLES))


def estimate_patterns(
    participant: str,
    runs: Sequence[Run],
    regions: Regions | None,
    settings: Settings,
    n_threads: int | None = None,
    progress: Progress | None = None,
    scratch: Path | None = None,
    earlier: Earlier | None = None,
) -> TrialPatterns:
    """Noise samples outnumber the patterns, so they wait in `scratch` while runs are read."""
    planned = model_runs(runs, settings)
    inputs = [[contents_of(run.paths()), run.timing] for run in runs]
    timelines = [run.timeline for run in planned.runs]
    runs = [timeline.run for timeline in timelines]
    regions = regions or Regions(timelines[0].space)
    check_same_space([timelines[0].space, regions.space], [runs[0].bold[0], "The regions' image"])
    background = Series(runs[0].bold).volume(int(timelines[0].kept.argmax()))
    masks = [run.brain_mask for run in runs if run.brain_mask]
    voxels = in_space_of(analysed_voxels(regions, background, masks, settings), runs[0].bold[0])
    thumbnails = thumbnails_of((own.run.events, own.trials) for own in timelines)
    descriptions = descriptions_of(timelines, settings)
    count, earlier = noise_samples_per_run(len(runs), settings), earlier or Earlier()
    made_from = earlier.fingerprint(participant, voxels, [inputs, count])
    if unchanged := earlier.patterns(made_from, voxels, descriptions):
        return replace(unchanged, thumbnails=thumbnails)

    with TemporaryDirectory(dir=scratch) as folder:
        read_ahead = (n_threads or available_cores()) > len(runs)
        reader = RunReader(voxels.locations, Path(folder), read_ahead)
        lagged = lagged_runs(planned, reader, settings, n_threads, progress)
        planned = lagged.planned
        patterns, noise, estimates = _estimate_all(planned.runs, reader, count, n_threads, progress)
    check_runs_differ(runs, [e.trace for e in estimates])
    samples = [e.sample for e in estimates if e.sample is not None]
    timing, response = lagged.timing(samples, settings)

    models = [run.model for run in planned.runs]
    sizes = [len(model.conditions) for model in models]
    run_of = np.repeat(np.arange(len(runs)), sizes)
    blocks = np.concatenate([model.blocks for model in models]) + _RUN_GAP * run_of
    errors = [e.errors for e in estimates if e.errors is not None]
    found = TrialPatterns(
        participant=participant,
        voxels=voxels,
        patterns=patterns,
        conditions=np.concatenate([model.conditions for model in models]),
        runs=run_of,
        sessions=tuple(entity(run.bold[0], "ses") or "" for run in runs),
        descriptions=descriptions,
        notes=(*notes_on(planned, settings), *voxels.notes),
        estimation=Estimation(
            estimator=settings.estimator,
            blocks=np.unique(blocks, return_inverse=True)[1],
            spans=np.vstack([model.spans for model in models]) + _RUN_GAP * run_of[:, None],
            noise=noise,
            errors=np.concatenate(errors) if errors else None,
            covariances=tuple(e.covariance for e in estimates if e.covariance is not None),
            volumes=_joined([e.volumes for e in estimates if e.volumes]),
        ),
        design=_design(planned, timing, response),
        run_names=_names_of(runs),
        made_from=made_from,
        thumbnails=thumbnails,
    )
    if settings.cross_column:
        found = replace(found, levels=np.concatenate([model.levels for model in models]))
    found = keep_usable(found, np.all([e.usable for e in estimates], axis=0), runs[0].bold[0])
    ESTIMATORS[settings.estimator].finish(found.patterns)
    return found


def _names_of(runs: Sequence[Run]) -> tuple[str, ...]:
    """The parts of the images' names that tell them apart, or else their numbers."""
    parts = [stem(run.bold[0]).split("_") for run in runs]
    common = set(parts[0]).intersection(*parts)
    names = ["_".join(part for part in own if part not in common) for own in parts]
    if all(names) and len(set(names)) == len(names):
        return tuple(names)
    return tuple(str(number) for number in range(1, len(runs) + 1))


def _estimate_all(
    runs: list[ModelledRun],
    reader: RunReader,
    n_noise: int,
    n_threads: int | None,
    progress: Progress | None,
) -> tuple[NDArray, NDArray, list[_Estimates]]:
    """The patterns, the noise samples, and the rest that each run gives."""
    sizes, n_telling = [len(run.model.conditions) for run in runs], telling_runs(runs)
    patterns = np.empty((sum(sizes), len(reader.locations)), np.float32)
    destinations = [
        _Destination(
            patterns=rows,
            noise=reader.scratch / f"noise-{i}.npy",
            noise_contrasts=noise_contrasts(
                np.hstack([run.model.operator.T, run.model.nuisance]), n_noise
            ),
        )
        for i, (run, rows) in enumerate(zip(runs, np.split(patterns, np.cumsum(sizes)[:-1])))
    ]

    def estimate(i: int) -> _Estimates:
        found = _estimate(runs[i], reader.blocks(i, runs[i]), destinations[i], reader.read_ahead)
        return found if i < n_telling else replace(found, sample=None)

    estimates = in_parallel(estimate, range(len(runs)), n_threads, progress)
    return patterns, _gathered_noise(destinations, len(reader.locations)), estimates


def _estimate(
    run: ModelledRun, blocks: Iterator[NDArray], destination: _Destination, has_two_threads: bool
) -> _Estimates:
    model, image = run.model, run.timeline.run.bold[0]
    operator = np.vstack([model.operator, destination.noise_contrasts])
    sums = accumulate(blocks, operator, model.weights)
    if not sums.usable.any():
        raise DataError(f"{image}: every analysed voxel is missing or constant. Check the image.")
    with np.errstate(all="ignore"), blaming(image):
        fit = model.fit(sums, 2 if has_two_threads else 1)
        scale = fit.scale.astype(np.float32)
        np.divide(fit.effects, scale, out=destination.patterns)
        np.save(destination.noise, sums.products[len(model.operator) :] / scale)
        usable = sums.usable & (scale > 0) & np.isfinite(destination.patterns.sum(axis=0))
    return _Estimates(
        usable, fit.errors, fit.covariance, fit.volumes, sums.sample, thinned(sums.sample)
    )


def _gathered_noise(destinations: list[_Destination], n_voxels: int) -> NDArray:
    """Stored voxel by voxel, as the sums are, and as each region will want it."""
    counts = [len(destination.noise_contrasts) for destination in destinations]
    noise = np.empty((sum(counts), n_voxels), np.float32, order="F")
    for rows, destination in zip(np.split(noise, np.cumsum(counts)), destinations):
        rows[:] = np.load(destination.noise)
    return noise


def _joined(runs: list[WindowVolumes]) -> WindowVolumes | None:
    if not runs:
        return None
    return WindowVolumes(
        counts=np.concatenate([run.counts for run in runs]),
        within_trials=np.vstack([run.within_trials for run in runs]),
        within_rest=np.vstack([run.within_rest for run in runs]),
    )


def _design(models: Models, timing: Timing, response: Response) -> Design:
    runs, first = models.runs, models.runs[0].model
    return Design(
        runs=tuple(run.summary() for run in runs),
        matrix=np.hstack([first.regressors, first.nuisance]).astype(np.float32),
        conditions=first.conditions,
        displacement=np.concatenate([run.timeline.confounds.displacement for run in runs]),
        kept=np.concatenate([run.timeline.kept for run in runs]),
        response=response,
        timing=timing,
        efficiency=models.efficiency,
        events=models.events,
    )
