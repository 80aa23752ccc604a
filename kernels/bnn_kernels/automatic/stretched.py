"""Trajectories that move the widths too, each scaling its weights (Choo 2000).

A Gibbs update can change a width only as far as its many weights allow. Here the weights that the data leave free
follow it at no cost in energy.
"""

import math

from bnn_kernels.automatic.records import Stretched
from bnn_kernels.chain_records import Dynamics
from bnn_kernels.dynamics import leapfrog
from bnn_kernels.likelihood import add_fast_gradient, tempered_loss
from bnn_kernels.machine.jit import inline, kernel, span
from bnn_kernels.machine.struct import Reals, Singles
from bnn_kernels.prior import centre_of, refresh_precisions, sigma_penalty, sigma_penalty_slope
from bnn_kernels.records import NONE
from bnn_kernels.stepsizes import heuristic_steps
from bnn_kernels.variates import normal


@kernel
def _find_factors(target: Stretched) -> None:
    hierarchy = target.model.hierarchy
    for sigma in span(0, hierarchy.noise, 1):
        parent, coordinate = hierarchy.parent[sigma], target.coordinate[sigma]
        own = 1.0 if coordinate == NONE else math.exp(target.dynamics.position[coordinate])
        target.factors[sigma] = own if parent == NONE else own * target.factors[parent]


@inline
def _factor(target: Stretched, parameter: int) -> float:
    parameters = target.model.parameters
    return target.factors[parameters.sigma[parameter]] * target.factors[parameters.adjustment[parameter]]


@inline
def _stretch(target: Stretched, weights: Reals | Singles) -> None:
    parameters = target.model.parameters
    _find_factors(target)
    for k in span(0, parameters.count, 1):
        weights[parameters.slot[k]] = target.dynamics.position[parameters.slot[k]] * _factor(target, k)


@kernel
def _sum_by_sigma(target: Stretched, by_slot: Reals | Singles) -> None:
    """Set `slopes` to the sums of some values over all the weights that each sigma stretches."""
    hierarchy, parameters, slopes = target.model.hierarchy, target.model.parameters, target.slopes
    for sigma in span(0, hierarchy.noise, 1):
        summed = 0.0
        for member in span(hierarchy.first_member[sigma], hierarchy.first_member[sigma + 1], 1):
            summed += by_slot[parameters.slot[hierarchy.members[member]]]
        slopes[sigma] = summed
    for back in span(0, hierarchy.noise, 1):
        sigma = hierarchy.noise - 1 - back
        if hierarchy.parent[sigma] != NONE:
            slopes[hierarchy.parent[sigma]] += slopes[sigma]


@kernel
def stretched_energy(target: Stretched) -> float:
    """All but the coordinates' own priors, which `dynamics` holds."""
    model = target.model
    _stretch(target, model.exact.weights)
    energy = tempered_loss(model)
    for sigma in span(0, model.hierarchy.noise, 1):
        if target.coordinate[sigma] != NONE:
            log_ratio = target.references[sigma] + target.dynamics.position[target.coordinate[sigma]]
            energy += sigma_penalty(log_ratio, model.hierarchy.alpha[sigma])
    return energy


@kernel
def _add_gradient(target: Stretched) -> None:
    model, dynamics, work = target.model, target.dynamics, target.model.fast
    _stretch(target, work.weights)
    for slot in span(0, model.network.slots, 1):
        work.gradient[slot] = 0.0
    add_fast_gradient(model)
    for k in span(0, model.parameters.count, 1):
        slot = model.parameters.slot[k]
        dynamics.gradient[slot] = work.gradient[slot] * _factor(target, k)
        work.gradient[slot] *= work.weights[slot]  # by the log of its width
    _sum_by_sigma(target, work.gradient)
    for sigma in span(0, model.hierarchy.noise, 1):
        coordinate = target.coordinate[sigma]
        if coordinate != NONE:
            ratio = math.exp(target.references[sigma] + dynamics.position[coordinate])
            dynamics.gradient[coordinate] = target.slopes[sigma] + sigma_penalty_slope(
                ratio, model.hierarchy.alpha[sigma]
            )


def travel_stretched(target: Stretched, dynamics: Dynamics, steps: int, scale: float) -> float:
    leapfrog(_add_gradient, target, dynamics, steps, scale)
    return 0.0


@kernel
def enter_stretched(target: Stretched, momentum: Reals, is_first: bool) -> None:
    """Draw the references and move the model's sigmas to them. Set the coordinates, and a heuristic step for each."""
    model, dynamics = target.model, target.dynamics
    hierarchy, parameters = model.hierarchy, model.parameters
    for sigma in span(0, hierarchy.noise, 1):
        coordinate = target.coordinate[sigma]
        if coordinate != NONE:
            dynamics.position[coordinate] = offset = target.tether * normal(model.random)
            target.references[sigma] = math.log(model.sigmas[sigma] / centre_of(model, sigma)) - offset
            if is_first:  # A draw does not save these momenta.
                dynamics.momentum[coordinate] = normal(model.random)
    _find_factors(target)
    for sigma in span(0, hierarchy.noise, 1):
        model.sigmas[sigma] /= target.factors[sigma]
    refresh_precisions(model)
    heuristic_steps(model, dynamics.step)
    for k in span(0, parameters.count, 1):
        slot = parameters.slot[k]
        dynamics.position[slot] = model.exact.weights[slot] / _factor(target, k)
        dynamics.precision[slot], dynamics.momentum[slot] = model.precision[slot], momentum[slot]
        # The data's curvature by this weight, times its prior variance, is what it adds to its width's.
        dynamics.saved[slot] = max(0.0, 1 / (dynamics.step[slot] * dynamics.step[slot] * model.precision[slot]) - 1)
    _sum_by_sigma(target, dynamics.saved)
    for sigma in span(0, hierarchy.noise, 1):
        coordinate = target.coordinate[sigma]
        if coordinate != NONE:
            prior = dynamics.precision[coordinate] + 2 * hierarchy.alpha[sigma]
            dynamics.step[coordinate] = 1 / math.sqrt(prior + target.slopes[sigma])


@kernel
def leave_stretched(target: Stretched, momentum: Reals) -> None:
    model = target.model
    _stretch(target, model.exact.weights)
    for slot in span(0, model.network.slots, 1):
        momentum[slot] = target.dynamics.momentum[slot]
    for sigma in span(0, model.hierarchy.noise, 1):
        model.sigmas[sigma] *= target.factors[sigma]
    refresh_precisions(model)
