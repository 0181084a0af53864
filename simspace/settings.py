"""Every choice that changes a result. The commands' flags and the nodes' inputs come from here."""

import math
from collections.abc import Iterable
from dataclasses import InitVar, dataclass, field, fields
from numbers import Real
from typing import Any

from simspace.errors import UsageError
from simspace.limits import MAX_PERMUTATIONS, MAX_RADIUS, MAX_VOLUMES

DISTANCES = ("correlation", "cosine", "euclidean", "crossnobis")
MEASURES = ("rho-a", "pearson", "spearman", "tau-a", "whitened-cosine")
WINDOW_ESTIMATORS = ("psc", "rest-z")
CLASSIFIERS = ("lda", "logistic", "svm")
KINDS = ("similarity", "dissimilarity", "euclidean")
MODEL_KINDS = ("similarity", "dissimilarity", "features")
WHOLE_BRAIN, ALL_REGIONS, SELECTED = "whole-brain", "all-regions", "selected"
POOLED_REGIONS = (WHOLE_BRAIN, ALL_REGIONS, SELECTED)
"""Regions that simspace adds to those that a user gives."""

PRESETS: dict[str, dict[str, Any]] = {
    "shinkareva2011": {
        "estimator": "psc",
        "confounds": "none",
        "distance": "correlation",
        "statis": "patterns",
        "classifier": "logistic",
        "folds": "presentation",
        "test_items": "seen",
        "accuracy_test": "binomial",
    },
    "raizada2012": {
        "estimator": "rest-z",
        "confounds": "none",
        "distance": "correlation",
        "classifier": "logistic",
    },
}

_NOT_FOR_MOVIES = (
    "preset",
    "betas",
    "estimator",
    "modulators",
    "cross_column",
    "select_voxels",
    "match_models",
    "unlabelled",
)

# The sections of --help.
INPUTS = "inputs"
PATTERNS = "patterns"
REGIONS = "regions"
ANALYSES = "participant analyses"
GROUP_ANALYSES = "group analyses"
MODELS = "models"
MATCHING = "matching"
TESTS = "statistics"
PARTICIPANT_SECTIONS = (PATTERNS, REGIONS, ANALYSES, TESTS)


@dataclass(frozen=True)
class Option:
    """How a setting is typed in and checked."""

    section: str
    help: str
    metavar: str = ""
    type: Any = str
    choices: tuple[str, ...] = ()
    bounds: tuple[float, float] = (-math.inf, math.inf)
    or_auto: bool = False

    @property
    def is_path(self) -> bool:
        return self.metavar in ("FILE", "DIR")


def _option(default: Any, *args: Any, **kwargs: Any) -> Any:
    return field(default=default, metadata={"option": Option(*args, **kwargs)})


