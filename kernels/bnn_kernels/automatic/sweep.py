"""One iteration of the automatic sampler: some sweeps, each of Gibbs updates, jumps and a trajectory."""

import math
from collections.abc import Callable
from typing import Any

from bnn_kernels.automatic.collapsed import collapsed_energy, enter, leave
from bnn_kernels.automatic.jumps import leap_widths, redraw_units, rescale
from bnn_kernels.automatic.records import POLYA_GAMMA_WEIGHTS, Automatic
from bnn_kernels.automatic.stretched import enter_stretched, leave_stretched, stretched_energy
from bnn_kernels.chain_records import FACTOR, Batch, Dynamics
from bnn_kernels.gibbs import ALL_GROUPS, sample_noise, sample_widths
from bnn_kernels.hybrid import hybrid
from bnn_kernels.likelihood import tempered_loss
from bnn_kernels.machine.jit import kernel, span
from bnn_kernels.operations import tally_trajectory
from bnn_kernels.prior import refresh_precisions
from bnn_kernels.saving import begin_iteration, save_draw
from bnn_kernels.stepsizes import heuristic_steps
from bnn_kernels.variates import normal, uniform

LARGEST_SQUARED_PULL = 100.0  # A tuned coordinate averages 1. One stiff corner must not set a whole family's step.


@kernel
def _travel(
    energy_of: Callable[[Any], float],
    target: Any,
    dynamics: Dynamics,
    sampler: Automatic,
    decay: float,
) -> None:
    """A trajectory with steps in proportion to `dynamics.step`, which keeps some of the last one's momentum."""
    chain, random = sampler.chain, sampler.chain.model.random
    # Small steps now and then free a chain from the stiff corners that the usual step cannot enter.
    factor = sampler.step * math.exp(sampler.jitter * math.log(uniform(random)))
    for k in span(0, dynamics.size, 1):
        if sampler.multipliers[k]:
            dynamics.step[k] *= factor
            dynamics.momentum[k] = math.sqrt(1 - decay * decay) * normal(random) - decay * dynamics.momentum[k]
    dynamics.gradient_is_current = False
    accepted, change, move = hybrid(energy_of, target, dynamics, random, sampler.steps, 1, sampler.window)
    tally_trajectory(chain, accepted, change, move)
    chain.statistics[FACTOR] = factor
    sampler.acceptance += math.exp(min(0.0, -change))
    sampler.trajectories += 1
    if accepted:  # The gradient is still that at the trajectory's end.
        for k in span(0, dynamics.size, 1):
            pull = dynamics.step[k] / factor * (dynamics.gradient[k] + dynamics.precision[k] * dynamics.position[k])
            sampler.squared_pulls[k] += min(pull * pull, LARGEST_SQUARED_PULL) if pull == pull else 0.0


@kernel
def _correct_steps(dynamics: Dynamics, sampler: Automatic) -> None:
    """The heuristic has the prior's curvature right, and only guesses the data's."""
    for k in span(0, dynamics.size, 1):
        if sampler.multipliers[k]:
            data = max(0.0, 1 / (dynamics.step[k] * dynamics.step[k]) - dynamics.precision[k])
            dynamics.step[k] = 1 / math.sqrt(
                dynamics.precision[k] + data / (sampler.multipliers[k] * sampler.multipliers[k])
            )


@kernel
def take_sweep(sampler: Automatic, is_first: bool) -> None:
    model, dynamics = sampler.chain.model, sampler.chain.dynamics
    if not sampler.holds_widths:
        sample_widths(model, ALL_GROUPS, False)
    sample_noise(model, False)
    if sampler.is_collapsed:
        target = sampler.collapsed
        enter(target)
        if sampler.redraws:
            redraw_units(collapsed_energy, target, target.dynamics, sampler)
        if sampler.rescalings:
            leap_widths(target, sampler.rescalings)
        for k in span(0, target.dynamics.size, 1):
            target.dynamics.step[k] = sampler.multipliers[k]
        # A draw does not save these momenta, so each iteration starts with new ones.
        _travel(collapsed_energy, target, target.dynamics, sampler, 0.0 if is_first else sampler.decay)
        leave(target)
        refresh_precisions(model)
        if target.case_weights == POLYA_GAMMA_WEIGHTS and sampler.rescalings:
            rescale(sampler)  # The Pólya-Gamma weights pin the outputs' size, which the data may hardly do.
    else:
        if sampler.redraws:
            redraw_units(tempered_loss, model, dynamics, sampler)
        if sampler.rescalings and not sampler.holds_widths:
            rescale(sampler)
        if sampler.is_stretched:
            stretched = sampler.stretched
            enter_stretched(stretched, dynamics.momentum, is_first)
            _correct_steps(stretched.dynamics, sampler)
            _travel(stretched_energy, stretched, stretched.dynamics, sampler, sampler.decay)
            leave_stretched(stretched, dynamics.momentum)
        else:
            heuristic_steps(model, dynamics.step)
            _correct_steps(dynamics, sampler)
            _travel(tempered_loss, model, dynamics, sampler, sampler.decay)


def advance_automatically(sampler: Automatic, batch: Batch, iterations: int, save_every: int) -> float:
    chain = sampler.chain
    for _ in span(0, iterations, 1):
        begin_iteration(chain)
        for sweep in span(0, sampler.sweeps, 1):
            take_sweep(sampler, sweep == 0)
            if chain.dynamics.stop:
                return 0.0
        if chain.iteration % save_every == 0:
            save_draw(chain, batch)
    return 0.0
