"""Series as runs of nodes, laid along the lanes for the kernels."""

from functools import cache
from typing import NamedTuple

import numpy as np

from bnn_cli.growth.forecasting.histories import GRID, Histories, Queries, ordered, runs
from bnn_cli.growth.forecasting.model.frame import GrowthFrame, stretched
from bnn_cli.growth.forecasting.model.priors import PRIORS, constant
from bnn_cli.inference.model.posterior import Posterior, Problem
from bnn_cli.specs.data import Cases
from bnn_cli.specs.network_grammar import parse_network
from bnn_kernels.growth import records
from bnn_kernels.machine.struct import aligned_zeros
from bnn_kernels.records import DOUBLE_LANES as LANES
from bnn_kernels.records import Random

VAGUE = 1e4  # times a series' size: the sd of a measurement that was not made
LARGEST = 1e30  # size, so that sums of squares stay finite


class Nodes(NamedTuple):
    """Run `i` is nodes `starts[i]:starts[i + 1]`, and those from `pasts[i]` on are ahead of its measurements."""

    starts: np.ndarray
    pasts: np.ndarray
    owners: np.ndarray
    x: np.ndarray
    rows: np.ndarray  # the latest measurement at each, or the first if there is none yet
    is_measured: np.ndarray
    covariates: np.ndarray  # during the step that ends there


