"""Labelled matrices give what plain ones in one order give."""

import numpy as np
import pandas as pd
import pytest
from rsatoolbox.model import ModelFixed
from rsatoolbox.rdm import RDMs, load_rdm
from scipy.spatial.distance import pdist, squareform

import simspace
from simspace import DataError
from simspace.io.rsatoolbox import write_rdms
from simspace.methods.symmetric import pairs

NAMES = list("hgfedcba")
PEOPLE = [f"sub-{g}" for g in range(6)]


@pytest.fixture
def points(rng):
    return rng.normal(size=(8, 3))


@pytest.fixture
def stack(rng, points):
    """Participants x 2 regions of 1 - r. Only the first region is shared."""
    patterns = rng.normal(size=(6, 2, 8, 60))
    patterns[:, 0] += points @ rng.normal(size=(6, 3, 60))
    return np.array([[1 - np.corrcoef(region) for region in own] for own in patterns])


def framed(matrix, names=NAMES):
    return pd.DataFrame(matrix, names, names)


def shuffled(matrix, rng):
    """Rows and columns in two different orders."""
    return framed(matrix).iloc[rng.permutation(8), rng.permutation(8)]


def by_person(matrices, rng):
    return dict(zip(PEOPLE, [framed(matrices[0]), *(shuffled(m, rng) for m in matrices[1:])]))


def by_person_and_region(stack, rng):
    nested = {
        who: {"empty": shuffled(own[1], rng), "shared": shuffled(own[0], rng)}
        for who, own in zip(PEOPLE, stack)
    }
    return nested | {"sub-0": {"shared": framed(stack[0, 0]), "empty": framed(stack[0, 1])}}


def test_participants_are_aligned_by_the_labels_of_rows_and_columns(stack, rng):
    given = by_person(stack[:, 0], rng)
    decoded, compromise = simspace.demoss(given), simspace.distatis(given)
    assert decoded.accuracy == simspace.demoss(stack[:, 0]).accuracy > 0.8
    np.testing.assert_allclose(compromise.compromise, simspace.distatis(stack[:, 0]).compromise)
    assert decoded.labels == compromise.labels == simspace.Labels(tuple(NAMES), tuple(PEOPLE))


def test_the_papers_accuracy_survives_shuffled_tables(real_data, rng):
    files = sorted((real_data / "haxby-vt").glob("*sub-*.tsv"))
    tables = [pd.read_csv(file, sep="\t", index_col=0) for file in files]
    given = [table.iloc[rng.permutation(8), rng.permutation(8)] for table in tables]
    assert simspace.demoss(given).n_correct.tolist() == [8, 4, 8, 8, 8, 8]
    with pytest.raises(DataError, match="like correlations"):
        simspace.distatis([table.to_numpy() - np.eye(8) for table in tables])


def test_regions_are_aligned_by_name(stack, rng):
    given = by_person_and_region(stack, rng)
    found = simspace.demoss_regions(given)
    assert [own.labels.regions for own in found] == [("shared",), ("empty",)]
    assert [own.accuracy for own in found] == [r.accuracy for r in simspace.demoss_regions(stack)]
    np.testing.assert_allclose(
        simspace.compare_regions(given, 0).size, simspace.compare_regions(stack, 0).size
    )


def test_a_region_that_someone_lacks_is_missing(stack, rng):
    given = by_person_and_region(stack, rng)
    del given["sub-2"]["shared"]
    fits = simspace.compare_models(given, [framed(stack[0, 0])]).fits
    assert np.argwhere(np.isnan(fits)).tolist() == [[2, 0, 0]]
    with pytest.raises(DataError, match="'sub-2' has missing entries in region 'shared'"):
        simspace.demoss_regions(given)


def test_sessions_are_aligned_on_every_axis(stack, rng):
    first = by_person_and_region(stack, rng)
    second = dict(reversed(by_person_and_region(stack, rng).items()))
    np.testing.assert_allclose(simspace.session_reliability(first, second, 0).size, 1)
    with pytest.raises(DataError, match="same participants"):
        simspace.session_reliability(stack, stack[:4])


def test_variables_are_aligned_by_participant_and_may_list_more(stack, rng):
    table = pd.DataFrame(rng.normal(size=(7, 2)), [*PEOPLE, "sub-9"], ["age", "motion"])
    plain = simspace.individual_differences(stack[:, 0], table.age[:6].values, table.values[:6, 1:])
    table.loc["sub-9"] = np.nan
    given = by_person(stack[:, 0], rng)
    found = simspace.individual_differences(given, table.age[::-1], table[["motion"]][::-1])
    np.testing.assert_allclose(found["geometry"].size, plain["geometry"].size)
    with pytest.raises(DataError, match="lack a value"):
        simspace.individual_differences(given, ["a", "b", "a", np.nan, "b", "a"])


