"""Extending a log's chains, in batches short enough that little is lost if the process dies."""

import math
import time
from collections.abc import Sequence

import numpy as np

from bnn_cli.console import Progress
from bnn_cli.errors import DataError, UsageError
from bnn_cli.inference.model.passes import narrow_shape
from bnn_cli.inference.model.posterior import Posterior, Problem
from bnn_cli.inference.samplers.chain import Chain, State, reads_momenta, trajectory_entry
from bnn_cli.inference.samplers.further import FURTHER_OPERATIONS, FurtherChain
from bnn_cli.inference.samplers.running import OutOfTimeError, load_kernels, map_interruptibly
from bnn_cli.log.contents import Header
from bnn_cli.log.writer import Editor
from bnn_cli.specs.draws import Draws
from bnn_cli.specs.operations import SCHEDULED, McSpec
from bnn_cli.specs.schedule import parse_schedule
from bnn_cli.workflows.problems import problem_of
from bnn_cli.workflows.tempering import all_statistics, for_the_log, schedule_of
from bnn_kernels.chain_records import CPU, REJECTION
from bnn_kernels.machine.struct import Narrow

BATCH_SECONDS = 0.4
BATCH_VALUES = 1_000_000
LEAST_TIMED_SECONDS = 0.002  # A shorter batch is mostly overhead, and says little of the pace.
LOG_LIKELIHOOD = "log_likelihood/targets"


def after_training(header: Header, training: str) -> Header:
    return header._replace(trainings=(*(each for each in header.trainings if each != training), training))


def last_states(editor: Editor) -> list[State]:
    log = editor.log
    if not log.draw_count:
        return []
    draws = log.draws(np.array([log.draw_count - 1]))
    return [State.last_of(draws, chain) for chain in range(log.chains)]


def cpu_seconds(editor: Editor) -> float:
    return sum(state.statistics[CPU] for state in last_states(editor))


def sampler_of(editor: Editor) -> McSpec:
    if not editor.header.samplers:
        path = editor.log.path
        raise UsageError(
            f"{path} does not say how to sample. First run `bnn mc-spec {path} auto`, or give it operations."
        )
    return editor.header.samplers[-1][1]


