"""An explicit vector type for Numba, which does not vectorise `tanh` or short loops by itself.

A *row* is one cache line: 16 float32 or 8 float64 lanes. A *tile* is TILE rows, held in registers.
A *short* vector has TILE lanes, one for each row of a tile. Arithmetic broadcasts scalars to rows
and rows to tiles. LLVM lowers all three for AVX-512, AVX2, SSE or NEON.

In a `Narrow` array all is transposed: a row is a few scalars, one for each case, and a tile has a vector of units for
each case. The same code then runs with its units along the lanes, which wastes none on a handful of cases.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from bnn_kernels.machine.jit import NarrowPointer
from bnn_kernels.machine.lanes import Lanes
from bnn_kernels.machine.processor import target_processor
from bnn_kernels.machine.struct import CACHE_LINE

PROCESSOR = target_processor()
TILE = PROCESSOR.tile
INDEX = ir.IntType(32)
_SCALARS = {types.float32: ir.FloatType(), types.float64: ir.DoubleType()}


class VectorType(types.Type):
    def __init__(self, dtype: types.Float, rows: int, lanes: int) -> None:
        self.dtype, self.rows, self.lanes = dtype, rows, lanes
        self.row = ir.VectorType(_SCALARS[dtype], lanes)
        super().__init__(f"vector({dtype}, {rows}, {lanes})")


register_model(VectorType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.ArrayType(kind.row, kind.rows))
)


def row_of(array: types.CPointer) -> VectorType:
    if isinstance(array, NarrowPointer):
        return VectorType(array.dtype, array.shape.cases, 1)
    return VectorType(array.dtype, 1, CACHE_LINE * 8 // array.dtype.bitwidth)


def short_of(array: types.CPointer) -> VectorType:
    return VectorType(array.dtype, 1, array.shape.units if isinstance(array, NarrowPointer) else TILE)


def tile_of(array: types.CPointer) -> VectorType:
    if isinstance(array, NarrowPointer):
        return VectorType(array.dtype, *array.shape)
    return VectorType(array.dtype, TILE, row_of(array).lanes)


def piece_of(array: types.CPointer) -> VectorType:
    return tile_of(array) if isinstance(array, NarrowPointer) else row_of(array)


def spread_of(array: types.CPointer) -> VectorType:
    return short_of(array) if isinstance(array, NarrowPointer) else tile_of(array)


def totals_of(array: types.CPointer) -> VectorType:
    """Sums over cases on their way to a short vector, with a register at most for each unit."""
    if isinstance(array, NarrowPointer):
        return short_of(array)
    return VectorType(array.dtype, TILE, PROCESSOR.register_bytes * 8 // array.dtype.bitwidth)


def pack(builder: ir.IRBuilder, rows: Sequence[ir.Value]) -> ir.Value:
    packed = ir.ArrayType(rows[0].type, len(rows))(ir.Undefined)
    for number, value in enumerate(rows):
        packed = builder.insert_value(packed, value, number)
    return packed


def unpack(builder: ir.IRBuilder, packed: ir.Value) -> list[ir.Value]:
    """What was just packed comes back as it was, so that a sum can tell that it is adding a product."""
    rows: list[ir.Value] = []
    rest = packed
    while isinstance(rest, ir.InsertValue):
        rows, rest = [rest.value, *rows], rest.aggregate
    return rows or [builder.extract_value(packed, number) for number in range(packed.type.count)]


def shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, order: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, len(order))(list(order)))


def splat(builder: ir.IRBuilder, scalar: ir.Value, lanes: int) -> ir.Value:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, INDEX(0))
    return shuffle(builder, first, first, [0] * lanes)


def convert(builder: ir.IRBuilder, value: ir.Value, row: ir.VectorType) -> ir.Value:
    if value.type.count < row.count:
        value = shuffle(builder, value, value, [0] * row.count)
    if value.type == row:
        return value
    return builder.fpext(value, row) if isinstance(row.element, ir.DoubleType) else builder.fptrunc(value, row)


def _broadcast(function: Callable[..., Any], operands: Sequence[types.Type]) -> tuple[VectorType, Callable[..., Any]]:
    vectors = [kind for kind in operands if isinstance(kind, VectorType)]
    widest = max((kind.dtype for kind in vectors), key=lambda dtype: dtype.bitwidth)
    result = VectorType(widest, max(kind.rows for kind in vectors), max(kind.lanes for kind in vectors))

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        columns = []
        for kind, value in zip(signature.args, args, strict=True):
            if isinstance(kind, VectorType):
                rows = [convert(builder, part, result.row) for part in unpack(builder, value)]
            else:
                rows = [splat(builder, context.cast(builder, value, kind, widest), result.lanes)]
            columns.append([Lanes(builder, part) for part in rows] * (result.rows // len(rows)))
        return pack(builder, [function(*parts).value for parts in zip(*columns, strict=True)])

    return result, build


def elementwise(function: Callable[..., Lanes], name: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Make a function of `Lanes` callable from kernels (as `name`, if given), on any mix of vectors and scalars."""
    key, arity = (name, 2) if name else (function, function.__code__.co_argcount)

    def result(*operands: Any) -> VectorType | None:
        return _broadcast(function, operands)[0] if any(isinstance(kind, VectorType) for kind in operands) else None

    typers: Any = {1: lambda x: result(x), 2: lambda x, y: result(x, y), 3: lambda x, y, z: result(x, y, z)}
    type_callable(key)(lambda _: typers[arity])
    for place in range(arity):
        pattern = [types.Number] * place + [VectorType] + [types.Any] * (arity - place - 1)
        lower_builtin(key, *pattern)(
            lambda c, b, signature, a: _broadcast(function, signature.args)[1](c, b, signature, a)
        )
    return function


for _operator in (operator.add, operator.sub, operator.mul, operator.truediv):
    elementwise(_operator, _operator)
for _operator, _in_place in ((operator.add, operator.iadd), (operator.sub, operator.isub)):
    elementwise(_operator, _in_place)
