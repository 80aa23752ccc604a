"""Slice sampling (Neal 2003), of one weight at a time or of all within a box."""

import math

from bnn_kernels.chain_records import CHANGE, Chain, Operation
from bnn_kernels.dynamics import save_state, take_steps
from bnn_kernels.further.records import EVALUATIONS, UPDATES, Further
from bnn_kernels.hybrid import START
from bnn_kernels.machine.jit import kernel, span
from bnn_kernels.machine.simd import put_short, short
from bnn_kernels.machine.vectors import TILE
from bnn_kernels.operations import coordinate_count, next_slot, potential_energy
from bnn_kernels.prior import penalty_slope
from bnn_kernels.variates import below, uniform


@kernel
def _energy(chain: Chain) -> float:
    chain.statistics[EVALUATIONS] += 1
    return potential_energy(chain)


@kernel
def _energy_at(chain: Chain, slot: int, value: float) -> float:
    chain.dynamics.position[slot] = value
    return _energy(chain)


@kernel
def _is_inside(chain: Chain, slot: int, value: float, level: float) -> bool:
    return _energy_at(chain, slot, value) <= level and not chain.dynamics.stop


@kernel
def _stepped_out(chain: Chain, slot: int, low: float, level: float, most: int) -> tuple[float, float]:
    """An interval of at most `most` steps, or of any number if that is 0."""
    step = chain.dynamics.step[slot]
    high, leftward = low + step, below(chain.model.random, most) if most else -1
    rightward = most - 1 - leftward if most else -1
    while leftward and _is_inside(chain, slot, low, level):
        low, leftward = low - step, leftward - 1
    while rightward and _is_inside(chain, slot, high, level):
        high, rightward = high + step, rightward - 1
    return low, high


@kernel
def _doubled(chain: Chain, slot: int, low: float, level: float, doublings: int) -> tuple[float, float]:
    high = low + chain.dynamics.step[slot]
    low_is_inside = doublings > 0 and _is_inside(chain, slot, low, level)
    high_is_inside = doublings > 0 and _is_inside(chain, slot, high, level)
    while doublings and (low_is_inside or high_is_inside):
        doublings -= 1
        if uniform(chain.model.random) < 0.5:
            low -= high - low
            low_is_inside = _is_inside(chain, slot, low, level)
        else:
            high += high - low
            high_is_inside = _is_inside(chain, slot, high, level)
    return low, high


@kernel
def _doubles_back(chain: Chain, slot: int, start: float, end: float, low: float, high: float, level: float) -> bool:
    """Whether doubling from `end` could have found the interval that doubling from `start` did."""
    are_apart = False
    while 1.1 * chain.dynamics.step[slot] < high - low < math.inf:
        middle = (low + high) / 2
        if not low < middle < high:
            break
        are_apart |= (start < middle) != (end < middle)
        low, high = (low, middle) if end < middle else (middle, high)
        if are_apart and not _is_inside(chain, slot, low, level) and not _is_inside(chain, slot, high, level):
            return False
    return True


@kernel
def _slice_one(chain: Chain, operation: Operation, slot: int, energy: float) -> float:
    """Update one weight, and return the new energy."""
    dynamics, random, parts = chain.dynamics, chain.model.random, abs(operation.shrinkage)
    start, level = dynamics.position[slot], energy - math.log(uniform(random))
    edge = start - dynamics.step[slot] * uniform(random)
    if operation.count < 0:
        left, right = _doubled(chain, slot, edge, level, -operation.count - 1)
    else:
        left, right = _stepped_out(chain, slot, edge, level, operation.count)
    low, high = left, right
    while 0 < high - low < math.inf and not dynamics.stop:
        trial = low + (high - low) * uniform(random)
        found = _energy_at(chain, slot, trial)
        if found <= level and (operation.count >= 0 or _doubles_back(chain, slot, start, trial, left, right, level)):
            dynamics.position[slot] = trial
            return found
        if operation.shrinkage >= 0:
            low, high = (trial, high) if trial < start else (low, trial)
        if parts > 1 and found > level + operation.threshold:
            part = (high - low) / parts
            low = min(low + part * ((start - low) // part), start)
            high = max(low + part, start)
    dynamics.position[slot] = start
    return energy


@kernel
def single_slices(chain: Chain, operation: Operation) -> None:
    energy = _energy(chain)
    for turn in span(0, coordinate_count(operation), 1):
        if energy == math.inf or chain.dynamics.stop:  # Every point is in the slice of an impossible state.
            break
        chain.statistics[UPDATES] += 1
        energy = _slice_one(chain, operation, next_slot(chain, operation, turn), energy)
    chain.dynamics.gradient_is_current = False


@kernel
def _steepest_rise(further: Further) -> float:
    """Find the energy's slope, and return the most that one coordinate could change the energy across the box."""
    dynamics, parameters, steepest = further.chain.dynamics, further.chain.model.parameters, 0.0
    dynamics.gradient_is_current = False
    take_steps(further.chain.model, dynamics, 0, 1.0)
    for k in span(0, dynamics.size, TILE):
        prior = penalty_slope(short(dynamics.position, k), short(dynamics.precision, k), short(dynamics.tails, k))
        put_short(further.slope, k, prior + short(dynamics.gradient, k))
    for k in span(0, parameters.count, 1):
        slot = parameters.slot[k]
        steepest = max(steepest, abs(further.slope[slot]) * (further.high[slot] - further.low[slot]))
    return steepest


@kernel
def box_slice(further: Further, operation: Operation) -> None:
    """After a miss, shrink the sides whose rise is at least `operation.threshold` times the steepest."""
    chain, low, high = further.chain, further.low, further.high
    dynamics, parameters, random = chain.dynamics, chain.model.parameters, chain.model.random
    before, position = _energy(chain), dynamics.position
    level = before - math.log(uniform(random))
    save_state(dynamics, START)
    for k in span(0, parameters.count, 1):
        slot = parameters.slot[k]
        low[slot] = position[slot] - dynamics.step[slot] * uniform(random)
        high[slot] = max(low[slot] + dynamics.step[slot], position[slot])
    while not dynamics.stop:
        for k in span(0, parameters.count, 1):
            slot = parameters.slot[k]
            position[slot] = low[slot] + (high[slot] - low[slot]) * uniform(random)
        energy = _energy(chain)
        if energy <= level:
            chain.statistics[CHANGE] = energy - before
            break
        least = operation.threshold * _steepest_rise(further) if operation.threshold else 0.0
        for k in span(0, parameters.count, 1):
            slot = parameters.slot[k]
            if abs(further.slope[slot]) * (high[slot] - low[slot]) < least < math.inf:
                continue
            if position[slot] > dynamics.saved[2 * START * dynamics.size + slot]:
                high[slot] = position[slot]
            else:
                low[slot] = position[slot]
    chain.statistics[UPDATES] += 1
    dynamics.gradient_is_current = False
