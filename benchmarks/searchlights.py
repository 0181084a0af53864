"""Searchlights of 33 voxels. Peers are timed on a sample of the centres."""

import tempfile
from functools import partial

import numpy as np

import simspace
from benchmarks.analyses import save_trials, trials
from benchmarks.harness import Job, command, node, start_joblib_workers

AFFINE, RADIUS = np.diag([3.0, 3, 3, 1]), 6


def brain(n_centres):
    side = int(1.3 * n_centres ** (1 / 3))
    reach = np.linalg.norm(np.indices((side,) * 3).T - side / 2 + [0.1, 0.23, 0.37], axis=-1)
    return reach.ravel().argsort().argsort().reshape(reach.shape) < n_centres


def as_command(folder, mask, patterns, labels, runs, *options):
    import nibabel as nib
    import pandas as pd

    data = np.zeros((*mask.shape, len(labels)), np.float32)
    data[mask] = patterns.T
    nib.save(nib.Nifti1Image(data, AFFINE), folder / "betas.nii")
    rows = {
        "participant_id": "01",
        "file": "betas.nii",
        "condition": labels,
        "run": runs,
        "volume": range(len(runs)),
    }
    pd.DataFrame(rows).to_csv(folder / "betas.csv", index=False)
    (folder / "empty").mkdir(exist_ok=True)
    (folder / "empty/dataset_description.json").write_text("{}")
    flags = (
        "--betas",
        folder / "betas.csv",
        "--searchlight",
        RADIUS,
        "--n-permutations",
        0,
        *options,
    )
    return command(
        "simspace", folder / "empty", tempfile.mkdtemp(dir=folder), "participant", *flags
    )


def classification(n_centres, n_trials, n_classes, share, name, folder):
    mask, (patterns, labels, runs) = brain(n_centres), trials(n_trials, n_centres, n_classes)
    if name == "function":
        return lambda: simspace.searchlight_accuracy(
            patterns, labels, runs, simspace.spheres_in_volume(mask, AFFINE, RADIUS)
        )
    if name == "node":
        from simspace.interfaces import Searchlight

        return node(
            Searchlight(
                **save_trials(folder, patterns, labels, runs, {}, mask, AFFINE), searchlight=RADIUS
            ),
            folder,
        )
    if name == "command":
        return as_command(folder, mask, patterns, labels, runs)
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


def similarity(n_centres, n_conditions, share, name, folder):
    mask, (patterns, labels, _) = brain(n_centres), trials(n_conditions, n_centres, n_conditions)
    spheres = simspace.spheres_in_volume(mask, AFFINE, RADIUS)
    if name == "function":
        return lambda: simspace.searchlight_distances(patterns, labels, spheres) is None
    from rsatoolbox.util.searchlight import get_searchlight_RDMs

    members = [row[row >= 0] for row in spheres.members(slice(0, round(n_centres * share)))]
    return partial(
        get_searchlight_RDMs,
        patterns,
        np.arange(len(members)),
        members,
        labels,
        "correlation",
        False,
    )


def model_fit(n_centres, n_conditions, name, folder):
    mask, (patterns, labels, runs) = (
        brain(n_centres),
        trials(2 * n_conditions, n_centres, n_conditions, 2),
    )
    points = np.random.default_rng(0).normal(size=(n_conditions, 3))
    import pandas as pd

    pd.DataFrame(points, columns=[*"xyz"]).to_csv(folder / "model.csv", index_label="condition")
    return as_command(
        folder,
        mask,
        patterns,
        labels,
        runs,
        "--model",
        folder / "model.csv",
        "--no-classification",
        "--mem",
        "2G",
    )


def group(n_centres, name, folder):
    rng, spheres = (
        np.random.default_rng(0),
        simspace.spheres_in_volume(brain(n_centres), AFFINE, RADIUS),
    )
    people, order = rng.standard_normal((6, 48, n_centres), np.float32), np.arange(48)
    if name == "function":
        return partial(
            simspace.searchlight_group, people, order % 8, spheres, order // 8, "crossnobis", 1000
        )
    from simspace.interfaces import GroupSearchlight, Searchlight

    files = []
    for own in people:
        inputs = save_trials(folder, own, order % 8, order // 8, {}, brain(n_centres), AFFINE)
        files.append(
            node(
                Searchlight(**inputs, searchlight=RADIUS, no_classification=True), folder
            )().outputs.out_file
        )
    return node(GroupSearchlight(in_files=files, searchlight=RADIUS), folder)


ALL = ("function", "node", "command")
JOBS = [
    *(
        Job(
            feature,
            size,
            f"{centres:,} centres, {n} trials, {k} classes",
            partial(classification, centres, n, k, 300 / centres),
            interfaces,
            "nilearn",
            peer_share=300 / centres,
        )
        for feature, size, centres, n, k, interfaces in (
            ("searchlight accuracy", "small", 3000, 60, 2, ALL),
            ("searchlight accuracy", "usual", 30_000, 60, 2, ALL),
            ("searchlight accuracy", "large", 230_000, 60, 2, ALL[:1]),
            ("searchlight accuracy, 8 classes", "usual", 10_000, 96, 8, ALL[:1]),
            ("searchlight accuracy, many trials", "large", 10_000, 600, 2, ALL[:1]),
        )
    ),
    *(
        Job(
            "searchlight distances",
            size,
            f"{centres:,} centres, 40 conditions",
            partial(similarity, centres, 40, 3000 / centres),
            ALL[:1],
            "rsatoolbox",
            peer_share=3000 / centres,
        )
        for size, centres in (("small", 3000), ("usual", 30_000), ("large", 230_000))
    ),
    Job(
        "searchlight model fit",
        "large",
        "230,000 centres, 92 conditions, --mem 2G",
        partial(model_fit, 230_000, 92),
        ALL[2:],
    ),
    *(
        Job(
            "searchlight DEMOSS and STATIS",
            size,
            f"{centres:,} centres, 6 participants, 1,000 permutations",
            partial(group, centres),
            ALL[:2],
        )
        for size, centres in (("small", 5000), ("usual", 50_000))
    ),
]
