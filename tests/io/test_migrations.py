"""What 0.1.0 stored, read as today's values."""

import shutil

import numpy as np
import pytest

from simspace import Settings
from simspace.errors import DataError
from simspace.io import archive
from simspace.io.results import ResultFiles
from simspace.stages.group.classification import GroupClassificationResult
from simspace.stages.group.demoss import DemossResult
from simspace.stages.group.differences import DifferencesResult
from simspace.stages.group.models import ModelsResult
from simspace.stages.group.statis import StatisResult
from simspace.stages.participant.classification import Accuracies, ClassificationResult
from simspace.stages.participant.similarity import SimilarityResult, similarity_spaces
from simspace.stages.searchlight import SearchlightResult
from simspace.values import Quality, Regions, TrialPatterns
from tests.support import only, similarity, simspace, table


def files_of(released, owner):
    return ResultFiles(list(map(str, released.glob(f"out/{owner}/*.*"))))


def stored(released, pattern):
    return np.load(only(released / "out", pattern))


def test_a_participants_results_open_whole(released):
    results = files_of(released, "sub-01/func")
    scores = results.require(ClassificationResult).summary.scores
    np.testing.assert_array_equal(
        scores.null, stored(released, "sub-01/*/*classification.npz")["arrays.null"]
    )
    assert scores.regions[0] == "informative-1" and scores.scheme.n_trials == 18
    design = results.require(SimilarityResult).quality.design
    assert [run.excluded for run in design.runs] == [2, 2, 2]
    assert len(design.kept) == sum(run.volumes for run in design.runs)


def test_the_groups_results_open_whole(released):
    results = files_of(released, "group")
    featured = results.require(StatisResult).summary.featured
    old = stored(released, "group/*statis.npz")
    np.testing.assert_array_equal(featured.model_projections, old["arrays.model_projections"])
    assert featured.models == ("geometry", "category") and len(featured.participants) == 7
    assert results.require(DemossResult).summary.featured.confusions.sum() == 7 * 6
    assert results.require(GroupClassificationResult).summary.featured.confusions.sum() == 7 * 18
    assert results.require(DifferencesResult).summary.correlations.shape == (4, 4)
    assert len(results.require(ModelsResult).models) == 5 * 2
    np.testing.assert_array_equal(
        results.require(SearchlightResult).summary.maps["accuracy"].p_cluster,
        stored(released, "group/*searchlight.npz")["arrays.accuracypcluster"],
    )


def test_stored_trial_patterns_give_the_stored_matrices(released):
    found = archive.load(released / "work/trials.npz", TrialPatterns)
    regions = archive.load(released / "work/regions.npz", Regions)
    np.testing.assert_allclose(
        similarity_spaces(found, regions, Settings()).spaces.matrices,
        similarity(released / "out")["matrices"],
        atol=1e-4,
    )


def test_reports_are_remade_and_leave_the_results_alone(released, tmp_path):
    out = shutil.copytree(released / "out", tmp_path / "out")
    assert (
        simspace(released / "bids", out, "group", "--reports-only", "--participant-label", "01")
        == 0
    )
    for path in released.glob("out/**/*.npz"):
        assert (out / path.relative_to(released / "out")).read_bytes() == path.read_bytes()
    assert {p.name for p in out.rglob("*.svg")} >= {p.name for p in released.rglob("*.svg")}
    n_agreeing = len(table(out, "quality").query("p_corrected <= 0.05 and region != 'whole-brain'"))
    assert f"spaces agree in {n_agreeing} of 4 regions" in (out / "group.html").read_text()


def test_a_file_of_another_kind_or_a_newer_format_is_refused(released, tmp_path):
    path = only(released, "out/sub-01/func/*_quality.npz")
    with pytest.raises(DataError, match="should hold simspace Accuracies"):
        archive.load(path, Accuracies)
    np.savez(tmp_path / "new.npz", **dict(np.load(path)) | {"format_version": 99})
    with pytest.raises(DataError, match="newer simspace"):
        archive.load(tmp_path / "new.npz", Quality)
