"""A methods paragraph, from the settings and the data that were really used."""

from collections.abc import Sequence
from typing import Any

from simspace.io.outcomes import Results
from simspace.methods.inference import CLUSTER_FORMING_P
from simspace.report.references import Methods
from simspace.settings import WINDOW_ESTIMATORS, Settings
from simspace.version import __version__

_DISTANCES = {
    "correlation": "one minus the Pearson correlation of the conditions' mean patterns",
    "cosine": "one minus the cosine of the conditions' mean patterns",
    "euclidean": "the squared Euclidean distance between the conditions' mean patterns",
}
_MEASURES = {
    "pearson": "Pearson correlation",
    "spearman": "Spearman correlation",
    "tau-a": "Kendall's tau-a (tested through Spearman correlation)",
    "whitened-cosine": "whitened cosine similarity",
}


def describe_methods(
    settings: Settings, results: Results, qualities: Sequence[dict[str, Any]], distance: str
) -> Methods:
    methods = Methods()
    methods.add(f"Analyses used simspace {__version__}, built on Nipype {methods.cite('nipype')}.")
    if qualities:
        _patterns(methods, settings, [run for facts in qualities for run in facts.get("runs", [])])
        _regions(methods, settings, distance)
    if (
        facts := results.findings("classification").facts.get("folds")
        and results.findings("classification").facts
    ):
        _classification(methods, settings, facts)
    _group(methods, settings, results, distance)
    if results.findings("searchlight").facts:
        methods.add(
            f"The analyses were repeated in spheres of {settings.searchlight:g} mm radius "
            f"{methods.cite('kriegeskorte')}, treating voxels' noise as independent."
        )
        if any(name.endswith("pcluster") for name in results.findings("searchlight").arrays):
            methods.add(
                "Participants' maps were tested by sign flipping, corrected by the maximum "
                f"statistic and by cluster mass (clusters formed at p < {CLUSTER_FORMING_P})."
            )
    if settings.n_permutations:
        methods.add(
            f"Permutation tests used {settings.n_permutations} permutations (seed "
            f"{settings.random_seed}) and were corrected across regions by the maximum "
            f"statistic {methods.cite('nichols')}."
        )
    return methods


def _patterns(methods: Methods, settings: Settings, runs: list[dict[str, Any]]) -> None:
    if not runs:
        methods.add("Patterns were estimated with other software.")
        return
    lag, drift = settings.event_lag, "no high-pass filter"
    if any(run["cosines"] for run in runs):
        drift = "the cosine drift terms of the confounds tables"
    elif settings.drift_period:
        drift = f"cosine drift terms slower than {settings.drift_period:g} s"
    nuisance = ["a linear trend"] * (settings.estimator in WINDOW_ESTIMATORS) + [drift]
    if any(run["confounds"] for run in runs):
        strategy = "simple" if settings.confounds == "auto" else settings.confounds
        nuisance.append(
            f"up to {max(run['confounds'] for run in runs)} confound regressors in all (nilearn's"
            f" '{strategy}' strategy)"
        )
    methods.add(
        "Each run's nuisance model had"
        f" {', '.join(nuisance[:-1])}{' and ' * (len(nuisance) > 1)}{nuisance[-1]}."
    )
    if excluded := sum(run["excluded"] for run in runs):
        methods.add(
            f"Of {sum(run['volumes'] for run in runs)} volumes, {excluded} were excluded as "
            f"unsteady or for motion ({sum(run['censored'] for run in runs)} for motion)."
        )
    rest = (
        f"the '{settings.baseline}' events"
        if settings.baseline
        else "the volumes outside all trials"
    )
    if settings.estimator == "psc":
        methods.add(
            f"A trial's pattern was the mean percent signal change {lag:g} to {lag + 4:g} s after"
            f" onset, relative to {rest}, z-scored across voxels {methods.cite('shinkareva')}."
        )
    elif settings.estimator == "rest-z":
        methods.add(
            f"Each voxel was z-scored by the mean and deviation of {rest} "
            f"{methods.cite('raizada')}, and a trial's pattern was the mean of its volumes, with a "
            f"lag of {lag:g} s."
        )
    else:
        unit = "condition and run" if settings.estimator == "glm" else "trial"
        how = {"lsa": ", all in one model", "lss": ", each in a model of its own"}.get(
            settings.estimator, ""
        )
        how += f" {methods.cite('mumford')}" if how else ""
        methods.add(
            f"A pattern was estimated for each {unit}{how} by a general linear model with nilearn's"
            f" {settings.hrf} response {methods.cite('nilearn')} and AR(1) noise, and each voxel"
            " was divided by its residual standard deviation.",
            f"Events were shifted by {lag:g} s." * bool(lag),
        )


