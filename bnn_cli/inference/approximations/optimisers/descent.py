"""Batch and online gradient descent, as a chain whose iterations are passes through the cases."""

import math

import numpy as np

from bnn_cli.errors import UsageError
from bnn_cli.inference.approximations.optimisers.objective import Objective
from bnn_cli.inference.model.passes import SINGLE_LANES
from bnn_cli.inference.model.wiring import padded
from bnn_cli.inference.samplers.chain import SMALL_SHAPING_SECONDS, Chain, State
from bnn_cli.specs.draws import Draws
from bnn_cli.specs.training import ONLINE, Training
from bnn_kernels.chain_records import FACTOR, POTENTIAL, Descent
from bnn_kernels.machine.routine import Routine
from bnn_kernels.machine.struct import aligned_zeros
from bnn_kernels.records import OneCasePass

DESCENT_MARK = -1.0  # As a draw's step factor, it says that its momenta are the weights' last changes.
WORST_KEPT, WORST_SURVIVED = 2.0, 1e4  # errors, relative to the start's or that of a network of zeros
POWER_ITERATIONS, SAFE_SHARE = 20, 0.1  # of the largest stable step, since curvature grows with the weights


class DescentChain(Chain):
    """It saves no network that has run wild and, with validation cases, only those better than all before."""

    entry = "descend"

    def __init__(self, objective: Objective, training: Training, start: State, is_start_saved: bool) -> None:
        posterior, method = objective.posterior, training.method
        super().__init__(posterior, (), 0, 0)
        model, dynamics, places = posterior.record, self.record.dynamics, posterior.layout.places
        self.objective, self.training = objective, training
        steps = np.zeros(posterior.layout.weight_count)
        for place, step in zip(places, np.broadcast_to(method.steps, len(places)), strict=True):
            steps[place.weights] = step / (posterior.case_count + 1)
        dynamics.step[posterior.slots] = steps
        if objective.decay is not None:
            dynamics.precision, dynamics.tails = (aligned_zeros(dynamics.size, np.float64) for _ in range(2))
            dynamics.precision[posterior.slots] = objective.decay
        uneven = [places[group - 1] for group in method.uneven if places[group - 1].group.kind == "weights"]
        if any(place.group.configuration for place in uneven):
            raise UsageError("differential step sizes cannot apply to a group with config:. Leave its number out.")
        size = padded(dynamics.size, SINGLE_LANES)
        descent = self.driver = Descent(
            chain=self.record,
            is_online=method.name == ONLINE,
            persistence=training.momentum,
            rows=size // SINGLE_LANES,
            **{name: aligned_zeros(size, np.float32) for name in ("velocity", "steps", "prior_slope")},
            uneven=np.array([(place.weights.start, *place.shape) for place in uneven]).ravel(),
            uneven_count=len(uneven),
        )
        descent.steps[: dynamics.size] = dynamics.step.clip(max=1e30)
        if descent.is_online:
            descent.one_case = posterior.narrow_pass(OneCasePass)
            self.shaping_seconds = SMALL_SHAPING_SECONDS  # With one case, every loop is short.
        self.routine = Routine("take_pass", descent)

        self._sigmas = objective.working_sigmas(start.sigmas)
        self._good = start.weights
        worst = max(objective.value_and_gradient(each, self._sigmas)[0] for each in (self._good, 0 * self._good))
        self._floor = objective.power * posterior.case_count * model.likelihood.normaliser
        if model.likelihood.has_gaps and objective.is_real:
            missing = np.isnan(np.asarray(posterior.problem.rows().targets)).sum(axis=0)
            own = model.likelihood.constant - np.log(model.likelihood.precision) / 2
            self._floor -= objective.power * float(missing @ own)
        self._reference = worst - self._floor
        self.has_diverged = self.is_finished = self.ends_badly = False
        self.best_iteration, self.best_error = start.iteration, math.inf
        if objective.validation and is_start_saved:
            self.best_error = objective.validation_errors(start.weights[None])[0]

        goes_on = training.momentum and start.statistics[FACTOR] == DESCENT_MARK
        self.start_from(start._replace(sigmas=self._sigmas, momenta=start.momenta if goes_on else 0 * start.weights))
        self.record.statistics[FACTOR], model.likelihood.power = DESCENT_MARK, objective.power

    def advance(self, iterations: int, save_every: int = 1) -> Draws:
        draws = super().advance(iterations, save_every)
        current, energies = self.posterior.state[0], draws.statistics[0, :, POTENTIAL] - self._floor
        is_wild = ~(energies <= WORST_SURVIVED * self._reference)
        rows = np.flatnonzero((energies <= WORST_KEPT * self._reference) & (np.cumsum(is_wild) == 0))
        if len(rows):
            self._good = draws.weights[0, rows[-1]]
        if self.objective.validation:
            rows = self._improving(draws, rows)
        if not self.is_finished and (is_wild.any() or not np.isfinite(current).all()):
            self.has_diverged = self.is_finished = True
        self.ends_badly = bool(len(energies)) and not energies[-1] <= WORST_KEPT * self._reference
        kept = Draws(draws.iterations[rows], *(values[:, rows] for values in draws[1:]))
        self.objective.store_noise(kept.weights[0], kept.sigmas[0])
        self.posterior.move_to(current, self._sigmas)
        return kept

    def _improving(self, draws: Draws, rows: np.ndarray) -> np.ndarray:
        kept, patience = [], self.training.patience or math.inf
        for row, error in zip(rows, self.objective.validation_errors(draws.weights[0, rows]), strict=True):
            if error < self.best_error:
                self.best_iteration, self.best_error = int(draws.iterations[row]), error
                kept.append(row)
            elif draws.iterations[row] - self.best_iteration >= patience:
                self.is_finished = True
                break
        return np.array(kept, np.int64)

    @np.errstate(over="ignore", invalid="ignore")
    def safer_step(self) -> float:
        """From the largest curvature at the last good network, found by power iteration on gradient differences."""
        direction, curvature, shift = np.cos(np.arange(len(self._good))), 0.0, 1e-6
        centre = self.objective.value_and_gradient(self._good, self._sigmas)[1]
        for _ in range(POWER_ITERATIONS):
            moved = self._good + shift * direction / (np.linalg.norm(direction) or 1.0)
            direction = (self.objective.value_and_gradient(moved, self._sigmas)[1] - centre) / shift
            curvature = float(np.linalg.norm(direction))
        stable = 2 * (self.posterior.case_count + 1) / curvature if 0 < curvature < math.inf else math.inf
        return min(max(self.training.method.steps) / 10, SAFE_SHARE * stable * (1 - self.training.momentum))
