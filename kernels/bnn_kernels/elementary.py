"""Elementary functions of vectors, good to the last digit or two of either precision."""

import math
from collections.abc import Sequence

from bnn_kernels.machine.lanes import Lanes
from bnn_kernels.machine.vectors import elementwise

LOG_2 = math.log(2)
# A minimax ratio for tanh(x) / x in x², with relative error 1.1e-6 up to the bound, where tanh is 1 - 1.7e-6.
TANH_BOUND = 7.0
TANH_ABOVE = (6912.8463, 852.36292, 15.897440, 0.027811527)
TANH_BELOW = (6912.8463, 3156.6088, 146.44204, 1)
GAMMA_SHIFT = 8
STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)


def polynomial(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    value = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = value * x + coefficient
    return value


def _reduced(x: Lanes) -> tuple[Lanes, Lanes]:
    """A power of two and a small rest, such that exp(x) = power × exp(rest)."""
    doublings = (x * (1 / LOG_2)).rounded()
    return doublings.power_of_two(), x - doublings * LOG_2


def _log1p_to_one(x: Lanes) -> Lanes:
    """log(1 + x) for x from 0 to 1, by the series for atanh."""
    ratio = x / (x + 2)
    return ratio * polynomial(ratio * ratio, [2 / (2 * k + 1) for k in range(6 if x.is_single else 15)])


@elementwise
def exp(x: Lanes) -> Lanes:
    """Stops well short of overflow, and of the denormal numbers, which are slow."""
    bound = 30 if x.is_single else 600
    power, rest = _reduced(x.at_least(-bound).at_most(bound))
    return power * polynomial(rest, [1 / math.factorial(k) for k in range(7 if x.is_single else 13)])


@elementwise
def log(x: Lanes) -> Lanes:
    mantissa, exponent = x.split()
    return exponent * LOG_2 + _log1p_to_one(mantissa - 1) + x * 0  # The last term keeps NaN and infinity.


@elementwise
def tanh(x: Lanes) -> Lanes:
    if x.is_single:
        x = x.at_least(-TANH_BOUND).at_most(TANH_BOUND)
        square = x * x
        return x * polynomial(square, TANH_ABOVE) / polynomial(square, TANH_BELOW)
    # With Padé's exp(rest) = (even + odd) / (even - odd), one division serves both it and tanh.
    power, rest = _reduced((x + x).at_least(-40).at_most(40))
    even, odd = (
        polynomial(rest * rest, (1, 1 / 9, 1 / 1008)),
        rest * polynomial(rest * rest, (1 / 2, 1 / 72, 1 / 30240)),
    )
    return ((power - 1) * even + (power + 1) * odd) / ((power + 1) * even + (power - 1) * odd)


@elementwise
def softplus(x: Lanes) -> Lanes:
    return x.at_least(0) + _log1p_to_one(exp(0 - abs(x)))


@elementwise
def logistic(x: Lanes) -> Lanes:
    small = exp(0 - abs(x))
    return x.if_above(0, 1, small) / (1 + small)


@elementwise
def log_gamma(x: Lanes) -> Lanes:
    """For positive x. Stirling's series, after a shift that makes it good to 1e-13."""
    product, shifted = x, x + GAMMA_SHIFT
    for k in range(1, GAMMA_SHIFT):
        product = product * (x + k)
    series = polynomial(1 / (shifted * shifted), STIRLING) / shifted
    return (shifted - 0.5) * log(shifted) - shifted + 0.5 * math.log(2 * math.pi) + series - log(product)


@elementwise
def root(x: Lanes) -> Lanes:
    return x.sqrt()


@elementwise
def minimum(x: Lanes, y: Lanes) -> Lanes:
    return x.at_most(y)


@elementwise
def maximum(x: Lanes, y: Lanes) -> Lanes:
    return x.at_least(y)


@elementwise
def if_known(x: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    """`otherwise` where x is NaN."""
    return x.if_above(-math.inf, then, otherwise)


@elementwise
def cleared(x: Lanes) -> Lanes:
    """Minus zero, since only adding that changes no number, and so can be left out."""
    return x.like(-0.0)
