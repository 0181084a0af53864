"""Searchlights of 33 voxels. Peers are timed on a sample of the centres."""

from functools import partial

import numpy as np

import simspace
from benchmarks.harness import Job, node, scratch, start_joblib_workers
from benchmarks.inputs import AFFINE, betas_command, brain, noise_for, save_trials, trials

RADIUS = 6
UNTESTED = ("--searchlight", RADIUS, "--n-permutations", 0)


def classification(classifier, n_centres, n_trials, n_classes, share, name, folder):
    mask, (patterns, labels, runs) = brain(n_centres), trials(n_trials, n_centres, n_classes)
    noise = noise_for(classifier, patterns)
    if name == "function":
        return lambda: simspace.searchlight_accuracy(
            patterns,
            labels,
            runs,
            simspace.spheres_in_volume(mask, AFFINE, RADIUS),
            classifier=classifier,
            noise=noise,
        )
    if name == "node":
        from simspace.interfaces import Searchlight

        files = save_trials(folder, patterns, labels, runs, {}, noise)
        return node(Searchlight(**files, searchlight=RADIUS, classifier=classifier), folder)
    if name == "command":
        return betas_command(
            folder, [patterns], labels, runs, {}, "--classifier", classifier, *UNTESTED
        )
    from nilearn.decoding.searchlight import search_light
    from scipy.sparse import lil_matrix
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import LeaveOneGroupOut

    start_joblib_workers()
    # SearchLight's own inner loop, so that its set-up is not multiplied up with the sample.
    spheres, sample = (
        simspace.spheres_in_volume(mask, AFFINE, RADIUS),
        np.linspace(0, n_centres - 1, round(n_centres * share), dtype=int),
    )
    graph = lil_matrix((len(sample), n_centres), dtype=bool)
    for row, centre in enumerate(sample):
        members = spheres.members(slice(centre, centre + 1))[0]
        graph[row, members[members >= 0]] = True
    return partial(
        search_light,
        patterns,
        labels,
        LogisticRegression(),
        graph,
        runs,
        None,
        LeaveOneGroupOut(),
        -1,
    )


def similarity(n_centres, n_conditions, with_model, share, name, folder):
    """Nodes and commands keep each sphere's model fit, not its distances."""
    import pandas as pd
    from scipy.spatial.distance import pdist, squareform

    patterns, labels, _ = trials(n_conditions, n_centres, n_conditions)
    points = np.random.default_rng(0).normal(size=(n_conditions, 3))
    runs = np.zeros_like(labels)
    model, table = pdist(points, "sqeuclidean"), scratch(folder) / "model.csv"
    pd.DataFrame(points, columns=[*"xyz"]).to_csv(table, index_label="condition")
    if name == "command":
        options = ("--model", table, "--no-classification", "--mem", "1G", *UNTESTED)
        return betas_command(folder, [patterns], labels, runs, {}, *options)
    if name == "node":
        from simspace.interfaces import Searchlight

        files = save_trials(folder, patterns, labels, runs, {})
        return node(
            Searchlight(**files, searchlight=RADIUS, model=table, no_classification=True), folder
        )
    spheres = simspace.spheres_in_volume(brain(n_centres), AFFINE, RADIUS)
    if name == "function":
        models = [squareform(model)] if with_model else None
        return partial(simspace.searchlight_distances, patterns, labels, spheres, models=models)
    from rsatoolbox.rdm import RDMs, compare
    from rsatoolbox.util.searchlight import get_searchlight_RDMs

    members = [row[row >= 0] for row in spheres.members(slice(0, round(n_centres * share)))]

    def peer():
        found = get_searchlight_RDMs(
            patterns, np.arange(len(members)), members, labels, "correlation", False
        )
        return compare(found, RDMs(model[None]), "spearman") if with_model else found

    return peer


def group(n_people, n_centres, n_conditions, name, folder):
    n_runs = 6 if n_conditions < 10 else 2
    runs, labels = np.divmod(np.arange(n_runs * n_conditions), n_conditions)
    people = np.random.default_rng(0).standard_normal((n_people, len(runs), n_centres), np.float32)
    if name == "function":
        spheres = simspace.spheres_in_volume(brain(n_centres), AFFINE, RADIUS)
        return partial(
            simspace.searchlight_group, people, labels, spheres, runs, "crossnobis", 1000
        )
    if name == "command":
        options = ("--searchlight", RADIUS, "--no-classification", "--no-demoss", "--mem", "1G")
        return betas_command(folder, people, labels, runs, {}, *options)
    from simspace.interfaces import GroupSearchlight, Searchlight

    inputs = (save_trials(folder, own, labels, runs, {}) for own in people)
    steps = (Searchlight(**files, searchlight=RADIUS, no_classification=True) for files in inputs)
    files = [node(step, folder)().outputs.out_file for step in steps]
    return node(GroupSearchlight(in_files=files, searchlight=RADIUS), folder)


CENTRES = {"small": 3000, "usual": 30_000, "large": 230_000}
JOBS = [
    *(
        Job(
            f"{feature}, {classifier}",
            size,
            f"{centres:,} centres, {n} trials, {k} classes",
            partial(classification, classifier, centres, n, k, 300 / centres),
            "nilearn",
            300 / centres,
        )
        for classifier in ("lda", "logistic")
        for feature, size, centres, n, k in (
            *(("searchlight accuracy", size, centres, 60, 2) for size, centres in CENTRES.items()),
            ("searchlight accuracy, 8 classes", "usual", 10_000, 96, 8),
            ("searchlight accuracy, many trials", "large", 10_000, 600, 2),
        )
    ),
    *(
        Job(
            "searchlight distances",
            size,
            f"{centres:,} centres, 40 conditions",
            partial(similarity, centres, 40, False, 3000 / centres),
            "rsatoolbox",
            3000 / centres,
            ("function",),
        )
        for size, centres in CENTRES.items()
    ),
    *(
        Job(
            feature,
            size,
            f"{centres:,} centres, {n} conditions",
            partial(similarity, centres, n, True, 3000 / centres),
            "rsatoolbox",
            3000 / centres,
        )
        for feature, size, centres, n in (
            *(("searchlight model fit", size, centres, 40) for size, centres in CENTRES.items()),
            ("searchlight model fit, many conditions", "large", 230_000, 92),
        )
    ),
    *(
        Job(
            feature,
            size,
            f"{centres:,} centres, {n_people} participants, {n} conditions",
            partial(group, n_people, centres, n),
        )
        for feature, size, n_people, centres, n in (
            ("searchlight DEMOSS and STATIS", "small", 6, 5000, 8),
            ("searchlight DEMOSS and STATIS", "usual", 6, 50_000, 8),
            ("searchlight DEMOSS and STATIS", "large", 6, 230_000, 8),
            ("searchlight STATIS, many conditions", "large", 20, 2300, 92),
        )
    ),
]
