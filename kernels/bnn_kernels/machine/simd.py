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

from bnn_kernels.machine.jit import WORD, NarrowPointer, intrinsic, invariant
from bnn_kernels.machine.lanes import Lanes
from bnn_kernels.machine.processor import target_processor
from bnn_kernels.machine.struct import CACHE_LINE, NARROW_LINE

_PROCESSOR = target_processor()
TILE = _PROCESSOR.tile
_INDEX = ir.IntType(32)
_SCALARS = {types.float32: ir.FloatType(), types.float64: ir.DoubleType()}


class VectorType(types.Type):
    def __init__(self, dtype: types.Float, rows: int, lanes: int) -> None:
        self.dtype, self.rows, self.lanes = dtype, rows, lanes
        self.row = ir.VectorType(_SCALARS[dtype], lanes)
        super().__init__(f"vector({dtype}, {rows}, {lanes})")


register_model(VectorType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.ArrayType(kind.row, kind.rows))
)


def _row_of(array: types.CPointer) -> VectorType:
    if isinstance(array, NarrowPointer):
        return VectorType(array.dtype, array.shape.cases, 1)
    return VectorType(array.dtype, 1, CACHE_LINE * 8 // array.dtype.bitwidth)


def _short_of(array: types.CPointer) -> VectorType:
    return VectorType(array.dtype, 1, array.shape.units if isinstance(array, NarrowPointer) else TILE)


def _tile_of(array: types.CPointer) -> VectorType:
    if isinstance(array, NarrowPointer):
        return VectorType(array.dtype, *array.shape)
    return VectorType(array.dtype, TILE, _row_of(array).lanes)


def _piece_of(array: types.CPointer) -> VectorType:
    return _tile_of(array) if isinstance(array, NarrowPointer) else _row_of(array)


def _spread_of(array: types.CPointer) -> VectorType:
    return _short_of(array) if isinstance(array, NarrowPointer) else _tile_of(array)


def _totals_of(array: types.CPointer) -> VectorType:
    """Sums over cases on their way to a short vector, with a register at most for each unit."""
    if isinstance(array, NarrowPointer):
        return _short_of(array)
    return VectorType(array.dtype, TILE, _PROCESSOR.register_bytes * 8 // array.dtype.bitwidth)


def _pack(builder: ir.IRBuilder, rows: Sequence[ir.Value]) -> ir.Value:
    packed = ir.ArrayType(rows[0].type, len(rows))(ir.Undefined)
    for number, value in enumerate(rows):
        packed = builder.insert_value(packed, value, number)
    return packed


def _unpack(builder: ir.IRBuilder, packed: ir.Value) -> list[ir.Value]:
    """What was just packed comes back as it was, so that a sum can tell that it is adding a product."""
    rows: list[ir.Value] = []
    rest = packed
    while isinstance(rest, ir.InsertValue):
        rows, rest = [rest.value, *rows], rest.aggregate
    return rows or [builder.extract_value(packed, number) for number in range(packed.type.count)]


def _shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, order: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(order))(list(order)))


def _splat(builder: ir.IRBuilder, scalar: ir.Value, lanes: int) -> ir.Value:
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, _INDEX(0))
    return _shuffle(builder, first, first, [0] * lanes)


def _joined(builder: ir.IRBuilder, kind: VectorType, scalars: Sequence[ir.Value]) -> ir.Value:
    """The tile whose rows each hold one of these in every lane."""
    if kind.rows > 1:
        return _pack(builder, [_splat(builder, scalar, kind.lanes) for scalar in scalars])
    vector = kind.row(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, _INDEX(lane))
    return _pack(builder, [vector])


def _convert(builder: ir.IRBuilder, value: ir.Value, row: ir.VectorType) -> ir.Value:
    if value.type.count < row.count:
        value = _shuffle(builder, value, value, [0] * row.count)
    if value.type == row:
        return value
    return builder.fpext(value, row) if isinstance(row.element, ir.DoubleType) else builder.fptrunc(value, row)


def _address(builder: ir.IRBuilder, array: ir.Value, row: ir.VectorType, *steps: ir.Value) -> ir.Value:
    address = builder.bitcast(array, row.as_pointer())
    for step in steps:
        address = builder.gep(address, [step], inbounds=True)
    return address


