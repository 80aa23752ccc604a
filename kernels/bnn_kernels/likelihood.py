"""How the targets depend on the outputs: minus the log likelihood, its gradient and a bound on its curvature.

No other kernel asks which kind of likelihood it has. A row of a survival model is one case in one piece of time,
with the time at risk for its weight and deaths over that time for its target, which makes it a Poisson's gradient.
"""

import math

from bnn_kernels.elementary import exp, if_known, log, log_gamma, logistic, maximum, softplus, tanh
from bnn_kernels.likelihood_records import (
    BINARY,
    CLASS,
    GAUSSIAN,
    HAZARD,
    MOST_LOG_FACTOR,
    NEGATIVE_BINOMIAL,
    POISSON,
    STUDENT,
    VARYING,
    Likelihood,
)
from bnn_kernels.machine.jit import inline, kernel, span
from bnn_kernels.machine.simd import from_row, put, row, zero_row
from bnn_kernels.machine.struct import Reals
from bnn_kernels.machine.sums import total
from bnn_kernels.propagation import backward_hidden, forward_hidden, forward_outputs, output_gradient
from bnn_kernels.records import ONES, Model, Network, Pass

MOST_DISPERSION_PRECISION = 1e8  # Beyond this a negative binomial is a Poisson, and its log gammas cancel badly.


@inline
def _log_sum_exp(outputs: Reals, count: int) -> Reals:
    largest, summed = row(outputs, 0), zero_row(outputs)
    for j in span(1, count, 1):
        largest = maximum(largest, row(outputs, j))
    for j in span(0, count, 1):
        summed += exp(row(outputs, j) - largest)
    return largest + log(summed)


@inline
def _noise_bend(likelihood: Likelihood, outputs: Reals, target: int) -> Reals:
    """The log of the factor on a target's varying noise, as a share of its bound."""
    return tanh(row(outputs, likelihood.targets + target) * (likelihood.gain / MOST_LOG_FACTOR))


@inline
def _shape(likelihood: Likelihood, target: int) -> float:
    """Of the Gamma factor on a count's rate."""
    return min(likelihood.precision[target], MOST_DISPERSION_PRECISION)


@inline
def _output_deltas(network: Network, likelihood: Likelihood, work: Pass, first: int, count: int) -> None:
    units, tail = network.output.units, likelihood.tail
    for vector in span(0, count, 1):
        base = vector * network.rows + network.output.first_row
        outputs, deltas = from_row(work.values, base), from_row(work.deltas, base)
        targets = from_row(work.cases, (first + vector) * work.case_rows + network.inputs)
        weight = row(targets, units) * likelihood.power
        if likelihood.kind == GAUSSIAN:
            for j in span(0, units, 1):
                put(deltas, j, (row(outputs, j) - row(targets, j)) * (weight * likelihood.precision[j]))
        elif likelihood.kind == STUDENT:
            for j in span(0, units, 1):
                error, precision = row(outputs, j) - row(targets, j), likelihood.precision[j]
                put(deltas, j, error * (weight * (precision * (1 + tail))) / (1.0 + error * error * (precision * tail)))
        elif likelihood.kind == VARYING:
            for j in span(0, likelihood.targets, 1):
                error, bend = row(outputs, j) - row(targets, j), _noise_bend(likelihood, outputs, j)
                scaled = error * exp(bend * (-2 * MOST_LOG_FACTOR)) * likelihood.precision[j]
                pull = scaled * (1 + tail) / (1.0 + scaled * error * tail)
                put(deltas, j, pull * weight)
                by_log_factor = (1.0 - pull * error) * weight
                put(deltas, likelihood.targets + j, by_log_factor * (1.0 - bend * bend) * likelihood.gain)
        elif likelihood.kind == POISSON or likelihood.kind == HAZARD:
            for j in span(0, units, 1):
                put(deltas, j, (exp(row(outputs, j)) - row(targets, j)) * weight)
        elif likelihood.kind == NEGATIVE_BINOMIAL:
            for j in span(0, units, 1):
                rate = exp(row(outputs, j))
                put(deltas, j, (rate - row(targets, j)) * weight / (1.0 + rate * (1 / _shape(likelihood, j))))
        elif likelihood.kind == BINARY:
            for j in span(0, units, 1):
                put(deltas, j, (logistic(row(outputs, j)) - row(targets, j)) * weight)
        else:
            normaliser = _log_sum_exp(outputs, units)
            for j in span(0, units, 1):
                put(deltas, j, (exp(row(outputs, j) - normaliser) - row(targets, j)) * weight)
        if likelihood.has_gaps:
            for j in span(0, units, 1):
                target = row(targets, j if j < likelihood.targets else j - likelihood.targets)
                put(deltas, j, if_known(target, row(deltas, j), 0.0))


@inline
def curvature_bound(likelihood: Likelihood, output: int) -> float:
    """For one row of a pass."""
    return _case_curvature(likelihood, output) * likelihood.cases_a_row


