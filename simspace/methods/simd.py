"""Short rows of numbers that compiled code keeps in the processor's vector registers.

Numba vectorises loops over arrays, but stores each step's result back to memory. A kernel that adds
up many rows is several times faster if its running totals are `Vector`s. They exist only inside
compiled functions, add and multiply with each other and with numbers, and suit any processor, as
LLVM cuts them to its registers. Like all compiled indexing, `load` and `store` check no bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

_BYTES = 128
"""Four registers of AVX2, whose sums overlap in time, and two whole lines of the cache."""
_FAST = ("fast",)


def lanes(dtype: DTypeLike) -> int:
    """The numbers in one vector."""
    return _BYTES // np.dtype(dtype).itemsize


def vector_rows(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray:
    """Zeros of `shape` x `lanes`, placed so that no vector straddles a line of the cache."""
    n_bytes = math.prod(shape) * _BYTES
    memory = np.zeros(n_bytes + _BYTES, np.uint8)
    start = -memory.ctypes.data % _BYTES
    return memory[start : start + n_bytes].view(dtype).reshape(*shape, lanes(dtype))


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype, self.count = dtype, lanes(dtype.name)
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        number = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, kind.count))


@intrinsic
def load(_: Any, rows: Any, index: Any) -> Any:
    """`rows[index]`, for `vector_rows` and a tuple of positions."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=1)

    return Vector(rows.dtype)(rows, index), emit


@intrinsic
def store(_: Any, rows: Any, index: Any, vector: Any) -> Any:
    """`rows[index] = vector`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=1)
        return context.get_dummy_value()

    return types.none(rows, index, Vector(rows.dtype)), emit


@intrinsic
def filled(_: Any, rows: Any, number: Any) -> Any:
    """One number in every lane, in the precision of `rows`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vectors(context, builder, signature, values, skip=1)[0]

    return Vector(rows.dtype)(rows, number), emit


@intrinsic
def where_greater(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    """`numpy.where(first > second, then, otherwise)`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, x, y = _as_vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", a, b), x, y)

    return first(first, second, then, otherwise), emit


@intrinsic
def summed(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        while (half := total.type.count // 2) > 0:
            low, high = (_picked(builder, total, range(at, at + half)) for at in (0, half))
            total = builder.fadd(low, high)
        return builder.extract_element(total, ir.IntType(32)(0))

    return vector.dtype(vector), emit


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, positions = signature.args[:2]
    rows = context.make_array(kind)(context, builder, values[0])
    given = zip(cgutils.unpack_tuple(builder, values[1]), positions)
    index = [context.cast(builder, value, own, types.intp) for value, own in given]
    # The last axis is known to be one vector, which spares a multiplication.
    shape = cgutils.unpack_tuple(builder, rows.shape)
    place = index[0]
    for position, size in zip(index[1:], shape[1:]):
        place = builder.add(builder.mul(place, size), position)
    pointer = context.get_value_type(Vector(kind.dtype)).as_pointer()
    return builder.gep(builder.bitcast(rows.data, pointer), [place])


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any, skip: int = 0) -> Any:
    """The arguments, with each plain number spread over all lanes."""
    wanted, vectors = signature.return_type, []
    for value, kind in zip(values[skip:], signature.args[skip:]):
        if not isinstance(kind, Vector):
            number = context.cast(builder, value, kind, wanted.dtype)
            zeros = context.get_value_type(wanted)(None)
            first = builder.insert_element(zeros, number, ir.IntType(32)(0))
            value = _picked(builder, first, [0] * wanted.count)
        vectors.append(value)
    return vectors


def _picked(builder: Any, vector: Any, places: Any) -> Any:
    mask = ir.VectorType(ir.IntType(32), len(places))(list(places))
    return builder.shuffle_vector(vector, vector, mask)


def _define(instruction: str, *operations: Callable[..., Any]) -> None:
    """Let a vector stand on the left of these operators."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = _as_vectors(context, builder, signature, values)
            return getattr(builder, instruction)(*operands, flags=_FAST)

        return left(left, right), emit

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures
        return (lambda left, right: apply(left, right)) if isinstance(left, Vector) else None

    for operation in operations:
        overload(operation)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
