"""The length of the sum of everyone's relabelled matrices, without storing any sum.

A few entries at a time are fetched under each of the shared orders, into a tile that stays in the
cache while every draw adds up its rows. The kernel indexes with unsigned integers, which spare
Numba its check for negative indices.
"""

import numpy as np
from numpy.typing import NDArray

from simspace.methods.compiled import borrowing
from simspace.methods.inference.shared_orders import SharedOrders
from simspace.methods.simd import filled, load, summed, vector_rows
from simspace.methods.symmetric import entry_places


def squared_lengths(vectors: NDArray, shared: SharedOrders) -> NDArray:
    """Draws x regions, for participants x regions x entries from `flatten`."""
    n_participants, n_orders, n = shared.orders.shape
    rows, columns = np.array(np.triu_indices(n), np.uint16)
    orders = shared.orders.astype(np.uint16)
    choices = (shared.choices + n_orders * np.arange(n_participants)).astype(np.uint32)
    tile = vector_rows((n_participants * n_orders,), vectors.dtype)
    lengths = np.zeros((vectors.shape[1], len(shared)))
    for region, own in enumerate(lengths):
        matrices = vectors[:, region].take(entry_places(n), axis=1)
        _add_squares(matrices, orders, choices, rows, columns, tile, own)
    return lengths.T


@borrowing
def _add_squares(
    matrices: NDArray,
    orders: NDArray,
    choices: NDArray,
    rows: NDArray,
    columns: NDArray,
    tile: NDArray,
    lengths: NDArray,
) -> None:
    """`choices` is draws x participants: rows of `tile`, which has one for each of the orders."""
    n_participants, n_orders, _ = orders.shape
    width = tile.shape[1]
    for start in range(0, len(rows), width):
        first, n_entries = np.uint64(start), np.uint64(min(width, len(rows) - start))
        if n_entries < width:
            tile.fill(0)
        for g in range(n_participants):
            for k in range(n_orders):
                matrix, order, fetched = matrices[g], orders[g, k], tile[g * n_orders + k]
                for at in range(n_entries):
                    fetched[at] = matrix[order[rows[first + at]], order[columns[first + at]]]
        for draw in range(len(choices)):
            total = filled(tile, 0)
            for g in range(n_participants):
                total += load(tile, (choices[draw, g],))
            lengths[draw] += summed(total * total)
