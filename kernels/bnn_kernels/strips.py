"""The sums of the forward and backward pass over sparse and shared connections, for a tile of units from `unit` on."""

from bnn_kernels.machine.jit import inline, span
from bnn_kernels.machine.simd import add_at, from_row, row, spread_at, tile, zero_tile, zero_totals
from bnn_kernels.machine.struct import Reals
from bnn_kernels.machine.sums import add_products, unit_totals
from bnn_kernels.records import NONE, PADDING, Pass, Strips


@inline
def strip_sums(strips: Strips, unit: int, weights: Reals, rows: Reals) -> Reals:
    """Each unit's weighted sum of the rows that it is joined to."""
    summed, strip, within = zero_tile(weights), unit // PADDING, unit % PADDING
    for entry in span(strips.first[strip], strips.first[strip + 1], 1):
        summed += spread_at(weights, strips.slots, entry * PADDING + within) * row(rows, strips.rows[entry])
    return summed


@inline
def add_strip_gradient(strips: Strips, unit: int, deltas: Reals, work: Pass, end: int, stride: int) -> None:
    strip, within = unit // PADDING, unit % PADDING
    for entry in span(strips.first[strip], strips.first[strip + 1], 1):
        totals, values = zero_totals(deltas), from_row(work.values, strips.rows[entry])
        for base in span(0, end, stride):
            totals = add_products(totals, tile(deltas, base), row(values, base))
        add_at(work.gradient, strips.slots, entry * PADDING + within, unit_totals(totals))


@inline
def add_offset_gradient(strips: Strips, unit: int, work: Pass, delta: float) -> None:
    """For one unit alone, whose deltas sum to `delta`."""
    strip, within = unit // PADDING, unit % PADDING
    for entry in span(strips.first[strip], strips.first[strip + 1], 1):
        if strips.offsets[entry] != NONE:
            work.gradient[strips.offsets[entry]] += work.weights[strips.slots[entry * PADDING + within]] * delta