class Runner:
    """Advances some chains of a log that is held for writing, and appends what they save."""

    training = "sampling"

    def __init__(self, editor: Editor, chains: Sequence[Chain], jobs: int = 1) -> None:
        self.editor, self.chains, self.jobs, self.is_ready = editor, chains, jobs, True
        self._pace = 0.0  # seconds for an iteration of every chain

    @property
    def iteration(self) -> int:
        return self.chains[0].record.iteration

    def run(self, last: float, save_every: int = 1, deadline: float = math.inf) -> None:
        """Append draws up to iteration `last`, or until `time.monotonic()` is at `deadline`. Either may be infinite."""
        if not self.is_ready:
            return
        self.editor.header = after_training(self.editor.header, self.training)._replace(sampled=True)
        if self.iteration < last and LOG_LIKELIHOOD in self.editor.log.quantity_names():  # It would lack the new draws.
            self.editor.quantities[LOG_LIKELIHOOD] = None
        count, unwritten, is_timed = 1, [], False
        layout, written_at, remark = self.editor.log.layout, time.monotonic(), ""
        most = save_every * max(1, BATCH_VALUES // (len(self.chains) * (2 * layout.weight_count + layout.sigma_count)))
        with Progress() as progress:
            while self.is_ready and self.iteration < last and (left := deadline - time.monotonic()) > 0:
                if self._pace:
                    if not is_timed and (is_timed := count * self._pace > LEAST_TIMED_SECONDS):
                        self._expect(min(left, (last - self.iteration) * self._pace))
                    count = max(1, min(int(min(BATCH_SECONDS, left) / self._pace), 30 * count))
                count = int(min(count, most, last - self.iteration))
                try:
                    draws = self._advance(count, save_every, deadline)
                except OutOfTimeError:
                    self.is_ready = False
                    break
                if len(draws.iterations):
                    unwritten.append(draws)
                    remark = self._remark(draws)
                is_due = count == most or time.monotonic() - written_at >= BATCH_SECONDS / 2
                if unwritten and (is_due or self.iteration >= last or time.monotonic() >= deadline):
                    self._append(unwritten, self._to_come(last, save_every))
                    unwritten, written_at = [], time.monotonic()
                goal = f" of {last:,}" if last < math.inf else ""
                progress.show(f"{self.editor.log.path}: iteration {self.iteration:,}{goal}{remark}")
        if unwritten:
            self._append(unwritten)

    def _expect(self, seconds: float) -> None:
        first, *others = (chain.routine for chain in self.chains)
        first.expect(seconds / self.chains[0].shaping_seconds)
        for routine in others:
            if first.is_shaped and not routine.is_shaped:
                routine.shape()

    def _append(self, parts: Sequence[Draws], still_to_come: float = 0) -> None:
        draws, extras = for_the_log(_joined(parts))
        self.editor.append(draws, still_to_come, extras)

    def _remark(self, draws: Draws) -> str:
        return f", {draws.statistics[..., REJECTION].mean():.0%} rejected"

    def _to_come(self, last: float, save_every: int) -> float:
        return last / save_every - self.iteration // save_every

    def _advance(self, count: int, save_every: int, deadline: float) -> Draws:
        def advance(chain: Chain) -> Draws:
            began, first = time.thread_time(), chain.record.iteration
            draws = chain.advance(count, save_every)
            spent = time.thread_time() - began
            draws.statistics[0, :, CPU] += spent * (draws.iterations - first) / count
            chain.record.statistics[CPU] += spent
            return draws

        began = time.monotonic()
        parts = map_interruptibly(advance, self.chains, self.jobs, deadline)
        self._pace = (time.monotonic() - began) / count
        draws = Draws.of_chains(parts)
        if not (np.isfinite(draws.weights).all() and np.isfinite(draws.sigmas).all()):
            raise DataError(
                f"the weights overflowed by iteration {self.iteration}. Give `dynamic` a smaller step factor."
            )
        return draws


class Sampler(Runner):
    """The chains that a log's `mc-spec` describes."""

    def __init__(self, editor: Editor, jobs: int = 1, decay: float | None = None, deadline: float = math.inf) -> None:
        """Any warm-up happens here. If it outlasts the deadline, the chains are not ready and `run` does nothing.

        `self.deadline` is the one given, put off by the time spent compiling.
        """
        spec, problem, states = sampler_of(editor), problem_of(editor.log), last_states(editor)
        if spec.uses(*SCHEDULED) and schedule_of(editor.log) is None:
            raise UsageError("tempering and the AIS operation need a schedule. Give one with `bnn mc-temp-sched`.")
        narrow = narrow_shape(problem.network, len(problem.rows().inputs)) if spec.uses("hybrid", "dynamic") else None
        entry = FurtherChain.entry if spec.uses(*FURTHER_OPERATIONS) else Chain.entry
        entries = ["advance_automatically"] if spec.is_auto else [entry, trajectory_entry(narrow)]
        self.deadline = deadline + load_kernels(problem.network, *entries)
        if spec.is_auto:
            from bnn_cli.workflows.warming_up import warm_up_log

            warm_up = warm_up_log(editor, problem, spec.chains, states, jobs, self.deadline)
            super().__init__(editor, warm_up.chains, jobs)
            self.is_ready, self.warm_up = warm_up.is_finished, warm_up
        else:
            super().__init__(editor, _scripted_chains(editor, problem, narrow, spec, states, decay), jobs)


def _joined(parts: Sequence[Draws]) -> Draws:
    iterations, *fields = zip(*parts, strict=True)
    return Draws(np.concatenate(iterations), *(np.concatenate(values, axis=1) for values in fields))


def _scripted_chains(
    editor: Editor, problem: Problem, narrow: Narrow | None, spec: McSpec, states: list[State], decay: float | None
) -> list[Chain]:
    operations = [
        op._replace(decay=decay) if op.name == "heatbath" and decay is not None else op for op in spec.operations
    ]
    log, seed, chains = editor.log, editor.header.seed, []
    schedule = schedule_of(log) or parse_schedule(["-"])
    for number in range(max(1, len(states))):
        posterior = Posterior(problem, narrow)
        zeros = np.zeros(posterior.layout.weight_count)
        start = states[number] if states else State.at_rest(0, zeros, posterior.central_sigmas())
        if spec.uses(*FURTHER_OPERATIONS):
            chain: Chain = FurtherChain(posterior, operations, seed, number, schedule)
            if states:
                start = start._replace(statistics=all_statistics(log, np.array([log.draw_count - 1]), number)[0, 0])
        else:
            chain = Chain(posterior, operations, seed, number, schedule.powers.tolist())
        chain.start_from(start.set_moving(seed, number) if reads_momenta(operations) else start)
        chains.append(chain)
    return chains