@dataclass(frozen=True, init=False)
class Settings:
    """The settings of an analysis, for the graph builders.

    Parameters
    ----------
    **given
        Values under the names of the command's flags, with underscores. A ``preset`` supplies
        its paper's recipe, and any other value overrides it. With `dataclasses.replace`, a new
        preset applies its recipe too, to all but the values that the same call changes.

    Raises
    ------
    simspace.errors.UsageError
        If a name is unknown, or a value is out of range.

    Examples
    --------
    >>> Settings(preset="shinkareva2011", n_permutations=200).estimator
    'psc'
    """

    preset: str | None = _option(
        None, PATTERNS, "a paper's recipe; any other flag overrides it", choices=tuple(PRESETS)
    )
    participant_label: tuple[str, ...] = _option(
        (), INPUTS, "participants to analyse, with or without 'sub-' (default: all)", "LABEL"
    )
    task: tuple[str, ...] = _option(
        (), INPUTS, "the task to analyse; the runs of several tasks are pooled", "LABEL"
    )
    session_label: tuple[str, ...] = _option(
        (), INPUTS, "sessions to analyse (default: all)", "LABEL"
    )
    space: str | None = _option(
        None, INPUTS, "the space of the images, such as T1w, fsLR or MNI152NLin6Asym:res-2", "LABEL"
    )
    bids_filter_file: str | None = _option(
        None,
        INPUTS,
        "a JSON file whose 'bold' entry filters runs by entity, as in fMRIPrep",
        "FILE",
    )
    exclude_runs: tuple[str, ...] = _option(
        (), INPUTS, "runs to leave out, by part of their name, such as 'sub-02_*run-3'", "GLOB"
    )
    derivatives: tuple[str, ...] = _option(
        (),
        INPUTS,
        "fMRIPrep's output, as a path, NAME=path, or a name under BIDS_DIR/derivatives",
        "DIR",
    )
    betas: str | None = _option(
        None,
        INPUTS,
        "use patterns estimated elsewhere: a table with the columns participant_id, "
        "file, condition, run and, for 4D images, volume",
        "FILE",
    )

    movie: bool = _option(
        False,
        PATTERNS,
        "everyone saw or heard the same thing: compare time series; any events are its scenes",
        type=bool,
    )
    movie_trim: float | None = _option(
        None,
        PATTERNS,
        "leave out this much at the start of each movie run, and half as much at its end "
        "(default: 60, or a third of a short run)",
        "SECONDS",
        float,
        bounds=(0, 3600),
    )
    estimator: str = _option(
        "glm",
        PATTERNS,
        "glm gives a pattern for each condition and run; the others give one for each trial",
        choices=("glm", "lsa", "lss", *WINDOW_ESTIMATORS),
    )
    lag: float | str | None = _option(
        None,
        PATTERNS,
        "shift events by this much; auto estimates each participant's shift from the data "
        "(default: auto; 4 for psc; 0 for rest-z)",
        "SECONDS",
        float,
        bounds=(-60, 60),
        or_auto=True,
    )
    baseline: str | None = _option(
        None,
        PATTERNS,
        "the condition that marks rest (default: the time outside all events)",
        "LABEL",
    )
    condition_column: tuple[str, ...] = _option(
        ("trial_type",),
        PATTERNS,
        "the events column that names conditions; the labels of several are joined with _",
        "NAME",
    )
    trials: tuple[str, ...] = _option(
        (),
        PATTERNS,
        "analyse only the rows that pass all of these, such as phase=imagery cue!=left,right "
        "'response_time<2'; the others are still modelled",
        "FILTER",
    )
    modulators: tuple[str, ...] = _option(
        (),
        PATTERNS,
        "numeric events columns, such as response_time, whose effect is to be removed",
        "NAME",
    )
    class_column: str | None = _option(
        None,
        PATTERNS,
        "the events column that names each condition's class, to be classified "
        "in place of the condition",
        "NAME",
    )
    cross_column: str | None = _option(
        None,
        PATTERNS,
        "an events or betas column, or task or session: train on each of its levels and test on "
        "each, and say what carries over",
        "NAME",
    )
    nuisance_events: tuple[str, ...] = _option(
        (), PATTERNS, "conditions to model but not analyse, such as cues; * is a wildcard", "LABEL"
    )
    confounds: str = _option(
        "auto",
        PATTERNS,
        "nilearn's denoising strategy; auto is as much of 'simple' as the confounds file has",
        choices=("auto", "none", "simple", "scrubbing", "compcor", "ica_aroma"),
    )
    fd_threshold: float | None = _option(
        None,
        PATTERNS,
        "censor volumes that move more than this (default: 0.5 for scrubbing, otherwise none)",
        "MM",
        float,
        bounds=(0.01, 100),
    )
    dummy_scans: int = _option(
        0,
        PATTERNS,
        "volumes to exclude at the start, beside those that fMRIPrep marks",
        "N",
        int,
        bounds=(0, MAX_VOLUMES),
    )
    drift_cutoff: float | None = _option(
        None,
        PATTERNS,
        "remove drift slower than this, unless the confounds have cosines; 0 for "
        "none (default: 128; 190 for psc; 0 for rest-z)",
        "SECONDS",
        float,
        bounds=(0, 1e6),
    )
    hrf: str = _option("spm", PATTERNS, "the response model", choices=("spm", "glover"))
    model_column: tuple[str, ...] = _option(
        (), PATTERNS, "events columns that describe conditions; each becomes a model", "NAME"
    )

    mask: tuple[str, ...] = _option(
        (),
        REGIONS,
        "one region for each file; a name with sub-LABEL, or a path with {subject}, "
        "belongs to that participant",
        "FILE",
    )
    atlas: tuple[str, ...] = _option(
        (),
        REGIONS,
        "one region for each label of this image (two for GIFTI), or a name such as "
        "aal, harvard-oxford or schaefer-200, which nilearn downloads once",
        "FILE",
    )
    atlas_labels: str | None = _option(
        None,
        REGIONS,
        "the atlas's names: dseg.tsv, FSL XML or plain text (default: the table beside the atlas)",
        "FILE",
    )
    sphere: tuple[str, ...] = _option((), REGIONS, "a spherical region, in mm", "NAME=X,Y,Z,RADIUS")
    split_hemispheres: bool = _option(
        False, REGIONS, "split regions that lie in both hemispheres", type=bool
    )
    split_plane: tuple[str, ...] = _option(
        (),
        REGIONS,
        "cut matching regions at these planes, such as 'Temporal_*:y=-38,-15'",
        "REGION:AXIS=MM",
    )
    grey_matter: float | None = _option(
        None,
        REGIONS,
        "keep only voxels with at least this grey-matter probability",
        "P",
        float,
        bounds=(0, 1),
    )
    select_voxels: float | None = _option(
        None,
        REGIONS,
        "add a region of the voxels in this top share by both t and F (default: 5 "
        "under raizada2012 without regions)",
        "PERCENT",
        float,
        bounds=(0, 100),
    )

    distance: str = _option(
        "auto",
        ANALYSES,
        "auto is crossnobis, or correlation if conditions do not repeat across runs",
        choices=("auto", *DISTANCES),
    )
    no_classification: bool = _option(False, ANALYSES, "skip classification", type=bool)
    classifier: str = _option(
        "lda",
        ANALYSES,
        "lda picks the nearest class mean after whitening; logistic regression and a linear svm "
        "take far longer to test",
        choices=CLASSIFIERS,
    )
    folds: str = _option(
        "auto",
        ANALYSES,
        "auto leaves out a run, or a stretch of a single run; presentation "
        "leaves out one presentation of every condition",
        choices=("auto", "presentation"),
    )
    test_items: str = _option(
        "unseen",
        ANALYSES,
        "whether classes are tested on conditions that were trained on",
        choices=("unseen", "seen"),
    )
    accuracy_test: str = _option(
        "permutation",
        ANALYSES,
        "the test of classification accuracy",
        choices=("permutation", "binomial"),
    )
    searchlight: float | None = _option(
        None,
        ANALYSES,
        "also map the analyses in spheres of this radius",
        "RADIUS_MM",
        float,
        bounds=(0.1, MAX_RADIUS),
    )
    surface_mesh: tuple[str, ...] = _option(
        (),
        ANALYSES,
        "surf.gii meshes for surface searchlights and figures (default: fMRIPrep's "
        "midthickness, or nilearn's fsaverage5)",
        "FILE",
    )

    statis: str = _option(
        "distances",
        GROUP_ANALYSES,
        "build the compromise from distances (DISTATIS), or from the patterns "
        "of the voxels that everyone has",
        choices=("distances", "patterns"),
    )
    across_participants: bool = _option(
        False,
        GROUP_ANALYSES,
        "classify each person's patterns, or match their movie segments, from the other people's: "
        "by anatomy, and after functional alignment",
        type=bool,
    )
    group_column: tuple[str, ...] = _option(
        (), GROUP_ANALYSES, "columns of participants.tsv that define groups to compare", "NAME"
    )
    covariate: tuple[str, ...] = _option(
        (),
        GROUP_ANALYSES,
        "numeric columns of participants.tsv to relate to people's spaces",
        "NAME",
    )
    nuisance: tuple[str, ...] = _option(
        (), GROUP_ANALYSES, "columns of participants.tsv to hold constant in those tests", "NAME"
    )
    participants_file: str | None = _option(
        None,
        GROUP_ANALYSES,
        "the table with those columns (default: the dataset's participants.tsv)",
        "FILE",
    )
    show_regions: tuple[str, ...] = _option(
        (), GROUP_ANALYSES, "regions whose figures are saved, beside the significant ones", "NAME"
    )

    model: tuple[str, ...] = _option(
        (),
        MODELS,
        "models, as labelled matrices or as conditions x features (a table, or NAME.npy with its "
        "rows listed in NAME.txt)",
        "FILE",
    )
    model_kind: tuple[str, ...] = _option(
        (),
        MODELS,
        "what a model's file holds, such as ratings=similarity: similarity, dissimilarity or "
        "features; a kind alone stands for every other file (default: from its shape and diagonal)",
        "NAME=KIND",
    )
    model_measure: str = _option("rho-a", MODELS, "how a model's fit is measured", choices=MEASURES)

    no_demoss: bool = _option(False, MATCHING, "skip DEMOSS", type=bool)
    match_models: bool = _option(
        False, MATCHING, "also decode conditions by matching to each model", type=bool
    )
    classes: str | None = _option(
        None,
        MATCHING,
        "a table of conditions (first column) and their classes (second, or the "
        "class column), to classify in place of the conditions and for category scores",
        "FILE",
    )
    top_k: int = _option(
        3,
        MATCHING,
        "labels to list and score for each condition; 0 skips confidence",
        "K",
        int,
        bounds=(0, 50),
    )
    partial_overlap: bool = _option(
        False,
        MATCHING,
        "also decode conditions that not everyone has, and allow missing entries",
        type=bool,
    )
    overlap: str | None = _option(
        None,
        MATCHING,
        "how many conditions have a partner, or auto (default: all of the smaller matrix)",
        "N",
    )
    anchors: tuple[str, ...] = _option(
        (), MATCHING, "conditions whose labels are known; they are not scored", "LABEL"
    )
    unlabelled: bool = _option(
        False, MATCHING, "ignore labels: align everyone to a consensus before STATIS", type=bool
    )
    search_effort: float = _option(
        1.0,
        MATCHING,
        "scales the starts of the search beyond 14 conditions",
        "FACTOR",
        float,
        bounds=(0.01, 1000),
    )

    n_permutations: int = _option(
        1000, TESTS, "0 turns the permutation tests off", "N", int, bounds=(0, MAX_PERMUTATIONS)
    )
    random_seed: int = _option(
        0, TESTS, "the same seed gives the same result", "N", int, bounds=(0, 2**32 - 1)
    )

    _origin: InitVar[dict[str, Any] | None] = None
    """No setting: `dataclasses.replace` hands it on, which shows what that call changed."""

    def __init__(self, _origin: dict[str, Any] | None = None, **given: Any) -> None:
        if unknown := sorted(set(given) - set(OPTIONS)):
            raise UsageError(f"Unknown settings: {', '.join(unknown)}. See --help for the names.")
        if _origin and given["preset"] != _origin["preset"]:
            given = overridden(_origin, {k: v for k, v in given.items() if v != _origin[k]})
        wanted = DEFAULTS | recipe(given) | given
        values = {name: _checked(name, value, DEFAULTS[name]) for name, value in wanted.items()}
        for name, value in (values | {"_origin": values}).items():
            object.__setattr__(self, name, value)
        if self.overlap is not None and self.overlap != "auto" and not self.overlap.isdecimal():
            raise UsageError(f"--overlap must be a number or 'auto', not {self.overlap!r}.")
        if self.drift_cutoff and self.drift_cutoff < 10:
            raise UsageError("--drift-cutoff is a period in seconds, such as 128, not a frequency.")
        if self.estimator in WINDOW_ESTIMATORS and (self.lag == "auto" or self.modulators):
            raise UsageError(
                f"--lag auto and --modulators need a model of the response, which {self.estimator} "
                "lacks. Leave them out, or give --estimator glm."
            )
        if self.cross_column and self.cross_column in (*self.condition_column, self.class_column):
            raise UsageError(
                f"--cross-column {self.cross_column} also names conditions or classes, so no two "
                "levels would share one. Leave it out of --condition-column and --class-column."
            )
        if self.betas and self.modulators:
            raise UsageError("--modulators needs runs. With --betas, model them when estimating.")
        if self.movie:
            self._settle_for_movie()

    def _settle_for_movie(self) -> None:
        given = [flag(name) for name in _NOT_FOR_MOVIES if getattr(self, name) != DEFAULTS[name]]
        if self.distance == "crossnobis":
            given.append("--distance crossnobis")
        if given:
            raise UsageError(f"{given[0]} needs trials, and --movie has none. Leave one out.")
        # Slow noise gives away a moment's neighbours, so moments are not decoded.
        object.__setattr__(self, "no_classification", True)
        object.__setattr__(self, "no_demoss", True)

    @classmethod
    def create(cls, **given: Any) -> "Settings":
        """The same as ``Settings(**given)``."""
        return cls(**given)

    @property
    def wanted_participants(self) -> set[str]:
        """The participants that were asked for, as sub-LABEL; empty means everyone."""
        return {"sub-" + label.removeprefix("sub-") for label in self.participant_label}

    @property
    def n_models(self) -> int:
        return len(self.model) + len(self.model_column)

    @property
    def n_variables(self) -> int:
        """Those that people's spaces are tested against."""
        return len(self.group_column) + len(self.covariate)

    @property
    def accuracy_alpha(self) -> float:
        return 0.001 if self.accuracy_test == "binomial" else 0.05