def nodes_of(frame: GrowthFrame, data: Histories, queries: Queries | None = None) -> Nodes:
    """The measured ages, and the usual ages that split long gaps or reach out to the queries."""
    first, last, timeline = data.x[data.first], data.x[data.last], frame.timeline
    lowest, highest = first.copy(), last.copy()
    if queries:
        np.minimum.at(lowest, queries.series, queries.x)
        np.maximum.at(highest, queries.series, queries.x)
    usual = np.concatenate(
        [1 - timeline.ahead(1 - lowest.min())[::-1], timeline.usual_ages, timeline.ahead(highest.max())]
    )
    begin = np.searchsorted(usual, lowest) - 2 * (lowest < first)
    end = np.minimum(np.searchsorted(usual, highest) + 3 * bool(queries), len(usual))
    owners, places = runs(begin, end - begin)
    measured, extra = ordered(data.owners, data.x), ordered(owners, usual[places])
    after, room = np.searchsorted(measured, extra), constant("clearance") * GRID * np.diff(usual)
    is_clear = np.append(measured, 2**62)[after] - extra > room[np.minimum(places, len(room) - 1)]
    is_clear &= extra - np.append(-(2**62), measured)[after] > room[places - 1]
    keys = np.concatenate([measured, extra[is_clear]])
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    owners = np.append(data.owners, owners[is_clear])[order]
    x = np.append(data.x, usual[places[is_clear]])[order]
    rows = np.maximum(np.searchsorted(measured, keys, "right") - 1, data.first[owners])
    covariates = data.covariates[np.minimum(np.searchsorted(measured, keys), data.last[owners])]
    if queries and covariates.size:  # A query's covariates hold in the steps that lead up to it.
        ahead = np.flatnonzero(x > last[owners])
        asked = ordered(queries.series, queries.x)
        following = np.searchsorted(asked, (keys[ahead] + keys[ahead - 1]) // 2)
        latest = np.searchsorted(queries.series, owners[ahead], "right") - 1
        covariates[ahead] = queries.covariates[np.minimum(following, latest)]
    starts = np.searchsorted(owners, np.arange(len(first) + 1))
    return Nodes(
        starts, np.searchsorted(keys, measured[data.last], "right"), owners, x, rows, order < len(measured), covariates
    )


def aligned(values: np.ndarray) -> np.ndarray:
    found = aligned_zeros(values.size, np.float64).reshape(values.shape)
    found[...] = values
    return found


def empty_rows(count: int) -> np.ndarray:
    return aligned_zeros(count * LANES, np.float64)


@cache
def _pools(seed: int) -> dict[str, np.ndarray]:
    fixed, shuffler, depth = np.random.default_rng(0), np.random.default_rng(seed), 32
    noise, walk, count = constant("noise_freedom"), constant("walk_freedom"), depth * records.POOL_ROWS
    samples = {
        "normal": fixed.normal(size=count),
        "noise_t": fixed.standard_t(noise, count),
        "walk_t": fixed.standard_t(walk, count),
        "exponential": fixed.exponential(size=count),
        "noise_chi_square": fixed.chisquare(noise + 1, count),
        "walk_chi_square": fixed.chisquare(walk + 1, count),
    }
    pools = {}
    for name, sample in samples.items():
        quantiles = np.sort(sample).reshape(-1, depth).mean(axis=1)
        quantiles = (quantiles - quantiles[::-1]) / 2 if quantiles[0] < 0 else quantiles
        pools[name] = aligned(shuffler.permuted(np.tile(quantiles[:, None], LANES), axis=0))
    return pools


def blocks_of(frame: GrowthFrame, data: Histories, nodes: Nodes, lanes: np.ndarray, seed: int) -> records.Blocks:
    """`lanes` holds the run in each lane of each block, longest first, or -1 for none."""
    lengths = np.diff(nodes.starts)
    firsts = np.append(0, np.cumsum(lengths[lanes[:, 0]]))
    block, place = runs(np.zeros(len(lanes), int), np.diff(firsts))
    is_real = (place[:, None] < lengths[lanes[block]]) & (lanes[block] >= 0)
    picks = np.minimum(nodes.starts[:-1][lanes[block]] + place[:, None], nodes.starts[1:][lanes[block]] - 1)

    before = np.maximum(np.arange(len(nodes.x)) - 1, nodes.starts[nodes.owners])
    durations, logs = nodes.x - nodes.x[before], frame.log_magnitudes(data.y[nodes.rows])
    inputs, counts = frame.inputs(nodes.x[before], nodes.x, nodes.covariates), data.counts[nodes.rows]
    is_measured = nodes.is_measured[picks] & is_real
    vague = (VAGUE * np.maximum.reduceat(np.abs(data.y) + abs(frame.size_origin), data.first)[nodes.owners]) ** 2
    middles = stretched(nodes.x - durations / 2, constant("own_youth"))
    given = {
        "duration": np.where(is_real, durations[picks], 1e-9),
        "interval": (middles - middles[before])[picks],
        "tilt": inputs[picks, records.AGE],
        "brevity": frame.brevity(durations)[picks],
        "size": data.y[nodes.rows][picks],
        "is_measured": is_measured,
        "known_variance": np.where(is_measured, (data.scatter[nodes.rows] / counts)[picks], vague[picks]),
        "log_start": logs[before][picks],
        "log_end": logs[picks],
        "rate": _first_rates(frame, data)[np.minimum(nodes.rows + ~nodes.is_measured, data.last[nodes.owners])][picks],
        "noise_weight": np.ones(picks.shape),
        "walk_weight": np.ones(picks.shape),
    }
    longest = int(lengths.max())
    room = dict.fromkeys(("shared", "linked", "base", "gain", "walk_unit", "decay", "noise_growth"), len(picks))
    room |= dict.fromkeys(
        ("inverse_variance", "innovation", "noise_variance", "walk_variance", "noise", "walk"), longest
    )
    room |= {
        "kalman": 4 * longest,
        "final": 4,
        "settings": len(PRIORS),
        "their_settings": 2 * len(lanes),
        "noisiness": len(lanes),
        "waywardness": len(lanes),
    }
    spec = parse_network(f"{frame.input_count} {constant('hidden_units')} 1 / ih=1 bh=1 ho=1".split())
    network = Posterior(Problem(spec, None, Cases(inputs[picks.ravel()])))
    network.record.exact.weights[network.slots[: frame.hidden_weights().size]] = frame.hidden_weights().ravel()
    return records.Blocks(
        terms=_terms(frame, network),
        pools=records.Pools(random=Random(), **_pools(seed)),
        work=network.record.exact,
        count=len(lanes),
        firsts=firsts,
        pasts=firsts[:-1] + (nodes.pasts - nodes.starts[:-1])[lanes[:, 0]],
        **{name: aligned(values) for name, values in given.items()},
        **{name: empty_rows(count) for name, count in room.items()},
    )


def _first_rates(frame: GrowthFrame, data: Histories) -> np.ndarray:
    """Where the tangents start, for the step up to each row: between its own rate and its series' mean."""
    moved = np.maximum.reduceat(data.y, data.first) - np.minimum.reduceat(data.y, data.first)
    means = np.where(data.spans > 0, moved / np.maximum(data.spans, 1e-9), 1)[data.owners]
    rates, steps = means.copy(), data.steps
    rates[steps] = (
        frame.direction * (data.y[steps] - data.y[steps - 1]) / (data.x[steps] - data.x[steps - 1]).clip(1e-9)
    )
    return frame.direction * np.sqrt(means * np.maximum(rates, means / 10))


def _terms(frame: GrowthFrame, network: Posterior) -> records.Terms:
    names = (
        "input_bound",
        "knee",
        "noise_freedom",
        "walk_freedom",
        "series_freedom",
        "frailty",
        "lasting",
        "age_slowing",
        "least_noise",
        "relaxation",
    )
    return records.Terms(
        direction=frame.direction,
        least_size=0 if frame.is_positive else -LARGEST,
        most_size=LARGEST,
        size_origin=frame.size_origin,
        size_factor=1 / frame.typical_size,
        least_magnitude=frame.least_magnitude,
        input_centres=frame.input_centres,
        input_factors=1 / frame.input_spreads,
        network=network.record.network,
        features=1 + frame.input_count + int(constant("hidden_units")),
        **{name: constant(name) for name in names},
    )
