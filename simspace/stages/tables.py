"""Laying arrays out as long tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from simspace.values import Table


def crossed(**axes: Sequence[object]) -> Table:
    """Label columns with a row for every combination, the last axis changing fastest."""
    indices = np.indices([len(labels) for labels in axes.values()], np.int32)
    return {
        name: np.array(labels, object)[index.ravel()]
        for (name, labels), index in zip(axes.items(), indices)
    }


def long_table(labels: Table, /, **values: ArrayLike) -> pd.DataFrame:
    """Label columns beside flattened arrays."""
    return pd.DataFrame(labels | {name: np.ravel(column) for name, column in values.items()})


def only(table: pd.DataFrame, kept: NDArray) -> pd.DataFrame:
    """The rows that `kept` marks, which has the shape of the arrays that made the table."""
    return table[kept.ravel()].reset_index(drop=True)


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
