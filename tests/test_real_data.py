"""Published answers, through the functions and the commands."""

import numpy as np
import pytest

import simspace as api
from tests.support import QUICK, labelled, only, similarity, simspace, simspace_matrices, table

WEIGHTS = [0.1686921, 0.1629597, 0.1685163, 0.1648007, 0.1679840, 0.1670472]
CORRELATIONS = [0.926447, 0.829292, 0.955855, 0.855591, 0.892832, 0.941437]
EIGENVALUES = [0.9541731, 0.5191341, 0.4399370, 0.2650004]
AXIS_1 = np.array([0.16520, 0.33895, -0.09169, 0.43975, -0.69442, 0.13070, -0.33039, 0.04191])
AXIS_2 = np.array([0.14704, -0.18425, 0.30701, -0.41777, -0.30453, 0.26874, 0.01146, 0.17229])
PROJECTED = np.array([0.14892, 0.34847, 0.00748, 0.39078, -0.65163, 0.19448, -0.42693, -0.01156])


@pytest.fixture
def ventral_temporal(real_data):
    return np.array([labelled(path) for path in sorted(real_data.glob("haxby-vt/*.tsv"))])


def assert_axis(found, expected):
    np.testing.assert_allclose(found * np.sign(found @ expected), expected, atol=1e-5)


def test_demoss_decodes_44_of_48(ventral_temporal):
    found = api.demoss(ventral_temporal)
    assert found.n_correct.tolist() == [8, 4, 8, 8, 8, 8]
    np.testing.assert_allclose(found.correlations, CORRELATIONS, atol=1e-6)
    assert found.assignments[1].tolist() == [5, 1, 7, 3, 4, 0, 6, 2]
    assert (found.true_ranks[1], round(found.true_correlations[1], 6)) == (7, 0.786539)


def test_distatis_and_centred_statis_agree_with_distatisr(ventral_temporal):
    patterns = np.linalg.cholesky(ventral_temporal)
    for found in (api.distatis(1 - ventral_temporal), api.statis(patterns)):
        np.testing.assert_allclose(found.weights, WEIGHTS, atol=1e-7)
        np.testing.assert_allclose(found.eigenvalues[:4], EIGENVALUES, atol=1e-7)
        assert found.quality == pytest.approx(0.9139702, abs=1e-7)
        assert_axis(found.coordinates[:, 0], AXIS_1)
        assert_axis(found.coordinates[:, 1], AXIS_2)
        assert_axis(found.projections[1, :, 0], PROJECTED)


def test_the_matrices_command_gives_the_same_answers(real_data, out):
    assert simspace_matrices(*sorted(real_data.glob("haxby-vt/*.tsv")), "-o", out) == 0
    assert table(out, "demoss").n_correct.tolist() == [8, 4, 8, 8, 8, 8]
    np.testing.assert_allclose(table(out, "weights").weight, WEIGHTS, atol=1e-7)
    np.testing.assert_allclose(table(out, "axes").eigenvalue[:4], EIGENVALUES, atol=1e-7)
    assert_axis(table(out, "coordinates").axis_1.to_numpy(), AXIS_1)
    assert_axis(table(out, "projections").axis_1[8:16].to_numpy(), PROJECTED)
    mistakes = table(out, "confusions").query("condition != decoded")
    assert set(mistakes.condition + mistakes.decoded) == {
        "bottlescissors",
        "scissorsbottle",
        "chairshoe",
        "shoechair",
    }


def test_all_288_harvard_oxford_scores(real_data, out):
    source, expected = (
        real_data / "haxby-harvard-oxford.npz",
        labelled(real_data / "haxby-harvard-oxford_expected.tsv"),
    )
    by_region = np.load(source)["matrices"].swapaxes(0, 1)
    assert [
        api.demoss(matrices).n_correct.tolist() for matrices in by_region
    ] == expected.to_numpy().tolist()
    assert [
        r.n_correct.tolist() for r in api.demoss_regions(by_region.swapaxes(0, 1))
    ] == expected.to_numpy().tolist()
    assert simspace_matrices(source, "-o", out, *QUICK) == 0
    found = table(out, "demoss").pivot(index="region", columns="participant_id", values="n_correct")
    assert (found.loc[expected.index, expected.columns] == expected).all(axis=None)
    assert found.to_numpy().sum() == 472


def test_the_real_slice_gives_its_matrix_and_74_of_96(real_data, out, tmp_path, capsys):
    recipe = ("--preset", "raizada2012", "--mask", real_data / "haxby-slice_mask.nii.gz")
    assert (
        simspace(real_data / "haxby-slice", out, "group", *recipe, *QUICK, "-w", tmp_path / "work")
        == 0
    )
    expected, found = labelled(real_data / "haxby-slice_expected.tsv"), similarity(out, "sub-1")
    assert found["conditions"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(found["matrices"][0], expected, atol=2e-6)
    accuracy = table(out, "accuracy", "sub-1").iloc[0]
    assert (accuracy.n_voxels, round(accuracy.accuracy * 96, 6)) == (530, 74)
    assert "at least two participants" in capsys.readouterr().out
    trials = np.load(only(tmp_path, "work/**/trials.npz"))
    values = trials["patterns"]
    z_scored = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    for patterns, correct in ((values, 74), (z_scored, 72)):
        result = api.classify_rois(
            patterns, trials["conditions"], trials["runs"], {"all": range(530)}
        )
        assert result.accuracy[0] * 96 == pytest.approx(correct)


def test_92_images_are_not_determined_but_animacy_is(real_data, out):
    data = real_data / "kriegeskorte92"
    options = ("--classes", data / "categories.tsv", "--search-effort", 0.1, *QUICK)
    assert simspace_matrices(*sorted(data.glob("human-it/*.tsv")), "-o", out, *options) == 0
    found = table(out, "demoss")
    assert found.participant_id.tolist() == ["sub-1", "sub-2", "sub-3", "sub-4"]
    assert found.true_correlation.between(0.30, 0.47).all() and (found.correlation > 0.63).all()
    assert (found.n_category_correct / 92 > 0.8).sum() >= 3