OPTIONS: dict[str, Option] = {item.name: item.metadata["option"] for item in fields(Settings)}
DEFAULTS: dict[str, Any] = {item.name: item.default for item in fields(Settings)}


class DeclaredSettings(Settings):
    """The settings that a node has inputs for. Any other would silently be its default."""

    def __init__(self, node: str, declared: Iterable[str], **given: Any) -> None:
        object.__setattr__(self, "_undeclared", {})
        super().__init__(**given)
        object.__setattr__(self, "_undeclared", dict.fromkeys(set(OPTIONS) - set(declared), node))

    def __getattribute__(self, name: str) -> Any:
        if node := super().__getattribute__("_undeclared").get(name):
            raise LookupError(f"{node} reads the setting {name!r}, but has no input for it.")
        return super().__getattribute__(name)


def recipe(given: dict[str, Any]) -> dict[str, Any]:
    """The values that the preset among `given` stands for."""
    values = dict(PRESETS.get(str(given.get("preset")), {}))
    has_regions = any(given.get(name) for name in ("mask", "atlas", "sphere"))
    if given.get("preset") == "raizada2012" and not has_regions:
        values["select_voxels"] = 5.0
    return values


def overridden(stored: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Stored settings under flags. A preset among the flags replaces the stored one's recipe."""
    if not flags.get("preset"):
        return stored | flags
    earlier = recipe(stored)
    own = {name: value for name, value in stored.items() if (name, value) not in earlier.items()}
    return own | recipe(own | flags) | flags


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def names_in(*sections: str) -> list[str]:
    return [name for name, option in OPTIONS.items() if option.section in sections]


def _checked(name: str, value: Any, default: Any) -> Any:
    option = OPTIONS[name]
    if isinstance(default, tuple):
        return tuple(map(str, value if isinstance(value, list | tuple) else [value])) or default
    if (value is None and default is None) or (option.or_auto and value == "auto"):
        return value
    if option.type is str:
        if value is None or (option.choices and value not in option.choices):
            raise UsageError(f"{flag(name)} must be {' or '.join(option.choices) or 'text'}.")
        return str(value)
    low, high = option.bounds
    in_range = isinstance(value, Real) and low <= float(value) <= high
    if not (in_range and option.type(value) == value):
        wanted = "true or false" if option.type is bool else f"a number from {low:g} to {high:g}"
        if option.or_auto:
            wanted = f"auto or {wanted}"
        raise UsageError(f"{flag(name)} must be {wanted}, not {value!r}.")
    return option.type(value)
