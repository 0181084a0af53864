"""The default analysis without its tests, as a competent nilearn and scikit-learn script."""

import sys
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from nilearn.glm.first_level import make_first_level_design_matrix, run_glm
from nilearn.interfaces.fmriprep import load_confounds_strategy
from nilearn.masking import apply_mask
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score


def one_run(bold, events_file, mask):
    data, events = apply_mask(bold, mask), pd.read_csv(events_file, sep="\t").iloc[:, :3]
    confounds, kept = load_confounds_strategy(str(bold), "simple")
    design = make_first_level_design_matrix(
        1 + 2.0 * np.arange(len(data)), events, "spm", None, add_regs=confounds
    )
    labels, results = run_glm(data[kept], design.to_numpy()[kept])
    n = events.trial_type.nunique()
    effects, noise = (
        np.empty((n, data.shape[1]), np.float32),
        np.empty((32, data.shape[1]), np.float32),
    )
    for label, result in results.items():
        effects[:, labels == label] = result.theta[:n] / np.sqrt(result.dispersion)
        noise[:, labels == label] = result.whitened_residuals[:32] / np.sqrt(result.dispersion)
    return effects, noise


def one_participant(root, participant):
    images = sorted(root.glob(f"derivatives/fmriprep/{participant}/func/*preproc_bold.nii.gz"))
    mask = str(images[0]).replace("preproc_bold", "brain_mask")
    runs = [
        one_run(*pair, mask)
        for pair in zip(images, sorted(root.glob(f"{participant}/func/*_events.tsv")))
    ]
    effects, noise = np.array([run[0] for run in runs]), np.vstack([run[1] for run in runs])
    atlas, (n_runs, n, _) = apply_mask(root / "sourcedata/atlas.nii.gz", mask), effects.shape
    labels, folds, accuracies, distances = (
        np.tile(range(n), n_runs),
        np.repeat(range(n_runs), n),
        [],
        [],
    )
    for region in np.unique(atlas):
        x = effects[:, :, atlas == region]
        flat = x.reshape(len(labels), -1)
        scores = cross_val_score(
            LogisticRegression(max_iter=1000),
            flat / flat.std(),
            labels,
            groups=folds,
            cv=LeaveOneGroupOut(),
        )
        accuracies.append(scores.mean())
        white = np.linalg.solve(ledoit_wolf(noise[:, atlas == region])[0], flat.T).T.reshape(
            x.shape
        )
        gram = x.sum(axis=0) @ white.sum(axis=0).T - np.einsum("riv,rjv->ij", x, white)
        distances.append(np.diag(gram)[:, None] + np.diag(gram) - gram - gram.T)
    return accuracies, distances


def one_region(group, orders):
    n, (rows, columns) = group.shape[1], np.triu_indices(group.shape[1], 1)
    correct = []
    for own in group:
        template = (group.sum(axis=0) - own)[rows, columns]
        best = (own[orders[:, rows], orders[:, columns]] @ (template - template.mean())).argmax()
        correct.append((orders[best] == np.arange(n)).sum())
    products = -(np.eye(n) - 1 / n) @ group @ (np.eye(n) - 1 / n) / 2
    vectors = products.reshape(len(group), -1) / np.linalg.norm(products, axis=(1, 2))[:, None]
    weights = np.linalg.eigh(vectors @ vectors.T)[1][:, -1]
    return correct, weights / weights.sum()


if __name__ == "__main__":
    bids, output = map(Path, sys.argv[1:])
    found = Parallel(-1)(delayed(one_participant)(bids, p.name) for p in sorted(bids.glob("sub-*")))
    by_region = np.array([distances for _, distances in found]).swapaxes(0, 1)
    every_order = np.array(list(permutations(range(by_region.shape[-1]))))
    results = Parallel(-1)(delayed(one_region)(group, every_order) for group in by_region)
    pd.DataFrame([accuracies for accuracies, _ in found]).to_csv(output / "accuracy.csv")
    for index, table in enumerate(("demoss", "weights")):
        pd.DataFrame([result[index] for result in results]).to_csv(output / f"{table}.csv")
