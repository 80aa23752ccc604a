"""One sweep of the chain for the shared parts."""

import math

from bnn_kernels.growth.link import linearise
from bnn_kernels.growth.records import FIRST_WIDTH, FLOOR, MEMORY, SharedChain, Summary
from bnn_kernels.growth.series import draw_series, draw_weights, run_filter, update_series
from bnn_kernels.growth.shared import adopt, draw_shared, evidence, summarise
from bnn_kernels.machine.jit import kernel, span
from bnn_kernels.machine.simd import put, row, zero_row
from bnn_kernels.machine.struct import Reals
from bnn_kernels.machine.sums import total
from bnn_kernels.variates import normal, uniform

BEST_ACCEPTANCE = 0.44  # for a random walk in one dimension (Gelman, Roberts and Gilks 1996)
FURTHEST = 8.0  # prior sds. Data with no noise would drive a scale on toward zero for ever.


@kernel
def _set(sampler: SharedChain, setting: int, position: float) -> None:
    sampler.position[setting] = position
    value = min(max(position, 0.0), 1.0) if sampler.is_exponent[setting] else math.exp(position)
    put(sampler.blocks.settings, setting, zero_row(sampler.position) + value)


@kernel
def _likelihood(sampler: SharedChain, setting: int, summary: Summary) -> float:
    """With as much integrated out as is cheap for this setting: β is held for the series' own."""
    if setting >= FLOOR:
        if setting < FIRST_WIDTH:
            summarise(sampler, summary)
        return evidence(sampler, summary)
    found = 0.0
    for block in span(0, sampler.blocks.count, 1):
        found += total(run_filter(sampler.blocks, block, 0.0))
    return found


@kernel
def _metropolis(sampler: SharedChain, setting: int, summary: Summary, likelihood: float, tuning: float) -> float:
    """The log likelihood after one step, which is `likelihood` itself if the proposal was refused."""
    random, now = sampler.blocks.pools.random, sampler.position[setting]
    # A scale is sharply known where it matters and vague where it does not, so strides vary widely.
    proposed = now + sampler.stride[setting] * normal(random) * math.exp(normal(random))
    before = (now - sampler.prior_mean[setting]) / sampler.prior_sd[setting]
    after = (proposed - sampler.prior_mean[setting]) / sampler.prior_sd[setting]
    _set(sampler, setting, proposed)
    found = _likelihood(sampler, setting, summary) if abs(after) < FURTHEST else -math.inf
    is_accepted = math.log(uniform(random)) < found - likelihood + 0.5 * (before * before - after * after)
    sampler.stride[setting] *= math.exp(tuning * (is_accepted - BEST_ACCEPTANCE))
    sampler.proposals, sampler.rejections = sampler.proposals + 1, sampler.rejections + (not is_accepted)
    if is_accepted:
        return found
    _set(sampler, setting, now)
    return likelihood


@kernel
def _sweep(sampler: SharedChain, turn: int, tuning: float, share: float) -> None:
    blocks, summary, link = sampler.blocks, sampler.summaries[0], FLOOR + (turn >> 1 & 1)
    likelihood = _likelihood(sampler, FLOOR, summary)
    if turn & 1 and sampler.stride[link]:  # A move of the link costs as much as all the widths', so they take turns.
        found = _metropolis(sampler, link, sampler.summaries[1], likelihood, tuning)
        summary = summary if found == likelihood else sampler.summaries[1]
    else:
        for setting in span(FIRST_WIDTH, sampler.setting_count, 1):
            likelihood = _metropolis(sampler, setting, summary, likelihood, tuning)
    draw_shared(sampler, summary)

    adopt(sampler, 1)
    for block in span(0, blocks.count, 1):
        update_series(blocks, block, turn, share)
        linearise(blocks, block)
    for later in span(0, sampler.rounds, 1):
        likelihood = _likelihood(sampler, 0, summary)
        for setting in span(0, MEMORY if later else FLOOR, 1):  # The first few trade off, and mix slowly.
            likelihood = _metropolis(sampler, setting, summary, likelihood, tuning)
        for block in span(0, blocks.count, 1):
            draw_series(blocks, block, 1.0)
            draw_weights(blocks, block)


def sweep_growth(
    sampler: SharedChain, first: int, count: int, thinning: int, tuning: float, share: float, kept: Reals
) -> float:
    """Run sweeps numbered from `first`, and keep `count` of them: a row for each setting, then one for each weight."""
    for setting in span(0, sampler.setting_count, 1):
        _set(sampler, setting, sampler.position[setting])
    adopt(sampler, 1)
    weights = sampler.group_firsts[sampler.groups]
    for turn in span(0, count, 1):
        start = turn * (sampler.setting_count + weights)
        for step in span(0, thinning, 1):
            _sweep(sampler, first + turn * thinning + step, tuning, share)
        for k in span(0, sampler.setting_count, 1):
            put(kept, start + k, row(sampler.blocks.settings, k))
        for k in span(0, weights, 1):
            put(kept, start + sampler.setting_count + k, row(sampler.weights.values, k))
    return 0.0
