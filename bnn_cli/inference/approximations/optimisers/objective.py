"""What `net-gd` minimises, and the validation error by which it may stop early."""

import numpy as np

from bnn_cli.errors import UsageError
from bnn_cli.inference.model.densities import expected_precision
from bnn_cli.inference.model.posterior import BLOCK_VALUES, Posterior, Problem, refuse_intricate_noise
from bnn_cli.specs.data import Cases
from bnn_cli.specs.training import ONLINE, TEST_CASES, Training
from bnn_kernels.records import ONE_CASE

LEAST_NOISE = 1e-12  # A network that passes through every case still needs a noise that can be divided by.
T_SCALE_ROUNDS = 50


class Objective:
    """Minus the log posterior given the sigmas. With weight decay, half the squared errors plus the decay term."""

    def __init__(self, problem: Problem, training: Training, seed: int, test: Cases | None) -> None:
        if training.weight_decay is not None:
            refuse_intricate_noise(problem, "weight decay")
        self.decay, cases, held = training.weight_decay, problem.with_targets().cases, None
        if training.validation is not None:
            is_test = training.validation == TEST_CASES
            cases, held = (cases, test) if is_test else _split(cases, float(training.validation), seed)
        self.posterior = Posterior(problem._replace(cases=cases), ONE_CASE if training.method.name == ONLINE else None)
        self.validation = None if held is None else Posterior(problem._replace(cases=held).with_targets())
        self.central, noise = self.posterior.central_sigmas(), self.posterior.layout.common_noise
        self.is_real = noise is not None and problem.likelihood.has_plain_noise
        # This power cancels the noise's precision, so that least squares does not depend on it.
        self.power = float(self.central[noise] ** 2) if self.is_real and self.decay is not None else 1.0
        self.posterior.record.likelihood.power = self.power

    def working_sigmas(self, saved: np.ndarray) -> np.ndarray:
        """Without the prior, saved sigmas are a result and must not affect the next step."""
        return saved if self.decay is None else self.central

    def value_and_gradient(self, weights: np.ndarray, sigmas: np.ndarray) -> tuple[float, np.ndarray]:
        if self.decay is None:
            return self.posterior.energy_and_gradient(weights, sigmas)
        value, gradient = self.posterior.energy_and_gradient(weights, sigmas, 0.0)
        return value + self.decay / 2 * float(weights @ weights), gradient + self.decay * weights

    def validation_errors(self, weights: np.ndarray) -> np.ndarray:
        """For each row of weights, the mean squared error or, in a classifier, minus the mean log probability."""
        assert self.validation is not None
        errors = [
            np.nanmean(np.square(residuals(self.validation, rows, sigmas)), axis=(0, 2))
            if self.is_real
            else self.validation.losses(rows, sigmas).mean(axis=1)
            for rows, sigmas in self._blocks(self.validation, weights)
        ]
        return np.concatenate([np.zeros(0), *errors])

    def store_noise(self, weights: np.ndarray, sigmas: np.ndarray) -> None:
        """Without the prior, give each row of sigmas the likeliest noise for its weights, where the noise is free."""
        layout, record = self.posterior.layout, self.posterior.record
        if self.decay is None or layout.common_noise is None or not len(weights):
            return
        is_common_free, is_own_free = record.hierarchy.alpha[[layout.common_noise, layout.noise.start]] > 0
        parts = [
            _likeliest_scales(residuals(self.posterior, *block), record.likelihood.tail, pooled=not is_own_free)
            for block in self._blocks(self.posterior, weights)
        ]
        scales = np.concatenate(parts, axis=1).T
        if is_common_free or is_own_free:
            sigmas[:, layout.noise] = scales
        if is_common_free:
            sigmas[:, layout.common_noise] = np.sqrt(np.square(scales).mean(axis=1))

    def _blocks(self, posterior: Posterior, weights: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        most = max(1, BLOCK_VALUES // (posterior.case_count * posterior.problem.network.outputs))
        blocks = (weights[first : first + most] for first in range(0, len(weights), most))
        return [(rows, np.tile(self.central, (len(rows), 1))) for rows in blocks]


def residuals(posterior: Posterior, weights: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """Shaped (output, draw, case), with NaN for a missing target."""
    return posterior.values(weights, sigmas) - np.transpose(posterior.problem.cases.targets)[:, None]  # type: ignore[arg-type]


def _likeliest_scales(errors: np.ndarray, tail: float, pooled: bool) -> np.ndarray:
    """The root mean square or, for t noise, the fixed point of the EM update. Shaped (output or 1, draw)."""
    squares, axes = np.square(errors), (0, 2) if pooled else 2
    counts = np.isfinite(errors).sum(axis=axes, keepdims=True).clip(1)
    variance = (np.nansum(squares, axis=axes, keepdims=True) / counts).clip(LEAST_NOISE**2)
    for _ in range(T_SCALE_ROUNDS if tail else 0):
        weighted = squares * variance * expected_precision(errors, np.sqrt(variance), tail)
        variance = (np.nansum(weighted, axis=axes, keepdims=True) / counts).clip(LEAST_NOISE**2)
    return np.sqrt(variance[..., 0])


def _split(cases: Cases, share: float, seed: int) -> tuple[Cases, Cases]:
    count = len(cases.inputs)
    if not 0 < (size := round(share * count)) < count:
        raise UsageError(f"--validate {share} holds out {size} of the {count} training cases. Change the share.")
    is_held = np.random.default_rng(abs(seed)).permutation(count) < size
    assert cases.targets is not None
    return Cases(cases.inputs[~is_held], cases.targets[~is_held]), Cases(cases.inputs[is_held], cases.targets[is_held])
