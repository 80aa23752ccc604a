"""Quasi-Newton searches, as a chain whose iterations are restarts and whose state is the best network so far."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from bnn_cli.errors import DataError
from bnn_cli.inference.approximations.optimisers.joint import JointEnergy
from bnn_cli.inference.approximations.optimisers.objective import Objective
from bnn_cli.inference.model.posterior import Posterior
from bnn_cli.inference.samplers.automatic.chain import AutomaticChain
from bnn_cli.inference.samplers.chain import Chain, State, draws_of
from bnn_cli.inference.samplers.starts import varied_start
from bnn_cli.specs.draws import Draws
from bnn_cli.specs.training import DEFAULT_SEARCH_STEPS, Training
from bnn_kernels.chain_records import CPU, FACTOR, POTENTIAL

SEARCH_MARK = -2.0  # As a draw's step factor, it says that a search has been made from there.
REMEMBERED_STEPS = 30
HELD_STEPS = 200  # Widths wait for the weights to fit, or both would shrink to nothing.
FLAT_OUTPUT = 1e-3  # of the targets' spread

Energy = Callable[[np.ndarray], tuple[float, np.ndarray]]


class RestartChain(Chain):
    entry = "differentiate"

    def __init__(self, objective: Objective, training: Training, start: State, is_start_saved: bool, seed: int) -> None:
        super().__init__(objective.posterior, (), seed, 0)
        self.shaping_seconds = math.inf  # It takes no trajectory.
        self.objective, self.training = objective, training
        self.record.iteration, self.record.statistics[CPU] = start.iteration, start.statistics[CPU]
        self._joint = JointEnergy(objective.posterior) if training.fits_sigmas else None
        self._starter = AutomaticChain(Posterior(objective.posterior.problem), seed, 0)
        self._size = np.ma.masked_invalid(np.asarray(objective.posterior.problem.cases.targets)).std(axis=0).max()
        self._best = start.weights, objective.working_sigmas(start.sigmas)
        self._unsearched = self._best if is_start_saved and start.statistics[FACTOR] != SEARCH_MARK else None
        self.best_error = self._error(*self._best) if is_start_saved else (True, math.inf)

    def advance(self, iterations: int, save_every: int = 1) -> Draws:
        states = []
        for _ in range(iterations):
            self.record.iteration += 1
            with np.errstate(all="ignore"):  # A line search may overshoot into overflow, and then steps back.
                found = self._search(*(self._unsearched or self._fresh_start()))
                error, self._unsearched = self._error(*found), None
            if self.record.dynamics.stop:
                break
            if math.isfinite(error[1]) and error < self.best_error:
                self._best, self.best_error = found, error
            if self.record.iteration % save_every == 0:
                states.append(self._state())
        if states:
            return draws_of(states)
        return Draws(np.zeros(0, np.int64), *(np.zeros((1, 0, len(values))) for values in self._state()[1:]))

    def _state(self) -> State:
        weights, sigmas = self._best
        state = State.at_rest(self.record.iteration, weights, sigmas.copy())
        state.statistics[POTENTIAL] = self.objective.value_and_gradient(weights, sigmas)[0]
        if not math.isfinite(state.statistics[POTENTIAL]):
            raise DataError("the network's error overflows. Scale the inputs and targets in data-spec: +@x@.")
        state.statistics[[FACTOR, CPU]] = SEARCH_MARK, self.record.statistics[CPU]
        self.objective.store_noise(weights[None], state.sigmas[None])
        return state

    def _fresh_start(self) -> tuple[np.ndarray, np.ndarray]:
        start = varied_start(self._starter, self.record.iteration - 1)
        return start.weights, start.sigmas if self._joint else self._best[1]

    def _error(self, weights: np.ndarray, sigmas: np.ndarray) -> tuple[bool, float]:
        """Whether the widths have collapsed, and the error.

        Weights and widths that all shrink together make a spike of density with next to no probability in it.
        Its network is a constant, so any other mode comes first.
        """
        if self.objective.validation:
            return False, self.objective.validation_errors(weights[None])[0]
        if self._joint:
            is_flat = self.posterior.values(weights[None], sigmas[None]).std(axis=2).max() < FLAT_OUTPUT * self._size
            return bool(is_flat), self._joint(self._joint.point_of(weights, sigmas))[0]
        return False, self.objective.value_and_gradient(weights, sigmas)[0]

    def _search(self, weights: np.ndarray, sigmas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps, objective = self.training.search_steps or DEFAULT_SEARCH_STEPS, self.objective

        def given_sigmas(point: np.ndarray) -> tuple[float, np.ndarray]:
            return objective.value_and_gradient(point, sigmas)

        if not self._joint:
            return self._minimise(given_sigmas, weights, steps), sigmas
        weights = self._minimise(given_sigmas, weights, min(steps, HELD_STEPS))
        return self._joint.state_of(self._minimise(self._joint, self._joint.point_of(weights, sigmas), steps))

    def _minimise(self, energy: Energy, start: np.ndarray, steps: int) -> np.ndarray:
        """The last point of an L-BFGS search or, with validation cases, the one that does best on them."""
        best, least, waited = start, math.inf, 0

        def watch(point: np.ndarray) -> None:
            nonlocal best, least, waited
            if self.objective.validation:
                error = self.objective.validation_errors(point[None, : self.posterior.layout.weight_count])[0]
                best, least, waited = (point.copy(), error, 0) if error < least else (best, least, waited + 1)
            if self.record.dynamics.stop or waited == self.training.patience:
                raise StopIteration

        limits = {"maxiter": steps, "maxfun": 20 * steps, "maxcor": REMEMBERED_STEPS, "ftol": 1e-15, "gtol": 1e-9}
        last = minimize(energy, start, jac=True, method="L-BFGS-B", callback=watch, options=limits).x
        return best if self.objective.validation else last
