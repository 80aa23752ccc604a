"""Trajectories of a model's weights. Other kernels call these by address: see `machine/routine.py`."""

from bnn_kernels.chain_records import Dynamics
from bnn_kernels.dynamics import leapfrog
from bnn_kernels.likelihood import add_fast_gradient, add_gradient
from bnn_kernels.machine.jit import inline
from bnn_kernels.records import Model


def travel(model: Model, dynamics: Dynamics, steps: int, scale: float) -> float:
    leapfrog(add_fast_gradient, model, dynamics, steps, scale)
    return 0.0


@inline
def _add_gradient_of_few(model: Model) -> None:
    add_gradient(model.network, model.likelihood, model.few)


def travel_few(model: Model, dynamics: Dynamics, steps: int, scale: float) -> float:
    """With units along the lanes."""
    leapfrog(_add_gradient_of_few, model, dynamics, steps, scale)
    return 0.0
