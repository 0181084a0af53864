"""The participant level. Stages are imported when a node runs, so building a graph is quick."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from simspace.errors import SimspaceError, UsageError
from simspace.interfaces.base import (
    File,
    Inputs,
    Interface,
    TableOutputs,
    files,
    paths_in,
    traits,
    with_settings,
)
from simspace.interfaces.offline import base
from simspace.io import archive
from simspace.io.files import entity, stem
from simspace.progress import LOG
from simspace.settings import OPTIONS, PATTERNS, Settings, names_in
from simspace.values import Regions, Run, TrialPatterns

if TYPE_CHECKING:
    from simspace.stages.participant.earlier import Earlier

_PATTERN_SETTINGS = [
    name for name in names_in(PATTERNS) if name not in ("preset", "movie", "movie_trim")
]
_CLASSIFIER_SETTINGS = (
    "classifier",
    "classes",
    "class_column",
    "folds",
    "test_items",
    "random_seed",
)
_BESIDE_ESTIMATES = ("class_column", "model_column", "classes", "distance", "betas")
"""Of the patterns' settings. The first three only describe conditions, and the stages fingerprint
the effects of the others."""


def _earlier_file() -> Any:
    return traits.Str(
        nohash=True,
        desc="the absolute path of an earlier out_file, if there is one; if its patterns would "
        "come out the same, the images are not read again",
    )


def _images(desc: str, mandatory: bool = True) -> Any:
    image = traits.Either(File(exists=True), traits.List(File(exists=True)))
    pairs = "; a GIFTI run is a list of both hemispheres"
    return base.InputMultiObject(image, mandatory=mandatory, desc=desc + pairs)


def _run_files(image: str | list[str]) -> tuple[str, ...]:
    return (image,) if isinstance(image, str) else tuple(image)


@with_settings(
    "mask",
    "atlas",
    "atlas_labels",
    "sphere",
    "split_hemispheres",
    "split_plane",
    "surface_mesh",
)
class _RoiMaskInputs(Inputs):
    image_files = _images("the participant's images, of which the first shows the grid or mesh")
    grey_matter_file = File(exists=True, desc="a map of grey-matter probability")


class RoiMask(Interface):
    """Bring masks, an atlas and spheres into a participant's images."""

    input_spec = _RoiMaskInputs
    output_files: ClassVar = {"out_file": "rois.npz"}

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.io.trials import RegionsResult
        from simspace.stages.participant.regions import define_regions

        regions = define_regions(
            _run_files(self.inputs.image_files[0]), self.given("grey_matter_file"), settings
        )
        self.hand_over(folder, RegionsResult(regions))


class WithRegions(Interface):
    def regions(self) -> Regions | None:
        path = self.given("regions_file")
        return archive.load(path, Regions) if path else None


class _PatternSource(WithRegions):
    output_files: ClassVar = {"out_file": "trials.npz"}

    def earlier(self, settings: Settings) -> "Earlier":
        from simspace.stages.participant.earlier import Earlier

        names = {*self.inputs.trait_names(), *self.fixed} & set(OPTIONS) - set(_BESIDE_ESTIMATES)
        return Earlier(self.given("earlier_file"), {n: getattr(settings, n) for n in names})


class ScanInputs(Inputs):
    bold_files = _images("a 4D image for each run")
    repetition_time = traits.Float(desc="seconds between volumes, in place of the sidecars'")
    timing = traits.List(
        traits.Dict(),
        desc="for each run, a RepetitionTime or VolumeTiming, and any StartTime (default: those of "
        "its JSON sidecars, by BIDS inheritance)",
    )
    confounds_files = base.InputMultiObject(
        traits.Either(None, File(exists=True)), desc="fMRIPrep's confounds table for each run"
    )
    brain_mask_files = files("brain masks; their intersection is analysed")
    regions_file = File(
        exists=True, desc="from RoiMask; limits the voxels if there is no brain mask"
    )
    participant = traits.Str(desc="the participant's name (default: the first image's sub- label)")

    def implied(self) -> list[Any]:
        from simspace.dataset.timing import timing_beside

        stated = []
        if not all(self.timing or [{}]):
            for image in paths_in(self.bold_files):
                with suppress(SimspaceError):  # it is raised when the node runs
                    stated.append(timing_beside(image))
        return stated


@with_settings(*set(_PATTERN_SETTINGS) - {"estimator"}, "grey_matter", "distance", "classes")
class _RunInputs(ScanInputs):
    events_files = files("a BIDS events file for each run, or one for all", mandatory=True)
    names_may_be_absent = traits.Bool(
        False,
        usedefault=True,
        desc="accept labels in nuisance_events, baseline and trials that match no event",
    )
    earlier_file = _earlier_file()

    def implied(self) -> list[Any]:
        from simspace.io.stimuli import picture_contents

        return [*super().implied(), picture_contents(map(str, paths_in(self.events_files)))]


@with_settings("estimator")
class _EstimatorInputs(_RunInputs):
    pass


