"""How spaces differ between people, between sessions and between regions."""

from dataclasses import replace
from typing import Any

from simspace.errors import DataError
from simspace.functions.inputs.axes import column_of, led_by, selected
from simspace.functions.inputs.kinds import check_one_kind, owners_in
from simspace.functions.inputs.matrices import noise_in, regional_group_of
from simspace.methods import differences as method
from simspace.methods.checks import checked_labels, checked_numbers
from simspace.methods.differences import Effect


def individual_differences(
    matrices: Any,
    variable: Any,
    nuisance: Any = None,
    n_permutations: int = 1000,
    seed: int = 0,
    n_threads: int | None = None,
) -> dict[str, Effect]:
    """Relate people's spaces to a group or a covariate.

    Parameters
    ----------
    matrices : list or dict of matrices, or of lists or dicts of them by region; or RDMs
        Participants [x regions] x conditions x conditions. Similarities, or dissimilarities with a
        zero diagonal. Square plain Euclidean distances first. A region that someone lacks is NaN,
        and is not tested.
    variable : array-like of shape (n_participants,), or a Series or dict by participant
        Text for groups, or numbers for a covariate.
    nuisance : array-like of shape (n_participants, n_variables) or DataFrame, optional
        Numbers to hold constant.
    n_permutations : int, default 1000
        Draws of the null. With 0 there is no test, and p-values are NaN.
    seed : int, default 0
        The same seed gives the same result.
    n_threads : int, optional
        Every core by default. It never changes the result.

    Returns
    -------
    dict of str to Effect
        ``"geometry"`` tests whether the variable changes the shape of people's spaces, beyond
        making them noisier or weaker. ``"typicality"`` is how well it predicts someone's mean
        correlation with everyone else. Noise alone lowers that, so it has a size but no test.
        Sizes are partial R squared, of shape (n_regions,), and include what noise explains.

    Raises
    ------
    DataError
        If a participant's variable or nuisance value is missing.

    Notes
    -----
    The null flips the signs of people's residuals from one shared shape. Unless some
    dissimilarity is negative, as only cross-validated ones are, whatever noise could do to a
    condition's whole row is removed first, which needs at least four conditions.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> points = rng.normal(size=(2, 6, 20))[[0, 1] * 8] + 0.3 * rng.normal(size=(16, 6, 20))
    >>> matrices = [np.corrcoef(own) for own in points]
    >>> effects = individual_differences(matrices, ["patient", "control"] * 8, n_permutations=99)
    >>> effects["geometry"].test.p_value
    array([0.01])
    """
    group = regional_group_of(matrices)
    check_one_kind(group.values, owners_in(group))
    variable, variable_rows = column_of(variable, "The variable's values")
    nuisance, nuisance_rows = column_of(nuisance, "The nuisance variables")
    participants = led_by(group.participants, [variable_rows, nuisance_rows])
    variable = selected(variable, variable_rows, participants)
    checked = checked_numbers if getattr(variable, "ndim", 1) == 2 else checked_labels
    variable = checked(variable, variable_rows.owner)
    if nuisance is not None:
        nuisance = selected(nuisance, nuisance_rows, participants)
        nuisance = checked_numbers(nuisance, nuisance_rows.owner)
    found = method.individual_differences(
        group.values, variable, nuisance, n_permutations, seed, n_threads
    )
    labels = replace(group.labels, participants=participants.labels)
    return {name: replace(effect, labels=labels) for name, effect in found.items()}


def session_reliability(
    first: Any, second: Any, n_permutations: int = 1000, seed: int = 0, noise: Any = None
) -> Effect:
    """Correlate each participant's matrices from two sessions, and test the mean.

    Parameters
    ----------
    first, second : list or dict of matrices, or of lists or dicts of them by region; or RDMs
        Participants [x regions] x conditions x conditions. Both have the same ones. A missing
        region is NaN.
    n_permutations : int, default 1000
        Draws of the null. With 0 there is no test, and p-values are NaN.
    seed : int, default 0
        The same seed gives the same result.
    noise : matrix, optional
        The conditions' double-centred noise covariance, if they are not equally noisy. It widens
        the null.

    Returns
    -------
    Effect
        Pearson correlations of shape (n_participants, n_regions), and a test for each region
        against relabelling each participant's conditions in one session.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> points = rng.normal(size=(4, 6, 20))
    >>> first = [np.corrcoef(own) for own in points]
    >>> second = [np.corrcoef(own + 0.3 * rng.normal(size=own.shape)) for own in points]
    >>> effect = session_reliability(first, second, n_permutations=99)
    >>> effect.size.shape, effect.test.p_value
    ((4, 1), array([0.01]))
    """
    earlier = regional_group_of(first).called("the first session")
    later = regional_group_of(second).called("the second session")
    ours, theirs = earlier.by_region, later.in_order_of(earlier)
    if ours.shape != theirs.shape:
        raise DataError(
            f"The sessions have the shapes {earlier.values.shape} and {later.values.shape}. Give "
            "both the same participants, regions and conditions."
        )
    owners = [f"{owner} of session {k}" for k in (1, 2) for owner in owners_in(earlier)]
    check_one_kind([*ours, *theirs], owners)
    covariance = noise_in(noise, earlier.conditions, ours.shape[-1])
    found = method.session_reliability(ours, theirs, n_permutations, seed, covariance)
    return replace(found, labels=earlier.labels)


def compare_regions(
    matrices: Any,
    n_permutations: int = 1000,
    seed: int = 0,
    n_threads: int | None = None,
    noise: Any = None,
) -> Effect:
    """Correlate each person's regions with other people's.

    Leaving out each person's own pairs removes the noise that their regions share. The test
    relabels the first region's conditions alike for everyone, so that each region keeps its own
    shared geometry.

    Parameters
    ----------
    matrices : list or dict of lists or dicts of matrices, or RDMs
        Participants x regions x conditions x conditions, of similarities or of dissimilarities. A
        missing region is NaN.
    n_permutations : int, default 1000
        Draws of the null. With 0 there is no test, and p-values are NaN.
    seed : int, default 0
        The same seed gives the same result.
    n_threads : int, optional
        Every core by default. It never changes the result.
    noise : matrix, optional
        The conditions' double-centred noise covariance, if they are not equally noisy. It widens
        the null.

    Returns
    -------
    Effect
        Mean correlations of shape (n_regions, n_regions), and a test for each pair of regions, in
        the order of ``numpy.triu_indices(n_regions, 1)``.

    Examples
    --------
    The first two of three regions hold the same space.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> points = rng.normal(size=(2, 8, 20))[[0, 0, 1]] + 0.3 * rng.normal(size=(6, 3, 8, 20))
    >>> matrices = [[np.corrcoef(region) for region in own] for own in points]
    >>> (compare_regions(matrices, n_permutations=199).test.p_corrected < 0.05).tolist()
    [True, False, False]
    """
    group = regional_group_of(matrices)
    check_one_kind(group.values, owners_in(group))
    if group.values.ndim != 4:
        raise DataError("There is one matrix for each participant. Give one for each region.")
    covariance = noise_in(noise, group.conditions, group.values.shape[-1])
    found = method.compare_regions(group.values, n_permutations, seed, n_threads, covariance)
    return replace(found, labels=group.labels)
