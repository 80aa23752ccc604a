"""The records that describe a Markov chain to the kernels, and the codes in them."""

from bnn_kernels.machine.struct import Ints, Reals, Singles, Struct
from bnn_kernels.records import Model, OneCasePass

REPEAT, END, HEATBATH, NEGATE, HYBRID, DYNAMIC, METROPOLIS, SINGLE_METROPOLIS, GIBBS, ANNEAL = range(10)

STATISTICS = (
    "potential_energy",
    "kinetic_energy",
    "energy_change",
    "rejection_rate",
    "move",
    "step_factor",
    "decay",
    "accepted_in_a_row",  # negative just after a rejection, as minus the run that it ended
    "divergence_rate",
    "temperature_index",
    "log_weight",
    "cpu_seconds",
)
(POTENTIAL, KINETIC, CHANGE, REJECTION, MOVE, FACTOR, DECAY, STREAK, DIVERGENCES, TEMPERATURE, LOG_WEIGHT, CPU) = range(
    len(STATISTICS)
)
STATISTIC_COUNT = len(STATISTICS)


class Operation(Struct):
    kind: int
    count: int  # leapfrog steps, repetitions, or the limit on a slice's intervals
    window: int
    jump: int
    factor: float  # on the heuristic step sizes; if negative, on steps of 1
    spread: float  # fbm's stepsize-alpha, or 0
    first: int  # the range of parameters that may move
    end: int
    barker: int
    at_random: int
    backwards: int
    shrinkage: int
    threshold: float
    decay: float
    widths: int
    noise: int
    group: int
    lower_only: int
    partner: int  # where an END's REPEAT is
    remaining: int
    mutable = ("remaining",)


class Dynamics(Struct):
    """A point in phase space, with a prior of independent coordinates. A step of 0 holds a coordinate still."""

    size: int  # a multiple of DOUBLE_LANES
    position: Reals
    momentum: Reals
    step: Reals
    precision: Reals
    tails: Reals
    heavy_tailed: int
    rounded: Singles  # the position, for the approximate gradient
    gradient: Singles  # of the energy, but for the prior
    gradient_is_current: int
    saved: Reals  # four pairs of position and momentum
    stop: int  # set by another thread, to abandon the iteration
    routine: int  # the address of `leapfrog`, compiled for the target
    mutable, watched = ("gradient_is_current", "routine"), ("stop",)


class Chain(Struct):
    model: Model
    dynamics: Dynamics
    operations: list[Operation]
    operation_count: int
    heuristic: Reals
    heuristic_is_current: int
    schedule: Reals  # inverse temperatures, ending at 1
    temperatures: int
    seed: int
    number: int
    iteration: int
    statistics: Reals
    statistic_count: int
    proposals: int
    rejections: int
    divergences: int
    mutable = ("heuristic_is_current", "iteration", "proposals", "rejections", "divergences")


class Descent(Struct):
    """Gradient descent on a chain's potential energy. `dynamics.momentum` holds the last change of each weight."""

    chain: Chain
    is_online: int
    one_case: OneCasePass
    persistence: float  # the share of the last change that is repeated
    rows: int  # of float32 lanes, enough for every slot
    velocity: Singles
    steps: Singles  # `dynamics.step`, after any differential scaling
    prior_slope: Singles  # the prior's share of each update's gradient
    uneven: Ints  # of each group with differential steps: its first parameter, its sources and its targets
    uneven_count: int
    routine: int  # the address of `take_pass`
    mutable = ("routine",)


class Batch(Struct):
    """Room for saved draws, one row each, in fbm's order."""

    weights: Reals
    momenta: Reals
    sigmas: Reals
    statistics: Reals
    iterations: Ints
    count: int
    mutable = ("count",)
