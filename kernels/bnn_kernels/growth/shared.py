"""The shared coefficients β, with every series' own parts integrated out.

The filter whitens the design, and Cholesky reduces it to r = R β + standard noise. With β = centre + Φ D w for standard
weights w and widths D, r has covariance M = I + R Φ D² Φ' R', which is a sum over the groups of weights.
"""

import math

from bnn_kernels.growth.link import linearise
from bnn_kernels.growth.matrices import add_product, clear, factorise, place, solve, transpose
from bnn_kernels.growth.records import FIRST_WIDTH, SharedChain, Summary
from bnn_kernels.growth.series import pick, run_filter
from bnn_kernels.machine.jit import inline, kernel, span
from bnn_kernels.machine.simd import from_row, put, row, zero_row
from bnn_kernels.machine.sums import total
from bnn_kernels.records import DOUBLE_LANES


@kernel
def _whiten(sampler: SharedChain, block: int, lane: int, summary: Summary, filled: int) -> int:
    """Add a row to `whitened` for each of a series' innovations: its slope by β, then its value, over its sd."""
    blocks, whitened, panels = sampler.blocks, sampler.whitened, sampler.whitened.panels
    first, slopes = blocks.firsts[block], sampler.slopes
    for k in span(0, 4 * panels, 1):
        put(slopes, k, zero_row(slopes))
    for node in span(first + 1, blocks.pasts[block], 1):
        cell, at = node * DOUBLE_LANES + lane, (node - first) * DOUBLE_LANES + lane
        gain, age, decay = blocks.gain[cell], blocks.tilt[cell], blocks.decay[cell]
        kalman = from_row(blocks.kalman, 4 * (node - first))
        to_size, to_level = kalman[lane], kalman[DOUBLE_LANES + lane]
        to_tilt, to_drift = kalman[2 * DOUBLE_LANES + lane], kalman[3 * DOUBLE_LANES + lane]
        factor = math.sqrt(blocks.inverse_variance[at])
        for panel in span(0, panels, 1):
            level, tilt, drift = row(slopes, 4 * panel + 1), row(slopes, 4 * panel + 2), row(slopes, 4 * panel + 3)
            drift = drift * decay
            size = row(slopes, 4 * panel) + gain * (
                row(sampler.design, cell * panels + panel) + level + age * tilt + drift
            )
            put(whitened.values, panel * whitened.height + filled, size * factor)
            put(slopes, 4 * panel, size - size * to_size)
            put(slopes, 4 * panel + 1, level - size * to_level)
            put(slopes, 4 * panel + 2, tilt - size * to_tilt)
            put(slopes, 4 * panel + 3, drift - size * to_drift)
        if blocks.is_measured[cell]:
            whitened.values[place(whitened, filled, sampler.size)] = blocks.innovation[at] * factor
            filled += 1
        if filled == whitened.height:
            add_product(summary.root, whitened, whitened, 0, filled, True)
            filled = 0
    return filled


@kernel
def summarise(sampler: SharedChain, summary: Summary) -> None:
    blocks, root, size = sampler.blocks, summary.root, sampler.size
    clear(root)
    likelihood, filled = 0.0, 0
    for block in span(0, blocks.count, 1):
        linearise(blocks, block)
        likelihood += total(run_filter(blocks, block, 0.0))
        for lane in span(0, DOUBLE_LANES, 1):
            if blocks.is_measured[blocks.firsts[block] * DOUBLE_LANES + lane]:
                filled = _whiten(sampler, block, lane, summary, filled)
    add_product(root, sampler.whitened, sampler.whitened, 0, filled, True)
    factorise(root, size)
    for i in span(0, size, 1):
        # The innovations were taken at the current β, where they are small and lose no digits.
        likelihood += 0.5 * root.values[place(root, i, size)] ** 2
        moved = zero_row(root.values)
        for panel in span(0, root.panels, 1):
            moved += row(root.values, panel * root.height + i) * row(sampler.change, panel)
        root.values[place(root, i, size)] += total(moved)
    summary.constant = likelihood

    transpose(sampler.transposed_root, root, size)
    projected = sampler.projected
    clear(projected)
    add_product(projected, sampler.basis, sampler.transposed_root, 0, size, False)
    for group in span(0, sampler.groups, 1):
        clear(summary.parts[group])
        add_product(
            summary.parts[group],
            projected,
            projected,
            sampler.group_firsts[group],
            sampler.group_firsts[group + 1],
            True,
        )


