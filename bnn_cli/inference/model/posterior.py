"""A network, its model and some cases, ready for the kernels. Weights and sigmas are in fbm's order."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from bnn_cli.errors import UsageError
from bnn_cli.inference.model.likelihood import Likelihood, Rows, has_target, likelihood_of
from bnn_cli.inference.model.passes import Work, new_pass
from bnn_cli.inference.model.wiring import padded, wire
from bnn_cli.specs.data import Cases, DataSpec
from bnn_cli.specs.layout import Layout
from bnn_cli.specs.model import ModelSpec
from bnn_cli.specs.network import INPUT, NetSpec
from bnn_kernels import records
from bnn_kernels.machine.library import call
from bnn_kernels.machine.struct import Narrow, aligned_zeros

BLOCK_VALUES = 500_000  # in an array over draws, so that memory does not grow with their number


class Problem(NamedTuple):
    """All that defines a posterior. The cases are as the network sees them, after any transforms."""

    network: NetSpec
    model: ModelSpec | None
    cases: Cases

    @classmethod
    def without_cases(cls, network: NetSpec, model: ModelSpec | None) -> "Problem":
        return cls(network, model, Cases(np.zeros((0, network.inputs))))

    @property
    def likelihood(self) -> Likelihood:
        return likelihood_of(self.model, self.network.outputs)

    def rows(self) -> Rows:
        return self.likelihood.rows(self.cases, self.network.inputs)

    def with_targets(self) -> "Problem":
        """Without the cases whose targets are all missing."""
        if self.cases.targets is None or (is_used := has_target(self.cases.targets)).all():
            return self
        return self._replace(cases=self.cases.map(lambda values: values[is_used]))


class Specs(NamedTuple):
    """What it takes to apply networks to cases in the user's units."""

    network: NetSpec
    model: ModelSpec | None
    data: DataSpec

    @property
    def likelihood(self) -> Likelihood:
        return likelihood_of(self.model, self.network.outputs)

    def problem(self, raw: Cases) -> Problem:
        return Problem(self.network, self.model, self.data.transformed(raw))