def test_every_form_of_a_model_fits_alike(stack, points, rng, tmp_path):
    condensed = pdist(points, "sqeuclidean")
    matrix, order = squareform(condensed), rng.permutation(8)
    np.save(tmp_path / "layer.npy", points[order].reshape(8, 3, 1, 1))
    (tmp_path / "layer.txt").write_text("\n".join(np.array(NAMES)[order]))
    rdms = RDMs(condensed[None], pattern_descriptors={"stimulus": NAMES})
    rdms.reorder(order)
    models = {
        "array": matrix,
        "condensed": condensed,
        "table": shuffled(matrix, rng),
        "larger": framed(np.pad(matrix, (1, 0)), ["other", *NAMES]),
        "features": pd.DataFrame(points, NAMES).iloc[order],
        "layer": points.reshape(8, 1, 3, 1).astype(np.float32),
        "file": tmp_path / "layer.npy",
        "rdms": rdms,
        "fixed": ModelFixed("fixed", rdms),
    }
    people = [framed(own) for own in stack[:, 0]]
    expected = simspace.compare_models(stack[:, 0], [matrix]).fits
    found = simspace.compare_models(people, models)
    np.testing.assert_allclose(found.fits, expected.repeat(len(models), axis=2))
    assert found.labels.models == tuple(models)
    for model in models.values():
        np.testing.assert_allclose(simspace.compare_models(people, model).fits, expected)
    assert simspace.combine_models(people, tmp_path / "layer.npy").labels.models == ("layer",)


def test_classes_anchors_and_a_template_go_by_label(stack, rng):
    classes = dict(zip(NAMES, "xxxxyyyy"))
    plain = simspace.demoss(stack[:, 1], model=stack[0, 0], classes=list("xxxxyyyy"), anchors=[1])
    found = simspace.demoss(
        by_person(stack[:, 1], rng),
        model=shuffled(stack[0, 0], rng),
        classes=pd.Series(classes).sort_index(),
        anchors=["g"],
    )
    np.testing.assert_array_equal(found.assignments, plain.assignments)
    assert found.scores["category"][0] == plain.scores["category"][0]


def test_a_condition_that_someone_lacks_is_missing_only_if_allowed(stack, rng):
    given = by_person(stack[:, 0], rng)
    given["sub-0"] = given["sub-0"].drop(index="a", columns="a")
    with pytest.raises(DataError, match="only in Matrix 'sub-1': a"):
        simspace.demoss(given)
    assert simspace.demoss(given, allow_missing=True, effort=0.1).assignments[0, -1] == -1


def test_matching_ignores_labels_and_names_its_answer(stack, rng):
    order = rng.permutation(8)
    secret = [name.upper() for name in np.array(NAMES)[order]]
    unknown = framed(stack[0, 0][np.ix_(order, order)], secret).iloc[:, ::-1]
    found = simspace.match(unknown, framed(stack[0, 0]), anchors={"A": "a"})
    assert found.partners == {name: name.lower() for name in secret}
    aligned = simspace.align({"one": framed(stack[0, 0]), "two": unknown})
    assert aligned.permutations[1].tolist() == order.tolist()
    assert aligned.labels.own_conditions == (tuple(NAMES), tuple(secret))


def test_condensed_vectors_are_matrices(stack):
    expected = simspace.compare_models(stack, stack[0]).fits
    for given in (pairs(stack), pairs(stack).tolist(), stack.tolist()):
        np.testing.assert_allclose(simspace.compare_models(given, pairs(stack[0])).fits, expected)
    for given in (pairs(stack[:, 0]), pd.DataFrame(pairs(stack[:, 0]), PEOPLE)):
        assert simspace.demoss(given).accuracy == simspace.demoss(stack[:, 0]).accuracy


def test_exported_rdms_come_back_by_participant_and_region(stack, tmp_path):
    descriptors = {"participant": np.repeat(PEOPLE, 2), "region": ["shared", "empty"] * 6}
    descriptors = {key: list(map(str, values)) for key, values in descriptors.items()}
    write_rdms(tmp_path / "rdms.h5", pairs(stack), "1-r", NAMES, descriptors)
    rdms = load_rdm(str(tmp_path / "rdms.h5"))
    found = simspace.compare_regions(rdms, 0)
    np.testing.assert_allclose(found.size, simspace.compare_regions(stack, 0).size)
    assert found.labels == simspace.Labels(tuple(NAMES), tuple(PEOPLE), ("shared", "empty"))
    assert simspace.distatis(rdms.subset("region", "shared")).labels.participants == tuple(PEOPLE)


