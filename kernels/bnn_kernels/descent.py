"""Gradient descent, by whole passes through the cases. Within a pass all is float32, as in fbm."""

from bnn_kernels.chain_records import Batch, Descent
from bnn_kernels.elementary import cleared
from bnn_kernels.likelihood import add_block_gradient, add_fast_gradient
from bnn_kernels.machine.jit import call_at, inline, kernel, span
from bnn_kernels.machine.simd import put, put_short, row, short
from bnn_kernels.machine.vectors import TILE
from bnn_kernels.prior import penalty_slope, refresh_precisions
from bnn_kernels.saving import save_draw


@inline
def _begin_pass(descent: Descent, prior_share: float) -> None:
    dynamics = descent.chain.dynamics
    for k in span(0, dynamics.size, TILE):
        position = short(dynamics.position, k)
        slope = penalty_slope(position, short(dynamics.precision, k), short(dynamics.tails, k))
        put_short(descent.prior_slope, k, slope * prior_share)
        put_short(descent.velocity, k, short(dynamics.momentum, k))
        put_short(dynamics.rounded, k, position)
        put_short(dynamics.gradient, k, cleared(position))


@kernel
def _source_pull(descent: Descent, first: int, targets: int) -> float:
    """The fourth power of the size of the whole gradient by the weights out of one unit."""
    squares = 0.0
    for k in span(first, first + targets, 1):
        slot = descent.chain.model.parameters.slot[k]
        slope = descent.chain.dynamics.gradient[slot] + descent.prior_slope[slot]
        squares += slope * slope
    return squares * squares


@kernel
def _set_differential_steps(descent: Descent) -> None:
    slots, step = descent.chain.model.parameters.slot, descent.chain.dynamics.step
    for at in span(0, 3 * descent.uneven_count, 3):
        start, sources, targets = descent.uneven[at], descent.uneven[at + 1], descent.uneven[at + 2]
        strongest = 1e-300
        for first in span(start, start + sources * targets, targets):
            strongest = max(strongest, _source_pull(descent, first, targets))
        for first in span(start, start + sources * targets, targets):
            share = _source_pull(descent, first, targets) / strongest
            for k in span(first, first + targets, 1):
                descent.steps[slots[k]] = step[slots[k]] * share


@inline
def _update(descent: Descent) -> None:
    """Step down the gradient, and clear it."""
    dynamics = descent.chain.dynamics
    for k in span(0, descent.rows, 1):
        change = row(descent.steps, k) * (row(dynamics.gradient, k) + row(descent.prior_slope, k))
        if descent.persistence:
            change -= row(descent.velocity, k) * descent.persistence
            put(descent.velocity, k, 0.0 - change)
        put(dynamics.rounded, k, row(dynamics.rounded, k) - change)
        put(dynamics.gradient, k, cleared(change))


@inline
def _end_pass(descent: Descent) -> None:
    dynamics = descent.chain.dynamics
    for k in span(0, dynamics.size, TILE):
        put_short(dynamics.position, k, short(dynamics.rounded, k))
        put_short(dynamics.momentum, k, short(descent.velocity, k))


@kernel
def _online_pass(descent: Descent) -> None:
    model = descent.chain.model
    _begin_pass(descent, 1 / model.exact.case_count)
    for case in span(0, model.exact.case_count, 1):
        add_block_gradient(model.network, model.likelihood, descent.one_case, case, 1)
        _update(descent)


def take_pass(descent: Descent) -> float:
    if descent.uneven_count or not descent.is_online:
        _begin_pass(descent, 1.0)
        add_fast_gradient(descent.chain.model)
        _set_differential_steps(descent)
    if descent.is_online:
        _online_pass(descent)
    else:
        _update(descent)
    _end_pass(descent)
    return 0.0


def descend(descent: Descent, batch: Batch, iterations: int, save_every: int) -> float:
    chain = descent.chain
    refresh_precisions(chain.model)
    for _ in span(0, iterations, 1):
        call_at(descent.routine, (descent,))
        if chain.dynamics.stop:
            break
        chain.iteration += 1
        if chain.iteration % save_every == 0:
            save_draw(chain, batch)
    return 0.0
