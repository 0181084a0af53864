"""Searchlights, and group tests of their maps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.functions.inputs import images
from simspace.functions.inputs.axes import Axis, Table, agreed, is_pandas, members, titles
from simspace.functions.inputs.folds import trials_to_classify
from simspace.functions.inputs.images import Extractor
from simspace.functions.inputs.matrices import table_of
from simspace.functions.inputs.models import models_for
from simspace.functions.inputs.patterns import by_row, group_tables, noise_for, patterns_of
from simspace.functions.labelled import LabelledArray
from simspace.methods.labels import Labels
from simspace.methods.maps import MapTest, Spheres, clusters, searchlight


def searchlight_accuracy(
    patterns: Any,
    labels: Any,
    folds: Any,
    spheres: Spheres,
    n_threads: int | None = None,
    *,
    groups: Any = None,
    classifier: Any = "logistic",
    noise: Any = None,
) -> NDArray:
    """The accuracy of `classify_rois` in each sphere.

    Parameters
    ----------
    patterns : array-like of shape (n_trials, n_voxels), DataFrame, image or path
        Columns are in the order of the spheres. An image is read through their mask or masker.
    labels : array-like of shape (n_trials,)
        Each trial's class.
    folds : array-like of shape (n_trials,), scikit-learn splitter or list of splits
        Each trial's fold, usually its run, left out in turn; or pairs of train and test rows.
    spheres : Spheres
        From `spheres_in_volume` or `spheres_on_surface`, with a sphere for each voxel.
    n_threads : int, optional
        Every core by default. It never changes the result.
    groups : array-like of shape (n_trials,), optional
        Each trial's run, for a splitter.
    classifier : {"logistic", "lda", "svm"} or scikit-learn classifier, default="logistic"
        As in `classify_rois`.
    noise : array-like of shape (n_samples, n_voxels), optional
        Such as residuals, for "lda" to whiten by.

    Returns
    -------
    ndarray of shape (n_voxels,)
        The balanced accuracy around each centre.

    References
    ----------
    Kriegeskorte, Goebel and Bandettini (2006). Information-based functional brain mapping.
    PNAS, 103, 3863-3868.

    Examples
    --------
    Only the first of five voxels in a row tells the classes apart. Two spheres hold it.

    >>> import numpy as np
    >>> from simspace import spheres_in_volume
    >>> spheres = spheres_in_volume(np.ones((5, 1, 1)), np.eye(4), radius=1)
    >>> labels, runs = np.tile([0, 1], 12), np.repeat(range(4), 6)
    >>> patterns = np.random.default_rng(0).normal(size=(24, 5))
    >>> patterns[:, 0] += 10 * labels
    >>> (searchlight_accuracy(patterns, labels, runs, spheres) == 1).tolist()
    [True, True, False, False, False]
    """
    table = one_participant(patterns, spheres)
    labels, folds, _ = trials_to_classify(patterns, table, labels, folds, groups)
    samples = noise_for(noise, table.columns, extractor_of(spheres))
    return searchlight.searchlight_accuracy(
        table.values, labels, folds, spheres, n_threads, classifier=classifier, noise=samples
    )


def searchlight_distances(
    patterns: Any,
    conditions: Any,
    spheres: Spheres,
    runs: Any = None,
    distance: str = "correlation",
    models: Any = None,
    measure: str = "rho-a",
    n_threads: int | None = None,
) -> LabelledArray:
    """The distances between conditions in each sphere, or how well models fit them.

    Parameters
    ----------
    patterns : array-like of shape (n_trials, n_voxels), DataFrame, image or path
        Columns are in the order of the spheres. An image is read through their mask or masker.
    conditions : array-like of shape (n_trials,)
        Each trial's condition.
    spheres : Spheres
        From `spheres_in_volume` or `spheres_on_surface`, with a sphere for each voxel.
    runs : array-like of shape (n_trials,), optional
        Each trial's run, which crossnobis needs.
    distance : {"correlation", "cosine", "euclidean", "crossnobis"}, default="correlation"
        As in `distances`. Crossnobis takes the voxels' noise to be independent.
    models : list or dict of models, or one model, optional
        Dissimilarities or features, as in `compare_models`. Without labels, their conditions are in
        sorted order. Given these, the distances of all spheres are never held at once.
    measure : str, default="rho-a"
        How a model's fit is measured, as in `compare_models`.
    n_threads : int, optional
        Every core by default. It never changes the result.

    Returns
    -------
    LabelledArray of shape (n_voxels, n_pairs) or (n_voxels, n_models)
        The distances between the sorted conditions, with pairs in the order of
        `scipy.spatial.distance.pdist`. Given `models`, their fits instead. To test models
        in a group, use `searchlight_contrasts`: fits need not average zero without signal.

    References
    ----------
    Kriegeskorte, Mur and Bandettini (2008). Representational similarity analysis: connecting the
    branches of systems neuroscience. Frontiers in Systems Neuroscience, 2, 4.

    Examples
    --------
    >>> import numpy as np
    >>> from simspace import spheres_in_volume
    >>> spheres = spheres_in_volume(np.ones((5, 1, 1)), np.eye(4), radius=1)
    >>> patterns = [[0, 0, 0, 0, 0], [6, 0, 0, 0, 0]]
    >>> searchlight_distances(patterns, ["a", "b"], spheres, distance="euclidean").tolist()
    [[18.0], [12.0], [0.0], [0.0], [0.0]]
    """
    table = one_participant(patterns, spheres)
    _, rows = by_row(patterns, [table], conditions=conditions, runs=runs)
    theories, labels = _models(models, rows["conditions"])
    found = searchlight.searchlight_distances(
        patterns=table.values,
        conditions=rows["conditions"],
        spheres=spheres,
        runs=rows["runs"],
        distance=distance,
        models=theories,
        measure=measure,
        n_threads=n_threads,
    )
    return LabelledArray.of(found, labels)


def searchlight_contrasts(
    patterns: Any,
    conditions: Any,
    spheres: Spheres,
    runs: Any,
    models: Any,
    measure: str = "rho-a",
    n_threads: int | None = None,
) -> LabelledArray:
    """One participant's evidence for each model in each sphere, to give to `group_map_test`.

    It grows with the covariance of the model and the crossnobis distances. Unlike a fit, it is
    symmetric about zero without signal, even if some conditions are noisier than others.

    Parameters
    ----------
    patterns : array-like of shape (n_trials, n_voxels), DataFrame, image or path
        Columns are in the order of the spheres. An image is read through their mask or masker.
    conditions : array-like of shape (n_trials,)
        Each trial's condition.
    spheres : Spheres
        From `spheres_in_volume` or `spheres_on_surface`, with a sphere for each voxel.
    runs : array-like of shape (n_trials,)
        Each trial's run. Every condition must be in at least two.
    models : list or dict of models, or one model
        Dissimilarities or features, as in `compare_models`. Without labels, their conditions are in
        sorted order.
    measure : str, default="rho-a"
        As in `compare_models`. Under a rank measure, the models' ranks weigh the distances.
    n_threads : int, optional
        Every core by default. It never changes the result.

    Returns
    -------
    LabelledArray of shape (n_voxels, n_models)
        In the squared units of the patterns.

    Examples
    --------
    Only the first of five voxels in a row sets the third condition apart, as the model does.

    >>> import numpy as np
    >>> from simspace import spheres_in_volume
    >>> spheres = spheres_in_volume(np.ones((5, 1, 1)), np.eye(4), radius=1)
    >>> conditions, runs = np.tile(range(3), 4), np.repeat(range(4), 3)
    >>> patterns = np.random.default_rng(0).normal(size=(12, 5))
    >>> patterns[conditions == 2, 0] += 10
    >>> model = [[0, 0, 1], [0, 0, 1], [1, 1, 0]]
    >>> (searchlight_contrasts(patterns, conditions, spheres, runs, [model]) > 5).ravel().tolist()
    [True, True, False, False, False]
    """
    table = one_participant(patterns, spheres)
    _, rows = by_row(patterns, [table], conditions=conditions, runs=runs)
    theories, labels = _models(models, rows["conditions"])
    if theories is None:
        raise DataError("Give at least one model. For plain distances, use searchlight_distances.")
    found = searchlight.searchlight_contrasts(
        table.values, rows["conditions"], spheres, rows["runs"], theories, measure, n_threads
    )
    return LabelledArray.of(found, labels)


def searchlight_group(
    patterns: Any,
    conditions: Any,
    spheres: Spheres,
    runs: Any = None,
    distance: str = "correlation",
    n_permutations: int = 0,
    seed: int = 0,
    n_threads: int | None = None,
) -> dict[str, NDArray]:
    """How well participants' similarity structures agree in each sphere.

    Parameters
    ----------
    patterns : list or dict of array-like of shape (n_trials, n_voxels), DataFrames or images
        One for each participant, all with the same trials and the same voxels.
    conditions : array-like of shape (n_trials,)
        Each trial's condition.
    spheres : Spheres
        From `spheres_in_volume` or `spheres_on_surface`, with a sphere for each voxel.
    runs : array-like of shape (n_trials,), optional
        Each trial's run, which crossnobis needs.
    distance : {"correlation", "cosine", "euclidean", "crossnobis"}, default="correlation"
        As in `distances`. Crossnobis takes the voxels' noise to be independent.
    n_permutations : int, default=0
        Relabellings of each participant's conditions. With 0 there is no test.
    seed : int, default=0
        Seeds the relabellings.
    n_threads : int, optional
        Every core by default. It never changes the result.

    Returns
    -------
    dict of str to ndarray of shape (n_voxels,)
        "agreement" is the mean RV coefficient between participants. "agreement_p" is its
        family-wise p-value, if a test was asked for and there are enough distinct relabellings.
        "demoss" is the accuracy of DEMOSS, for 3 to 9 conditions.

    References
    ----------
    Shinkareva, Malave, Just and Mitchell (2011). Exploring commonalities across participants in
    the neural representation of objects. Human Brain Mapping, 33, 1375-1383.

    Raizada and Connolly (2012). What makes different people's representations alike: neural
    similarity space solves the problem of across-subject fMRI decoding. Journal of Cognitive
    Neuroscience, 24, 868-877.

    Examples
    --------
    Three people whose patterns differ only in scale agree everywhere.

    >>> import numpy as np
    >>> from simspace import spheres_in_volume
    >>> spheres = spheres_in_volume(np.ones((5, 1, 1)), np.eye(4), radius=1)
    >>> shared = np.random.default_rng(0).normal(size=(4, 5))
    >>> people = [shared, 2 * shared, 3 * shared]
    >>> maps = searchlight_group(people, ["a", "b", "c", "d"], spheres, distance="euclidean")
    >>> maps["agreement"].round(3).tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0]
    """
    given, tables, _ = group_tables(patterns, extractor_of(spheres))
    tables = _by_sphere(tables, spheres)
    order, rows = by_row(given[0], tables, conditions=conditions, runs=runs)
    return searchlight.searchlight_group(
        patterns=[table.in_rows(order) for table in tables],
        conditions=rows["conditions"],
        spheres=spheres,
        runs=rows["runs"],
        distance=distance,
        n_permutations=n_permutations,
        seed=seed,
        n_threads=n_threads,
    )


def group_map_test(
    maps: Any,
    spheres: Spheres,
    chance: float = 0.0,
    n_permutations: int = 1000,
    seed: int = 0,
    n_threads: int | None = None,
) -> MapTest:
    """Test where participants' maps exceed chance, by flipping participants' signs.

    Clusters are formed of touching centres whose one-sided p-value is below 0.005. Choose voxels
    or clusters in advance: accepting whichever is significant doubles the error rate.

    Parameters
    ----------
    maps : array-like of shape (n_participants, n_voxels), or list or dict of maps or images
        Such as accuracies or `searchlight_contrasts`, from at least two participants.
    spheres : Spheres
        The searchlight that made the maps, which says which centres touch.
    chance : float, default=0.0
        The value of a map where there is no effect.
    n_permutations : int, default=1000
        Random sign flips. With 0 there is no test.
    seed : int, default=0
        Seeds the flips.
    n_threads : int, optional
        Every core by default. It never changes the result.

    Returns
    -------
    MapTest
        The mean map, its t statistics, and p-values for voxels and for clusters.

    References
    ----------
    Nichols and Holmes (2002). Nonparametric permutation tests for functional neuroimaging: a
    primer with examples. Human Brain Mapping, 15, 1-25.

    Examples
    --------
    >>> import numpy as np
    >>> from simspace import spheres_in_volume
    >>> spheres = spheres_in_volume(np.ones((5, 1, 1)), np.eye(4), radius=1)
    >>> maps = np.random.default_rng(0).normal(0.5, 0.05, size=(12, 5))
    >>> maps[:, :2] += 0.2
    >>> (group_map_test(maps, spheres, chance=0.5).p_voxel < 0.01).tolist()
    [True, True, False, False, False]
    """
    # A masker would standardise or smooth the maps as it did the patterns.
    extractor = Extractor(extractor_of(spheres).grid)
    is_list = isinstance(maps, list | tuple)
    if not is_list and (isinstance(maps, np.ndarray) or is_pandas(maps) or images.is_image(maps)):
        table = patterns_of(maps, "The maps", extractor)
        tables, participants = [table], table.rows
    else:
        items, participants = members(maps, "the maps")
        owners = titles(participants, len(items), "Map")
        tables = [_one_map(item, owner, extractor) for item, owner in zip(items, owners)]
    values = np.vstack([table.values for table in _by_sphere(tables, spheres)])
    found = clusters.group_map_test(values, spheres, chance, n_permutations, seed, n_threads)
    return replace(found, labels=Labels(participants=participants.labels))


def extractor_of(spheres: Spheres) -> Extractor:
    if not hasattr(spheres, "members"):
        raise DataError("Make the spheres with spheres_in_volume or spheres_on_surface.")
    return getattr(spheres, "extractor", Extractor(None))


def one_participant(patterns: Any, spheres: Spheres) -> Table:
    return _by_sphere([patterns_of(patterns, "The patterns", extractor_of(spheres))], spheres)[0]


def _one_map(value: Any, owner: str, extractor: Extractor) -> Table:
    if images.is_image(value):
        table = patterns_of(value, owner, extractor)
    else:
        given = table_of(value, owner)
        table = Table(np.atleast_2d(given.values.T), given.columns, given.rows)
    if len(table.values) != 1:
        raise DataError(f"{owner} holds {len(table.values)} maps. Give one for each participant.")
    return table


def _by_sphere(tables: Sequence[Table], spheres: Spheres) -> list[Table]:
    """Columns that are labelled with the spheres' numbers are put in that order."""
    for table in tables:
        if table.values.shape[1] != len(spheres):
            raise DataError(
                f"{table.rows.owner}: there are {table.values.shape[1]} voxels, and {len(spheres)} "
                "spheres. Give a column for each sphere, from the mask that made them."
            )
    if all(table.columns.labels is None for table in tables):
        return list(tables)
    centres = Axis("The spheres", tuple(range(len(spheres))), is_numbering=True)
    order = agreed([centres, *(table.columns for table in tables)])
    order.places_in(centres)  # refuses other labels whose order differs between participants
    return [
        replace(table, values=table.values[:, order.places_in(table.columns)], columns=order)
        for table in tables
    ]


def _models(models: Any, conditions: NDArray) -> tuple[Any, Labels]:
    names = tuple(np.unique(conditions).tolist())
    if models is None:
        return None, Labels(names)
    theories = models_for(models, Axis.of_sorted(names, "the conditions"), len(names))
    numbers = tuple(range(len(theories.values)))
    return theories.values, Labels(names, models=theories.names or numbers)
