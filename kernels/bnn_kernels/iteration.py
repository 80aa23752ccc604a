"""Whole iterations of a chain, from a list of operations, and the saving of draws."""

from bnn_kernels.chain_records import (
    ANNEAL,
    DYNAMIC,
    END,
    GIBBS,
    HEATBATH,
    HYBRID,
    METROPOLIS,
    NEGATE,
    REPEAT,
    Batch,
    Chain,
    Operation,
)
from bnn_kernels.dynamics import take_steps
from bnn_kernels.gibbs import sample_noise, sample_widths
from bnn_kernels.hybrid import hybrid
from bnn_kernels.likelihood import tempered_loss
from bnn_kernels.machine.jit import kernel, span
from bnn_kernels.operations import anneal, heatbath, metropolis, set_steps, single_metropolis, tally_trajectory
from bnn_kernels.saving import begin_iteration, save_draw


@kernel
def apply_usual(chain: Chain, operation: Operation) -> None:
    model, dynamics, kind = chain.model, chain.dynamics, operation.kind
    if kind == HEATBATH:
        heatbath(chain, operation.decay)
    elif kind == NEGATE:
        for k in span(0, dynamics.size, 1):
            dynamics.momentum[k] = -dynamics.momentum[k]
    elif kind == GIBBS or kind == ANNEAL:
        if kind == ANNEAL:
            anneal(chain)
        if operation.noise:
            sample_noise(model, operation.lower_only != 0)
        if operation.widths:
            sample_widths(model, operation.group, operation.lower_only != 0)
        chain.heuristic_is_current = dynamics.gradient_is_current = False
    else:
        set_steps(chain, operation)
        if kind == HYBRID:
            jump, window = operation.jump, operation.window
            accepted, change, move = hybrid(
                tempered_loss, model, dynamics, model.random, operation.count // jump, jump, window
            )
            tally_trajectory(chain, accepted, change, move * jump)
        elif kind == DYNAMIC:
            take_steps(model, dynamics, operation.count, 1.0)
        elif kind == METROPOLIS:
            metropolis(chain, operation)
        else:
            single_metropolis(chain, operation)


@kernel
def next_place(chain: Chain, place: int) -> int:
    """Follow repeats from `place` to the next operation to apply, or past the last if the iteration is over."""
    while place < chain.operation_count and not chain.dynamics.stop:
        operation = chain.operations[place]
        if operation.kind == REPEAT:
            operation.remaining = operation.count
        elif operation.kind == END:
            chain.operations[operation.partner].remaining -= 1
            if chain.operations[operation.partner].remaining:
                place = operation.partner
        else:
            return place
        place += 1
    return chain.operation_count


def advance(chain: Chain, batch: Batch, iterations: int, save_every: int) -> float:
    """Run some iterations, adding those whose number is a multiple of `save_every` to the batch."""
    for _ in span(0, iterations, 1):
        begin_iteration(chain)
        place = next_place(chain, 0)
        while place < chain.operation_count:
            apply_usual(chain, chain.operations[place])
            place = next_place(chain, place + 1)
        if chain.dynamics.stop:
            break
        if chain.iteration % save_every == 0:
            save_draw(chain, batch)
    return 0.0
