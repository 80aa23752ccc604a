"""Sums across the lanes or the rows of vectors."""

from typing import Any

from llvmlite import ir

from bnn_kernels.machine.jit import NarrowPointer, intrinsic
from bnn_kernels.machine.lanes import Lanes
from bnn_kernels.machine.vectors import INDEX, PROCESSOR, VectorType, convert, pack, row_of, shuffle, unpack


@intrinsic
def add_units(_: Any, like: Any, vector: Any) -> Any:
    """The row that is the sum over a tile's units."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        rows = unpack(builder, args[1])
        if isinstance(like, NarrowPointer):
            sums = _add_lanes(builder, rows)
            return pack(builder, [shuffle(builder, sums, sums, [case]) for case in range(len(rows))])
        return pack(builder, [_add_rows(builder, rows)])

    return row_of(like)(like, vector), build


@intrinsic
def add_products(_: Any, totals: Any, left: Any, right: Any) -> Any:
    """Add a tile times a row to some running totals over cases, which began as `zero_totals`."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        sums, factors = unpack(builder, args[0]), unpack(builder, args[2])
        for k, part in enumerate(unpack(builder, args[1])):
            factor, at = convert(builder, factors[k % right.rows], left.row), k % totals.rows
            for pieces in zip(*(_pieces(builder, each, totals.lanes) for each in (part, factor)), strict=True):
                sums[at] = (Lanes(builder, sums[at]) + Lanes(builder, pieces[0]) * Lanes(builder, pieces[1])).value
        return pack(builder, sums)

    return totals(totals, left, right), build


def _pieces(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> list[ir.Value]:
    return [shuffle(builder, value, value, range(k, k + lanes)) for k in range(0, value.type.count, lanes)]


def _add_rows(builder: ir.IRBuilder, rows: list[ir.Value]) -> ir.Value:
    while len(rows) > 1:
        rows = [builder.fadd(a, b) for a, b in zip(rows[::2], rows[1::2], strict=True)]
    return rows[0]


def _add_lanes(builder: ir.IRBuilder, rows: list[ir.Value]) -> ir.Value:
    """One sum for each row. Pairs of rows merge as they shrink, so that every addition is of full width."""
    register = PROCESSOR.register_bytes // (4 if isinstance(rows[0].type.element, ir.FloatType) else 8)
    count, lanes, gap = len(rows), min(rows[0].type.count, max(register, len(rows))), 1
    rows = [_add_rows(builder, _pieces(builder, each, lanes)) for each in rows]
    while len(rows) > 1:
        kept = [lane + lanes * bool(lane & gap) for lane in range(lanes)]
        swapped = [(lane ^ gap) + lanes * bool(lane & gap) for lane in range(lanes)]
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [builder.fadd(shuffle(builder, a, b, kept), shuffle(builder, a, b, swapped)) for a, b in pairs]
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
    return kind(totals), lambda c, builder, s, args: pack(builder, [_add_lanes(builder, unpack(builder, args[0]))])


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum along a row."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.extract_element(_add_lanes(builder, [_add_rows(builder, unpack(builder, args[0]))]), INDEX(0))

    return vector.dtype(vector), build