class EstimatePatterns(_PatternSource):
    """Estimate one participant's trial patterns, reading each run once."""

    input_spec: Any = _EstimatorInputs

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.io.trials import TrialsResult
        from simspace.stages.participant.names import check_names, with_other_participants
        from simspace.stages.participant.patterns import estimate_patterns

        runs = self._runs()
        if not self.inputs.names_may_be_absent:
            check_names(with_other_participants([run.events for run in runs]), settings)
        who = self._participant()
        progress = self.step.named(f"{who} patterns")
        found = estimate_patterns(
            who,
            runs,
            self.regions(),
            settings,
            self.inputs.num_threads,
            progress,
            folder,
            self.earlier(settings),
        )
        self.hand_over(folder, TrialsResult(found))

    def _participant(self) -> str:
        image = _run_files(self.inputs.bold_files[0])[0]
        label = entity(image, "sub")
        return self.given("participant", f"sub-{label}" if label else stem(image))

    def _runs(self) -> list[Run]:
        images, masks = self.inputs.bold_files, self.given("brain_mask_files", [])

        def each(name: str, otherwise: Any) -> list[Any]:
            values = self.given(name) or [otherwise]
            if len(values) not in (1, len(images)):
                raise UsageError(f"{name} needs one entry, or one for each of {len(images)} runs.")
            return list(values) * (len(images) // len(values))

        parts = zip(
            images, each("events_files", None), each("timing", {}), each("confounds_files", None)
        )
        return [
            Run(
                bold=_run_files(bold),
                events=events or "",
                timing=self._timing(_run_files(bold)[0], timing),
                confounds=confounds,
                brain_mask=masks[index % len(masks)] if masks else None,
            )
            for index, (bold, events, timing, confounds) in enumerate(parts)
        ]

    def _timing(self, image: str, given: dict[str, Any]) -> dict[str, Any]:
        from simspace.dataset.timing import timing_beside

        repetition_time = self.given("repetition_time")
        if given:
            return {"RepetitionTime": repetition_time} | given
        stated, notes = timing_beside(Path(image))
        for note in notes:
            LOG.warning("%s: %s", image, note)
        if repetition_time is None:
            return stated
        return {"RepetitionTime": repetition_time, "StartTime": stated.get("StartTime")}


class PercentSignalChange(EstimatePatterns):
    """Trial patterns as percent signal change, as in Shinkareva et al. (2011)."""

    input_spec = _RunInputs
    fixed: ClassVar[dict[str, Any]] = {"estimator": "psc"}


@with_settings(
    "betas",
    "exclude_runs",
    "class_column",
    "cross_column",
    "model_column",
    "nuisance_events",
    "grey_matter",
    "trials",
    "classes",
)
class _ImportBetasInputs(Inputs):
    participant = traits.Str(mandatory=True, desc="whose rows of the table to read")
    image_files = _images(
        "those that the table lists, so that a change is noticed", mandatory=False
    )
    regions_file = File(exists=True, desc="from RoiMask; limits the voxels")
    earlier_file = _earlier_file()


class ImportBetas(_PatternSource):
    """Read patterns that SPM, FSL, AFNI or GLMsingle estimated."""

    input_spec = _ImportBetasInputs

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.io.trials import TrialsResult
        from simspace.stages.participant.betas import import_betas

        if not settings.betas:
            raise UsageError("ImportBetas needs its `betas` table.")
        found = import_betas(
            self.inputs.participant,
            settings.betas,
            self.regions(),
            settings,
            self.earlier(settings),
        )
        self.hand_over(folder, TrialsResult(found))


class PatternInputs(Inputs):
    patterns_file = File(exists=True, mandatory=True, desc="trial patterns")
    regions_file = File(exists=True, desc="from RoiMask (default: the whole brain alone)")


@with_settings("distance", "select_voxels", "classes", "class_column", "model_column")
class _SimilarityInputs(PatternInputs):
    pass


class _SimilarityOutputs(TableOutputs):
    condition_patterns_file = File(exists=True, desc="each condition's mean pattern, for Statis")


class Similarity(WithRegions):
    """One participant's similarity matrix in each region."""

    input_spec = _SimilarityInputs
    output_spec = _SimilarityOutputs
    output_files: ClassVar = {
        "out_file": "similarity.npz",
        "table_file": "regions.tsv",
        "condition_patterns_file": "patterns.npz",
    }

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.stages.participant.similarity import similarity_spaces

        found = archive.load(self.inputs.patterns_file, TrialPatterns)
        progress = self.step.named(f"{found.participant} distances")
        result = similarity_spaces(
            found, self.regions(), settings, self.inputs.num_threads, progress
        )
        self.hand_over(folder, result)


@with_settings(*_CLASSIFIER_SETTINGS, "select_voxels", "accuracy_test", "n_permutations")
class _RoiClassifierInputs(PatternInputs):
    pass


class RoiClassifier(WithRegions):
    """Cross-validated classification in each region, with its permutation null."""

    input_spec = _RoiClassifierInputs
    output_spec = TableOutputs
    output_files: ClassVar = {"out_file": "classification.npz", "table_file": "accuracy.tsv"}

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.stages.participant.classification import classify

        found = archive.load(self.inputs.patterns_file, TrialPatterns)
        progress = self.step.named(f"{found.participant} classification")
        result = classify(found, self.regions(), settings, self.inputs.num_threads, progress)
        self.hand_over(folder, result)


@with_settings(
    *_CLASSIFIER_SETTINGS,
    "searchlight",
    "no_classification",
    "distance",
    "model",
    "model_column",
    "model_kind",
    "model_measure",
)
class _SearchlightInputs(PatternInputs):
    pass


class Searchlight(WithRegions):
    """One participant's maps of accuracy, reliability and model fit."""

    input_spec = _SearchlightInputs
    output_spec = TableOutputs
    output_files: ClassVar = {"out_file": "spheres.npz", "table_file": "peaks.tsv"}

    def compute(self, folder: Path, settings: Settings) -> None:
        from simspace.stages.participant.searchlight import participant_searchlight

        found = archive.load(self.inputs.patterns_file, TrialPatterns)
        progress = self.step.named(f"{found.participant} searchlight")
        result = participant_searchlight(
            found, self.regions(), settings, self.inputs.num_threads, progress
        )
        self.hand_over(folder, result)
