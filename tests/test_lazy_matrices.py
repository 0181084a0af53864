"""Stacks on disk give what stacks in memory give."""

from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from simspace import lazy_matrices
from simspace.io import archive
from simspace.lazy_matrices import LazyMatrices, each_matrix, empty_matrices, selected
from simspace.settings import Settings
from simspace.stages.group.demoss import decode_group
from simspace.stages.group.differences import find_differences
from simspace.stages.group.models import fit_models
from simspace.stages.group.stack import stack_matrices
from simspace.stages.group.statis import find_compromises
from simspace.values import ConditionPatterns, Regions, Similarities, Space, Stack


def make_everything_large(monkeypatch, folder):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(lazy_matrices, "_LEAST_MATRIX_BYTES", 0)
    monkeypatch.setattr("simspace.methods.differences.regions._BLOCK_VALUES", 60)
    for module in (lazy_matrices, archive):
        monkeypatch.setattr(module, "PIECE_BYTES", 1000)


def test_stored_matrices_are_indexed_like_an_array(tmp_path, monkeypatch, rng):
    make_everything_large(monkeypatch, tmp_path)
    values, stored = rng.normal(size=(3, 5, 4, 4)), empty_matrices((3, 5, 4, 4))
    stored[:, 1:], stored[:, 0] = values[:, 1:], values[:, 0]
    doubled = each_matrix(lambda matrices: 2 * matrices, stored)
    del stored
    assert isinstance(doubled, LazyMatrices) and not list(tmp_path.iterdir())
    for index in (1, np.s_[:, 2], np.s_[[2, 0], 1:3], np.ix_([0, 2], [4]), ...):
        np.testing.assert_array_equal(doubled[index], 2 * values[index])
    np.testing.assert_array_equal(selected(doubled, [2, 0])[:, 1], 2 * values[[2, 0], 1])


def write_group(folder, rng, n_conditions):
    """Two groups of five who differ in one pair. The third person lacks region a."""
    conditions = tuple(f"c{c}" for c in range(n_conditions))
    shared, matrix_files, pattern_files = rng.normal(size=(5, n_conditions, 20)), [], []
    for g in range(10):
        regions = tuple("edcb" if g == 2 else "abcde")
        points = shared[["abcde".index(region) for region in regions]]
        if g % 2:
            points[:, 0] = points[:, 1]
        sessions = points + 0.3 * rng.normal(size=(2, *points.shape))
        halves = np.array([[np.corrcoef(own) for own in session] for session in sessions])
        spaces = Similarities(
            participant=f"sub-{g}",
            regions=regions,
            conditions=conditions,
            matrices=halves.mean(axis=0),
            distance="correlation",
            session_matrices=halves,
            descriptions={
                "kind": {name: "xyz"[c % 3] for c, name in enumerate(conditions)},
                "size": {name: str(c) for c, name in enumerate(conditions)},
            },
            noise=np.diag(np.linspace(1, 2, n_conditions)),
        )
        means, sizes = np.hstack(sessions[0]).T, np.full(len(regions), 20)
        voxels = np.arange(len(means))
        members = Regions(Space(shape=(100, 1, 1)), regions, sizes, voxels)
        patterns = ConditionPatterns(f"sub-{g}", voxels, conditions, means, members)
        matrix_files.append(str(archive.save(folder / f"matrices{g}.npz", spaces)))
        pattern_files.append(str(archive.save(folder / f"patterns{g}.npz", patterns)))
    rows = [f"sub-{g}\t{'pq'[g % 2]}\t{20 + g**2 if g else 'n/a'}" for g in range(10)]
    (folder / "participants.tsv").write_text("\n".join(["participant_id\tgroup\tage", *rows]))
    return matrix_files, pattern_files


@pytest.mark.parametrize("n_conditions", [6, 11])
def test_a_group_in_pieces_has_the_same_tables(tmp_path, monkeypatch, rng, n_conditions):
    matrix_files, pattern_files = write_group(tmp_path, rng, n_conditions)
    settings = Settings(
        n_permutations=39,
        model_column=("kind", "size"),
        group_column="group",
        covariate="age",
        participants_file=tmp_path / "participants.tsv",
    )
    monkeypatch.setattr("simspace.stages.group.between_people.MOST_ROWS", 8)

    def tables():
        saved = archive.save(tmp_path / "stack.npz", stack_matrices(matrix_files, settings).stack)
        stack = archive.load(saved, Stack)
        results = [
            find_compromises(stack, [], settings),
            find_compromises(stack, pattern_files, Settings(statis="patterns", n_permutations=0)),
            decode_group(stack, Settings(n_permutations=39)),
            find_differences(stack, settings),
            fit_models(stack, settings),
            stack_matrices(matrix_files[:3], Settings(unlabelled=True, search_effort=0.1)),
        ]
        found = [getattr(result, item.name) for result in results for item in fields(result)[1:]]
        aligned = np.asarray(results[-1].stack.dissimilarities)
        return isinstance(stack.dissimilarities, LazyMatrices), found, aligned

    was_lazy, whole, aligned = tables()
    make_everything_large(monkeypatch, tmp_path)
    is_lazy, in_pieces, aligned_in_pieces = tables()
    assert is_lazy and not was_lazy
    np.testing.assert_array_equal(aligned_in_pieces, aligned)
    for ours, theirs in zip(in_pieces, whole, strict=True):
        pd.testing.assert_frame_equal(ours, theirs)
