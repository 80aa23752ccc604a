"""The prior of the weights given the sigmas, and drawing both from it."""

import math

from bnn_kernels.likelihood import noise_scales_errors
from bnn_kernels.machine.jit import inline, kernel, span
from bnn_kernels.machine.lanes import Lanes
from bnn_kernels.machine.vectors import elementwise
from bnn_kernels.records import LAPLACE_TAIL, NONE, Model, Random
from bnn_kernels.variates import gamma, normal, uniform

# A vague Gamma prior yields precisions that underflow; sigmas stay where their squares can be summed.
SMALLEST_PRECISION_RATIO = 1e-60


@inline
def penalty(square: float, tail: float) -> float:
    """Minus the log density, less its constant, at a value whose square is given in units of sigma."""
    if tail == 0:
        return 0.5 * square
    if tail == LAPLACE_TAIL:
        return math.sqrt(2 * square)
    return (0.5 + 0.5 / tail) * math.log1p(tail * square)


@inline
def sigma_penalty(log_ratio: float, alpha: float) -> float:
    """Minus the log density, less its constant, of the log of a sigma over its centre."""
    return alpha * (log_ratio + 0.5 * math.exp(-2 * log_ratio))


@inline
def sigma_penalty_slope(ratio: float, alpha: float) -> float:
    """The derivative of `sigma_penalty` by the log ratio, given the ratio itself."""
    return alpha * (1 - 1 / (ratio * ratio))


@elementwise
def penalty_slope(value: Lanes, precision: Lanes, tail: Lanes) -> Lanes:
    """The derivative of `penalty` by the value."""
    gaussian = precision * value
    laplace = (precision + precision).sqrt() * value.if_above(0, 1, (0 - value).if_above(0, -1, 0))
    return tail.if_above(LAPLACE_TAIL, gaussian * (1 + tail) / (1 + tail * gaussian * value), laplace)


@inline
def width_of(model: Model, parameter: int) -> float:
    return model.sigmas[model.parameters.sigma[parameter]] * model.sigmas[model.parameters.adjustment[parameter]]


@inline
def centre_of(model: Model, sigma: int) -> float:
    """The width about which a sigma is drawn: its parent, or a constant at the top."""
    parent = model.hierarchy.parent[sigma]
    return model.hierarchy.width[sigma] if parent == NONE else model.sigmas[parent]


@kernel
def refresh_precisions(model: Model) -> None:
    """Derive everything that depends on the sigmas. Call it whenever they change."""
    hierarchy, likelihood = model.hierarchy, model.likelihood
    for sigma in span(0, hierarchy.count, 1):
        if hierarchy.alpha[sigma] == 0:
            model.sigmas[sigma] = centre_of(model, sigma)
    for parameter in span(0, model.parameters.count, 1):
        width = width_of(model, parameter)
        model.precision[model.parameters.slot[parameter]] = 1 / (width * width)
    likelihood.normaliser = 0.0
    for sigma in span(hierarchy.noise + 1, hierarchy.count, 1):
        noise = model.sigmas[sigma]
        likelihood.precision[sigma - hierarchy.noise - 1] = 1 / (noise * noise)
        if noise_scales_errors(likelihood):
            likelihood.normaliser += math.log(noise) + likelihood.constant


@kernel
def draw_spread(random: Random, alpha: float) -> float:
    """A sigma whose precision is Gamma with mean 1."""
    return 1 / math.sqrt(max(gamma(random, alpha / 2) / (alpha / 2), SMALLEST_PRECISION_RATIO))


@kernel
def draw_standard(random: Random, tail: float) -> float:
    """A weight for a sigma of 1. Both heavy-tailed priors are Gaussians of random width."""
    if tail == LAPLACE_TAIL:
        return normal(random) * math.sqrt(-math.log(uniform(random)))
    return normal(random) * (draw_spread(random, 1 / tail) if tail else 1.0)


@kernel
def draw_sigmas(model: Model) -> None:
    for sigma in span(0, model.hierarchy.count, 1):
        alpha = model.hierarchy.alpha[sigma]
        model.sigmas[sigma] = centre_of(model, sigma) * (draw_spread(model.random, alpha) if alpha else 1.0)
    refresh_precisions(model)


@kernel
def draw_weights(model: Model) -> None:
    parameters, random = model.parameters, model.random
    for parameter in span(0, parameters.count, 1):
        tail = parameters.tail[parameter]
        if parameters.two_point[parameter]:
            standard = (1.0 if uniform(random) < 0.5 else -1.0) * (draw_spread(random, 1 / tail) if tail else 1.0)
        else:
            standard = draw_standard(random, tail)
        model.exact.weights[parameters.slot[parameter]] = standard * width_of(model, parameter)