def test_numbers_in_a_header_match_those_in_the_rows(stack):
    table = pd.DataFrame(stack[1, 0], range(1, 9), list("12345678")).iloc[::-1]
    found = simspace.distatis([framed(stack[0, 0], range(1, 9)), table])
    np.testing.assert_allclose(found.rv, simspace.distatis(stack[:2, 0]).rv)
    with pytest.raises(DataError, match="may be positions"):
        simspace.demoss([table, table], anchors=[1])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda m: framed(m, list("aacdefgh")), "repeated"),
        (lambda m: framed(m, list("abcdefgz")), "labels differ"),
        (lambda m: framed(m).rename(columns={"a": "z"}), "labels differ"),
        (lambda m: framed(m, [*"abcdefg", None]), "label is missing"),
        (lambda m: framed(m).reset_index(), "index_col=0"),
        (lambda m: m.astype(str), "no real number"),
        (lambda m: [[0, 1], [1]], "differ in length"),
        (lambda m: pairs(m)[1:], "pairs"),
        (lambda m: m[:, :5], "conditions x conditions"),
        (lambda m: m[:5, :5], "same conditions"),
        (lambda m: 1 - m, "similarities"),
    ],
)
@pytest.mark.parametrize("function", ["distatis", "demoss", "compare_regions"])
def test_a_bad_matrix_is_refused(stack, spoil, message, function):
    with pytest.raises(DataError, match=message):
        getattr(simspace, function)({"a": framed(stack[0, 0]), "b": spoil(stack[1, 0])})


def test_an_array_is_refused_where_labels_disagree_on_the_order(stack, rng):
    with pytest.raises(DataError, match="Model 1: there are no labels"):
        simspace.compare_models(by_person(stack[:, 0], rng), [stack[0, 0]])


def test_the_wrong_kind_of_matrix_is_refused(stack):
    for call in (
        lambda: simspace.distatis(1 - stack[:, 0]),
        lambda: simspace.compare_models(1 - stack, stack[0]),
        lambda: simspace.compare_models(np.where(np.eye(8), np.inf, stack), stack[0]),
        lambda: simspace.combine_models(stack, 1 - stack[0]),
        lambda: simspace.match(stack[0, 0], 1 - stack[1, 0]),
        lambda: simspace.align([stack[0, 0], 1 - stack[1, 0]]),
        lambda: simspace.demoss(1 - stack[:, 0], model=stack[0, 0]),
        lambda: simspace.session_reliability(stack, 1 - stack),
    ):
        with pytest.raises(DataError, match="similarities"):
            call()
    with pytest.raises(DataError, match="distatis"):
        simspace.statis(stack[:, 0])
    with pytest.raises(DataError, match="not symmetric"):
        simspace.compare_models(np.tril(stack), stack[0])


def test_cross_validated_distances_of_pure_noise_pass_as_distances(rng):
    conditions, runs = np.tile(range(8), 4), np.repeat(range(4), 8)
    for patterns in rng.normal(size=(20, 3, 32, 10)):
        people = [simspace.distances(own, conditions, runs, "crossnobis") for own in patterns]
        assert np.isfinite(simspace.distatis(np.array(people)).quality)


@pytest.mark.parametrize("n", [8, 12])
def test_true_distances_of_a_narrow_range_are_not_refused(rng, n):
    for _ in range(25):
        shared = rng.random(n * (n - 1) // 2)
        given = [squareform(0.1 + 0.4 * shared + 0.1 * rng.random(len(shared))) for _ in range(4)]
        expected = simspace.distatis([squareform(own) for own in given], n_permutations=0)
        assert simspace.distatis(given, n_permutations=0).quality == expected.quality


def correlations(rng, n_conditions, signal):
    """Of six people, whose patterns have so much in common that no correlation is negative."""
    points = signal * rng.normal(size=(n_conditions, 3))
    common, noise = 4 * rng.normal(size=(6, 1, 200)), rng.normal(size=(6, n_conditions, 200))
    patterns = points @ rng.normal(size=(6, 3, 200)) + common + noise
    return np.array([np.corrcoef(own) for own in patterns])


@pytest.mark.parametrize("n_conditions", [5, 8, 20])
@pytest.mark.parametrize("signal", [0, 1])
def test_small_correlation_distances_pass_as_distances(rng, n_conditions, signal):
    for _ in range(10):
        assert np.isfinite(simspace.distatis(1 - correlations(rng, n_conditions, signal)).quality)


def test_positive_correlations_without_a_diagonal_are_refused_unless_condensed(rng):
    cleared = 1 - np.eye(20)
    given, noise = correlations(rng, 20, 1) * cleared, correlations(rng, 20, 0) * cleared
    assert given.min() == 0
    for call in (
        lambda: simspace.distatis(given),
        lambda: simspace.compare_models(np.stack([noise, given], axis=1), cleared - given[0]),
        lambda: simspace.compare_models(cleared - given, given[0]),
    ):
        with pytest.raises(DataError, match="like correlations"):
            call()
    assert simspace.distatis([squareform(own, checks=False) for own in given]).quality > 0


def test_slips_in_a_call_are_explained(stack):
    with pytest.raises(DataError, match="one for each region"):
        simspace.compare_regions(stack[:, 0])
    with pytest.raises(DataError, match="anchors as a dict"):
        simspace.match(stack[0, 0], stack[1, 0], anchors=[0, 1])
