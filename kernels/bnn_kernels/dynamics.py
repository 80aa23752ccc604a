"""Hamiltonian dynamics, for any target. The state is float64; only the gradient is float32.

Leapfrog stays reversible and preserves volume under any deterministic gradient, so an approximate one
costs a few rejections and no bias.
"""

import math
from collections.abc import Callable
from typing import Any

from bnn_kernels.chain_records import Dynamics
from bnn_kernels.elementary import cleared
from bnn_kernels.machine.jit import call_at, inline, kernel, span
from bnn_kernels.machine.simd import put, put_short, row, short, zero_row
from bnn_kernels.machine.struct import Reals
from bnn_kernels.machine.sums import total
from bnn_kernels.machine.vectors import TILE
from bnn_kernels.prior import penalty, penalty_slope
from bnn_kernels.records import DOUBLE_LANES


@inline
def _kicked(dynamics: Dynamics, k: int, scale: float) -> Reals:
    position, precision = short(dynamics.position, k), short(dynamics.precision, k)
    prior = (
        penalty_slope(position, precision, short(dynamics.tails, k)) if dynamics.heavy_tailed else precision * position
    )
    step = short(dynamics.step, k) * scale
    return (short(dynamics.momentum, k) - step * prior) - step * short(dynamics.gradient, k)


@inline
def leapfrog(add_gradient: Callable[[Any], None], target: Any, dynamics: Dynamics, steps: int, scale: float) -> None:
    """Take `steps` steps, backwards if `scale` is negative."""
    for taken in span(0 if dynamics.gradient_is_current else -1, steps, 1):
        kick = scale if taken else scale / 2
        for k in span(0, dynamics.size, TILE):
            position = short(dynamics.position, k)
            if taken >= 0:
                momentum = _kicked(dynamics, k, kick)
                position += (short(dynamics.step, k) * scale) * momentum
                put_short(dynamics.momentum, k, momentum)
                put_short(dynamics.position, k, position)
            put_short(dynamics.rounded, k, position)
            put_short(dynamics.gradient, k, cleared(position))
        add_gradient(target)
        if dynamics.stop:
            break
    dynamics.gradient_is_current = True
    for k in span(0, dynamics.size if steps else 0, TILE):
        put_short(dynamics.momentum, k, _kicked(dynamics, k, scale / 2))


@inline
def take_steps(target: Any, dynamics: Dynamics, steps: int, scale: float) -> None:
    call_at(dynamics.routine, (target, dynamics, steps, scale))


@kernel
def kinetic_energy(dynamics: Dynamics) -> float:
    summed = zero_row(dynamics.momentum)
    for k in span(0, dynamics.size // DOUBLE_LANES, 1):
        summed += row(dynamics.momentum, k) * row(dynamics.momentum, k)
    return total(summed) / 2


@kernel
def prior_energy(dynamics: Dynamics) -> float:
    if not dynamics.heavy_tailed:
        squares = zero_row(dynamics.position)
        for k in span(0, dynamics.size // DOUBLE_LANES, 1):
            squares += row(dynamics.precision, k) * row(dynamics.position, k) * row(dynamics.position, k)
        return total(squares) / 2
    summed = 0.0
    for k in span(0, dynamics.size, 1):
        summed += penalty(dynamics.precision[k] * dynamics.position[k] * dynamics.position[k], dynamics.tails[k])
    return summed


@inline
def finite_or_infinite(energy: float) -> float:
    """The one place where a NaN becomes a state that is never chosen."""
    return energy if abs(energy) < math.inf else math.inf


@kernel
def save_state(dynamics: Dynamics, place: int) -> None:
    rows = dynamics.size // DOUBLE_LANES
    for k in span(0, rows, 1):
        put(dynamics.saved, 2 * place * rows + k, row(dynamics.position, k))
        put(dynamics.saved, (2 * place + 1) * rows + k, row(dynamics.momentum, k))


@kernel
def restore_state(dynamics: Dynamics, place: int, momentum_sign: float) -> None:
    rows = dynamics.size // DOUBLE_LANES
    for k in span(0, rows, 1):
        put(dynamics.position, k, row(dynamics.saved, 2 * place * rows + k))
        put(dynamics.momentum, k, row(dynamics.saved, (2 * place + 1) * rows + k) * momentum_sign)
    dynamics.gradient_is_current = False
