"""Movies, at both levels."""

from pathlib import Path
from typing import Any, ClassVar

from simspace.interfaces.base import (
    File,
    Inputs,
    Interface,
    TableOutputs,
    files,
    traits,
    with_settings,
)
from simspace.interfaces.offline import base
from simspace.interfaces.participant import EstimatePatterns, ScanInputs, Similarity
from simspace.settings import Settings

_SPACES = ("distance", "class_column", "model_column")


@with_settings(
    "movie_trim",
    "confounds",
    "fd_threshold",
    "dummy_scans",
    "drift_cutoff",
    "grey_matter",
    "lag",
    "condition_column",
    "trials",
    "nuisance_events",
    "baseline",
    "class_column",
    "classes",
    "model_column",
)
class _DenoiseMovieInputs(ScanInputs):
    events_files = base.InputMultiObject(
        traits.Either(None, File(exists=True)), desc="each run's scenes, as a BIDS events file"
    )


class DenoiseMovie(EstimatePatterns):
    """One participant's runs of a movie as denoised z-scores, reading each run once."""

    input_spec = _DenoiseMovieInputs
    output_files: ClassVar = {"out_file": "series.npz"}
    fixed: ClassVar[dict[str, Any]] = {"estimator": "glm", "modulators": (), "cross_column": None}

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.io.movies import SeriesResult
        from simspace.stages.participant.movie import denoise_movie

        runs, who = self._runs(), self._participant()
        progress = self.step.named(f"{who} series")
        movie = denoise_movie(
            who, runs, self.regions(), settings, self.inputs.num_threads, progress
        )
        self.hand_over(folder, SeriesResult(movie))


@with_settings(*_SPACES)
class _MovieSimilarityInputs(Inputs):
    series_file = File(exists=True, mandatory=True, desc="from DenoiseMovie")


class MovieSimilarity(Similarity):
    """One participant's similarity matrix in each region, over scenes or stretches of time."""

    input_spec: Any = _MovieSimilarityInputs

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.io.movies import StoredMovie
        from simspace.stages.movie_spaces import moments_of, patterns_over, spaces_of

        stored = StoredMovie(self.inputs.series_file)
        moments = moments_of(stored.about.participant, stored.about.runs)
        patterns = patterns_over(moments, stored, self.inputs.num_threads)
        self.hand_over(folder, spaces_of(patterns, stored.about, settings, self.inputs.num_threads))


class _SeriesInputs(Inputs):
    in_files = files("each participant's DenoiseMovie output", mandatory=True)


@with_settings(*_SPACES, "classes")
class _StackMoviesInputs(_SeriesInputs):
    pass


class _StackMoviesOutputs(TableOutputs):
    pattern_files = traits.List(File(exists=True), desc="each participant's patterns, for Statis")


class StackMovies(Interface):
    """Everyone's matrices over the same scenes or stretches, for the nodes that read a stack."""

    input_spec = _StackMoviesInputs
    output_spec = _StackMoviesOutputs
    output_files: ClassVar = {"out_file": "stack.npz"}
    fixed: ClassVar[dict[str, Any]] = {"unlabelled": False, "partial_overlap": False}

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.stages.group.export import export_rdms
        from simspace.stages.group.movie_stack import stack_movies

        progress = self.step.named("matrices over the movie")
        result, self._results["pattern_files"] = stack_movies(
            self.inputs.in_files, folder, settings, self.inputs.num_threads, progress
        )
        self.hand_over(folder, result)
        self._results["result_files"] += export_rdms(result.stack, folder / "rdms.hdf5")


@with_settings("n_permutations", "random_seed", "searchlight")
class _IscInputs(_SeriesInputs):
    pass


class InterSubjectCorrelation(Interface):
    """Correlation between people over time and of spatial patterns, in regions and as maps."""

    input_spec = _IscInputs
    output_spec = TableOutputs
    output_files: ClassVar = {"out_file": "isc.npz", "table_file": "isc.tsv"}

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.stages.group.isc import inter_subject_correlation

        progress = self.step.named("inter-subject correlation")
        result = inter_subject_correlation(
            self.inputs.in_files, settings, self.inputs.num_threads, progress, folder
        )
        self.hand_over(folder, result)
