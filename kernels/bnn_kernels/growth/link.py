"""From the linked rate, on which all effects add, to the rate of growth, and back.

rate = knee × asinh(floor / knee × sinh x). It is linear within `floor` of zero, exponential from there to `knee`, and
linear beyond. The linked rate is x, shifted and scaled so that the rate and its slope are 1 where it is 0.
"""

from typing import Any

from bnn_kernels.elementary import exp, log, root
from bnn_kernels.growth.records import COMPOUNDING, FLOOR, Blocks
from bnn_kernels.machine.jit import inline, kernel, span
from bnn_kernels.machine.lanes import Lanes
from bnn_kernels.machine.simd import put, row, zero_row
from bnn_kernels.machine.vectors import elementwise

Row = Any


@elementwise
def if_positive(x: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return x.if_above(0, then, otherwise)


@elementwise
def clipped(x: Lanes, least: Lanes, most: Lanes) -> Lanes:
    return x.at_least(least).at_most(most)


@kernel
def _bend(x: Row, ratio: Row) -> tuple[Row, Row]:
    """asinh(ratio × sinh x) and its slope, in a form that cannot overflow. The inverse has the inverse ratio."""
    sign = if_positive(x, 1.0, -1.0)
    small = exp(-2.0 * sign * x)
    half = 0.5 * ratio * (1.0 - small)
    hypotenuse = root(half * half + small)
    return x + sign * log(half + hypotenuse), 0.5 * ratio * (1.0 + small) / hypotenuse


@kernel
def link_of(blocks: Blocks) -> tuple[Row, Row, Row, Row]:
    """The knee, floor / knee, and the shift and scale of x."""
    knee = zero_row(blocks.settings) + blocks.terms.knee
    ratio = row(blocks.settings, FLOOR) / knee
    shift, slope = _bend(1.0 / knee, 1.0 / ratio)
    return knee, ratio, shift, slope / knee


@inline
def rate_at(linked: Row, link: tuple[Row, Row, Row, Row]) -> Row:
    knee, ratio, shift, scale = link
    return knee * _bend(shift + scale * linked, ratio)[0]


@inline
def leverage(blocks: Blocks, log_magnitude: Row) -> Row:
    """The factor from a rate to a change of size. With compounding at 1, growth is in proportion to size."""
    return blocks.terms.direction * exp(row(blocks.settings, COMPOUNDING) * log_magnitude)


@kernel
def linearise(blocks: Blocks, block: int) -> None:
    """Replace the link by its tangent at each step's `rate`."""
    knee, ratio, shift, scale = link_of(blocks)
    for node in span(blocks.firsts[block] + 1, blocks.pasts[block], 1):
        lever, duration = leverage(blocks, row(blocks.log_start, node)), row(blocks.duration, node)
        x, slope = _bend(row(blocks.rate, node) / (lever * knee), 1.0 / ratio)
        linked, gain = (x - shift) / scale, duration * lever * knee * scale / slope
        put(blocks.linked, node, linked)
        put(blocks.gain, node, gain)
        put(blocks.base, node, duration * row(blocks.rate, node) - gain * linked)
        put(blocks.walk_unit, node, duration * lever * lever)
