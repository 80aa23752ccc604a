"""Setting up a model whose output weights are integrated out."""

import numpy as np

from bnn_cli.inference.model.passes import new_pass
from bnn_cli.inference.model.posterior import Posterior
from bnn_cli.inference.model.strips import no_strips
from bnn_cli.inference.model.wiring import output_layer, padded, wire
from bnn_cli.inference.samplers.chain import own_dynamics
from bnn_kernels.automatic.records import Collapsed
from bnn_kernels.machine.struct import aligned_zeros
from bnn_kernels.records import NONE, Pass

MOST_FEATURES = 26  # A gradient costs features² a case. This is 24 units and a bias, with one to spare.
MOST_CASES = 2000  # All are worked on as one block, which should stay in the processor's caches.
WIDEST_PRIOR = 1e5  # A wider one's precision is lost in rounding beside the data's, and leaves A singular.


def suits_collapse(posterior: Posterior) -> bool:
    """Possible for one real or binary output whose weights are Gaussian or t, and cheaper while they are few."""
    problem, network = posterior.problem, posterior.record.network
    if not problem.model or problem.likelihood.case_weights is None or network.output.units > 1 or network.has_offsets:
        return False
    into_output = [group for group in problem.network.groups if group.target == problem.network.output_layer]
    if any(group.configuration for group in into_output) or any(
        group.prior.laplace or (group.kind == "weights" and group.prior.width > WIDEST_PRIOR) for group in into_output
    ):
        return False
    return 0 < network.output.source_count <= MOST_FEATURES and 0 < posterior.case_count <= MOST_CASES


def collapse(posterior: Posterior) -> Collapsed:
    problem, model = posterior.problem, posterior.record
    network = wire(problem.network, problem.model, posterior.layout).network
    real, features = network.output, network.output.source_count
    layer = network.output = output_layer(features + 1, [*real.sources[:features], real.first_row], real.weights)
    layer.first_row = real.first_row
    if problem.network.configurations:
        layer.incoming = no_strips(layer)
    for link in (link for hidden in network.hidden for link in hidden.links if link.first_row == real.first_row):
        link.targets, link.target_stride = layer.units, layer.width
    network.rows, network.slots = (layer.first_row + layer.units) | 1, layer.weights + layer.units * layer.width

    free = np.flatnonzero(model.hierarchy.alpha)
    coordinate = np.full(model.hierarchy.count, NONE)
    coordinate[free] = layer.weights + np.arange(len(free))
    size = layer.weights + padded(len(free))
    sigma_ratios = aligned_zeros(size, np.float64)
    identity, pivot_rows = (aligned_zeros(layer.units * layer.width, np.float64) for _ in range(2))
    identity[:] = np.eye(layer.units, layer.width).ravel()
    work = new_pass(Pass, network, problem.likelihood, problem.rows(), in_one_block=True)
    return Collapsed(
        model=model,
        dynamics=own_dynamics(np.ones(layer.weights), model.tails[: layer.weights], size),
        network=network,
        work=work,
        case_weights=problem.likelihood.case_weights,
        hidden_parameters=model.parameters.count - features,
        features=features,
        noise=model.hierarchy.count - (posterior.layout.common_noise is not None),
        coordinate=coordinate,
        sigma_ratios=sigma_ratios,
        sigma_slopes=np.zeros(model.hierarchy.count + 1),
        feature_precision=np.zeros(features + 1),
        mixing=np.ones(features),
        gram=work.gradient[layer.weights :],
        pivot_rows=pivot_rows,
        moments=work.weights[layer.weights :],
        identity=identity,
    )