class Posterior:
    def __init__(self, problem: Problem, narrow: Narrow | None = None) -> None:
        """`narrow` is the shape of a pass with units along the lanes, if one is to run."""
        self.problem, self.layout, self.narrow = problem, Layout(problem.network, problem.model), narrow
        network, parameters, hierarchy = wire(problem.network, problem.model, self.layout, narrow)
        self.slots = parameters.slot
        rows, likelihood = problem.rows(), problem.likelihood
        self.case_count = len(rows.inputs)  # as the kernels count them
        self._row_cases, self._row_weights = rows.cases, rows.weights
        tails = aligned_zeros(network.slots, np.float64)
        tails[self.slots] = parameters.tail
        room = max(parameters.count, self.case_count * problem.network.outputs)
        self.record = records.Model(
            network=network,
            likelihood=likelihood.record(rows.targets),
            parameters=parameters,
            hierarchy=hierarchy,
            exact=new_pass(records.Pass, network, likelihood, rows),
            sigmas=np.ones(hierarchy.count + 1),
            precision=aligned_zeros(network.slots, np.float64),
            tails=tails,
            heavy_tailed=bool(tails.any()),
            input_power=likelihood.input_power(problem.cases.inputs, network.inputs),
            typical=np.zeros(network.rows),
            curvature=np.zeros(network.rows),
            scratch=np.zeros(room),
            scratch_tails=np.zeros(room),
            random=records.Random(),
        )
        self.record.likelihood.cases_a_row = len(problem.cases.inputs) / max(self.case_count, 1)

    def add_fast_pass(self) -> None:
        """Samplers need the cases in float32 as well."""
        self.record.fast = self.new_pass(records.SinglePass)
        if self.narrow == records.FEW_CASES:
            self.record.few = self.narrow_pass(records.FewCasesPass)

    def new_pass(self, kind: type[Work]) -> Work:
        return new_pass(kind, self.record.network, self.problem.likelihood, self.problem.rows())

    def narrow_pass(self, kind: type[Work]) -> Work:
        """It shares the fast pass's weights and gradient."""
        work, fast = self.new_pass(kind), cast(records.Pass, self.record.fast)
        work.weights, work.gradient = fast.weights, fast.gradient
        return work

    @property
    def state(self) -> tuple[np.ndarray, np.ndarray]:
        """A copy of the current weights and sigmas."""
        return self.record.exact.weights[self.slots], self.record.sigmas[:-1].copy()

    def move_to(self, weights: np.ndarray, sigmas: np.ndarray) -> None:
        self.record.exact.weights[self.slots], self.record.sigmas[:-1] = weights, sigmas

    def central_sigmas(self, value: float | None = None, output_value: float | None = None) -> np.ndarray:
        """`net-gen fix`: each sigma at its prior's width, or at `value` if it is free and belongs to weights."""
        hierarchy, output = self.record.hierarchy, self.problem.network.output_layer
        chosen: list[float | None] = [None] * hierarchy.count
        for place in self.layout.places:
            if place.common is not None:
                for sigma in (place.common, *range(place.units.start, place.units.stop)):
                    chosen[sigma] = (output_value or value) if place.group.target == output else value
        sigmas = hierarchy.width.copy()
        for sigma, parent in enumerate(hierarchy.parent):
            centre = sigmas[sigma] if parent == records.NONE else sigmas[parent]
            sigmas[sigma] = (chosen[sigma] or centre) if hierarchy.alpha[sigma] else centre
        return sigmas

    def draw_from_prior(self, seed: int, index: int, sigmas: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Weights and sigmas, or weights for the given sigmas. The seed and index decide the draw."""
        if sigmas is not None:
            self.record.sigmas[:-1] = sigmas
        call("generate", self.record, seed, index, sigmas is None)
        return self.state

    def energy_and_gradient(
        self, weights: np.ndarray, sigmas: np.ndarray, prior_power: float = 1.0
    ) -> tuple[float, np.ndarray]:
        """Minus the log likelihood, plus `prior_power` times minus the weights' log prior without its constants."""
        gradient = np.empty(self.layout.weight_count)
        return call(
            "differentiate", self.record, _reals(weights), _reals(sigmas), float(prior_power), gradient
        ), gradient

    def step_sizes(self, weights: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
        steps = np.zeros(self.record.network.slots)
        call("choose_steps", self.record, _reals(weights), _reals(sigmas), steps)
        return steps[self.slots]

    def values(self, weights: np.ndarray, sigmas: np.ndarray, layer: int | None = None) -> np.ndarray:
        """A layer's values (the outputs' by default) under each row of weights, shaped (unit, draw, case).

        A hidden unit's value includes its offset. Where the hazard changes, each piece of time has its own units.
        """
        if self._row_cases is not None and self.problem.cases.targets is not None:
            return self._without_targets.values(weights, sigmas, layer)
        network = self.record.network
        assert layer != INPUT
        chosen = [*network.hidden, network.output][-1 if layer is None else layer]
        values = self._evaluate(weights, sigmas, range(chosen.first_row, chosen.first_row + chosen.units))
        if self._row_cases is None:
            return values
        shape = len(weights), len(self.problem.cases.inputs)
        return values.reshape(chosen.units, shape[0], -1, shape[1]).transpose(2, 0, 1, 3).reshape(-1, *shape)

    @cached_property
    def _without_targets(self) -> "Posterior":
        return Posterior(self.problem._replace(cases=Cases(self.problem.cases.inputs)))

    def noise(self, sigmas: np.ndarray) -> np.ndarray:
        """Under each row of sigmas, shaped (target, draw, 1). It is 0 where the model has none."""
        noise = sigmas[:, self.layout.noise].T
        return (noise if len(noise) else np.zeros((self.problem.network.outputs, len(sigmas))))[..., None]

    def losses(self, weights: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
        """Minus the log probability of each case's targets, shaped (draw, case)."""
        by_row = self._evaluate(weights, sigmas, [records.ONES])[0]
        if self._row_cases is None:
            return by_row
        count = len(self.problem.cases.inputs)
        return np.array([np.bincount(self._row_cases, each * self._row_weights, count) for each in by_row])

    def _evaluate(self, weights: np.ndarray, sigmas: np.ndarray, rows: Sequence[int]) -> np.ndarray:
        values = np.empty((len(rows), len(weights), padded(self.case_count, records.DOUBLE_LANES)))
        call("evaluate", self.record, _reals(weights), _reals(sigmas), len(weights), np.array(rows), len(rows), values)
        return values[..., : self.case_count]


def _reals(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float64)


def refuse_intricate_noise(problem: Problem, method: str) -> None:
    if problem.model and problem.model.kind == "survival":
        raise UsageError(f"{method} cannot take a survival model. Sample it with net-mc.")
    if not problem.likelihood.has_plain_noise:
        raise UsageError(
            f"{method} cannot take the model `{problem.model}`. Sample it with net-mc, or use constant noise: "
            "`fit --model real --spread constant`."
        )


def on_a_grid(values: np.ndarray) -> np.ndarray:
    """Round to a billionth of each column's spread: a chain amplifies the last bits, which the units affect."""
    spread = values.std(axis=0) if len(values) else np.ones(values.shape[1])
    unit = 2.0 ** (np.log2(np.where(spread > 0, spread, 1)).round() - 30)
    return np.where(spread > 0, (values / unit).round() * unit + 0.0, values)
