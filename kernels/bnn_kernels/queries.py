"""Entry points that answer questions about given networks. Weights and sigmas are in fbm's order."""

from bnn_kernels.likelihood import add_gradient, block_loss, tempered_loss
from bnn_kernels.machine.jit import kernel, span
from bnn_kernels.machine.simd import put, put_short, row, short
from bnn_kernels.machine.struct import Ints, Reals
from bnn_kernels.machine.vectors import TILE
from bnn_kernels.prior import draw_sigmas, draw_weights, penalty, penalty_slope, refresh_precisions
from bnn_kernels.records import ONES, Model
from bnn_kernels.stepsizes import heuristic_steps
from bnn_kernels.variates import start_stream


@kernel
def move_to(model: Model, weights: Reals, sigmas: Reals, draw: int) -> None:
    parameters, count = model.parameters, model.hierarchy.count
    for k in span(0, parameters.count, 1):
        model.exact.weights[parameters.slot[k]] = weights[draw * parameters.count + k]
    for k in span(0, count, 1):
        model.sigmas[k] = sigmas[draw * count + k]
    refresh_precisions(model)


def evaluate(
    model: Model, weights: Reals, sigmas: Reals, draws: int, rows: Ints, row_count: int, values: Reals
) -> float:
    """Fill `values`, shaped (row, draw, padded case), with some units' values. Row ONES gives each case's loss."""
    network, work = model.network, model.exact
    for draw in span(0, draws, 1):
        move_to(model, weights, sigmas, draw)
        for first in span(0, work.vectors, work.block):
            count = min(work.block, work.vectors - first)
            block_loss(model, first, count)
            for k in span(0, row_count, 1):
                source = work.deltas if rows[k] == ONES else work.values
                for vector in span(0, count, 1):
                    put(
                        values,
                        (k * draws + draw) * work.vectors + first + vector,
                        row(source, vector * network.rows + rows[k]),
                    )
    return 0.0


def differentiate(model: Model, weights: Reals, sigmas: Reals, prior_power: float, gradient: Reals) -> float:
    """Return the exact potential energy, with its prior part times `prior_power`, and fill in its gradient."""
    parameters, work = model.parameters, model.exact
    move_to(model, weights, sigmas, 0)
    for slot in span(0, model.network.slots, 1):
        work.gradient[slot] = 0.0
    add_gradient(model.network, model.likelihood, work)
    prior = 0.0
    for slot in span(0, model.network.slots, TILE):
        slope = penalty_slope(short(work.weights, slot), short(model.precision, slot), short(model.tails, slot))
        put_short(work.gradient, slot, short(work.gradient, slot) + slope * prior_power)
    for k in span(0, parameters.count, 1):
        gradient[k] = work.gradient[parameters.slot[k]]
        prior += penalty(model.precision[parameters.slot[k]] * weights[k] * weights[k], parameters.tail[k])
    return tempered_loss(model) + prior_power * prior


def choose_steps(model: Model, weights: Reals, sigmas: Reals, steps: Reals) -> float:
    """Fill `steps`, by slot, with the heuristic step sizes."""
    move_to(model, weights, sigmas, 0)
    heuristic_steps(model, steps)
    return 0.0


def generate(model: Model, seed: int, index: int, with_sigmas: int) -> float:
    """Move the model to a draw from the prior: of everything, or of the weights given its sigmas."""
    start_stream(model.random, seed, -1, index)
    if with_sigmas:
        draw_sigmas(model)
    draw_weights(model)
    return 0.0
