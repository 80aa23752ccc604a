"""R-hat and effective sample sizes, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

Draws are shaped (quantity, chain, draw), and every result has one value a quantity. It is NaN for a quantity that
is constant or not finite, and for chains that are too short. Chains stuck at different values have infinite R-hat.
"""

from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bnn_cli.inference.diagnostics.autocorrelation import lagged_products

FEWEST_DRAWS = 4
TAILS = (0.05, 0.95)
VALUES_A_BLOCK = 1 << 17  # bounds the scratch arrays, however many quantities there are


class Mixing(NamedTuple):
    mean: np.ndarray
    sd: np.ndarray
    mcse: np.ndarray  # of the mean
    r_hat: np.ndarray
    ess_bulk: np.ndarray
    ess_tail: np.ndarray


def summarise(draws: np.ndarray) -> Mixing:
    draws = np.asarray(draws, dtype=float)
    mean, sd = _moments(draws)
    ess_mean, *rest = _measured(draws, _all_measures, 4)
    return Mixing(mean, sd, sd / np.sqrt(ess_mean), *rest)


def r_hat(draws: np.ndarray) -> np.ndarray:
    """Rank-normalised split R-hat: the worse of those for location and for spread."""

    def measure(block: np.ndarray) -> list[np.ndarray]:
        halves = _split(block)
        return [_worse_r_hat(halves, _normal_scores(halves))]

    return _measured(draws, measure, 1)[0]


def ess_bulk(draws: np.ndarray) -> np.ndarray:
    return _measured(draws, lambda block: [_ess(_normal_scores(_split(block)))], 1)[0]


def _moments(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = draws.shape[1] * draws.shape[2]
    with np.errstate(all="ignore"):
        first = draws[:, :1, :1]  # Measured from here, a constant has exactly its own mean and no spread.
        shifted = draws - first
        shift = shifted.sum(axis=(1, 2)) / count
        shifted -= shift[:, None, None]
        return first.sum(axis=(1, 2)) + shift, np.sqrt(np.einsum("qcd,qcd->q", shifted, shifted) / max(count - 1, 0))


def _measured(draws: np.ndarray, measure: Callable[[np.ndarray], list[np.ndarray]], results: int) -> np.ndarray:
    """Apply `measure`, a block at a time, to the quantities that can be judged."""
    draws = np.asarray(draws, dtype=float)
    quantities, chains, length = draws.shape
    values = np.full((results, quantities), np.nan)
    if chains == 0 or length < FEWEST_DRAWS:
        return values
    low, high = draws.min(axis=(1, 2)), draws.max(axis=(1, 2))
    usable = np.flatnonzero(np.isfinite(low) & np.isfinite(high) & (low < high))
    step = max(1, VALUES_A_BLOCK // (chains * length))
    with np.errstate(all="ignore"):
        for start in range(0, len(usable), step):
            block = usable[start : start + step]
            values[:, block] = measure(draws[block])
    return values


def _all_measures(draws: np.ndarray) -> list[np.ndarray]:
    halves = _split(draws)
    scores = _normal_scores(halves)
    tails = [_ess(halves <= cut) for cut in np.quantile(draws, TAILS, axis=(1, 2), keepdims=True)]
    # A quantile with no draw beyond it is known as well as independent draws could tell it.
    tail = np.nan_to_num(tails, nan=halves[0].size).min(axis=0)
    return [_ess(halves), _worse_r_hat(halves, scores), _ess(scores), tail]


def _split(draws: np.ndarray) -> np.ndarray:
    """Each half of a chain as a chain, so that drift shows as disagreement."""
    half = draws.shape[2] // 2
    return np.concatenate([draws[:, :, :half], draws[:, :, -half:]], axis=1)


@lru_cache(maxsize=2)
def _score_table(count: int) -> np.ndarray:
    """Blom's normal scores for the ranks 1, 1.5, 2, ..., count. Ties make the halves."""
    probabilities = (np.arange(2, count + 1) / 2 - 3 / 8) / (count + 1 / 4)
    lower = np.fromiter(map(NormalDist().inv_cdf, probabilities.tolist()), float, count - 1)
    return np.concatenate([lower, [0.0], -lower[::-1]])


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    pooled = draws.reshape(len(draws), -1)
    count = pooled.shape[1]
    order = (np.argsort(pooled, axis=1) + count * np.arange(len(pooled))[:, None]).ravel()
    ordered = pooled.ravel()[order]
    starts_run = np.append(True, ordered[1:] != ordered[:-1])
    starts_run[::count] = True
    starts = np.flatnonzero(starts_run)
    ties = np.diff(starts, append=len(ordered))
    scores = np.empty(draws.size)
    scores[order] = np.repeat(_score_table(count)[2 * (starts % count) + ties - 1], ties)
    return scores.reshape(draws.shape)


def _worse_r_hat(halves: np.ndarray, scores: np.ndarray) -> np.ndarray:
    ordered = np.sort(halves.reshape(len(halves), -1))  # np.median would import numpy.ma, a thirtieth of a short run.
    middle = ordered.shape[1] // 2
    folded = np.abs(halves - ordered[:, middle - 1 : middle + 1].mean(axis=1)[:, None, None])
    return np.fmax(_scale_reduction(scores), _scale_reduction(_normal_scores(folded)))


def _scale_reduction(draws: np.ndarray) -> np.ndarray:
    length = draws.shape[2]
    within = (draws - draws[:, :, :1]).var(axis=2, ddof=1).mean(axis=1)
    between = draws.mean(axis=2).var(axis=1, ddof=1)
    return np.sqrt(between / within + (length - 1) / length)


def _ess(draws: np.ndarray) -> np.ndarray:
    """Sum the autocorrelations in pairs while the pairs are positive, forcing them to fall (Geyer 1992)."""
    _, chains, length = draws.shape
    total = chains * length
    means = draws.mean(axis=2, keepdims=True)
    covariance = lagged_products(draws - means) / total
    within = covariance[:, :1] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[:, :1] + means.var(axis=1, ddof=1))
    correlation[:, 0] = 1

    lags = 2 * max((length - 1) // 2, 1)
    pairs = correlation[:, 0:lags:2] + correlation[:, 1:lags:2]
    stops = pairs <= 0
    stops[:, -1] = True
    last = stops.argmax(axis=1)
    kept = np.arange(pairs.shape[1]) < last[:, None]
    time = 2 * np.minimum.accumulate(pairs, axis=1).sum(axis=1, where=kept) - 1

    # One more even lag steadies the estimate for antithetic chains.
    rows = np.arange(len(draws))
    even = correlation[rows, 2 * last]
    time += np.where((even > 0) | (pairs[rows, last] >= 0), even, 0)
    return np.where(np.isnan(pairs[:, 0]), np.nan, total / np.maximum(time, 1 / np.log10(total)))
