"""Dissimilarities in the HDF5 layout that `rsatoolbox.rdm.load_rdm` reads."""

from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from simspace.io.files import atomic


def write_rdms(
    path: Path,
    vectors: NDArray,
    measure: str,
    conditions: Sequence[str],
    descriptors: dict[str, Sequence[str]],
) -> Path:
    """`vectors` is matrices x pairs, and each descriptor has a label for each matrix."""
    with atomic(path) as partial, h5py.File(partial, "w", locking=False) as file:
        file["dissimilarities"] = vectors
        file.attrs["dissimilarity_measure"] = measure
        file.create_group("descriptors")
        for name, labels in (("rdm", descriptors), ("pattern", {"condition": conditions})):
            # rsatoolbox decodes datasets as ASCII, but takes attributes as they are.
            group = file.create_group(f"{name}_descriptors", track_order=True)
            for key, values in labels.items():
                group.attrs[key] = np.array(values, h5py.string_dtype())
    return path
