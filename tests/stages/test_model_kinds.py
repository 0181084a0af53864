"""A model or a matrix is never taken for its opposite."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from simspace.errors import DataError, UsageError
from simspace.settings import Settings
from simspace.stages.group.stack import stack_matrices
from simspace.stages.model_matrices import notes_on_models, read_models

NAMES = list("abcdefgh")
POINTS = np.random.default_rng(0).normal(size=(8, 5))
DISTANCES = squareform(pdist(POINTS))
SAME = np.kron(np.eye(2), np.ones((4, 4)))
SIMILARITIES = {
    "correlations": np.corrcoef(POINTS),
    "positive": np.exp(-DISTANCES / 3),
    "categories": SAME,
    "ratings": 9 - DISTANCES,
}


@pytest.fixture
def saved(tmp_path):
    def save(matrix, name="m"):
        pd.DataFrame(matrix, NAMES, NAMES).to_csv(tmp_path / f"{name}.csv")
        return str(tmp_path / f"{name}.csv")

    return save


def cleared(matrix):
    return np.where(np.eye(len(matrix)), 0, matrix)


def agreement(first, second):
    return np.corrcoef(squareform(first, checks=False), squareform(second, checks=False))[0, 1]


@pytest.mark.parametrize("name", SIMILARITIES)
def test_similarities_with_a_cleared_diagonal_are_asked_about(saved, name):
    paths = [saved(cleared(SIMILARITIES[name])), saved(DISTANCES, "other")]
    with pytest.raises(DataError, match=r"m\.csv.*--model-kind m=similarity"):
        read_models(Settings(model=paths), {}, NAMES)
    found = read_models(Settings(model=paths, model_kind="m=similarity"), {}, NAMES)
    assert agreement(found["m"], SIMILARITIES[name]) == pytest.approx(-1)
    assert agreement(found["other"], DISTANCES) == pytest.approx(1)


@pytest.mark.parametrize("matrix", [DISTANCES, DISTANCES.round(), DISTANCES**3, 1 - SAME])
def test_distances_need_no_kind_and_the_notes_say_how_they_were_read(saved, matrix):
    settings = Settings(model=saved(matrix))
    assert read_models(settings, {}, NAMES)["m"] == pytest.approx(matrix)
    kind, unused = notes_on_models(settings, NAMES[:-1])
    assert "dissimilarities" in kind and "1 row for other conditions (h)" in unused


def test_a_square_table_can_be_stated_to_hold_features(saved):
    features = np.triu(DISTANCES)
    found = read_models(Settings(model=saved(features), model_kind="features"), {}, NAMES)
    assert agreement(found["m"], squareform(pdist(features, "sqeuclidean"))) == pytest.approx(1)


@pytest.mark.parametrize("kinds", [["x=similarity"], ["m=rdm"], ["similarity", "features"]])
def test_a_mistyped_kind_is_refused(saved, kinds):
    with pytest.raises(UsageError, match="--model-kind"):
        read_models(Settings(model=saved(DISTANCES), model_kind=kinds), {}, NAMES)


def test_data_with_a_cleared_diagonal_is_asked_about_but_noisy_distances_are_not(saved, rng):
    paths = [saved(cleared(np.corrcoef(POINTS)), f"sub-{g}") for g in range(3)]
    paths.append(saved(squareform(rng.normal(0, 0.01, 28)), "sub-noise"))
    with pytest.raises(DataError, match="--kind similarity"):
        stack_matrices(paths, Settings())
    for scale in (0.01, 0.1, 1):
        paths = [saved(squareform(rng.normal(0, scale, 28)), f"sub-{g}") for g in range(3)]
        assert stack_matrices(paths, Settings()).stack.distance == "dissimilarity"


@pytest.mark.parametrize("n_alike", [2, 3, 4])
def test_a_model_in_which_only_one_category_is_alike_needs_no_kind(saved, n_alike):
    category = np.maximum(np.arange(len(NAMES)), n_alike - 1)
    different = 1.0 * (category[:, None] != category)
    assert read_models(Settings(model=saved(different)), {}, NAMES)["m"] == pytest.approx(different)
