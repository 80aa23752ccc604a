"""Each series' own parts, given the shared ones: a Kalman filter on its size, level, tilt and drift.

linked rate = shared + level + tilt × age + drift + jitter
size        = the last size + base + gain × linked rate + walk
measurement = size + noise
"""

from bnn_kernels.elementary import exp, log, root
from bnn_kernels.growth.link import Row, clipped, if_positive, leverage, linearise, link_of, rate_at
from bnn_kernels.growth.records import (
    DRIFT,
    JITTER,
    LEVEL,
    MEMORY,
    NOISE,
    NOISE_POWER,
    POOL_ROWS,
    TILT,
    WALK,
    Blocks,
)
from bnn_kernels.machine.jit import inline, kernel, span
from bnn_kernels.machine.simd import put, row, zero_row
from bnn_kernels.machine.struct import Reals
from bnn_kernels.machine.sums import total
from bnn_kernels.variates import below

LONGEST_MOVE = 1.0  # of a tangent's point on the linked scale, over which an exponential changes threefold
FACTOR_STRIDE = 0.6  # about twice the posterior sd of a log variance
NODES_A_LOGARITHM = 4  # The product of so few precisions cannot overflow.


@inline
def pick(blocks: Blocks, pool: Reals) -> Row:
    return row(pool, below(blocks.pools.random, POOL_ROWS))


@inline
def variance_of(blocks: Blocks, setting: int, factor: Row) -> Row:
    return row(blocks.settings, setting) * row(blocks.settings, setting) * factor


@inline
def noise_growth(blocks: Blocks, log_magnitude: Row) -> Row:
    return exp(2.0 * row(blocks.settings, NOISE_POWER) * log_magnitude)


@inline
def noise_variance(blocks: Blocks, noisiness: Row) -> Row:
    """At the typical size."""
    return variance_of(blocks, NOISE, noisiness) + blocks.terms.least_noise**2


@kernel
def _refresh_exponentials(blocks: Blocks, block: int) -> None:
    """They would take a third of the filter's time."""
    memory, power = row(blocks.settings, MEMORY), row(blocks.settings, NOISE_POWER)
    longer, steeper = memory - row(blocks.their_settings, 2 * block), power - row(blocks.their_settings, 2 * block + 1)
    if total(longer * longer + steeper * steeper):
        put(blocks.their_settings, 2 * block, memory)
        put(blocks.their_settings, 2 * block + 1, power)
        for node in span(blocks.firsts[block], blocks.pasts[block], 1):
            put(blocks.decay, node, exp(-1.0 / memory * row(blocks.interval, node)))
            put(blocks.noise_growth, node, noise_growth(blocks, row(blocks.log_end, node)))


