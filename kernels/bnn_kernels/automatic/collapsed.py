"""The posterior of the hidden weights and the sigmas, with the output weights integrated out.

Given the features Φ, the output weights are Gaussian with precision A = τΦ'WΦ + Λ and mean m. With
Q = τy'Wy - m'Am, the energy is ½ log |AΛ⁻¹| + ½ Q + n log σ. docs/sampling.md has the derivatives.
"""

import math

from bnn_kernels.automatic.polya_gamma import polya_gamma
from bnn_kernels.automatic.records import EQUAL_WEIGHTS, POLYA_GAMMA_WEIGHTS, Collapsed
from bnn_kernels.chain_records import Dynamics
from bnn_kernels.dynamics import leapfrog
from bnn_kernels.elementary import exp
from bnn_kernels.gibbs import find_errors
from bnn_kernels.machine.jit import inline, kernel, span
from bnn_kernels.machine.simd import from_row, put, put_short, row, short, zero_row
from bnn_kernels.machine.vectors import TILE
from bnn_kernels.prior import centre_of, sigma_penalty, sigma_penalty_slope, width_of
from bnn_kernels.propagation import backward_hidden, forward_hidden, output_gradient
from bnn_kernels.records import DOUBLE_LANES, NONE
from bnn_kernels.variates import gamma, normal

# A pivot over its prior precision is at least 1, so one below this shows that rounding has swamped the matrix.
LEAST_PIVOT_RATIO = 0.5
LARGEST_PRODUCT = 1e100  # Ratios are multiplied to save logarithms, until they could overflow.


@inline
def _place(target: Collapsed) -> None:
    """Set the sigmas, the hidden weights and Λ from the coordinates."""
    model, position, work = target.model, target.dynamics.position, target.work
    for k in span(target.network.output.weights, target.dynamics.size, TILE):
        put_short(target.sigma_ratios, k, exp(short(position, k)))
    for sigma in span(0, model.hierarchy.count, 1):
        coordinate = target.coordinate[sigma]
        model.sigmas[sigma] = centre_of(model, sigma) * (1.0 if coordinate == NONE else target.sigma_ratios[coordinate])
    for k in span(0, target.hidden_parameters, 1):
        work.weights[model.parameters.slot[k]] = position[model.parameters.slot[k]] * width_of(model, k)
    for k in span(0, target.features, 1):
        width = width_of(model, target.hidden_parameters + k)
        target.feature_precision[k] = target.mixing[k] / (width * width)


@inline
def _build_gram(target: Collapsed) -> None:
    """Set `gram` to Λ + [Φ y]' τW [Φ y]. The outputs' deltas are left holding τW [Φ y]."""
    model, network, work = target.model, target.network, target.work
    layer, features = network.output, target.features
    forward_hidden(network, work, 0, work.vectors)
    noise = model.sigmas[target.noise]
    for vector in span(0, work.vectors, 1):
        values, case = from_row(work.values, vector * network.rows), from_row(work.cases, vector * work.case_rows)
        put(values, layer.first_row, row(case, network.inputs))  # y is the last source
        case_precision = row(case, network.inputs + 1) * (model.likelihood.power / (noise * noise))
        for k in span(0, features + 1, 1):
            weighted = row(values, layer.sources[k]) * case_precision
            put(work.deltas, vector * network.rows + layer.first_row + k, weighted)
    parts = layer.width // DOUBLE_LANES  # vectors in a row of a matrix
    for k in span(0, features + 1, 1):
        for part in span(k * parts, (k + 1) * parts, 1):
            put(target.gram, part, row(target.identity, part) * target.feature_precision[k])
    output_gradient(network, work, work.vectors)  # adds sources' × deltas to `gram`


@inline
def _sweep_features(target: Collapsed) -> None:
    """Apply the sweep operator (Goodnight 1979) to each feature. That leaves -A⁻¹, bordered by m, with Q last."""
    gram, width, features = target.gram, target.network.output.width, target.features
    parts = width // DOUBLE_LANES
    for k in span(0, features, 1):
        pivot_row, unit_row = from_row(target.pivot_rows, k * parts), from_row(target.identity, k * parts)
        for part in span(0, parts, 1):
            put(pivot_row, part, row(gram, k * parts + part))
        inverse = 1 / gram[k * width + k]
        for part in span(0, parts, 1):
            # Taking 1 from the pivot makes the same update right for column k too.
            scaled = (row(pivot_row, part) - row(unit_row, part)) * inverse
            for i in span(0, features + 1, 1):
                put(gram, i * parts + part, row(gram, i * parts + part) - scaled * pivot_row[i])
            put(gram, k * parts + part, scaled - row(unit_row, part))


@kernel
def _regress(target: Collapsed) -> float:
    """Fit the output weights at the present coordinates, and return Q."""
    _place(target)
    _build_gram(target)
    _sweep_features(target)
    return target.gram[target.features * (target.network.output.width + 1)]


@kernel
def collapsed_energy(target: Collapsed) -> float:
    """All but the standardised weights' prior."""
    model, width, features = target.model, target.network.output.width, target.features
    energy, determinant = 0.5 * _regress(target), 1.0
    for k in span(0, features, 1):  # |AΛ⁻¹| is the product of these ratios.
        ratio = target.pivot_rows[k * width + k] / target.feature_precision[k]
        if not ratio > LEAST_PIVOT_RATIO:
            return math.inf
        determinant *= ratio
        if determinant > LARGEST_PRODUCT or k == features - 1:
            energy, determinant = energy + 0.5 * math.log(determinant), 1.0
    for sigma in span(0, model.hierarchy.count, 1):
        if target.coordinate[sigma] != NONE:
            energy += sigma_penalty(target.dynamics.position[target.coordinate[sigma]], model.hierarchy.alpha[sigma])
    noise = model.sigmas[target.noise]
    return energy + model.likelihood.power * target.work.case_count * math.log(noise)