def _broadcast(function: Callable[..., Any], operands: Sequence[types.Type]) -> tuple[VectorType, Callable[..., Any]]:
    vectors = [kind for kind in operands if isinstance(kind, VectorType)]
    widest = max((kind.dtype for kind in vectors), key=lambda dtype: dtype.bitwidth)
    result = VectorType(widest, max(kind.rows for kind in vectors), max(kind.lanes for kind in vectors))

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        columns = []
        for kind, value in zip(signature.args, args, strict=True):
            if isinstance(kind, VectorType):
                rows = [_convert(builder, part, result.row) for part in _unpack(builder, value)]
            else:
                rows = [_splat(builder, context.cast(builder, value, kind, widest), result.lanes)]
            columns.append([Lanes(builder, part) for part in rows] * (result.rows // len(rows)))
        return _pack(builder, [function(*parts).value for parts in zip(*columns, strict=True)])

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


def _zeros(kind_of: Callable[[types.CPointer], VectorType]) -> Any:
    @intrinsic
    def zeros(_: Any, like: Any) -> Any:
        kind = kind_of(like)
        return kind(like), lambda c, builder, s, a: _pack(builder, [kind.row(None)] * kind.rows)

    return zeros


def _places(builder: ir.IRBuilder, array: types.CPointer, kind: VectorType, *args: ir.Value) -> list[ir.Value]:
    """The address of each part of a row or tile, given a pointer and the first row."""
    start = _address(builder, args[0], _row_of(array).row, args[1])
    gap = NARROW_LINE if isinstance(array, NarrowPointer) else 1
    places = (builder.gep(start, [WORD(k * gap)], inbounds=True) for k in range(kind.rows))
    return [builder.bitcast(place, kind.row.as_pointer()) for place in places]


def _load(builder: ir.IRBuilder, array: types.CPointer, kind: VectorType, *args: ir.Value) -> ir.Value:
    return _pack(builder, [builder.load(place, align=4) for place in _places(builder, array, kind, *args)])


def _loader(kind_of: Callable[[types.CPointer], VectorType]) -> Any:
    @intrinsic
    def load(_: Any, array: Any, first: Any) -> Any:
        kind = kind_of(array)
        return kind(array, types.int64), lambda c, builder, s, args: _load(builder, array, kind, *args)

    return load


zero_row, zero_tile, zero_totals = _zeros(_row_of), _zeros(_tile_of), _zeros(_totals_of)
row, tile, piece = _loader(_row_of), _loader(_tile_of), _loader(_piece_of)


@intrinsic
def tile_units(_: Any, like: Any) -> Any:
    return types.int64(like), lambda c, b, s, a: WORD(_short_of(like).lanes)


@intrinsic
def is_narrow(_: Any, array: Any) -> Any:
    return types.boolean(array), lambda c, b, s, a: ir.IntType(1)(isinstance(array, NarrowPointer))


@intrinsic
def put(_: Any, array: Any, first: Any, vector: Any) -> Any:
    """Store a row or a tile, from row `first` on."""
    kind = vector if vector == _row_of(array) else _tile_of(array)

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        for value, place in zip(_unpack(builder, args[2]), _places(builder, array, kind, *args[:2]), strict=True):
            builder.store(value, place, align=4)

    return types.void(array, types.int64, kind), build


@intrinsic
def from_row(_: Any, array: Any, first: Any) -> Any:
    """The array from row `first` on."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.bitcast(_address(builder, args[0], _row_of(array).row, args[1]), args[0].type)

    return array(array, types.int64), build


def _picked(builder: ir.IRBuilder, array: types.CPointer, numbers: ir.Value, first: ir.Value) -> list[ir.Value]:
    start = builder.gep(numbers, [first])
    return [invariant(builder, builder.load(builder.gep(start, [WORD(k)]))) for k in range(_short_of(array).lanes)]


def _load_short(builder: ir.IRBuilder, kind: VectorType, array: ir.Value, at: ir.Value) -> ir.Value:
    return _pack(builder, [builder.load(_address(builder, builder.gep(array, [at]), kind.row), align=4)])


@intrinsic
def gather(_: Any, array: Any, numbers: Any, first: Any) -> Any:
    """The tile of the rows that `numbers` lists from `first` on. In a narrow array they must be consecutive."""
    kind = _tile_of(array)

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        chosen = _picked(builder, array, args[1], args[2])
        if isinstance(array, NarrowPointer):
            return _load(builder, array, kind, args[0], chosen[0])
        return _pack(builder, [builder.load(_address(builder, args[0], kind.row, k), align=4) for k in chosen])

    return kind(array, numbers, types.int64), build


@intrinsic
def spread(_: Any, array: Any, at: Any, stride: Any) -> Any:
    """The tile whose unit k holds `array[at + k * stride]` for every case. In a narrow array the stride must be 1."""
    kind = _spread_of(array)

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        if isinstance(array, NarrowPointer):
            return _load_short(builder, kind, *args[:2])
        start = builder.gep(args[0], [args[1]], inbounds=True)
        scalars = [builder.load(builder.gep(start, [builder.mul(args[2], WORD(k))])) for k in range(TILE)]
        return _joined(builder, kind, scalars)

    return kind(array, types.int64, types.int64), build


@intrinsic
def spread_at(_: Any, array: Any, numbers: Any, first: Any) -> Any:
    """The tile whose unit k holds `array[numbers[first + k]]` for every case."""
    kind = _spread_of(array)

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        chosen = _picked(builder, array, *args[1:])
        return _joined(builder, kind, [builder.load(builder.gep(args[0], [k])) for k in chosen])

    return kind(array, numbers, types.int64), build


@intrinsic
def add_at(_: Any, array: Any, numbers: Any, first: Any, vector: Any) -> Any:
    """Add lane k of a short vector to `array[numbers[first + k]]`, in turn, since numbers may repeat."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        lanes = builder.extract_value(args[3], 0)
        for lane, k in enumerate(_picked(builder, array, args[1], args[2])):
            address = builder.gep(args[0], [k])
            builder.store(builder.fadd(builder.load(address), builder.extract_element(lanes, _INDEX(lane))), address)

    return types.void(array, numbers, types.int64, vector), build


@intrinsic
def short(_: Any, array: Any, at: Any) -> Any:
    """The short vector from `array[at]` on."""
    kind = _short_of(array)
    return kind(array, types.int64), lambda c, builder, s, args: _load_short(builder, kind, *args)


@intrinsic
def put_short(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Store a short vector, rounding it to the array's precision."""
    stored = _short_of(array).row

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        value = _convert(builder, builder.extract_value(args[2], 0), stored)
        builder.store(value, _address(builder, builder.gep(args[0], [args[1]]), stored), align=4)

    return types.void(array, types.int64, vector), build


@intrinsic
def add_units(_: Any, like: Any, vector: Any) -> Any:
    """The row that is the sum over a tile's units."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        rows = _unpack(builder, args[1])
        if isinstance(like, NarrowPointer):
            sums = _add_lanes(builder, rows)
            return _pack(builder, [_shuffle(builder, sums, sums, [case]) for case in range(len(rows))])
        return _pack(builder, [_add_rows(builder, rows)])

    return _row_of(like)(like, vector), build


@intrinsic
def add_products(_: Any, totals: Any, left: Any, right: Any) -> Any:
    """Add a tile times a row to some running totals over cases, which began as `zero_totals`."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        sums, factors = _unpack(builder, args[0]), _unpack(builder, args[2])
        for k, part in enumerate(_unpack(builder, args[1])):
            factor, at = _convert(builder, factors[k % right.rows], left.row), k % totals.rows
            for pieces in zip(*(_pieces(builder, each, totals.lanes) for each in (part, factor)), strict=True):
                sums[at] = (Lanes(builder, sums[at]) + Lanes(builder, pieces[0]) * Lanes(builder, pieces[1])).value
        return _pack(builder, sums)

    return totals(totals, left, right), build


def _pieces(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> list[ir.Value]:
    return [_shuffle(builder, value, value, range(k, k + lanes)) for k in range(0, value.type.count, lanes)]


def _add_rows(builder: ir.IRBuilder, rows: list[ir.Value]) -> ir.Value:
    while len(rows) > 1:
        rows = [builder.fadd(a, b) for a, b in zip(rows[::2], rows[1::2], strict=True)]
    return rows[0]


def _add_lanes(builder: ir.IRBuilder, rows: list[ir.Value]) -> ir.Value:
    """One sum for each row. Pairs of rows merge as they shrink, so that every addition is of full width."""
    register = _PROCESSOR.register_bytes // (4 if isinstance(rows[0].type.element, ir.FloatType) else 8)
    count, lanes, gap = len(rows), min(rows[0].type.count, max(register, len(rows))), 1
    rows = [_add_rows(builder, _pieces(builder, each, lanes)) for each in rows]
    while len(rows) > 1:
        kept = [lane + lanes * bool(lane & gap) for lane in range(lanes)]
        swapped = [(lane ^ gap) + lanes * bool(lane & gap) for lane in range(lanes)]
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [builder.fadd(_shuffle(builder, a, b, kept), _shuffle(builder, a, b, swapped)) for a, b in pairs]
        gap *= 2
    value = rows[0]
    while lanes > count:
        lanes //= 2
        value = _add_rows(builder, _pieces(builder, value, lanes))
    return value


@intrinsic
def unit_totals(_: Any, totals: Any) -> Any:
    """The short vector that finishes some running totals."""
    if totals.rows == 1:
        return totals(totals), lambda c, builder, s, args: args[0]
    kind = VectorType(totals.dtype, 1, totals.rows)
    return kind(totals), lambda c, builder, s, args: _pack(builder, [_add_lanes(builder, _unpack(builder, args[0]))])


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum along a row."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.extract_element(_add_lanes(builder, [_add_rows(builder, _unpack(builder, args[0]))]), _INDEX(0))

    return vector.dtype(vector), build
