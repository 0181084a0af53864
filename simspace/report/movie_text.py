"""The methods paragraph's account of a movie's series, and of the matrices made from them."""

from collections.abc import Iterator, Sequence

from simspace.methods.estimation.edges import END_SHARE, trend_degree
from simspace.report.denoising_text import describe_denoising
from simspace.settings import Settings
from simspace.stages.participant.estimators.base import Cite
from simspace.stages.participant.movie_runs import drift_period, scene_lag
from simspace.values import Design
from simspace.wording import in_words


def describe_movie(
    settings: Settings, designs: Sequence[Design], over: str, cite: Cite
) -> Iterator[str]:
    """`over` is what the matrices are over: 'scenes' or 'time'."""
    runs = [run for design in designs for run in design.runs]
    if trim := max(run.trim for run in runs):
        less = " (less in short runs)" if any(run.trim < trim for run in runs) else ""
        yield (
            f"The first {trim:.3g} s and the last {END_SHARE * trim:.3g} s of each run were"
            f" left out{less}."
        )
    yield from describe_denoising(settings, runs, cite)
    period = drift_period(settings)
    if any(trend_degree((r.volumes - 1) * r.repetition_time, r.trim, period) for r in runs):
        yield "In short runs, a quadratic or cubic trend took the place of the cosines."
    yield "A linear trend was also removed, and each voxel was z-scored within each run."
    if over != "scenes":
        yield "The conditions of the similarity matrices were equal, consecutive stretches of time."
        return
    if settings.trials:
        yield f"Only scenes with {in_words(settings.trials)} were analysed."
    yield (
        "The conditions of the similarity matrices were the scenes, delayed by"
        f" {scene_lag(settings):g} s."
    )