@inline
def _width(sampler: SharedChain, group: int) -> float:
    return math.exp(sampler.position[FIRST_WIDTH + group - 1]) if group else 1.0


@kernel
def evidence(sampler: SharedChain, summary: Summary) -> float:
    """The log likelihood of the settings, with β integrated out too. It leaves M's factor in `covariance`."""
    covariance, size = sampler.covariance, sampler.size
    clear(covariance)
    for group in span(0, sampler.groups, 1):
        variance, part = _width(sampler, group) ** 2, summary.parts[group].values
        for panel in span(0, covariance.panels, 1):
            for k in span(panel * covariance.height, panel * covariance.height + (panel + 1) * DOUBLE_LANES, 1):
                put(covariance.values, k, row(covariance.values, k) + row(part, k) * variance)
    for i in span(0, size, 1):
        covariance.values[place(covariance, i, i)] += 1.0
        covariance.values[place(covariance, i, size)] = summary.root.values[place(summary.root, i, size)]
    found = summary.constant - factorise(covariance, size)
    for i in span(0, size, 1):
        found -= 0.5 * covariance.values[place(covariance, i, size)] ** 2
    return found


@kernel
def draw_shared(sampler: SharedChain, summary: Summary) -> None:
    """Draw D w from the prior, and correct it by Matheron's rule: add D² Φ' R' M⁻¹ (r - R Φ D w - noise)."""
    blocks, size, count = sampler.blocks, sampler.size, sampler.group_firsts[sampler.groups]
    weights, targets, coefficients, pull = sampler.weights, sampler.targets, sampler.coefficients, sampler.pull
    if not evidence(sampler, summary) > -math.inf:
        return
    for group in span(0, sampler.groups, 1):
        width = _width(sampler, group)
        for k in span(sampler.group_firsts[group], sampler.group_firsts[group + 1], 1):
            sampler.weight_widths[k] = width
            put(weights.values, k, pick(blocks, blocks.pools.normal) * width)
            weights.values[k * DOUBLE_LANES] = 0.0
    clear(coefficients)
    add_product(coefficients, sampler.transposed_basis, weights, 0, count, False)
    for i in span(0, size, 1):
        put(targets.values, i, pick(blocks, blocks.pools.normal))
        targets.values[i * DOUBLE_LANES] = 0.0
    transpose(sampler.transposed_root, summary.root, size)
    add_product(targets, sampler.transposed_root, coefficients, 0, size, False)
    for i in span(0, size, 1):
        put(targets.values, i, summary.root.values[place(summary.root, i, size)] - row(targets.values, i))
    solve(sampler.covariance, targets, size)
    clear(coefficients)
    add_product(coefficients, summary.root, targets, 0, size, False)
    clear(pull)
    add_product(pull, sampler.basis, coefficients, 0, size, False)
    for k in span(0, count, 1):
        put(weights.values, k, row(weights.values, k) + row(pull.values, k) * sampler.weight_widths[k] ** 2)
    clear(coefficients)
    add_product(coefficients, sampler.transposed_basis, weights, 0, count, False)


@kernel
def adopt(sampler: SharedChain, lane: int) -> None:
    """Make one lane of `coefficients` the current β."""
    blocks, panels = sampler.blocks, sampler.whitened.panels
    for i in span(0, sampler.size, 1):
        sampler.change[i] = sampler.coefficients.values[i * DOUBLE_LANES + lane]
    for cell in span(0, blocks.firsts[blocks.count] * DOUBLE_LANES, 1):
        summed = zero_row(sampler.change)
        for panel in span(0, panels, 1):
            summed += row(sampler.design, cell * panels + panel) * (
                row(sampler.centre, panel) + row(sampler.change, panel)
            )
        blocks.shared[cell] = total(summed)
