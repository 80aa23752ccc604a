"""The records of the growth model.

A series is a run of *nodes*: ages at which it was measured, or that split a long gap, or that lie ahead. A *step*
ends at each node but the first. Eight runs go side by side along the lanes, as a *block* with a row for each node.
While the shared parts are fitted the lanes hold different series; afterwards they hold draws of one series.
"""

from bnn_kernels.machine.struct import Ints, Reals, Struct
from bnn_kernels.records import Network, Pass, Random

# The settings that are sampled, in order: of each series' own parts, of the link, and the shared parts' widths.
NOISE, WALK, JITTER, DRIFT, MEMORY, LEVEL, TILT, NOISE_POWER, FLOOR, COMPOUNDING, FIRST_WIDTH = range(11)
LOG_SIZE, SIZE, AGE = range(3)  # the network's first inputs
POOL_ROWS = 1024


class Pools(Struct):
    """Random variates to pick from, a row at a time. Each lane holds evenly spaced quantiles, shuffled."""

    random: Random
    normal: Reals
    exponential: Reals
    noise_t: Reals
    walk_t: Reals
    noise_chi_square: Reals  # with one more degree of freedom than the t
    walk_chi_square: Reals


class Terms(Struct):
    """What is fixed about the model. Sizes count in units that make a typical rate 1."""

    direction: float  # 1, or -1 if the series mostly shrink
    least_size: float  # that a forecast may have
    most_size: float
    size_origin: float  # magnitude = (size - size_origin) * size_factor
    size_factor: float
    least_magnitude: float
    input_centres: Reals
    input_factors: Reals
    input_bound: float
    knee: float
    noise_freedom: float
    walk_freedom: float
    series_freedom: float
    frailty: float
    lasting: float
    age_slowing: float
    least_noise: float
    relaxation: float
    network: Network
    features: int  # the network's rows that feed the growth rate: ones, inputs and hidden units


class Blocks(Struct):
    """Block b has rows `firsts[b]:firsts[b + 1]`, of which those before `pasts[b]` are filtered."""

    terms: Terms
    pools: Pools
    work: Pass  # the network's inputs at each row
    count: int
    firsts: Ints
    pasts: Ints
    settings: Reals  # a row for each

    # Given, for each node
    duration: Reals
    interval: Reals  # between the middles of this step and the last
    tilt: Reals  # the age, as a series' own slope sees it
    brevity: Reals  # a usual step's duration over this one's
    size: Reals  # the latest measurement
    is_measured: Reals
    known_variance: Reals  # of a mean of repeats; vast where there is no measurement
    log_start: Reals  # of the magnitude at the start of the step,
    log_end: Reals  # and at its end

    # The state of the sampler
    shared: Reals  # the shared part of the linked rate
    rate: Reals  # about which the link is linearised
    noise_weight: Reals  # factors on variances, which make their Gaussians t
    walk_weight: Reals
    noisiness: Reals  # for each block: the log of a factor on the variances of noise and walk,
    waywardness: Reals  # and on those of its own departure

    # The linearised step: the size rises by `base` + `gain` × the linked rate
    linked: Reals
    base: Reals
    gain: Reals
    walk_unit: Reals

    # What few moves change, for each node
    decay: Reals  # of the drift
    noise_growth: Reals  # the factor on the noise's variance at this size
    their_settings: Reals  # for each block: the memory and the noise's power from which those were found

    # Left by the filter, for the rows of one block
    kalman: Reals  # four rows a node
    inverse_variance: Reals
    innovation: Reals
    noise_variance: Reals
    walk_variance: Reals
    noise: Reals
    walk: Reals
    final: Reals  # the size, level, tilt and drift at the last node


class Matrix(Struct):
    """Panels of eight columns, one after another, so that a row of a panel is a row of lanes."""

    values: Reals
    height: int  # padded to whole tiles
    panels: int


class Summary(Struct):
    """All that the series say of the shared coefficients β: `root` β is `root`'s last column, give or take 1."""

    root: Matrix
    parts: list[Matrix]  # for each group of weights, the covariance that it gives `root` β at a width of 1
    constant: float  # the rest of the log likelihood
    mutable = ("constant",)


class SharedChain(Struct):
    """A chain for the shared parts: β = `centre` + `basis` × weights, each Gaussian with its group's width."""

    blocks: Blocks
    design: Reals  # for each lane of each row, its padded row of factors on β
    size: int  # of β
    basis: Matrix
    transposed_basis: Matrix
    centre: Reals
    change: Reals  # β less its centre
    groups: int  # the first has a width of 1
    group_firsts: Ints
    weight_widths: Reals

    rounds: int  # of moves for the series' own settings, in a sweep
    setting_count: int
    position: Reals  # each setting's log, or the setting itself if it is an exponent
    prior_mean: Reals
    prior_sd: Reals
    is_exponent: Ints
    stride: Reals  # 0 holds a setting of the link

    summaries: list[Summary]  # of the current link and of a proposed one
    slopes: Reals  # of the filter's four states, by β
    whitened: Matrix
    transposed_root: Matrix
    projected: Matrix
    covariance: Matrix
    weights: Matrix  # these four are one panel wide, with the mean in lane 0 and a draw in each other lane
    pull: Matrix
    targets: Matrix
    coefficients: Matrix

    proposals: int
    rejections: int
    mutable = ("proposals", "rejections")


class Futures(Struct):
    """Draws of the shared parts, a row of each for eight draws, and the questions to answer from them."""

    rows: int  # Odd rows mirror the row before them about the mean.
    settings: Reals
    setting_count: int
    areas: Reals  # under the shared function of age, up to each edge of a cell
    edges: int
    coefficients: Reals  # of the features
    maturing: Reals  # how fast growth dies away past the oldest age
    trend_factor: Reals  # on the damped trend's rises, in a draw that follows it there; otherwise 0
    warm_up: int

    keys: Ints  # for each block, which pick its random numbers
    cell: Ints  # for each node, the edge before it,
    cell_share: Reals  # and how far it is toward the next
    beyond: Reals  # how far the middle of its step is past the oldest age
    trend_rise: Reals  # in its step, by the damped trend; NaN where no draw follows that
    features: Reals
    sizes: Reals  # after an empty row, the true size at each node of one block,
    wander: Reals  # and how far a path strays within the step that ends there

    first_questions: Ints  # of each block
    node: Ints  # an answer weighs the sizes at this node and the next three,
    weights: Reals  # and a fifth weight is for the wander in the step between the middle two
    noise_key: Ints  # 0 for an answer without noise
    scatter: Reals  # the sd among repeats
    answers: Reals  # shaped (question, draw)
