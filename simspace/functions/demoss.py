"""DEMOSS, and matching matrices without their labels."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from simspace.errors import DataError
from simspace.functions.inputs.axes import column_of, led_by, selected, titles
from simspace.functions.inputs.kinds import check_one_kind, owners_in
from simspace.functions.inputs.matrices import (
    group_of,
    one_matrix,
    regional_group_of,
    separate_matrices,
)
from simspace.functions.inputs.models import one_model
from simspace.methods import consensus
from simspace.methods import demoss as method
from simspace.methods.checks import checked_labels
from simspace.methods.consensus import Alignment
from simspace.methods.demoss import Decoding
from simspace.methods.labels import Labels
from simspace.methods.matching import match as matching
from simspace.methods.matching.match import Match, Overlap
from simspace.methods.parallel import Progress


def demoss(
    matrices: Any,
    n_permutations: int = 0,
    seed: int = 0,
    *,
    model: Any = None,
    classes: Any = None,
    top_k: int = 0,
    anchors: Iterable[int | str] = (),
    overlap: Overlap = None,
    allow_missing: bool = False,
    effort: float = 1.0,
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> Decoding:
    """Decode each participant's conditions by matching their matrix to the others' mean.

    Parameters
    ----------
    matrices : list or dict of matrices, or RDMs
        One for each participant, with the same conditions. All are similarities, or all
        dissimilarities.
    n_permutations : int, default 0
        Draws of the null. With 0 there is no test, and p-values are NaN.
    seed : int, default 0
        The same seed gives the same result.
    model : matrix or features, optional
        Replaces the others' mean as the template. Features give dissimilarities.
    classes : sequence of length n_conditions, dict or Series, optional
        Each condition's category, for a category score.
    top_k : int, default 0
        From 1, also estimate confidence. From 2, also score whether the truth is among the
        `top_k` most probable labels.
    anchors : sequence of int or str, optional
        The positions or the labels of conditions that are known. They are not scored.
    overlap : int or "auto", optional
        The number of conditions that have a partner; see `match`.
    allow_missing : bool, default False
        Read NaN as a missing entry. A condition that a participant did not see is a row and a
        column of NaN, or a label that their matrix lacks.
    effort : float, default 1.0
        Scales the number of starts of each search; see `match`.
    n_threads : int, optional
        Every core by default. It never changes the result.
    progress : callable, optional
        Called with the pieces of work done and the pieces in all.

    Returns
    -------
    Decoding

    Raises
    ------
    DataError
        If there are fewer than three conditions, one participant and no model, or a matrix that is
        constant, not symmetric or of another size.

    References
    ----------
    Raizada and Connolly (2012). What makes different people's representations alike: neural
    similarity space solves the problem of across-subject fMRI decoding. Journal of Cognitive
    Neuroscience, 24, 868-877.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> shared = rng.normal(size=(6, 4))
    >>> demoss([np.corrcoef(shared @ rng.normal(size=(4, 500))) for _ in range(4)]).accuracy
    1.0
    """
    group = group_of(matrices, allow_missing)
    check_one_kind(group.values, owners_in(group))
    conditions = group.conditions
    if model is not None:
        table = one_model(model, "The model")
        conditions = led_by(conditions, [table.rows])
        model = table.in_both(conditions, may_have_more=True)
        check_one_kind([group.values[0], model], [owners_in(group)[0], "The model"])
    if classes is not None:
        values, axis = column_of(classes, "The classes")
        conditions = led_by(conditions, [axis])
        classes = checked_labels(selected(values, axis, conditions), axis.owner)
    found = method.demoss(
        matrices=group.values,
        n_permutations=n_permutations,
        seed=seed,
        model=model,
        classes=classes,
        top_k=top_k,
        anchors=conditions.positions(() if anchors is None else anchors, "The anchors"),
        overlap=overlap,
        allow_missing=allow_missing,
        effort=effort,
        n_threads=n_threads,
        progress=progress,
    )
    return replace(found, labels=replace(group.labels, conditions=conditions.labels))


def demoss_regions(
    matrices: Any, n_permutations: int = 0, seed: int = 0, n_threads: int | None = None
) -> list[Decoding]:
    """Run `demoss` in every region, in one pass.

    Parameters
    ----------
    matrices : list or dict of lists or dicts of matrices, or RDMs
        Participants x regions x conditions x conditions. All similarities, or all dissimilarities,
        with no missing entry.
    n_permutations : int, default 0
        Draws of the null. With 0 there is no test, and p-values are NaN.
    seed : int, default 0
        The same seed gives the same result.
    n_threads : int, optional
        Every core by default. It never changes the result.

    Returns
    -------
    list of Decoding
        One for each region. Each `p_corrected` is family-wise across the regions.

    Raises
    ------
    DataError
        If the array has another number of axes, or `demoss` would refuse a region.

    References
    ----------
    Raizada and Connolly (2012). What makes different people's representations alike: neural
    similarity space solves the problem of across-subject fMRI decoding. Journal of Cognitive
    Neuroscience, 24, 868-877.

    Examples
    --------
    Only the first of two regions holds a space that people share.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> points = rng.normal(size=(5, 2, 6, 20))
    >>> points[:, 0] += 5 * rng.normal(size=(6, 20))
    >>> matrices = [[np.corrcoef(region) for region in own] for own in points]
    >>> [region.p_corrected < 0.05 for region in demoss_regions(matrices, n_permutations=99)]
    [True, False]
    """
    group = regional_group_of(matrices)
    check_one_kind(group.values, owners_in(group))
    if group.values.ndim == 4 and len(gaps := np.argwhere(np.isnan(group.values[:, :, 0, -1]))):
        person, region = gaps[0]
        raise DataError(
            f"{owners_in(group, 'Participant')[person]} has missing entries in "
            f"{titles(group.regions, group.values.shape[1], 'region')[region]}. Leave that region "
            "out, or give it to demoss with allow_missing=True."
        )
    found = method.demoss_regions(group.values, n_permutations, seed, n_threads)
    names = group.regions.labels
    return [
        replace(own, labels=replace(group.labels, regions=names and names[place : place + 1]))
        for place, own in enumerate(found)
    ]


def match(
    unlabelled: Any,
    reference: Any,
    seed: int = 0,
    *,
    anchors: Mapping[Any, Any] | None = None,
    overlap: Overlap = None,
    allow_missing: bool = False,
    effort: float = 1.0,
    n_threads: int | None = None,
    progress: Progress | None = None,
) -> Match:
    """Find the labelling under which two matrices' off-diagonal entries correlate best.

    The search is exact for complete matrices of one size with up to 14 items beside the anchors.
    Otherwise it is a heuristic with many starts.

    Parameters
    ----------
    unlabelled : matrix of shape (n_items, n_items)
        The matrix whose items need labels. Any that it has only name them in the result.
    reference : matrix of shape (n_labels, n_labels)
        Both matrices are similarities, or both dissimilarities. They may differ in size.
    seed : int, default 0
        The same seed gives the same result.
    anchors : mapping, optional
        Items, and the reference items that they are known to be: by position, or by label.
    overlap : int or "auto", optional
        The number of items that have a partner: by default every item of the smaller matrix, and
        estimated if ``"auto"``.
    allow_missing : bool, default False
        Read NaN as a missing entry.
    effort : float, default 1.0
        Scales the number of starts of the heuristic.
    n_threads : int, optional
        Every core by default. It never changes the result.
    progress : callable, optional
        Called with the pieces of work done and the pieces in all.

    Returns
    -------
    Match

    Raises
    ------
    DataError
        If a matrix is constant, not symmetric or smaller than 3 x 3, or the anchors or the overlap
        do not fit the matrices.

    References
    ----------
    Raizada and Connolly (2012). What makes different people's representations alike: neural
    similarity space solves the problem of across-subject fMRI decoding. Journal of Cognitive
    Neuroscience, 24, 868-877.

    Examples
    --------
    >>> import numpy as np
    >>> reference = np.corrcoef(np.random.default_rng(0).normal(size=(5, 20)))
    >>> order = [3, 0, 4, 1, 2]
    >>> match(reference[np.ix_(order, order)], reference).permutation.tolist()
    [3, 0, 4, 1, 2]
    """
    owners = ["The unlabelled matrix", "The reference matrix"]
    ours, theirs = map(one_matrix, (unlabelled, reference), owners)
    check_one_kind([ours.values, theirs.values], owners)
    try:
        known = dict({} if anchors is None else anchors)
    except (TypeError, ValueError):
        raise DataError("Give the anchors as a dict from items to the reference's items.") from None
    items = ours.rows.positions(known, "The anchors")
    partners = theirs.rows.positions(known.values(), "The anchors")
    found = matching.match(
        unlabelled=ours.values,
        reference=theirs.values,
        seed=seed,
        anchors=dict(zip(items, partners)),
        overlap=overlap,
        allow_missing=allow_missing,
        effort=effort,
        n_threads=n_threads,
        progress=progress,
    )
    return replace(found, labels=Labels(ours.rows.labels, reference=theirs.rows.labels))


def align(
    matrices: Any, seed: int = 0, effort: float = 1.0, n_threads: int | None = None
) -> Alignment:
    """Put a group's conditions in one order, when nobody's are labelled.

    Participants are added to a growing mean, and then each is matched again to the rest until
    nobody improves.

    Parameters
    ----------
    matrices : list or dict of matrices, or RDMs
        One for each participant, each in an order of its own. Labels only name the conditions in
        the result.
    seed : int, default 0
        The same seed gives the same result.
    effort : float, default 1.0
        Scales the number of starts of each search; see `match`.
    n_threads : int, optional
        Every core by default. It never changes the result.

    Returns
    -------
    Alignment

    Raises
    ------
    DataError
        If there are fewer than two participants, or `match` refuses a matrix.

    Examples
    --------
    >>> import numpy as np
    >>> points = np.random.default_rng(0).normal(size=(5, 20))
    >>> align([np.corrcoef(points), np.corrcoef(points[[3, 0, 4, 1, 2]])]).permutations.tolist()
    [[0, 1, 2, 3, 4], [3, 0, 4, 1, 2]]
    """
    tables, participants = separate_matrices(matrices)
    values = [table.values for table in tables]
    check_one_kind(values, titles(participants, len(tables), "Matrix"))
    own = tuple(table.rows.labels for table in tables)
    labels = Labels(own[0], participants.labels, own_conditions=own if any(own) else None)
    return replace(consensus.align(values, seed, effort, n_threads), labels=labels)
