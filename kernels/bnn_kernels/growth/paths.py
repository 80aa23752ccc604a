"""Whole paths of each series, one for each draw of the shared parts, and answers read off them."""

import math

from bnn_kernels.elementary import exp, log, root
from bnn_kernels.growth.link import Row, clipped, if_positive, leverage, linearise, link_of, rate_at
from bnn_kernels.growth.records import AGE, DRIFT, JITTER, LOG_SIZE, MEMORY, SIZE, WALK, Blocks, Futures, Terms
from bnn_kernels.growth.series import (
    draw_series,
    draw_weights,
    noise_growth,
    noise_variance,
    pick,
    true_size,
    update_series,
    variance_of,
)
from bnn_kernels.machine.jit import inline, kernel, span
from bnn_kernels.machine.simd import from_row, put, row, zero_row
from bnn_kernels.machine.struct import Reals
from bnn_kernels.propagation import forward_hidden
from bnn_kernels.variates import start_stream

OWN_STREAM, PATH_STREAM = 0, -1  # A question's noise takes the stream of its key, which is positive.
MOST_LASTING = 2.0  # A trend that went on for ever would turn growth into shrinking.
TURNS_A_MOVE = 3  # of a series' tangents and factors; odd, so that its two factors alternate


@inline
def _magnitude(terms: Terms, size: Row) -> Row:
    return clipped((size - terms.size_origin) * terms.size_factor, terms.least_magnitude, terms.most_size)


@kernel
def _run_network(blocks: Blocks, node: int, log_magnitude: Row) -> None:
    """Leave the step's features in the first rows of the network's values."""
    terms, case = blocks.terms, from_row(blocks.work.cases, node * blocks.work.case_rows)
    for k in span(LOG_SIZE, SIZE + 1, 1):
        value = log_magnitude if k == LOG_SIZE else exp(log_magnitude)
        standard = (value - terms.input_centres[k]) * terms.input_factors[k]
        put(case, k, clipped(standard, -terms.input_bound, terms.input_bound))
    forward_hidden(terms.network, blocks.work, node, 1)


@kernel
def _describe(blocks: Blocks, first: int, end: int, features: Reals) -> None:
    count = blocks.terms.features
    for node in span(first, end, 1):
        _run_network(blocks, node, row(blocks.log_start, node))
        for k in span(0, count, 1):
            put(features, (node - first) * count + k, row(blocks.work.values, k))


def describe_steps(blocks: Blocks, features: Reals) -> float:
    """Fill `features`, shaped (row, feature, lane), from the sizes as measured."""
    _describe(blocks, 0, blocks.firsts[blocks.count], features)
    return 0.0


@inline
def _area(futures: Futures, draws: int, node: int) -> Row:
    areas, share = from_row(futures.areas, draws * futures.edges + futures.cell[node]), futures.cell_share[node]
    return row(areas, 0) * (1 - share) + row(areas, 1) * share


@kernel
def _shared(blocks: Blocks, futures: Futures, draws: int, node: int, features: Reals) -> Row:
    count = blocks.terms.features
    coefficients = from_row(futures.coefficients, draws * count)
    even = (_area(futures, draws, node) - _area(futures, draws, node - 1)) / row(blocks.duration, node)
    odd = zero_row(features)
    for k in span(0, count, 1):
        even, odd = odd, even + row(coefficients, k) * row(features, k)
    return even + odd


@kernel
def _condition(blocks: Blocks, futures: Futures, block: int, draws: int) -> None:
    """Take up one row of draws of the shared parts."""
    for k in span(0, futures.setting_count, 1):
        put(blocks.settings, k, row(futures.settings, draws * futures.setting_count + k))
    first = blocks.firsts[block]
    for node in span(first + 1, blocks.pasts[block], 1):
        features = from_row(futures.features, (node - first) * blocks.terms.features)
        put(blocks.shared, node, _shared(blocks, futures, draws, node, features))


@inline
def _keep(blocks: Blocks, futures: Futures, at: int, size: Row, walk: Row, jitter: Row, sign: float) -> None:
    rise = size - row(futures.sizes, at)
    put(futures.sizes, at + 1, size)
    put(futures.wander, at + 1, sign * root(walk + jitter * rise * rise) * pick(blocks, blocks.pools.normal))


@kernel
def _recall(blocks: Blocks, futures: Futures, block: int, sign: float) -> None:
    """After `smooth`, fill `sizes` and `wander` up to the last measurement, from the first node that is needed."""
    first, needed = blocks.firsts[block], futures.node[futures.first_questions[block]]
    walk = variance_of(blocks, WALK, exp(row(blocks.noisiness, block)))
    jitter = variance_of(blocks, JITTER, exp(row(blocks.waywardness, block)))
    for node in span(min(first + max(needed - 1, 0), blocks.pasts[block] - 1), blocks.pasts[block], 1):
        size, unit = true_size(blocks, block, node), row(blocks.walk_unit, node)
        _keep(blocks, futures, node - first, size, walk * unit, jitter * row(blocks.brevity, node), sign)


