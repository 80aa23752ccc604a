"""The records that describe a model to the kernels, and the codes in them.

Cases lie along the lanes of a vector. A pass keeps one row of lanes for each unit: row 0 holds ones (the
source of every bias), then come the inputs, the hidden layers and the outputs. All the weights into a
layer form one matrix over its `sources`. Weights sit in *slots*, which pad those matrices to whole tiles.
The connections that a configuration file gives lie outside the matrix, in `Strips`.
"""

from typing import Annotated

from bnn_kernels.likelihood_records import Likelihood
from bnn_kernels.machine.struct import Ints, Narrow, Reals, Singles, Struct
from bnn_kernels.machine.variant import compiling_for

PADDING = 8  # Every processor's tile divides this.
DOUBLE_LANES = 8
ONES, FIRST_INPUT = 0, 1
NONE = -1
CONFIGURED = "configured"
IS_CONFIGURED = compiling_for(CONFIGURED)

TANH, SOFTPLUS, SOFTPLUS0, IDENTITY = range(4)
LAPLACE_TAIL = -1.0  # Otherwise a tail is 1 / degrees of freedom, so 0 for a Gaussian.


class Link(Struct):
    """The way back from a later layer. The weight from unit i to target j is in slot `weights` + i·… + j·…."""

    first_row: int
    targets: int
    weights: int
    unit_stride: int
    target_stride: int


class Strips(Struct):
    """Sparse connections of a layer's units, PADDING units to a strip.

    An entry joins one row of another layer to all of a strip's units. Where there is no such connection, its slot is
    one whose weight stays 0. Neighbouring units of a convolution have much the same sources, so few slots are wasted.
    """

    first: Ints  # the range of each strip's entries
    rows: Ints
    slots: Ints  # PADDING for each entry
    offsets: Ints  # the slot of each row's offset, or NONE
    variant = CONFIGURED


class Layer(Struct):
    """A hidden layer's matrix is sources × width; the output layer's is units × width, over padded sources."""

    activation: int
    first_row: int
    units: int
    width: int
    sources: Ints
    source_count: int
    tiled: int  # the tiles of the output layer's sources cover this many; the rest go singly
    weights: int
    source_stride: int
    unit_stride: int
    links: list[Link]
    link_count: int
    offsets: int  # the slot of the first offset added to this layer's values, or NONE
    source_offsets: Ints  # the slot of each source's offset, or NONE
    first_connection: int  # the range of those into it
    end_connection: int
    incoming: Strips  # Every layer of a configured network has both.
    outgoing: Strips


class Network(Struct):
    inputs: int
    input_offsets: int
    has_offsets: int
    hidden: list[Layer]
    depth: int
    output: Layer
    rows: int
    slots: int


class Pass(Struct):
    """Cases and room to work on a block of them. Each vector of cases is its inputs, its targets and a weight."""

    case_count: int
    case_rows: int
    vectors: int
    block: int
    cases: Reals
    values: Reals
    deltas: Reals  # the derivative of the energy by each unit's summed input
    weights: Reals
    gradient: Reals
    stop: int  # set by another thread, to abandon the pass
    watched = ("stop",)


class SinglePass(Pass):
    cases: Singles  # type: ignore[assignment]
    values: Singles  # type: ignore[assignment]
    deltas: Singles  # type: ignore[assignment]
    weights: Singles  # type: ignore[assignment]
    gradient: Singles  # type: ignore[assignment]


# Two shapes with units along the lanes. A tile cannot span strips, so only the second suits a configured network.
FEW_CASES, ONE_CASE = Narrow(cases=4, units=16), Narrow(cases=1, units=PADDING)
FewCases = Annotated[Singles, FEW_CASES]
OneCase = Annotated[Singles, ONE_CASE]


class FewCasesPass(Pass):
    cases: FewCases  # type: ignore[assignment]
    values: FewCases  # type: ignore[assignment]
    deltas: FewCases  # type: ignore[assignment]
    weights: FewCases  # type: ignore[assignment]
    gradient: FewCases  # type: ignore[assignment]


class OneCasePass(Pass):
    """For online learning."""

    cases: OneCase  # type: ignore[assignment]
    values: OneCase  # type: ignore[assignment]
    deltas: OneCase  # type: ignore[assignment]
    weights: OneCase  # type: ignore[assignment]
    gradient: OneCase  # type: ignore[assignment]


class Connections(Struct):
    """One entry for each use of a parameter, layer by layer, as the step sizes see it."""

    count: int
    parameter: Ints
    source: Ints
    target: Ints
    sigma: Ints
    adjustment: Ints  # of the target, whether or not it applies to this parameter


class Parameters(Struct):
    """One entry for each weight, bias and offset, in fbm's order."""

    count: int
    slot: Ints
    sigma: Ints
    adjustment: Ints  # a sigma too; the one after the last is always 1
    tail: Reals
    two_point: Ints
    connections: Connections


class Hierarchy(Struct):
    """One entry for each sigma, parents first. An alpha of 0 ties a sigma to its parent, or to its width."""

    count: int
    parent: Ints
    width: Reals
    alpha: Reals
    group: Ints
    children: Ints  # how many free sigmas follow this one and depend on it
    first_member: Ints  # the range, in `members`, of the parameters whose spread it sets
    members: Ints
    noise: int  # the common noise sigma, followed by each output's; `count` if there is none


class Random(Struct):
    state: int
    mutable = ("state",)


class Model(Struct):
    """A posterior and a point in it: the weights are `exact.weights`."""

    network: Network
    likelihood: Likelihood
    parameters: Parameters
    hierarchy: Hierarchy
    exact: Pass
    fast: SinglePass
    few: FewCasesPass  # shares `fast`'s weights and gradient
    sigmas: Reals
    precision: Reals  # of each slot's prior
    tails: Reals  # of each slot's prior
    heavy_tailed: int
    input_power: Reals  # each input's mean square
    typical: Reals
    curvature: Reals
    scratch: Reals
    scratch_tails: Reals
    random: Random
