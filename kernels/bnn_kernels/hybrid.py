"""Hybrid Monte Carlo with windows of states (Neal 1994), for any target."""

import math
from collections.abc import Callable
from typing import Any

from bnn_kernels.chain_records import Dynamics
from bnn_kernels.dynamics import finite_or_infinite, kinetic_energy, prior_energy, restore_state, save_state, take_steps
from bnn_kernels.machine.jit import inline, kernel, span
from bnn_kernels.records import Random
from bnn_kernels.variates import below, uniform

START, REJECTED, ACCEPTED = range(3)


@inline
def _offer(dynamics: Dynamics, random: Random, place: int, free_energy: float, energy: float) -> tuple[float, bool]:
    """Add the current state to a window, and keep it in proportion to its share of the window's probability."""
    if energy == math.inf:
        return free_energy, False
    free_energy = min(free_energy, energy) - math.log1p(math.exp(-abs(free_energy - energy)))
    kept = uniform(random) < math.exp(free_energy - energy)
    if kept:
        save_state(dynamics, place)
    return free_energy, kept


@kernel
def hybrid(
    energy_of: Callable[[Any], float],
    target: Any,
    dynamics: Dynamics,
    random: Random,
    jumps: int,
    jump: int,
    window: int,
) -> tuple[bool, float, int]:
    """Return whether the far window won, the change in free energy, and how many jumps the state moved.

    The momentum is negated on acceptance, which makes the update reversible.
    """
    offset = below(random, window)
    save_state(dynamics, START)
    save_state(dynamics, REJECTED)
    near_energy = far_energy = math.inf
    near_point = far_point = point = offset
    for visit in span(0, min(jumps + 1, 2 * window), 1):
        # Visit the start, then the states behind it, then those ahead that lie in either window.
        wanted = offset - visit if visit <= offset else visit
        if visit >= window:
            wanted += max(0, jumps + 1 - 2 * window)
        if visit == offset + 1 and offset:
            restore_state(dynamics, START, 1.0)
            point = offset
        if visit:
            take_steps(target, dynamics, abs(wanted - point) * jump, 1.0 if wanted > point else -1.0)
        point = wanted
        energy = finite_or_infinite(energy_of(target) + prior_energy(dynamics) + kinetic_energy(dynamics))
        if point < window:
            near_energy, kept = _offer(dynamics, random, REJECTED, near_energy, energy)
            near_point = point if kept else near_point
        if point > jumps - window:
            far_energy, kept = _offer(dynamics, random, ACCEPTED, far_energy, energy)
            far_point = point if kept else far_point
    change = far_energy - near_energy if far_energy < math.inf else math.inf
    accepted = uniform(random) < math.exp(-change)
    restore_state(dynamics, ACCEPTED if accepted else REJECTED, -1.0 if accepted else 1.0)
    return accepted, change, (far_point if accepted else near_point) - offset
