"""Classification, DEMOSS, distances and models on arrays, as functions, nodes and commands."""

import tempfile
from functools import partial
from itertools import permutations

import numpy as np

import simspace
from benchmarks.harness import Job, command, node, start_joblib_workers


def trials(n_trials, n_voxels, n_classes, n_runs=6):
    """Patterns with weak signal and spatially correlated noise."""
    rng, labels = np.random.default_rng(1), np.arange(n_trials) % n_classes
    noise = rng.standard_normal((n_trials, n_voxels + 1), np.float32)
    signal = 0.1 * rng.standard_normal((n_classes, n_voxels), np.float32)
    return (
        noise[:, 1:] + 0.5 * noise[:, :-1] + signal[labels],
        labels,
        np.arange(n_trials) * n_runs // n_trials,
    )


def save_trials(folder, patterns, labels, runs, regions, mask=None, affine=None):
    """The arrays as the files that participant-level nodes take."""
    from simspace.io import archive
    from simspace.model import Regions, Space, TrialPatterns

    n, n_voxels = patterns.shape
    space = Space({}, (n_voxels, 1, 1)) if mask is None else Space({}, mask.shape, affine)
    locations = np.arange(n_voxels) if mask is None else np.flatnonzero(mask.ravel("F"))
    found = TrialPatterns(
        "sub-01",
        space,
        locations,
        patterns,
        labels.astype(str),
        runs,
        np.arange(n),
        np.zeros((n, 2)),
        np.ones(n, int),
        np.ones(n),
        ("",) * (runs.max() + 1),
        patterns[:0],
        np.zeros((2, 1, n_voxels), np.float32),
        "psc",
        "whole-brain",
        np.zeros(0),
        {},
        {},
        (),
    )
    files = {"patterns_file": str(archive.save(folder / "trials.npz", found))}
    if regions:
        sizes = np.array([len(columns) for columns in regions.values()])
        named = Regions(
            space,
            tuple(regions),
            sizes,
            np.concatenate(list(regions.values())),
            np.ones(len(sizes)),
            ("",) * len(sizes),
        )
        files["regions_file"] = str(archive.save(folder / "regions.npz", named))
    return files