@inline
def _differentiate_hidden_weights(target: Collapsed) -> None:
    """The derivative by Φ is τW [Φ y] times `moments`, so the backward pass carries it on into `work.gradient`."""
    layer, work, features = target.network.output, target.work, target.features
    parts = layer.width // DOUBLE_LANES
    means = from_row(target.gram, features * parts)
    for part in span(0, parts, 1):
        mean = row(means, part)
        for k in span(0, features, 1):
            put(target.moments, k * parts + part, mean * means[k] - row(target.gram, k * parts + part))
        put(target.moments, features * parts + part, 0.0 - mean)
    for part in span(0, layer.weights // DOUBLE_LANES, 1):
        put(work.gradient, part, zero_row(work.gradient))
    backward_hidden(target.network, work, work.vectors)


@kernel
def _add_gradient(target: Collapsed) -> None:
    model, work, slopes, gradient = target.model, target.work, target.sigma_slopes, target.dynamics.gradient
    parameters, hierarchy, width = model.parameters, model.hierarchy, target.network.output.width
    noise_slope = model.likelihood.power * work.case_count - _regress(target)
    _differentiate_hidden_weights(target)

    for sigma in span(0, hierarchy.count + 1, 1):
        slopes[sigma] = 0.0
    for k in span(0, parameters.count, 1):
        feature = k - target.hidden_parameters
        if feature < 0:
            slot = parameters.slot[k]
            gradient[slot] = work.gradient[slot] * width_of(model, k)
            by_log_width = work.gradient[slot] * work.weights[slot]
        else:
            by_log_width = 1 - target.feature_precision[feature] * target.moments[feature * (width + 1)]
            noise_slope -= by_log_width
        slopes[parameters.sigma[k]] += by_log_width
        if parameters.adjustment[k] != hierarchy.count:
            slopes[parameters.adjustment[k]] += by_log_width
    slopes[target.noise] = noise_slope

    for back in span(0, hierarchy.count, 1):  # A sigma's coordinate moves all the sigmas below it.
        sigma = hierarchy.count - 1 - back
        if hierarchy.parent[sigma] != NONE:
            slopes[hierarchy.parent[sigma]] += slopes[sigma]
        coordinate = target.coordinate[sigma]
        if coordinate != NONE:
            prior_slope = sigma_penalty_slope(target.sigma_ratios[coordinate], hierarchy.alpha[sigma])
            gradient[coordinate] = slopes[sigma] + prior_slope


def travel_collapsed(target: Collapsed, dynamics: Dynamics, steps: int, scale: float) -> float:
    leapfrog(_add_gradient, target, dynamics, steps, scale)
    return 0.0


@inline
def _draw_mixing(target: Collapsed, square: float, tail: float) -> float:
    """A t is a Gaussian whose precision has a Gamma factor. Draw that factor, given the value."""
    return gamma(target.model.random, 0.5 + 0.5 / tail) / (0.5 * square + 0.5 / tail) if tail else 1.0


@inline
def _weigh_cases(target: Collapsed) -> None:
    """Draw the weights, and for a binary model the targets, under which the cases' noise is Gaussian."""
    model, work = target.model, target.work
    find_errors(model)
    for case in span(0, work.case_count, 1):
        # The last two rows of a vector of cases are y and W.
        at = ((case // DOUBLE_LANES + 1) * work.case_rows - 2) * DOUBLE_LANES + case % DOUBLE_LANES
        error, known = model.scratch[case], model.exact.cases[at]
        if target.case_weights == POLYA_GAMMA_WEIGHTS:
            weight = polya_gamma(model.random, error + known)
            work.cases[at] = (known - 0.5) / weight
        else:
            weight = _draw_mixing(target, error * error * model.likelihood.precision[0], model.likelihood.tail)
        work.cases[at + DOUBLE_LANES] = weight


@kernel
def enter(target: Collapsed) -> None:
    """Take the coordinates from the model's state."""
    model, position = target.model, target.dynamics.position
    for sigma in span(0, model.hierarchy.count, 1):
        if target.coordinate[sigma] != NONE:
            position[target.coordinate[sigma]] = math.log(model.sigmas[sigma] / centre_of(model, sigma))
    for k in span(0, model.parameters.count, 1):
        standard = model.exact.weights[model.parameters.slot[k]] / width_of(model, k)
        if k < target.hidden_parameters:
            position[model.parameters.slot[k]] = standard
        else:
            target.mixing[k - target.hidden_parameters] = _draw_mixing(
                target, standard * standard, model.parameters.tail[k]
            )
    if target.case_weights != EQUAL_WEIGHTS:
        _weigh_cases(target)
    target.dynamics.gradient_is_current = False


@kernel
def leave(target: Collapsed) -> float:
    """Put the coordinates back into the model, with output weights drawn exactly. Return the energy."""
    model, layer, features = target.model, target.network.output, target.features
    weights, energy = model.exact.weights, collapsed_energy(target)
    for slot in span(0, layer.weights, 1):
        weights[slot] = target.work.weights[slot]
    # Back-substitution draws each weight given the later ones. Its precision is its pivot.
    for back in span(0, features if energy < math.inf else 0, 1):
        k = features - 1 - back
        pivot = from_row(target.pivot_rows, k * layer.width // DOUBLE_LANES)
        pull = pivot[features]
        for j in span(k + 1, features, 1):
            pull -= pivot[j] * weights[layer.weights + j]
        weights[layer.weights + k] = pull / pivot[k] + normal(model.random) / math.sqrt(pivot[k])
    return energy
