"""Arrays with labelled axes, and bringing several into one order."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simspace.errors import DataError
from simspace.methods.labels import Names
from simspace.wording import listing

_NAMES_SHOWN = 6


@dataclass(frozen=True)
class Axis:
    """The labels along one axis. `owner` is what a message calls their array."""

    owner: str
    names: Names | None = None
    is_numbering: bool = False
    """Whether they are only the 0, 1, 2, ... that a library puts in place of labels."""
    is_contested: bool = False
    """Whether other inputs had them in another order, so that a position means nothing."""

    @classmethod
    def of_sorted(cls, names: Names | None, owner: str) -> "Axis":
        """Conditions that were coded 0, 1, 2, ... are only numbered."""
        return cls(owner, names, is_numbering=names == tuple(range(len(names or ()))))

    @property
    def labels(self) -> Names | None:
        return None if self.is_numbering else self.names

    @cached_property
    def keys(self) -> list[str]:
        return [key_of(name) for name in self.names or ()]

    def check_distinct(self) -> None:
        if repeated := [key for key, count in Counter(self.keys).items() if count > 1]:
            raise DataError(
                f"{self.owner}: the labels {listing(repeated, _NAMES_SHOWN)} are repeated. Make "
                "each label distinct, or average those that share one."
            )

    def goes_by_position(self, other: "Axis") -> bool:
        if self.names is None or other.names is None:
            return True
        is_numbered = self.is_numbering or other.is_numbering
        return is_numbered and sorted(self.keys) != sorted(other.keys)

    def places_in(self, other: "Axis", may_have_more: bool = False) -> NDArray | slice:
        """What to take along `other` to put it in this order."""
        if self.names is not None and self.names == other.names:
            return slice(None)
        if self.goes_by_position(other):
            if self.is_contested:
                raise DataError(
                    f"{other.owner}: there are no labels, and the other inputs have theirs in "
                    "different orders. Label it too, or put them all in one order."
                )
            return slice(None)
        if self.keys == other.keys:
            return slice(None)
        place_of = {key: place for place, key in enumerate(other.keys)}
        ours = set(self.keys)
        lacking = [key for key in self.keys if key not in place_of]
        spare = [] if may_have_more else [key for key in place_of if key not in ours]
        if lacking or spare:
            sides = ((self.owner, lacking), (other.owner, spare))
            odd = [f"only in {who}: {listing(keys, _NAMES_SHOWN)}" for who, keys in sides if keys]
            raise DataError(
                f"The labels differ ({'; '.join(odd)}). Spell them alike and select those that "
                "all share, or go by position with numpy.asarray."
            )
        self.check_distinct()
        other.check_distinct()
        return np.array([place_of[key] for key in self.keys])

    def positions(self, wanted: Any, what: str) -> list[Any]:
        """Text is looked up among the labels. Integers are positions already."""
        items: list[Any] = [wanted] if np.isscalar(wanted) else list(wanted)
        if not items:
            return items
        place_of = {key: place for place, key in enumerate(self.keys)}
        if any(isinstance(item, str) for item in items):
            items = list(map(key_of, items))
            if unknown := [item for item in items if item not in place_of]:
                raise DataError(
                    f"{what}: {listing(unknown, _NAMES_SHOWN)} is not among the labels of "
                    f"{self.owner}. Give its labels, or positions."
                )
            self.check_distinct()
            return [place_of[item] for item in items]
        if self.names and isinstance(self.names[0], Integral) and len(set(items)) == len(items):
            as_labels = [place_of.get(key_of(item)) for item in items]
            if None not in as_labels and as_labels != items:
                raise DataError(
                    f"{what}: these numbers may be positions in {self.owner}, or its labels. "
                    f"Write labels as text, such as '{items[0]}', or drop them with numpy.asarray."
                )
        return items


@dataclass(frozen=True)
class Table:
    """An array, and the labels of its first two axes."""

    values: NDArray
    rows: Axis
    columns: Axis
    holds_distances: bool = False
    """Whether its form says so, if its diagonal is zero, whatever the other entries are like."""

    @classmethod
    def plain(cls, values: NDArray, owner: str) -> "Table":
        return cls(values, Axis(owner), Axis(owner))

    def in_rows(self, order: Axis, may_have_more: bool = False) -> NDArray:
        return self.values[order.places_in(self.rows, may_have_more)]

    def in_both(self, order: Axis, may_have_more: bool = False) -> NDArray:
        """Of a matrix whose columns are in the order of its rows."""
        places = order.places_in(self.rows, may_have_more)
        return self.values[places][:, places]


def key_of(name: Hashable) -> str:
    """1, 1.0 and "1" are one label: a file's header is read as text, and its rows as numbers."""
    if isinstance(name, tuple):
        return ", ".join(map(key_of, name))
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)


