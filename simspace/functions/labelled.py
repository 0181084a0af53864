"""Results that are arrays, and still know their labels."""

from itertools import combinations
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.methods.labels import UNLABELLED, Labels, Names
from simspace.wording import near_names

if TYPE_CHECKING:
    from pandas import DataFrame


class LabelledArray(np.ndarray):
    """A NumPy array with labels. Arithmetic and `copy` keep them, and indexing drops them.

    Attributes
    ----------
    labels : Labels
        The conditions, and any regions or models.
    """

    labels: Labels = UNLABELLED

    @classmethod
    def of(cls, values: NDArray, labels: Labels) -> Self:
        array = values.view(cls)
        array.labels = labels
        return array

    def to_frame(self) -> "DataFrame":
        """A row for each centre, and a column for each model or pair of conditions."""
        from pandas import DataFrame, MultiIndex

        pairs = combinations(self._conditions(), 2)
        columns = list(self.labels.models or ()) or MultiIndex.from_tuples(pairs)
        return DataFrame(np.asarray(self), columns=columns)

    def copy(self, order: Any = "C") -> Self:
        return self.of(np.asarray(self).copy(order), self.labels)

    def _conditions(self) -> Names:
        if self.labels.conditions is None:
            raise DataError("This array has lost its labels. Call to_frame before reshaping it.")
        return self.labels.conditions

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        if return_scalar:
            return plain[()]
        is_elementwise = context is not None and context[0].signature is None
        if is_elementwise and plain.shape == self.shape:
            return self.of(plain, self.labels)
        return plain

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple:
        return self.of, (np.asarray(self), self.labels)

    def __reduce_ex__(self, protocol: Any) -> tuple:
        return self.__reduce__()

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class Distances(LabelledArray):
    """A `LabelledArray` of [regions x] conditions x conditions, which other functions align.

    One region, taken by its position or its name, keeps the conditions' labels.
    """

    def to_frame(self) -> "DataFrame":
        """A square DataFrame. With regions, its rows are indexed by region and condition."""
        from pandas import DataFrame, Index, MultiIndex

        conditions = list(self._conditions())
        rows = Index(conditions, name="condition")
        if self.labels.regions is not None:
            rows = MultiIndex.from_product([self.labels.regions, rows], names=["region", rows.name])
        return DataFrame(np.asarray(self).reshape(len(rows), -1), rows, conditions)

    def __getitem__(self, key: Any) -> Any:
        regions = self.labels.regions
        if regions is None or not isinstance(key, str | int | np.integer):
            return np.asarray(self)[key]
        if isinstance(key, str):
            names = list(map(str, regions))
            if key not in names:
                raise KeyError(f"There is no region {key!r}. {near_names(key, names)}")
            key = names.index(key)
        return self.of(np.asarray(self)[key], Labels(self.labels.conditions))
