"""Making rows, tiles and short vectors, and moving them to and from arrays. `vectors.py` defines them."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types

from bnn_kernels.machine.jit import WORD, NarrowPointer, intrinsic, invariant
from bnn_kernels.machine.struct import NARROW_LINE
from bnn_kernels.machine.vectors import (
    INDEX,
    TILE,
    VectorType,
    convert,
    pack,
    piece_of,
    row_of,
    short_of,
    splat,
    spread_of,
    tile_of,
    totals_of,
    unpack,
)


def _joined(builder: ir.IRBuilder, kind: VectorType, scalars: Sequence[ir.Value]) -> ir.Value:
    """The tile whose rows each hold one of these in every lane."""
    if kind.rows > 1:
        return pack(builder, [splat(builder, scalar, kind.lanes) for scalar in scalars])
    vector = kind.row(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, INDEX(lane))
    return pack(builder, [vector])


def _address(builder: ir.IRBuilder, array: ir.Value, row: ir.VectorType, *steps: ir.Value) -> ir.Value:
    address = builder.bitcast(array, row.as_pointer())
    for step in steps:
        address = builder.gep(address, [step], inbounds=True)
    return address


def _zeros(kind_of: Callable[[types.CPointer], VectorType]) -> Any:
    @intrinsic
    def zeros(_: Any, like: Any) -> Any:
        kind = kind_of(like)
        return kind(like), lambda c, builder, s, a: pack(builder, [kind.row(None)] * kind.rows)

    return zeros


def _places(builder: ir.IRBuilder, array: types.CPointer, kind: VectorType, *args: ir.Value) -> list[ir.Value]:
    """The address of each part of a row or tile, given a pointer and the first row."""
    start = _address(builder, args[0], row_of(array).row, args[1])
    gap = NARROW_LINE if isinstance(array, NarrowPointer) else 1
    places = (builder.gep(start, [WORD(k * gap)], inbounds=True) for k in range(kind.rows))
    return [builder.bitcast(place, kind.row.as_pointer()) for place in places]


def _load(builder: ir.IRBuilder, array: types.CPointer, kind: VectorType, *args: ir.Value) -> ir.Value:
    return pack(builder, [builder.load(place, align=4) for place in _places(builder, array, kind, *args)])


def _loader(kind_of: Callable[[types.CPointer], VectorType]) -> Any:
    @intrinsic
    def load(_: Any, array: Any, first: Any) -> Any:
        kind = kind_of(array)
        return kind(array, types.int64), lambda c, builder, s, args: _load(builder, array, kind, *args)

    return load


zero_row, zero_tile, zero_totals = _zeros(row_of), _zeros(tile_of), _zeros(totals_of)
row, tile, piece = _loader(row_of), _loader(tile_of), _loader(piece_of)


@intrinsic
def tile_units(_: Any, like: Any) -> Any:
    return types.int64(like), lambda c, b, s, a: WORD(short_of(like).lanes)


@intrinsic
def is_narrow(_: Any, array: Any) -> Any:
    return types.boolean(array), lambda c, b, s, a: ir.IntType(1)(isinstance(array, NarrowPointer))


@intrinsic
def put(_: Any, array: Any, first: Any, vector: Any) -> Any:
    """Store a row or a tile, from row `first` on."""
    kind = vector if vector == row_of(array) else tile_of(array)

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        for value, place in zip(unpack(builder, args[2]), _places(builder, array, kind, *args[:2]), strict=True):
            builder.store(value, place, align=4)

    return types.void(array, types.int64, kind), build


@intrinsic
def from_row(_: Any, array: Any, first: Any) -> Any:
    """The array from row `first` on."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.bitcast(_address(builder, args[0], row_of(array).row, args[1]), args[0].type)

    return array(array, types.int64), build


def _picked(builder: ir.IRBuilder, array: types.CPointer, numbers: ir.Value, first: ir.Value) -> list[ir.Value]:
    start = builder.gep(numbers, [first])
    return [invariant(builder, builder.load(builder.gep(start, [WORD(k)]))) for k in range(short_of(array).lanes)]


def _load_short(builder: ir.IRBuilder, kind: VectorType, array: ir.Value, at: ir.Value) -> ir.Value:
    return pack(builder, [builder.load(_address(builder, builder.gep(array, [at]), kind.row), align=4)])


@intrinsic
def gather(_: Any, array: Any, numbers: Any, first: Any) -> Any:
    """The tile of the rows that `numbers` lists from `first` on. In a narrow array they must be consecutive."""
    kind = tile_of(array)

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        chosen = _picked(builder, array, args[1], args[2])
        if isinstance(array, NarrowPointer):
            return _load(builder, array, kind, args[0], chosen[0])
        return pack(builder, [builder.load(_address(builder, args[0], kind.row, k), align=4) for k in chosen])

    return kind(array, numbers, types.int64), build


@intrinsic
def spread(_: Any, array: Any, at: Any, stride: Any) -> Any:
    """The tile whose unit k holds `array[at + k * stride]` for every case. In a narrow array the stride must be 1."""
    kind = spread_of(array)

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
    kind = spread_of(array)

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
            builder.store(builder.fadd(builder.load(address), builder.extract_element(lanes, INDEX(lane))), address)

    return types.void(array, numbers, types.int64, vector), build


@intrinsic
def short(_: Any, array: Any, at: Any) -> Any:
    """The short vector from `array[at]` on."""
    kind = short_of(array)
    return kind(array, types.int64), lambda c, builder, s, args: _load_short(builder, kind, *args)


@intrinsic
def put_short(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Store a short vector, rounding it to the array's precision."""
    stored = short_of(array).row

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        value = convert(builder, builder.extract_value(args[2], 0), stored)
        builder.store(value, _address(builder, builder.gep(args[0], [args[1]]), stored), align=4)

    return types.void(array, types.int64, vector), build
