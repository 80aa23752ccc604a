"""How much sampling a problem gets before its first check, in seconds estimated from a count of operations.

A network is wide only where the data are precise and plentiful. Its posterior then has many modes, between which a
chain seldom moves, so it gets more work, and more chains.
"""

from typing import NamedTuple

import numpy as np

from bnn_cli.specs.layout import Layout
from bnn_cli.specs.network import NetSpec

# A rough model of a gradient's cost, in vector operations. It only sets budgets, so that they need no clock.
SECONDS_AN_OPERATION = 2e-10
FIXED_OPERATIONS, OPERATIONS_A_WEIGHT, OPERATIONS_A_UNIT = 200, 3, 15  # a weight: forward, back, and its derivative
STRETCH_OPERATIONS = 25  # for each weight, where the widths move too
CASES_A_VECTOR = 16

USUAL_UNITS, MOST_WIDENING = 24, 2
GRADIENTS, LINEAR_GRADIENTS = 400_000, 60_000  # over all chains. With no hidden layer there is one mode, soon found.
GRADIENTS_A_CASE = 6000  # A very small table needs fewer.
LEAST_SECONDS, MOST_SECONDS = 0.2, 6.0
GRADIENTS_GROWTH, WIDE_TIME = 3, 3  # Past the usual width: a power of it, and a factor on the most seconds.
FEWEST_CHAINS, USUAL_CHAINS, MOST_CHAINS = 4, 8, 32
# At the usual width, the modes that eight chains happen to find can decide the answer, however long they run.
MORE_CHAINS_WORK = 1.5
UNIT_CASES_A_CHAIN, LEAST_GRADIENTS_A_CHAIN = 1250, 20_000
COSTLY_GRADIENT_SECONDS, COSTLY_WEIGHTS = 4e-4, 50_000  # Past either, every chain's warm-up or memory tells.


class Effort(NamedTuple):
    seconds: float
    chains: int


def gradient_operations(vectors: float, weights: int, units: int) -> float:
    return FIXED_OPERATIONS + vectors * (OPERATIONS_A_WEIGHT * weights + OPERATIONS_A_UNIT * units)


def suited_effort(network: NetSpec, cases: int) -> Effort:
    weights, units = Layout(network, None).weight_count, sum(network.hidden)
    operations = gradient_operations(cases / CASES_A_VECTOR, weights, network.inputs + units)
    cost = SECONDS_AN_OPERATION * (operations + STRETCH_OPERATIONS * weights)
    widening = float(np.clip(units / USUAL_UNITS, 1, MOST_WIDENING))
    gradients = min(GRADIENTS, GRADIENTS_A_CASE * cases) * widening**GRADIENTS_GROWTH if units else LINEAR_GRADIENTS
    seconds = min(max(gradients * cost, LEAST_SECONDS), MOST_SECONDS * (WIDE_TIME if widening > 1 else 1))
    if cost > COSTLY_GRADIENT_SECONDS or weights > COSTLY_WEIGHTS:
        return Effort(seconds, FEWEST_CHAINS)
    if units == USUAL_UNITS:
        return Effort(MORE_CHAINS_WORK * seconds, 2 * USUAL_CHAINS)
    wanted = min(cases * units / UNIT_CASES_A_CHAIN, seconds / cost / LEAST_GRADIENTS_A_CHAIN) if widening > 1 else 0
    return Effort(seconds, min(MOST_CHAINS, USUAL_CHAINS * max(1, round(wanted / USUAL_CHAINS))))
