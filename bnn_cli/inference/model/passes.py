"""Lays cases out for the kernels' forward and backward pass, and chooses its shape."""

from typing import TypeVar

import numpy as np

from bnn_cli.errors import DataError
from bnn_cli.inference.model.likelihood import Likelihood, Rows
from bnn_cli.inference.model.wiring import padded
from bnn_cli.specs.network import NetSpec
from bnn_kernels import records
from bnn_kernels.machine.struct import CACHE_LINE, NARROW_LINE, Narrow, aligned_zeros

# A block of cases is worked through while its values stay in the processor's caches.
FIRST_CACHE_BYTES, SECOND_CACHE_BYTES = 28 * 1024, 400 * 1024
LEAST_BLOCK, MOST_BLOCK = 8, 32
SINGLE_LANES, LEAST_TILE = 2 * records.DOUBLE_LANES, 4
MOST_NARROW_LANES = 0.75  # of those that the usual pass would compute. Each costs a third more.
SHAPES = {records.FewCasesPass: records.FEW_CASES, records.OneCasePass: records.ONE_CASE}

Work = TypeVar("Work", bound=records.Pass)


def narrow_shape(network: NetSpec, cases: int) -> Narrow | None:
    """FEW_CASES, if trajectories are faster with units along the lanes."""
    few = records.FEW_CASES
    narrow = padded(cases, few.cases) * sum(padded(units, few.units) for units in network.hidden)
    usual = padded(cases, SINGLE_LANES) * sum(padded(units, LEAST_TILE) for units in network.hidden)
    rows = sum(padded(units, few.units) + few.units for units in (network.inputs, *network.hidden, network.outputs))
    fits = rows * padded(cases, few.cases) // few.cases <= NARROW_LINE
    return few if fits and not network.configurations and 0 < narrow <= MOST_NARROW_LANES * usual else None


def new_pass(
    kind: type[Work], network: records.Network, likelihood: Likelihood, cases: Rows, in_one_block: bool = False
) -> Work:
    inputs, targets, _, weights = cases
    dtype: np.dtype = np.dtype(np.float64 if kind is records.Pass else np.float32)
    narrow = SHAPES.get(kind)
    lanes = narrow.cases if narrow else CACHE_LINE // dtype.itemsize
    work = kind(case_count=len(inputs), case_rows=network.inputs + likelihood.outputs + 1)
    work.vectors = padded(len(inputs), lanes) // lanes
    blocks = 1 if in_one_block or narrow else -(-work.vectors // _most_vectors(network))
    work.block = 1 if lanes == 1 else max(1, -(-work.vectors // max(blocks, 1)))

    def new_rows(vectors: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """The memory, and a view of it shaped (vector, row, case)."""
        if not narrow or lanes == 1:
            memory = aligned_zeros(vectors * rows * lanes, dtype.type)
            return memory, memory.reshape(vectors, rows, lanes)
        memory = aligned_zeros(lanes * NARROW_LINE, dtype.type)
        return memory, memory.reshape(lanes, -1).T[: vectors * rows].reshape(vectors, rows, lanes)

    columns = list(inputs.T)
    if targets is not None:
        columns += list(likelihood.by_output(targets.T))
    (work.cases, rows), line = new_rows(work.vectors, work.case_rows), np.zeros(work.vectors * lanes)
    for row, column in (*enumerate(columns), (-1, weights)):
        line[: len(inputs)] = column
        if dtype == np.float32 and (np.abs(line) > 1e15).any():
            raise DataError("the training cases hold values beyond 1e15, which cannot be sampled. Scale them: +@x@.")
        rows[:, row] = line.reshape(-1, lanes)

    (work.values, rows), (work.deltas, _) = (new_rows(work.block, network.rows) for _ in range(2))
    rows[:, records.ONES] = 1
    # The backward pass reads whole tiles of weights, and so a little past the last. Gradient descent writes whole
    # vectors, so there must be room even where every group is configured and no layer has a width.
    overrun = records.FEW_CASES.units * max(1, *(layer.width for layer in (*network.hidden, network.output)))
    work.weights, work.gradient = (aligned_zeros(network.slots + overrun, dtype.type) for _ in range(2))
    return work


def _most_vectors(network: records.Network) -> int:
    """In a block."""
    vector_bytes = 2 * network.rows * CACHE_LINE
    cache = FIRST_CACHE_BYTES if LEAST_BLOCK * vector_bytes <= FIRST_CACHE_BYTES else SECOND_CACHE_BYTES
    if network.variant == records.CONFIGURED:  # Each block scatters its gradient, which costs more than cache misses.
        cache = max(cache, LEAST_BLOCK * vector_bytes)
    return min(MOST_BLOCK, max(cache // vector_bytes, 1))
