"""Adam (Kingma and Ba 2015) on small batches of cases, which brings a new network close to the data cheaply."""

from bnn_kernels.chain_records import Chain
from bnn_kernels.elementary import cleared, root
from bnn_kernels.gibbs import sample_noise
from bnn_kernels.likelihood import add_block_gradient
from bnn_kernels.machine.jit import span
from bnn_kernels.machine.simd import put_short, short
from bnn_kernels.machine.struct import Reals
from bnn_kernels.machine.vectors import TILE
from bnn_kernels.prior import penalty_slope, refresh_precisions
from bnn_kernels.variates import below, start_stream

PERSISTENCE = 0.9
SQUARES_REMEMBERED = 100  # updates
BATCH_VECTORS = 8


def approach(chain: Chain, squares: Reals, done: int, updates: int, rate: float) -> float:
    """Take some updates after the `done` so far, and then draw the noise. `dynamics.step` scales each weight's rate.

    Each vector of a batch is from a random place, since tables are often sorted.
    """
    model, dynamics = chain.model, chain.dynamics
    work, batch = model.fast, min(BATCH_VECTORS, model.fast.vectors)
    start_stream(model.random, chain.seed, -1 - chain.number, -1 - done)
    refresh_precisions(model)
    for update in span(done + 1, done + updates + 1, 1):
        for k in span(0, dynamics.size, TILE):
            put_short(dynamics.rounded, k, short(dynamics.position, k))
            put_short(dynamics.gradient, k, cleared(short(dynamics.position, k)))
        for vector in span(0, batch, 1):
            first = vector if batch == work.vectors else below(model.random, work.vectors)
            add_block_gradient(model.network, model.likelihood, work, first, 1)
        blend = 1 / min(update, SQUARES_REMEMBERED)
        for k in span(0, dynamics.size, TILE):
            position = short(dynamics.position, k)
            slope = penalty_slope(position, short(dynamics.precision, k), short(dynamics.tails, k))
            slope += short(dynamics.gradient, k) * (work.vectors / max(batch, 1))
            momentum = short(dynamics.momentum, k) * PERSISTENCE + slope * (1 - PERSISTENCE)
            square = short(squares, k) * (1 - blend) + slope * slope * blend
            put_short(dynamics.momentum, k, momentum)
            put_short(squares, k, square)
            put_short(dynamics.position, k, position - short(dynamics.step, k) * rate * momentum / root(square + 1e-12))
        if dynamics.stop:
            return 0.0
    sample_noise(model, False)
    return 0.0