@kernel
def run_filter(blocks: Blocks, block: int, sign: float) -> Row:
    """Each lane's log likelihood, given its first measurement, if `sign` is 0.

    With a sign of 1 or -1 every disturbance is also simulated, so that the final state is a draw from its
    posterior, and `smooth` gives a draw of the rest (Durbin and Koopman 2002).
    """
    _refresh_exponentials(blocks, block)
    first, normal, zero = blocks.firsts[block], blocks.pools.normal, zero_row(blocks.size)
    noisiness, waywardness = exp(row(blocks.noisiness, block)), exp(row(blocks.waywardness, block))
    drift_variance, precisions = variance_of(blocks, DRIFT, waywardness), zero + 1.0
    jitter_variance, walk_variance = variance_of(blocks, JITTER, waywardness), variance_of(blocks, WALK, noisiness)
    usual_noise = noise_variance(blocks, noisiness)
    # The states' covariance, with s for size, l for level, t for tilt and d for drift.
    ss = sl = st = sd = lt = ld = td = zero
    ll, tt, dd = variance_of(blocks, LEVEL, waywardness), variance_of(blocks, TILT, waywardness), drift_variance
    size = level = tilt = drift = loss = zero
    if sign:
        level, tilt = sign * root(ll) * pick(blocks, normal), sign * root(tt) * pick(blocks, normal)
        drift = sign * root(dd) * pick(blocks, normal)

    for node in span(first, blocks.pasts[block], 1):
        at, age, gain = node - first, row(blocks.tilt, node), row(blocks.gain, node)
        decay = row(blocks.decay, node)
        fresh = drift_variance * (1.0 - decay * decay)
        jitter = jitter_variance * row(blocks.brevity, node)
        walk = walk_variance * row(blocks.walk_unit, node) * row(blocks.walk_weight, node)
        noise = usual_noise * row(blocks.noise_growth, node) * row(blocks.noise_weight, node)
        error = noise + row(blocks.known_variance, node)

        drift, linked, walked, misread = drift * decay, row(blocks.shared, node), zero, zero
        if sign:
            drift += sign * root(fresh) * pick(blocks, normal)
            linked += sign * root(jitter) * pick(blocks, normal)
            walked, misread = sign * root(walk) * pick(blocks, normal), sign * root(error) * pick(blocks, normal)
        size += row(blocks.base, node) + gain * (linked + level + age * tilt + drift) + walked
        sd, ld, td, dd = sd * decay, ld * decay, td * decay, dd * decay * decay + fresh
        with_l, with_t, with_d = ll + age * lt + ld, lt + age * tt + td, ld + age * td + dd
        ss += gain * (2.0 * (sl + age * st + sd) + gain * (with_l + age * with_t + with_d + jitter)) + walk
        sl, st, sd = sl + gain * with_l, st + gain * with_t, sd + gain * with_d

        innovation = row(blocks.size, node) - misread - size
        if at:
            inverse = 1.0 / (ss + error)
            loss += row(blocks.is_measured, node) * (innovation * innovation * inverse)
            precisions = precisions * if_positive(row(blocks.is_measured, node), inverse, 1.0)
            if at % NODES_A_LOGARITHM == 0:
                loss, precisions = loss - log(precisions), zero + 1.0
            to_s, to_l, to_t, to_d, kept = ss * inverse, sl * inverse, st * inverse, sd * inverse, error * inverse
            ll = ll - to_l * sl
            lt = lt - to_l * st
            ld = ld - to_l * sd
            tt = tt - to_t * st
            td = td - to_t * sd
            dd = dd - to_d * sd
            ss, sl, st, sd = ss * kept, sl * kept, st * kept, sd * kept
        else:  # Nothing is known of the size before its first measurement.
            inverse, to_s, to_l, to_t, to_d, ss = zero, zero + 1.0, zero, zero, zero, error
        size, level = size + to_s * innovation, level + to_l * innovation
        tilt, drift = tilt + to_t * innovation, drift + to_d * innovation

        put(blocks.kalman, 4 * at, to_s)
        put(blocks.kalman, 4 * at + 1, to_l)
        put(blocks.kalman, 4 * at + 2, to_t)
        put(blocks.kalman, 4 * at + 3, to_d)
        put(blocks.inverse_variance, at, inverse)
        put(blocks.innovation, at, innovation)
        put(blocks.noise_variance, at, noise)
        put(blocks.walk_variance, at, walk)
        put(blocks.noise, at, misread)
        put(blocks.walk, at, walked)
    put(blocks.final, 0, size)
    put(blocks.final, 1, level)
    put(blocks.final, 2, tilt)
    put(blocks.final, 3, drift)
    return 0.5 * (log(precisions) - loss)