def _regions(methods: Methods, settings: Settings, distance: str) -> None:
    if settings.grey_matter:
        methods.add(
            f"Only voxels with a grey-matter probability of {settings.grey_matter:g} or more were"
            " used."
        )
    if settings.select_voxels:
        methods.add(
            f"The selected voxels were in the top {settings.select_voxels:g}% both by t (trials "
            f"against rest) and by F (across conditions) {methods.cite('raizada')}; for "
            "classification they were selected within each training set."
        )
    if distance == "crossnobis":
        noise = (
            "without noise whitening"
            if settings.betas
            else "with a shrinkage estimate of the noise covariance"
        )
        methods.add(
            f"Dissimilarity was the Mahalanobis distance, cross-validated over runs, {noise}"
            f" {methods.cite('walther')}."
        )
    else:
        methods.add(f"Dissimilarity was {_DISTANCES[distance]}.")


def _classification(methods: Methods, settings: Settings, facts: dict[str, Any]) -> None:
    target = f"Classes ('{settings.class_column}')" if settings.class_column else "Conditions"
    held = "presentation of every condition" if facts["folds"] == "presentation" else facts["folds"]
    methods.add(
        f"{target} were classified by L2 logistic regression, with C fixed at 1 by simspace,"
        " leaving out one"
        f" {held}{', and testing only on items that were not trained on' * facts['unseen_items']};"
        " accuracy was balanced across classes."
    )
    if settings.accuracy_test == "binomial":
        methods.add(
            f"Accuracy was compared with a binomial distribution (n = {facts['n_trials']}) by the"
            " normal approximation, at .001 after Bonferroni correction"
            f" {methods.cite('shinkareva')}."
        )
    elif settings.n_permutations:
        moved = (
            "items between classes"
            if facts["unseen_items"]
            else "the labels of whole blocks within folds"
        )
        methods.add(f"Its null exchanged {moved}.")


def _group(methods: Methods, settings: Settings, results: Results, distance: str) -> None:
    tested = bool(settings.n_permutations)
    if settings.unlabelled:
        methods.add(
            "Conditions were aligned across participants without labels, by matching to a"
            " consensus."
        )
    if facts := results.findings("statis").facts:
        if facts["from_patterns"]:
            methods.add(
                "Participants' cross-product matrices were combined by STATIS"
                f" {methods.cite('lavit', 'shinkareva')}. As an addition of simspace, each voxel"
                " was first centred across conditions."
            )
        else:
            methods.add(
                f"Participants' dissimilarities were combined by DISTATIS {methods.cite('abdi')}."
            )
        if results.table("quality").p_value.notna().any():
            methods.add(
                "Agreement (the mean RV coefficient) was tested by relabelling each participant's"
                " conditions."
            )
    if "demossgroup.tsv" in results:
        search = (
            "an exact search"
            if results.findings("decoding").facts["exact"]
            else "a many-start annealing search"
        )
        methods.add(
            "Each participant's conditions were decoded by the relabelling that correlated best "
            f"with the others' mean matrix {methods.cite('raizada')}, found by {search}."
        )
        null = results.table("demossgroup").null.iloc[0]
        if null == "rerun":
            methods.add("The group null relabelled every participant and repeated the decoding.")
        elif null == "sequential":
            methods.add(
                "The group test decoded each participant from the preceding ones alone, which makes"
                " their scores independent under the null."
            )
    if tested and distance == "crossnobis" and "quality.tsv" in results:
        methods.add(
            "Relabelling nulls were widened for unequal noise among conditions, and decoding "
            "counted as significant only where agreement was."
        )
    if "models.tsv" in results:
        methods.add(
            f"Models were compared by {_MEASURES[settings.model_measure]}, with noise ceilings"
            f" {methods.cite('nili')}.",
            "Fits were tested by relabelling the models' conditions, and differences between models"
            " by sign flipping." * tested,
        )
    if "differences.tsv" in results:
        held = f", holding {', '.join(settings.nuisance)} constant" * bool(settings.nuisance)
        methods.add(
            f"Participants' standardised matrices were regressed on each variable{held}, and the"
            " residuals permuted."
        )