@inline
def _case_curvature(likelihood: Likelihood, output: int) -> float:
    """The most that a case's loss can curve with one output or, where nothing bounds that, how much it usually does."""
    if likelihood.kind == BINARY or likelihood.kind == CLASS:
        return 0.25
    if likelihood.kind == POISSON or likelihood.kind == HAZARD:
        return likelihood.mean_target[output]
    if likelihood.kind == NEGATIVE_BINOMIAL:
        return likelihood.mean_target[output] / (1 + likelihood.mean_target[output] / likelihood.precision[output])
    if output >= likelihood.targets:
        return 2 * likelihood.gain * likelihood.gain
    return likelihood.precision[output] * (1 + likelihood.tail)


@inline
def noise_scales_errors(likelihood: Likelihood) -> bool:
    """Whether a noise sigma acts only as the width of the errors that `block_loss` leaves."""
    return likelihood.kind != NEGATIVE_BINOMIAL


@inline
def add_block_gradient(network: Network, likelihood: Likelihood, work: Pass, first: int, count: int) -> None:
    forward_hidden(network, work, first, count)
    forward_outputs(network, work, count)
    _output_deltas(network, likelihood, work, first, count)
    backward_hidden(network, work, count)
    output_gradient(network, work, count)


@inline
def add_gradient(network: Network, likelihood: Likelihood, work: Pass) -> None:
    """Add the gradient of minus the tempered log likelihood to `work.gradient`."""
    for first in span(0, work.vectors, work.block):
        add_block_gradient(network, likelihood, work, first, min(work.block, work.vectors - first))
        if work.stop:
            break


@inline
def _count_loss(likelihood: Likelihood, target: int, output: Reals, count: Reals) -> Reals:
    if likelihood.kind != NEGATIVE_BINOMIAL:
        loss = exp(output) - count * output
        return loss + log_gamma(count + 1.0) if likelihood.kind == POISSON else loss
    shape = _shape(likelihood, target)
    odds = output - math.log(shape)
    ways = log_gamma(count + shape) - log_gamma(count + 1.0) - math.lgamma(shape)
    return (count + shape) * softplus(odds) - count * odds - ways


@kernel
def block_loss(model: Model, first: int, count: int) -> float:
    """Minus the log likelihood of a block of cases, exactly.

    In `deltas` it leaves each case's loss in the unused row, and in each output's row the output less its target,
    divided by any factor on the noise.
    """
    network, likelihood, work = model.network, model.likelihood, model.exact
    units, tail = network.output.units, likelihood.tail
    forward_hidden(network, work, first, count)
    forward_outputs(network, work, count)
    summed = zero_row(work.values)
    for vector in span(0, count, 1):
        base = vector * network.rows + network.output.first_row
        outputs, errors = from_row(work.values, base), from_row(work.deltas, base)
        targets = from_row(work.cases, (first + vector) * work.case_rows + network.inputs)
        loss = zero_row(outputs) + likelihood.normaliser
        if likelihood.kind == CLASS:
            loss += _log_sum_exp(outputs, units)
        for j in span(0, likelihood.targets if likelihood.kind == VARYING else units, 1):
            output, target = row(outputs, j), row(targets, j)
            error, without = output - target, loss
            if likelihood.kind == CLASS:
                loss -= output * target
            elif likelihood.kind == BINARY:
                loss += softplus(output * (1.0 - 2.0 * target))
            elif likelihood.kind == POISSON or likelihood.kind == NEGATIVE_BINOMIAL or likelihood.kind == HAZARD:
                loss += _count_loss(likelihood, j, output, target)
            else:
                if likelihood.kind == VARYING:
                    log_factor = _noise_bend(likelihood, outputs, j) * MOST_LOG_FACTOR
                    loss, error = loss + log_factor, error * exp(0.0 - log_factor)
                square = error * error * likelihood.precision[j]
                loss += log(1.0 + square * tail) * (0.5 + 0.5 / tail) if tail else square * 0.5
                if likelihood.has_gaps:  # This target's part of the normaliser goes too.
                    without -= likelihood.constant - 0.5 * math.log(likelihood.precision[j])
            loss = if_known(target, loss, without)
            put(errors, j, error)
        put(work.deltas, vector * network.rows + ONES, loss)
        summed += loss * row(targets, units)
    return total(summed)


@kernel
def total_loss(model: Model) -> float:
    """Minus the log likelihood of all cases, not tempered."""
    work, loss = model.exact, 0.0
    for first in span(0, work.vectors, work.block):
        loss += block_loss(model, first, min(work.block, work.vectors - first))
        if work.stop:
            break
    return loss


@kernel
def tempered_loss(model: Model) -> float:
    return model.likelihood.power * total_loss(model)


@inline
def add_fast_gradient(model: Model) -> None:
    add_gradient(model.network, model.likelihood, model.fast)