@kernel
def _grow(blocks: Blocks, futures: Futures, block: int, draws: int, sign: float) -> None:
    """Simulate the rest, from the filter's final state. `spell` is the part of the drift that is yet to come."""
    terms, pools, link = blocks.terms, blocks.pools, link_of(blocks)
    noisiness, waywardness = exp(row(blocks.noisiness, block)), exp(row(blocks.waywardness, block))
    size, level, tilt, drift = row(blocks.final, 0), row(blocks.final, 1), row(blocks.final, 2), row(blocks.final, 3)
    maturing, spell = row(futures.maturing, draws), zero_row(blocks.final)
    frailty = 1.0 + terms.frailty * pick(blocks, pools.exponential)
    slope = row(futures.coefficients, draws * terms.features + 1 + AGE)
    lasting = terms.lasting * if_positive(slope, 0.0, slope)
    for node in span(blocks.pasts[block], blocks.firsts[block + 1], 1):
        duration, beyond = row(blocks.duration, node), futures.beyond[node]
        faded = beyond - beyond / (1.0 + terms.age_slowing * beyond * maturing)
        age, log_magnitude = row(blocks.tilt, node) - faded, log(_magnitude(terms, size))
        put(blocks.work.cases, node * blocks.work.case_rows + AGE, age)
        _run_network(blocks, node, log_magnitude)
        shared = _shared(blocks, futures, draws, node, blocks.work.values) + clipped(
            lasting * faded, -MOST_LASTING, 0.0
        )

        decay = exp(0.0 - row(blocks.interval, node) / row(blocks.settings, MEMORY))
        fresh = variance_of(blocks, DRIFT, waywardness) * (1.0 - decay * decay)
        jitter = variance_of(blocks, JITTER, waywardness) * row(blocks.brevity, node)
        drift, spell = drift * decay, spell * decay + sign * root(fresh) * pick(blocks, pools.normal)
        own = level + tilt * age + drift + spell * if_positive(spell, 1.0, frailty)
        own += sign * root(jitter) * pick(blocks, pools.normal)

        lever = leverage(blocks, log_magnitude)
        walk = variance_of(blocks, WALK, noisiness) * duration * lever * lever
        rise, factor = (
            duration * lever * rate_at(shared + own, link) * exp(-beyond * maturing),
            row(futures.trend_factor, draws),
        )
        if not math.isnan(futures.trend_rise[node]):
            rise = if_positive(
                factor, futures.trend_rise[node] * factor * if_positive(spell, 1.0 + spell, exp(spell)), rise
            )
        size += rise
        size = clipped(size + sign * root(walk) * pick(blocks, pools.walk_t), terms.least_size, terms.most_size)
        _keep(blocks, futures, node - blocks.firsts[block], size, walk, jitter, sign)


@kernel
def _answer(blocks: Blocks, futures: Futures, block: int, draws: int, sign: float) -> None:
    terms, pools, noisiness = blocks.terms, blocks.pools, exp(row(blocks.noisiness, block))
    for question in span(futures.first_questions[block], futures.first_questions[block + 1], 1):
        node, weights = futures.node[question], 5 * question
        found = row(futures.wander, node + 2) * futures.weights[weights + 4]
        for k in span(0, 4, 1):
            found += row(futures.sizes, node + k) * futures.weights[weights + k]
        if futures.noise_key[question]:
            start_stream(pools.random, futures.keys[block], futures.noise_key[question], draws >> 1)
            growth = noise_growth(blocks, log(_magnitude(terms, found)))
            noise = root(noise_variance(blocks, noisiness) * growth) * pick(blocks, pools.noise_t)
            found += sign * (noise + futures.scatter[question] * pick(blocks, pools.normal))
        put(futures.answers, question * futures.rows + draws, found)


def draw_paths(blocks: Blocks, futures: Futures) -> float:
    """Each lane is a chain for the series' own weights and factors, which steps once for each pair of draws."""
    random = blocks.pools.random
    for block in span(0, blocks.count, 1):
        _describe(blocks, blocks.firsts[block], blocks.pasts[block], futures.features)
        for turn in span(-futures.warm_up, futures.rows >> 1, 1):
            pair = turn + (futures.rows >> 1 if turn < 0 else 0)
            _condition(blocks, futures, block, 2 * pair)
            start_stream(random, futures.keys[block], OWN_STREAM, turn)
            if turn < 0 or turn % TURNS_A_MOVE == 0:
                update_series(blocks, block, turn, 1.0 if 2 * turn < -futures.warm_up else blocks.terms.relaxation)
            linearise(blocks, block)
            for mirror in span(0, 2 if turn >= 0 else 1, 1):
                draws, sign = 2 * pair + mirror, 1.0 - 2.0 * mirror
                if mirror:
                    _condition(blocks, futures, block, draws)
                start_stream(random, futures.keys[block], PATH_STREAM, turn)
                draw_series(blocks, block, sign)
                if turn >= 0:
                    _recall(blocks, futures, block, sign)
                    start_stream(random, ~futures.keys[block], PATH_STREAM, turn)
                    _grow(blocks, futures, block, draws, sign)
                    _answer(blocks, futures, block, draws, sign)
            start_stream(random, ~futures.keys[block], OWN_STREAM, turn)
            draw_weights(blocks, block)
    return 0.0
