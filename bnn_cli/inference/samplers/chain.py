"""One Markov chain in the kernels, driven by fbm's operations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnn_cli.inference.model.posterior import Posterior
from bnn_cli.inference.samplers.program import program_of
from bnn_cli.specs.draws import Draws
from bnn_cli.specs.operations import SIMULATED_TEMPERING, Operation
from bnn_kernels import chain_records as records
from bnn_kernels.machine.library import call
from bnn_kernels.machine.routine import Routine
from bnn_kernels.machine.struct import Narrow, Struct, aligned_zeros
from bnn_kernels.records import FEW_CASES

# The shortest runs that repay shaping the inner loop. It saves a quarter on a small network and a little on others.
SMALL_SHAPING_SECONDS, SHAPING_SECONDS, SMALL_SLOTS = 0.5, 6.0, 400


class State(NamedTuple):
    """All that a chain needs to continue exactly: one saved draw."""

    iteration: int
    weights: np.ndarray
    sigmas: np.ndarray
    momenta: np.ndarray
    statistics: np.ndarray

    @classmethod
    def at_rest(cls, iteration: int, weights: np.ndarray, sigmas: np.ndarray) -> "State":
        statistics = np.zeros(records.STATISTIC_COUNT)
        statistics[records.DECAY] = statistics[records.TEMPERATURE] = -1
        return cls(iteration, weights, sigmas, np.zeros_like(weights), statistics)

    @classmethod
    def last_of(cls, draws: Draws, chain: int) -> "State":
        return cls(int(draws.iterations[-1]), *(values[chain, -1] for values in draws[1:]))

    def set_moving(self, seed: int, chain: int) -> "State":
        """With random momenta, as in fbm, unless it has some. An optimiser's, marked by its step factor, are none."""
        if self.momenta.any() and self.statistics[records.FACTOR] >= 0:
            return self
        random = np.random.default_rng([abs(seed), chain, self.iteration])
        return self._replace(momenta=random.standard_normal(len(self.momenta)))


def reads_momenta(operations: Sequence[Operation]) -> bool:
    """Whether an iteration depends on the momenta that it starts with."""
    users = [each for each in operations if each.name in ("heatbath", "negate", "hybrid", "dynamic")]
    if any(each.name == "temp-trans" for each in operations):  # A rejection brings the old momenta back.
        return bool(users)
    return bool(users) and (users[0].name != "heatbath" or users[0].decay != 0)


def draws_of(states: Sequence[State]) -> Draws:
    """One chain's draws."""
    iterations, *fields = (np.array(values) for values in zip(*states, strict=True))
    return Draws(iterations, *(values[None] for values in fields))


def new_dynamics(size: int, **fields: object) -> records.Dynamics:
    momentum, step = (aligned_zeros(size, np.float64) for _ in range(2))
    return records.Dynamics(
        size=size, momentum=momentum, step=step, saved=aligned_zeros(8 * size, np.float64), **fields
    )


def own_dynamics(precision: np.ndarray, tails: np.ndarray, size: int) -> records.Dynamics:
    """For coordinates that are not the model's weights. Those beyond the given priors have none."""
    doubles = {name: aligned_zeros(size, np.float64) for name in ("position", "precision", "tails")}
    singles = {name: aligned_zeros(size, np.float32) for name in ("rounded", "gradient")}
    doubles["precision"][: len(precision)], doubles["tails"][: len(tails)] = precision, tails
    return new_dynamics(size, heavy_tailed=bool(tails.any()), **doubles, **singles)


def trajectory_entry(narrow: Narrow | None) -> str:
    return "travel_few" if narrow == FEW_CASES else "travel"


class Chain:
    """`schedule` lists the inverse temperatures for annealing and tempering, ending at 1."""

    entry = "advance"
    statistic_count = records.STATISTIC_COUNT

    def __init__(
        self,
        posterior: Posterior,
        operations: Sequence[Operation],
        seed: int,
        number: int,
        schedule: Sequence[float] = (1.0,),
    ) -> None:
        posterior.add_fast_pass()
        self.posterior, model = posterior, posterior.record
        dynamics = new_dynamics(
            model.network.slots,
            position=model.exact.weights,
            precision=model.precision,
            tails=model.tails,
            heavy_tailed=model.heavy_tailed,
            rounded=model.fast.weights,
            gradient=model.fast.gradient,
        )
        program = program_of(operations, posterior.layout.weight_count, len(schedule))
        self.record = records.Chain(
            model=model,
            dynamics=dynamics,
            operations=program,
            operation_count=len(program),
            heuristic=np.zeros(model.network.slots),
            schedule=np.array(schedule),
            temperatures=len(schedule),
            seed=seed,
            number=number,
            statistics=np.zeros(self.statistic_count),
            statistic_count=self.statistic_count,
        )
        self.driver: Struct = self.record
        self.routine = Routine(trajectory_entry(posterior.narrow), model, dynamics)
        self.shaping_seconds = SMALL_SHAPING_SECONDS if dynamics.size <= SMALL_SLOTS else SHAPING_SECONDS
        self._has_temperature = any(operation.name in ("AIS", *SIMULATED_TEMPERING) for operation in operations)

    def start_from(self, state: State) -> None:
        record = self.record
        self.posterior.move_to(state.weights, state.sigmas)
        record.dynamics.momentum[self.posterior.slots] = state.momenta
        record.iteration, record.statistics[:] = state.iteration, state.statistics
        index = int(state.statistics[records.TEMPERATURE])
        if self._has_temperature and index < 0:
            record.statistics[records.TEMPERATURE] = index = record.temperatures - 1
        elif not self._has_temperature:
            record.statistics[records.TEMPERATURE], record.statistics[records.LOG_WEIGHT] = -1, 0
        record.model.likelihood.power = record.schedule[index] if self._has_temperature else 1.0

    def advance(self, iterations: int, save_every: int = 1) -> Draws:
        """Run some iterations, and return those saved, as one chain's draws."""
        layout, done = self.posterior.layout, self.record.iteration
        room = (done + iterations) // save_every - done // save_every
        widths = (layout.weight_count, layout.sigma_count, layout.weight_count, self.statistic_count)
        draws = Draws(np.zeros(room, np.int64), *(np.zeros((1, room, width)) for width in widths))
        batch = records.Batch(**draws._asdict())
        call(self.entry, self.driver, batch, iterations, save_every)
        return Draws(draws.iterations[: batch.count], *(values[:, : batch.count] for values in draws[1:]))

    def stop(self) -> None:
        """From another thread, abandon the iteration under way. The chain is of no use afterwards."""
        model = self.posterior.record
        self.record.dynamics.stop = model.exact.stop = model.fast.stop = True