def cut(n_regions, typical):
    ends = np.cumsum(np.random.default_rng(2).integers(typical // 4, 7 * typical // 4, n_regions))
    return {f"r{i}": part for i, part in enumerate(np.split(np.arange(ends[-1]), ends[:-1]))}


def classification(n_regions, n_trials, n_classes, n_permutations, share, name, folder):
    regions = cut(n_regions, 300)
    patterns, labels, runs = trials(n_trials, sum(map(len, regions.values())), n_classes)
    if name == "function":
        return partial(simspace.classify_rois, patterns, labels, runs, regions, n_permutations)
    if name == "node":
        from simspace.interfaces import RoiClassifier

        files = save_trials(folder, patterns, labels, runs, regions)
        return node(RoiClassifier(**files, n_permutations=n_permutations), folder)
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import LeaveOneGroupOut, permutation_test_score

    model, folds = LogisticRegression(max_iter=1000), LeaveOneGroupOut()
    if n_permutations:
        start_joblib_workers()
        drawn = round(n_permutations * share)
        options = {"groups": runs, "cv": folds, "n_permutations": drawn, "n_jobs": -1}
        return lambda: [
            permutation_test_score(model, patterns[:, c], labels, **options)
            for c in regions.values()
        ]
    sample = [
        patterns[:, columns] for columns in list(regions.values())[: round(n_regions * share)]
    ]
    return lambda: [
        model.fit(x[a], labels[a]).predict(x[b])
        for x in sample
        for a, b in folds.split(x, labels, runs)
    ]


def matrices(n_participants, n_regions, n_conditions):
    rng = np.random.default_rng(3)
    shared = (
        rng.normal(size=(n_regions, n_conditions, 12)) * (np.arange(n_regions) % 2)[:, None, None]
    )
    stack = np.empty((n_participants, n_regions, n_conditions, n_conditions))
    for own in stack:
        x = shared + rng.normal(size=shared.shape)
        x /= np.linalg.norm(x, axis=-1, keepdims=True)
        own[:] = x @ x.mT
    return stack


def saved(folder, stack):
    np.save(folder / "matrices.npy", stack)
    return str(folder / "matrices.npy")


def demoss(n_participants, n_regions, share, name, folder):
    stack = matrices(n_participants, n_regions, 8)
    if name == "function":
        return partial(simspace.demoss_regions, stack)
    if name == "function, by region":
        return lambda: [simspace.demoss(stack[:, region]) for region in range(n_regions)]
    if name == "node":
        from simspace.interfaces import Demoss

        return node(Demoss(in_files=saved(folder, stack), n_permutations=0, top_k=0), folder)
    if name == "command":
        options = ("--n-permutations", 0, "--top-k", 0)
        return command(
            "simspace-matrices", saved(folder, stack), "-o", tempfile.mkdtemp(dir=folder), *options
        )
    orders, (rows, columns) = np.array(list(permutations(range(8)))), np.triu_indices(8, 1)
    rows_of, columns_of = orders[:, rows], orders[:, columns]

    def every_permutation():
        for group in stack.swapaxes(0, 1)[: round(n_regions * share)]:
            for own in group:
                template = (group.sum(axis=0) - own)[rows, columns]
                (own[rows_of, columns_of] @ (template - template.mean())).argmax()

    return every_permutation


def crossnobis(n_regions, n_conditions, share, name, folder):
    regions = cut(n_regions, 200)
    patterns, labels, runs = trials(6 * n_conditions, sum(map(len, regions.values())), n_conditions)
    noise = trials(192, patterns.shape[1], 1)[0][::-1]
    parts = [(patterns[:, columns], noise[:, columns]) for columns in regions.values()]
    if name == "function":
        return partial(simspace.distances, patterns, labels, runs, "crossnobis", noise, regions)
    if name == "node":
        from dataclasses import replace

        from simspace.interfaces import Similarity
        from simspace.io import archive
        from simspace.model import TrialPatterns

        files = save_trials(folder, patterns, labels, runs, regions)
        found = replace(archive.load(files["patterns_file"], TrialPatterns), noise=noise)
        archive.save(folder / "trials.npz", found)
        return node(Similarity(**files), folder)
    from rsatoolbox import data, rdm

    def one(x, z):
        dataset = data.Dataset(x, obs_descriptors={"c": labels, "r": runs})
        return rdm.calc_rdm(dataset, "crossnobis", "c", data.prec_from_residuals(z), "r")

    return lambda: [one(*part) for part in parts[: round(n_regions * share)]]


def models(n_regions, n_conditions, share, name, folder):
    stack, theories = (
        1 - matrices(20, n_regions, n_conditions),
        1 - matrices(4, 1, n_conditions)[:, 0],
    )
    if name == "function":
        return partial(simspace.compare_models, stack, theories, "spearman", 1000)
    if name == "node":
        from simspace.interfaces import ModelComparison

        paths = [str(folder / f"model{i}.npy") for i in range(4)]
        for path, theory in zip(paths, theories):
            np.save(path, theory)
        return node(ModelComparison(in_files=saved(folder, stack), model=paths), folder)
    import rsatoolbox
    from rsatoolbox.rdm import RDMs

    fixed = [
        rsatoolbox.model.ModelFixed(str(i), RDMs(theory[None])) for i, theory in enumerate(theories)
    ]
    sample = stack.swapaxes(0, 1)[: round(n_regions * share)]
    return lambda: [
        rsatoolbox.inference.eval_fixed(fixed, RDMs(group), method="spearman").test_all()
        for group in sample
    ]


def group_level(shape, name, folder):
    return command(
        "simspace-matrices", saved(folder, matrices(*shape)), "-o", tempfile.mkdtemp(dir=folder)
    )


BOTH = ("function", "node")
JOBS = [
    *(
        Job(
            "classification",
            size,
            f"{regions} regions, {n} trials, {k} classes",
            partial(classification, regions, n, k, 0, share),
            BOTH,
            "scikit-learn loop",
            peer_share=share,
        )
        for size, regions, n, k, share in (
            ("small", 8, 60, 2, 1),
            ("usual", 71, 60, 2, 1),
            ("large", 1000, 60, 2, 0.1),
        )
    ),
    Job(
        "classification, many trials",
        "large",
        "4 regions, 10,000 trials, 8 classes",
        partial(classification, 4, 10_000, 8, 0, 1),
        ("function",),
        "scikit-learn loop",
    ),
    *(
        Job(
            "permutations",
            size,
            f"1,000 x {regions} regions, {n} trials, {k} classes",
            partial(classification, regions, n, k, 1000, share),
            BOTH,
            "permutation_test_score",
            peer_share=share,
        )
        for size, regions, n, k, share in (
            ("small", 1, 60, 2, 0.2),
            ("usual", 8, 60, 2, 0.05),
            ("large", 8, 96, 8, 0.02),
        )
    ),
    *(
        Job(
            "DEMOSS",
            size,
            f"{people} participants, {regions} regions, 8!",
            partial(demoss, people, regions, share),
            ("function", "function, by region", "node", "command"),
            "NumPy indexing",
            peer_share=share,
        )
        for size, people, regions, share in (
            ("small", 6, 1, 1),
            ("usual", 6, 48, 1),
            ("large", 60, 48, 1 / 12),
        )
    ),
    *(
        Job(
            "crossnobis",
            size,
            f"{regions} regions, {n} conditions",
            partial(crossnobis, regions, n, share),
            BOTH,
            "rsatoolbox",
            peer_share=share,
        )
        for size, regions, n, share in (
            ("small", 20, 8, 1),
            ("usual", 200, 8, 0.2),
            ("large", 200, 92, 0.1),
        )
    ),
    *(
        Job(
            "model tests",
            size,
            f"20 participants, {regions} regions, {n} conditions, 4 models",
            partial(models, regions, n, share),
            BOTH,
            "rsatoolbox eval_fixed",
            peer_share=share,
        )
        for size, regions, n, share in (
            ("small", 20, 8, 1),
            ("usual", 200, 8, 0.2),
            ("large", 200, 92, 0.03),
        )
    ),
    *(
        Job(
            feature,
            size,
            "{} participants, {} regions, {} conditions".format(*shape),
            partial(group_level, shape),
            ("command",),
        )
        for feature, size, shape in (
            ("all group tests", "small", (6, 8, 8)),
            ("all group tests", "usual", (20, 100, 8)),
            ("all group tests, many people", "large", (1000, 10, 8)),
            ("all group tests, many regions", "large", (20, 1000, 8)),
            ("all group tests, many conditions", "large", (4, 1, 92)),
        )
    ),
]