def is_pandas(value: object) -> bool:
    return hasattr(value, "iloc")


def axis_of(index: Any, owner: str) -> Axis:
    """From a pandas index."""
    if index.nlevels == 1 and index.hasnans:
        raise DataError(f"{owner}: a label is missing. Label that row or column, or drop it.")
    is_numbering = getattr(index, "start", None) == 0 and getattr(index, "step", None) == 1
    return Axis(owner, tuple(index.tolist()), is_numbering)


def agreed(axes: Sequence[Axis]) -> Axis:
    """The order for peers to take: that of the first with labels."""
    named = [axis for axis in axes if axis.names is not None]
    if not named:
        return axes[0]
    labelled = next((axis for axis in named if not axis.is_numbering), named[0])
    peers = [axis for axis in named if axis is labelled or not labelled.goes_by_position(axis)]
    lead = peers[0]
    differ = any(axis.names != lead.names and axis.keys != lead.keys for axis in peers)
    return replace(lead, is_numbering=labelled.is_numbering, is_contested=differ)


def led_by(lead: Axis, followers: Sequence[Axis]) -> Axis:
    """The order of the data or, if they have no labels, of what comes with them."""
    return lead if lead.labels is not None else agreed([lead, *followers])


def united(axes: Sequence[Axis]) -> Axis:
    """Every label that any has, in the order in which they first appear."""
    names: dict[str, Hashable] = {}
    for axis in axes:
        for key, name in zip(axis.keys, axis.names or ()):
            names.setdefault(key, name)
    return Axis(axes[0].owner, tuple(names.values()))


def members(collection: Any, owner: str) -> tuple[list[Any], Axis]:
    """The items of a list, a dict or a Series, and their keys."""
    if is_pandas(collection) and collection.ndim == 1:
        items, axis = collection.tolist(), axis_of(collection.index, owner)
    elif isinstance(collection, Mapping):
        items, axis = list(collection.values()), Axis(owner, tuple(collection))
    elif isinstance(collection, Iterable) and not (
        isinstance(collection, str) or is_pandas(collection)
    ):
        items, axis = list(collection), Axis(owner)
    else:
        raise DataError(f"Give {owner} as a list or a dict, not as {type(collection).__name__}.")
    if not items:
        raise DataError(f"There is nothing in {owner}. Give at least one.")
    axis.check_distinct()
    return items, axis


def titles(axis: Axis, count: int, noun: str) -> list[str]:
    """What messages call each member, such as "Matrix 2" or "Matrix 'sub-02'"."""
    return [f"{noun} {name!r}" for name in axis.labels or range(1, count + 1)]


def column_of(values: Any, owner: str) -> tuple[Any, Axis]:
    """A value for each row, and the rows' labels if it is a Series or a dict."""
    if isinstance(values, Mapping):
        return list(values.values()), Axis(owner, tuple(values))
    if is_pandas(values):
        return values.to_numpy(), axis_of(values.index, owner)
    return values, Axis(owner)


def selected(values: Any, axis: Axis, order: Axis) -> Any:
    """What `column_of` gave, for the labels of `order` alone and in that order."""
    places = order.places_in(axis, may_have_more=True)
    if isinstance(places, slice):
        return values
    return values[places] if isinstance(values, np.ndarray) else [values[at] for at in places]
