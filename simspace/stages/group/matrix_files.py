"""Published similarities and users' matrices, as labelled dissimilarities."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.io import archive
from simspace.io.files import entity, stem
from simspace.io.matrices import read_matrices
from simspace.lazy_matrices import MatrixStack, each_matrix
from simspace.methods.checks import is_constant
from simspace.methods.similarity.sampling import evenly_spaced
from simspace.stages.matrix_kinds import as_dissimilarity, may_be_correlations
from simspace.values import Similarities

ONLY_REGION = "all"
_MATRICES_SAMPLED = 50
_SHARE_LIKE_CORRELATIONS = 0.75
"""Not all, since those of a region without signal show nothing."""


@dataclass(frozen=True)
class Entry:
    """One session of one participant."""

    path: str
    participant: str
    regions: tuple[str, ...]
    conditions: tuple[str, ...]
    dissimilarities: MatrixStack
    distance: str
    testable: bool = True
    halves: MatrixStack = field(default_factory=lambda: np.zeros(0))
    classes: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, dict[str, str]] = field(default_factory=dict)
    noise: NDArray = field(default_factory=lambda: np.zeros(0))
    beyond_amplitude: MatrixStack = field(default_factory=lambda: np.zeros(0))
    named_by_folder: bool = False
    over: str = "conditions"


def read_entries(path: str, kind: str | None, labels: tuple[str, ...], gaps: bool) -> list[Entry]:
    if archive.holds(path, Similarities):
        return [_published(path)]
    found = read_matrices(path, labels)
    n_participants, n_regions = found.values.shape[:2]
    label = entity(path, "sub") or entity(Path(path).parent, "sub")
    if found.participants:
        participants = found.participants
    elif label:
        participants = (f"sub-{label}",) * n_participants
    elif n_participants == 1:
        participants = (stem(path),)
    else:
        participants = tuple(f"{stem(path)}-{g + 1}" for g in range(n_participants))
    regions = found.regions or tuple(f"region-{r + 1}" for r in range(n_regions))
    if n_regions == 1 and not found.regions:
        regions = (ONLY_REGION,)
    entries = []
    for g, participant in enumerate(participants):
        dissimilarities, own_kind = _converted(path, found.values, g, kind, gaps)
        entry = Entry(
            path=path,
            participant=participant,
            regions=regions,
            conditions=found.conditions,
            dissimilarities=dissimilarities,
            distance="plain euclidean" if own_kind == "euclidean" else own_kind,
            named_by_folder=bool(label and not entity(path, "sub") and not found.participants),
        )
        entries.append(entry)
    return entries


def _published(path: str) -> Entry:
    own = archive.load(path, Similarities)
    return Entry(
        path=path,
        participant=own.participant,
        regions=own.regions,
        conditions=own.conditions,
        dissimilarities=each_matrix(_from_one, own.matrices),
        distance=own.distance,
        testable=own.testable,
        halves=each_matrix(_from_one, own.session_matrices),
        classes=own.classes,
        descriptions=own.descriptions,
        noise=own.noise,
        beyond_amplitude=own.beyond_amplitude,
        over=own.over,
    )


def _from_one(similarities: NDArray) -> NDArray:
    return 1 - similarities


def _converted(
    path: str, values: NDArray, participant: int, kind: str | None, gaps: bool
) -> tuple[NDArray, str]:
    """One participant's matrices as dissimilarities, and the kind that they were."""
    matrices = values[participant]
    converted, kinds = np.full(matrices.shape, np.nan), set()
    for r in np.flatnonzero(~np.isnan(matrices).all(axis=(1, 2))):
        where = path
        if values.shape[:2] != (1, 1):
            where += f" (matrix {participant + 1}, {r + 1})"
        converted[r], inferred = as_dissimilarity(matrices[r], kind, where, gaps)
        kinds.add(inferred)
    if len(kinds) != 1 or (matrices.shape[1] > 2 and is_constant(converted).all()):
        raise DataError(
            f"{path} is empty, constant, or a mix of similarities and dissimilarities. Check it."
        )
    return converted, kinds.pop()


def check_diagonals(entries: list[Entry]) -> None:
    """Zeros on the diagonal do not make dissimilarities of everyone's correlations."""
    if any(entry.distance != "dissimilarity" for entry in entries):
        return
    matrices = [m for entry in entries for m in entry.dissimilarities if not np.isnan(m).all()]
    sample = matrices[evenly_spaced(len(matrices), _MATRICES_SAMPLED)] if matrices else []
    if sample and sum(map(may_be_correlations, sample)) >= _SHARE_LIKE_CORRELATIONS * len(sample):
        raise DataError(
            f"{entries[0].path} has zeros on its diagonal, but most matrices are otherwise like "
            "correlations. Give --kind similarity or --kind dissimilarity."
        )


def check_folder_names(entries: list[Entry]) -> None:
    """A lone folder such as sub-study may hold one person's sessions, or many people."""
    named = [entry for entry in entries if entry.named_by_folder]
    unclear = [e for e in named if not entity(e.path, "ses") and not entity(e.path, "run")]
    if len({entry.participant for entry in named}) == 1 and len(unclear) > 1:
        raise DataError(
            f"{Path(unclear[0].path).parent} is named like one participant, so its "
            f"{len(unclear)} matrices may be sessions or people. Put a sub- label in each file's "
            "name, or rename the folder."
        )
