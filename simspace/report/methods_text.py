"""The parts of a methods paragraph that both levels share, from what was really used."""

from collections.abc import Sequence

from pandas import DataFrame

from simspace.io.results import ResultFiles
from simspace.report.denoising_text import describe_denoising
from simspace.report.events_text import describe_regressors, describe_trials
from simspace.report.movie_text import describe_movie
from simspace.report.references import Methods
from simspace.settings import SELECTED, WINDOW_ESTIMATORS, Settings
from simspace.stages.participant.classification import WIDER_NULL, Scheme
from simspace.stages.participant.estimators import ESTIMATORS
from simspace.values import Quality
from simspace.version import __version__

_DISTANCES = {
    "correlation": "one minus the Pearson correlation of the conditions' mean patterns",
    "cosine": "one minus the cosine of the conditions' mean patterns",
    "euclidean": "the squared Euclidean distance between the conditions' mean patterns",
}
CLASSIFIERS_IN_WORDS = {
    "lda": "linear discriminant analysis (the nearest class mean, after whitening by a shrinkage"
    " covariance that used no labels)",
    "logistic": "L2 logistic regression, with C fixed at 1 by simspace",
    "svm": "a linear support vector machine with C = 1",
}


def open_methods(
    methods: Methods,
    settings: Settings,
    qualities: Sequence[Quality],
    distance: str,
    over: str = "conditions",
) -> None:
    """The software and, unless the study began with matrices, how those were made."""
    methods.add(f"Analyses used simspace {__version__}, built on Nipype {methods.cite('nipype')}.")
    if not qualities:
        return
    designs = [own.design for own in qualities if own.design]
    if over != "conditions":
        for sentence in describe_movie(settings, designs, over, methods.cite):
            methods.add(sentence)
        _voxels(methods, settings)
        _distance(methods, settings, distance)
        return
    for sentence in describe_trials(settings, designs):
        methods.add(sentence)
    if designs:
        runs = [run for design in designs for run in design.runs]
        for sentence in describe_denoising(settings, runs, methods.cite):
            methods.add(sentence)
        methods.add(ESTIMATORS[settings.estimator].describe(settings, methods.cite))
        for sentence in describe_regressors(settings, designs):
            methods.add(sentence)
    else:
        methods.add("Patterns were estimated with other software.")
    if weighted := sum(own.runs_weighted for own in qualities):
        whose = "" if weighted == len(qualities) else f" for {weighted} of the participants"
        methods.add(f"Runs were pooled by generalised least squares{whose}.")
    _voxels(methods, settings)
    if any(own.held_out_selection for own in qualities):
        methods.add("Their dissimilarities were measured on runs that had not selected them.")
    _distance(methods, settings, distance)


def close_methods(methods: Methods, settings: Settings, results: ResultFiles) -> None:
    """The permutations, if any table that the page has read holds a p-value from them."""
    tables = results.tables_read()
    if settings.accuracy_test == "binomial":
        tables = {name: own for name, own in tables.items() if not name.startswith("accurac")}
    is_tested = any(own.filter(regex="^p_").notna().any(axis=None) for own in tables.values())
    if not settings.n_permutations or not is_tested:
        return
    sentence = (
        f"Permutation tests used {settings.n_permutations} permutations"
        f" (seed {settings.random_seed})"
    )
    if any(map(_is_corrected_across_regions, tables.values())):
        sentence += (
            f" and were corrected across regions by the maximum statistic {methods.cite('nichols')}"
        )
    methods.add(f"{sentence}.")


def _is_corrected_across_regions(table: DataFrame) -> bool:
    if "region" not in table or "p_corrected" not in table:
        return False
    return table.region[table.p_corrected.notna()].nunique() > 1


def describe_classification(
    methods: Methods, settings: Settings, scheme: Scheme, accuracy: DataFrame
) -> None:
    target = f"Classes ('{settings.class_column}')" if settings.class_column else "Conditions"
    if settings.classes and scheme.n_conditions:
        target = f"Classes, into which a table merged the {scheme.n_conditions} conditions,"
    left_out = scheme.folds
    if scheme.folds == "presentation":
        left_out += " of every condition"
    if scheme.unseen_items:
        left_out += ", and testing only on items that were not trained on"
    methods.add(
        f"{target} were classified by {CLASSIFIERS_IN_WORDS[scheme.classifier]}, leaving out one"
        f" {left_out}; accuracy was balanced across classes."
    )
    if scheme.damped:
        methods.add("Contrasts that a run alone determined poorly were damped for the classifier.")
    if scheme.noise_matched:
        methods.add("Residual noise was added to make all conditions' patterns equally noisy.")
    if scheme.centred:
        methods.add("Folds with the same mix of classes had their mean pattern removed.")
    if scheme.without_offsets:
        methods.add("Where runs had large offsets, each run's mean pattern was removed.")
    if settings.select_voxels and accuracy.accuracy[accuracy.region == SELECTED].notna().any():
        methods.add("For classification, voxels were selected within each training set.")
    if accuracy.p_value.isna().all():
        return
    if settings.accuracy_test == "binomial":
        methods.add(
            f"Accuracy was compared with a binomial distribution (n = {scheme.n_trials}) by the"
            " normal approximation, at .001 after Bonferroni correction"
            f" {methods.cite('shinkareva')}."
        )
    elif scheme.unseen_items:
        methods.add("The null of accuracy exchanged items between classes.")
    else:
        methods.add("The null of accuracy exchanged the labels of whole blocks within folds.")
        if scheme.widened:
            methods.add(f"It was widened by {WIDER_NULL:g} where conditions differed in noise.")
        if scheme.by_order > 1:
            methods.add(
                "It was widened where runs' orders tied the same conditions' noise together."
            )


def _voxels(methods: Methods, settings: Settings) -> None:
    if settings.grey_matter:
        methods.add(
            f"Only voxels with a grey-matter probability of {settings.grey_matter:g} or more were"
            " used."
        )
    if settings.select_voxels:
        from_windows = settings.estimator in WINDOW_ESTIMATORS and not settings.betas
        contrast = "trials against rest" if from_windows else "the patterns against zero"
        methods.add(
            f"The selected voxels were in the top {settings.select_voxels:g}% both by t"
            f" ({contrast}) and by F (across conditions) {methods.cite('raizada')}."
        )


def _distance(methods: Methods, settings: Settings, distance: str) -> None:
    if distance != "crossnobis":
        methods.add(f"Dissimilarity was {_DISTANCES[distance]}.")
        return
    noise = "with a shrinkage estimate of the noise covariance"
    if settings.betas:
        noise = "without noise whitening"
    methods.add(
        f"Dissimilarity was the Mahalanobis distance, cross-validated over runs, {noise}"
        f" {methods.cite('walther')}."
    )
