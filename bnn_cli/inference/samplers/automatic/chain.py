"""One chain of the automatic sampler, and the settings that its warm-up chooses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bnn_cli.inference.model.posterior import Posterior
from bnn_cli.inference.samplers.automatic.collapse import collapse, suits_collapse
from bnn_cli.inference.samplers.automatic.effort import SECONDS_AN_OPERATION, STRETCH_OPERATIONS, gradient_operations
from bnn_cli.inference.samplers.automatic.start import dispersed_start
from bnn_cli.inference.samplers.automatic.stretch import stretch
from bnn_cli.inference.samplers.chain import SHAPING_SECONDS, Chain, State
from bnn_kernels.automatic.records import POLYA_GAMMA_WEIGHTS, Automatic
from bnn_kernels.machine.routine import Routine
from bnn_kernels.records import NONE

COLLAPSED_SHARE = 0.6  # of the usual count of operations, which takes each entry of the Gram matrix for a weight


class Style(NamedTuple):
    """What a sweep does. These were chosen by effective draws for each gradient, and the warm-up leaves them be."""

    steps: int  # in a trajectory
    window: int  # states at each end, among which it chooses
    decay: float  # the momentum kept from one trajectory to the next
    jitter: float  # steps shrink by a uniform number to this power
    rejection: float  # the aim. One reverses the momentum, so the more is kept, the rarer they must be.
    redraws: int  # of a hidden unit from its prior
    rescalings: int  # of a width with its weights
    tether: float = 0.0  # if the widths move in the trajectory, about how far their logs may


COLLAPSED = Style(steps=20, window=1, decay=0.8, jitter=0.5, rejection=0.15, redraws=8, rescalings=12)
# A binary model's trajectories are short, since its Pólya-Gamma weights must be drawn often.
AUGMENTED = COLLAPSED._replace(steps=6, redraws=3, rescalings=6)
PLAIN = Style(steps=100, window=8, decay=0.95, jitter=0.2, rejection=0.03, redraws=2, rescalings=2)


class Tuning(NamedTuple):
    step: float
    sweeps: int
    multipliers: np.ndarray  # on the steps of each family of coordinates


class AutomaticChain(Chain):
    entry = "advance_automatically"

    def __init__(
        self, posterior: Posterior, seed: int, number: int, may_collapse: bool = True, plain: Style = PLAIN
    ) -> None:
        super().__init__(posterior, (), seed, number)
        model = posterior.record
        self.is_collapsed = may_collapse and suits_collapse(posterior)
        sampler = self.driver = self.sampler = Automatic(chain=self.record, is_collapsed=self.is_collapsed)
        self.dynamics = self.record.dynamics
        if self.is_collapsed:
            sampler.collapsed = collapse(posterior)
            self.dynamics = sampler.collapsed.dynamics
            self.routine = Routine("travel_collapsed", sampler.collapsed, self.dynamics)
        elif plain.tether:
            sampler.is_stretched, sampler.stretched = True, stretch(posterior, plain.tether)
            self.dynamics = sampler.stretched.dynamics
            self.routine = Routine("travel_stretched", sampler.stretched, self.dynamics)
        self.shaping_seconds = SHAPING_SECONDS  # Much of a sweep lies outside its trajectory.
        self.families = self._find_families()
        sampler.multipliers, sampler.squared_pulls = np.zeros(self.dynamics.size), np.zeros(self.dynamics.size)

        units = _incoming_slots(posterior)
        sampler.unit_count, (sampler.unit_first, sampler.unit_slots) = len(units), _flattened(units)
        moves = _rescalings(posterior)
        sampler.move_count, (sampler.move_first, sampler.move_sigmas) = len(moves), _flattened([list(m) for m in moves])
        sampler.move_powers = np.array([power for move in moves for power in move.values()], float)
        sampler.factors = np.ones(model.hierarchy.count + 1)

        style = plain
        if self.is_collapsed:
            style = AUGMENTED if sampler.collapsed.case_weights == POLYA_GAMMA_WEIGHTS else COLLAPSED
        self.style, sampler.steps, sampler.window = style, style.steps, style.window
        sampler.jitter, sampler.decay = style.jitter, style.decay
        sampler.redraws = min(style.redraws, 2 * len(units))
        sampler.rescalings = min(style.rescalings, 4 * len(moves))

    @property
    def sweep_seconds(self) -> float:
        """Roughly, on a current core, from a count of vector operations."""
        sampler, model = self.sampler, self.posterior.record
        work, network = (
            (sampler.collapsed.work, sampler.collapsed.network) if self.is_collapsed else (model.fast, model.network)
        )
        operations = gradient_operations(work.vectors, network.slots, network.rows)
        if self.is_collapsed:
            operations = (operations + network.output.units**2 * network.output.width) * COLLAPSED_SHARE
        if sampler.is_stretched:
            operations += STRETCH_OPERATIONS * network.slots
        passes = sampler.steps + 2 * sampler.window + sampler.redraws + sampler.rescalings
        return SECONDS_AN_OPERATION * operations * passes

    def _find_families(self) -> np.ndarray:
        """Coordinates that swap roles as the chain runs must share a step. Padding has the family NONE."""
        posterior, families = self.posterior, np.full(self.dynamics.size, NONE)
        groups, hierarchy = len(posterior.layout.places), posterior.record.hierarchy
        for number, place in enumerate(posterior.layout.places):
            if not self.is_collapsed or place.group.target != posterior.problem.network.output_layer:
                families[posterior.slots[place.weights]] = number
            if place.group.target == posterior.problem.network.output_layer and not self.is_collapsed:
                spreads = posterior.slots[place.weights].reshape(place.shape)[:, posterior.problem.likelihood.centres :]
                families[spreads] = groups + number
        if self.is_collapsed or self.sampler.is_stretched:
            coordinate = (self.sampler.collapsed if self.is_collapsed else self.sampler.stretched).coordinate
            free = np.flatnonzero(coordinate != NONE)
            families[coordinate[free]] = 2 * (groups + hierarchy.group[free]) + (hierarchy.parent[free] != NONE)
        moving = families != NONE
        families[moving] = np.unique(families[moving], return_inverse=True)[1]
        return families

    def tune(self, tuning: Tuning, holds_widths: bool = False) -> None:
        """Apply some settings, and start afresh the sums by which they are judged."""
        sampler = self.sampler
        sampler.step, sampler.sweeps, sampler.holds_widths = tuning.step, tuning.sweeps, holds_widths
        sampler.multipliers[:] = np.append(tuning.multipliers, 0)[self.families]
        sampler.acceptance, sampler.trajectories, sampler.squared_pulls[:] = 0.0, 0, 0

    def stop(self) -> None:
        super().stop()
        self.dynamics.stop = True

    def dispersed_start(self) -> State:
        return dispersed_start(self.posterior, self.record.seed, self.record.number)


def _flattened(lists: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    return np.cumsum([0, *map(len, lists)]), np.concatenate([np.zeros(0, np.int64), *lists])


def _incoming_slots(posterior: Posterior) -> list[np.ndarray]:
    return [
        layer.weights + np.arange(layer.source_count) * layer.source_stride + unit
        for layer in posterior.record.network.hidden
        for unit in range(layer.units * bool(layer.source_count))
    ]


def _rescalings(posterior: Posterior) -> list[dict[int, float]]:
    """Ways to rescale, as powers by sigma: each free sigma alone, and a layer's inputs against its outputs.

    The second changes little while the layer's units are nearly linear, which is the funnel's long neck.
    """
    hierarchy, places = posterior.record.hierarchy, posterior.layout.places
    free = [(p.common, p.group) for p in places if p.common is not None and hierarchy.alpha[p.common]]
    moves = [{sigma: 1.0} for sigma in np.flatnonzero(hierarchy.alpha[: hierarchy.noise]).tolist()]
    for layer in range(posterior.problem.network.output_layer):
        into = {sigma: 1.0 for sigma, group in free if group.target == layer and group.kind != "offsets"}
        out = {sigma: -1.0 for sigma, group in free if group.source == layer}
        if into and out:
            moves += [into | out] * max(1, len(moves) // 3)
    return moves