@kernel
def smooth(blocks: Blocks, block: int) -> None:
    """After the filter, go back and add to `noise` and `walk` what all the measurements say of them."""
    first = blocks.firsts[block]
    # The derivatives of the later measurements' log likelihood by the four states.
    size = level = tilt = drift = zero_row(blocks.size)
    for back in span(first + 1, blocks.pasts[block] + 1, 1):
        at = blocks.pasts[block] - back
        node = first + at
        later = row(blocks.kalman, 4 * at) * size + row(blocks.kalman, 4 * at + 1) * level
        later += row(blocks.kalman, 4 * at + 2) * tilt + row(blocks.kalman, 4 * at + 3) * drift
        surprise = row(blocks.innovation, at) * row(blocks.inverse_variance, at) - later
        error = row(blocks.noise_variance, at) + row(blocks.known_variance, node)
        size += surprise
        put(blocks.noise, at, row(blocks.noise, at) + error * surprise)
        put(blocks.walk, at, row(blocks.walk, at) + row(blocks.walk_variance, at) * size)
        pull = row(blocks.gain, node) * size
        level, tilt = level + pull, tilt + pull * row(blocks.tilt, node)
        drift = (drift + pull) * row(blocks.decay, node)


@inline
def true_size(blocks: Blocks, block: int, node: int) -> Row:
    """After `smooth`."""
    return row(blocks.size, node) - row(blocks.noise, node - blocks.firsts[block])


@kernel
def move_tangents(blocks: Blocks, block: int, share: float) -> None:
    """Take a share of a Gauss-Newton step toward the most probable rates."""
    smooth(blocks, block)
    link, first = link_of(blocks), blocks.firsts[block]
    for node in span(first + 1, blocks.pasts[block], 1):
        rise = true_size(blocks, block, node) - true_size(blocks, block, node - 1) - row(blocks.walk, node - first)
        move = (rise - row(blocks.base, node)) / row(blocks.gain, node) - row(blocks.linked, node)
        linked = row(blocks.linked, node) + share * clipped(move, -LONGEST_MOVE, LONGEST_MOVE)
        put(blocks.rate, node, leverage(blocks, row(blocks.log_start, node)) * rate_at(linked, link))


@kernel
def draw_weights(blocks: Blocks, block: int) -> None:
    """After smoothing a draw, draw each variance's factor given the disturbance that it scales."""
    terms, pools, first = blocks.terms, blocks.pools, blocks.firsts[block]
    for node in span(first, blocks.pasts[block], 1):
        at = node - first
        variance, known = row(blocks.noise_variance, at), row(blocks.known_variance, node)
        share = variance / (variance + known)
        noise = share * row(blocks.noise, at) + root(share * known) * pick(blocks, pools.normal)
        square = noise * noise / variance * row(blocks.noise_weight, node)
        put(blocks.noise_weight, node, (terms.noise_freedom + square) / pick(blocks, pools.noise_chi_square))
        if at:
            walk = row(blocks.walk, at)
            square = walk * walk / row(blocks.walk_variance, at) * row(blocks.walk_weight, node)
            put(blocks.walk_weight, node, (terms.walk_freedom + square) / pick(blocks, pools.walk_chi_square))


@kernel
def _move_factor(blocks: Blocks, block: int, factors: Reals, likelihood: Row) -> None:
    """A Metropolis step in each lane for the log of a factor with an inverse chi-square prior."""
    now = row(factors, block)
    proposed = now + FACTOR_STRIDE * pick(blocks, blocks.pools.normal)
    put(factors, block, proposed)
    found = run_filter(blocks, block, 0.0)
    prior = 0.5 * blocks.terms.series_freedom * (now - proposed + exp(0.0 - now) - exp(0.0 - proposed))
    margin = found - likelihood + prior + pick(blocks, blocks.pools.exponential)
    put(factors, block, if_positive(margin, proposed, now))


@kernel
def update_series(blocks: Blocks, block: int, turn: int, share: float) -> None:
    """Move the tangents, and one of each series' two factors."""
    linearise(blocks, block)
    likelihood = run_filter(blocks, block, 0.0)
    move_tangents(blocks, block, share)
    _move_factor(blocks, block, blocks.noisiness if turn % 2 else blocks.waywardness, likelihood)


@kernel
def draw_series(blocks: Blocks, block: int, sign: float) -> None:
    run_filter(blocks, block, sign)
    smooth(blocks, block)
