"""The distribution function of a mixture of Gaussians, or of t's with even degrees of freedom, for many cases."""

import math

import numpy as np

from bnn_kernels.elementary import exp, maximum, minimum, polynomial, root
from bnn_kernels.machine.jit import inline, span
from bnn_kernels.machine.lanes import Lanes
from bnn_kernels.machine.simd import put, row, zero_row
from bnn_kernels.machine.struct import Reals
from bnn_kernels.machine.vectors import elementwise

FARTHEST = 30.0
BEND = 4.0


def _fit_mills_ratio() -> list[float]:
    """The upper tail over the density, as a polynomial in (z - BEND) / (z + BEND); its error is about 1e-14."""
    last = (FARTHEST - BEND) / (FARTHEST + BEND)
    nodes = (last - 1) / 2 + (last + 1) / 2 * np.cos(np.pi * (np.arange(200) + 0.5) / 200)
    ratios = [
        math.erfc(z / 2**0.5) * math.exp(z * z / 2) * (math.pi / 2) ** 0.5 for z in BEND * (1 + nodes) / (1 - nodes)
    ]
    return [
        float(c.real) for c in np.polynomial.Chebyshev.fit(nodes, ratios, 19).convert(kind=np.polynomial.Polynomial)
    ]


MILLS_RATIO = _fit_mills_ratio()


@elementwise
def normal_density(z: Lanes) -> Lanes:
    return exp(z * z * -0.5) * (2 * math.pi) ** -0.5


@elementwise
def normal_distribution(z: Lanes, density: Lanes) -> Lanes:
    distance = abs(z).at_most(FARTHEST)
    tail = density * polynomial((distance - BEND) / (distance + BEND), MILLS_RATIO)
    return z.if_above(0, 1 - tail, tail)


@inline
def _student(z: Reals, degrees: int) -> tuple[Reals, Reals]:
    """The probability below and the density, by the finite series in Abramowitz and Stegun, 26.7.4."""
    cosine_square = degrees / (degrees + z * z)
    cosine = root(cosine_square)
    term = summed = cosine
    for k in span(2, degrees, 2):
        term = term * cosine_square * ((k - 1) / k)
        summed += term
    scale = 0.5 / math.sqrt(degrees)
    return 0.5 + z * summed * scale, term * cosine_square * (scale * (degrees - 1))


def mixture_distribution(
    centres: Reals,
    widths: Reals,
    shares: Reals,
    degrees: int,
    draws: int,
    vectors: int,
    points: Reals,
    below: Reals,
    density: Reals,
) -> float:
    """Add each draw's share of the probability below, and the density at, each case's point.

    `centres` and `widths` are shaped (draw, case), with the cases padded to `vectors` whole vectors.
    `degrees` is 0 for Gaussians.
    """
    for draw in span(0, draws, 1):
        for vector in span(0, vectors, 1):
            inverse = 1.0 / row(widths, draw * vectors + vector)
            z = (row(points, vector) - row(centres, draw * vectors + vector)) * inverse
            if degrees:
                mass, height = _student(z, degrees)
            else:
                height = normal_density(z)
                mass = normal_distribution(z, height)
            put(below, vector, row(below, vector) + mass * shares[draw])
            put(density, vector, row(density, vector) + height * inverse * shares[draw])
    return 0.0


def bent_moments(
    centres: Reals,
    widths: Reals,
    shares: Reals,
    draws: int,
    vectors: int,
    nodes: Reals,
    weights: Reals,
    node_count: int,
    power: float,
    ends: Reals,
    moments: Reals,
) -> float:
    """Add each draw's share of the mean and the mean square of a bent target, by quadrature over the noise.

    Between `ends[0]` and `ends[1]` a value z stands for exp(z) or, with a `power` of ½, for z² / 4. Beyond them it
    goes on straight, down to 0. `moments` is shaped (2, case), and the rest as in `mixture_distribution`.
    """
    for draw in span(0, draws, 1):
        for vector in span(0, vectors, 1):
            centre, width = row(centres, draw * vectors + vector), row(widths, draw * vectors + vector)
            mean = square = zero_row(centres)
            for node in span(0, node_count, 1):
                z = centre + width * nodes[node]
                inside = minimum(maximum(z, ends[0]), ends[1])
                slope = inside * 0.5 if power else exp(inside)
                value = maximum((slope * slope if power else slope) + (z - inside) * slope, 0.0)
                mean, square = mean + value * weights[node], square + value * value * weights[node]
            put(moments, vector, row(moments, vector) + mean * shares[draw])
            put(moments, vectors + vector, row(moments, vectors + vector) + square * shares[draw])
    return 0.0
