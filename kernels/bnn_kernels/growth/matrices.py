"""The little dense algebra that the shared parts need. A call of LAPACK would cost more than these take."""

import math

from bnn_kernels.growth.records import Matrix
from bnn_kernels.machine.jit import inline, kernel, span
from bnn_kernels.machine.simd import from_row, put, row, spread, tile, zero_row
from bnn_kernels.machine.vectors import TILE
from bnn_kernels.records import DOUBLE_LANES

LEAST_PIVOT = 1e-13  # of its diagonal entry; anything less is rounding


@inline
def place(matrix: Matrix, i: int, j: int) -> int:
    return ((j >> 3) * matrix.height + i) * DOUBLE_LANES + (j & 7)


@kernel
def clear(matrix: Matrix) -> None:
    for k in span(0, matrix.height * matrix.panels, 1):
        put(matrix.values, k, zero_row(matrix.values))


@kernel
def transpose(result: Matrix, matrix: Matrix, size: int) -> None:
    """Of an upper triangle."""
    for i in span(0, size, 1):
        for j in span(i, size, 1):
            result.values[place(result, j, i)] = matrix.values[place(matrix, i, j)]


@kernel
def add_product(result: Matrix, left: Matrix, right: Matrix, first: int, end: int, upper_only: bool) -> None:
    """Add left' × right, over their rows `first:end`."""
    for panel in span(0, result.panels, 1):
        others = from_row(right.values, panel * right.height)
        for i in span(0, (panel + 1) * DOUBLE_LANES if upper_only else result.height, TILE):
            summed, at = tile(result.values, panel * result.height + i), place(left, 0, i)
            for k in span(first, end, 1):
                summed += spread(left.values, at + k * DOUBLE_LANES, 1) * row(others, k)
            put(result.values, panel * result.height + i, summed)


@kernel
def factorise(matrix: Matrix, size: int) -> float:
    """Cholesky's upper factor of the first `size` rows, in place, and the log of its determinant.

    Later columns are solved against it on the way. A row that depends on earlier ones becomes zero.
    """
    values, height, product, log_determinant = matrix.values, matrix.height, 1.0, 0.0
    for i in span(0, size, 1):
        least, column = LEAST_PIVOT * values[place(matrix, i, i)], place(matrix, 0, i)
        for part in span((i >> 3) * height, matrix.panels * height, height):
            even, odd = row(values, part + i), zero_row(values)  # Two sums hide each other's latency.
            for k in span(1, i, 2):
                even -= row(values, part + k - 1) * values[column + (k - 1) * DOUBLE_LANES]
                odd -= row(values, part + k) * values[column + k * DOUBLE_LANES]
            if i & 1:
                even -= row(values, part + i - 1) * values[column + (i - 1) * DOUBLE_LANES]
            put(values, part + i, even + odd)
        pivot = values[place(matrix, i, i)]
        factor = 1 / math.sqrt(pivot) if pivot > least else 0.0
        for part in span((i >> 3) * height, matrix.panels * height, height):
            put(values, part + i, row(values, part + i) * factor)
        for j in span(i & ~7, i, 1):
            values[place(matrix, i, j)] = 0.0
        product *= factor
        if i & 7 == 7 or i == size - 1:
            product, log_determinant = 1.0, log_determinant - math.log(product)
    return log_determinant


@kernel
def solve(factor: Matrix, targets: Matrix, size: int) -> None:
    """Divide one panel by the matrix that was factorised, in place."""
    values = targets.values
    for i in span(0, size, 1):
        found = row(values, i) / factor.values[place(factor, i, i)]
        put(values, i, found)
        for j in span(i + 1, size, 1):
            put(values, j, row(values, j) - found * factor.values[place(factor, i, j)])
    for back in span(1, size + 1, 1):
        i = size - back
        found = row(values, i) / factor.values[place(factor, i, i)]
        put(values, i, found)
        for j in span(0, i, 1):
            put(values, j, row(values, j) - found * factor.values[place(factor, j, i)])
