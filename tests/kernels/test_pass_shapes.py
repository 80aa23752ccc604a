"""The pass with units along the lanes, and code shaped to one network, against the usual pass."""

import numpy as np
import pytest
from hypothesis import given, settings

from bnn_cli.inference.approximations.optimisers.descent import DescentChain
from bnn_cli.inference.approximations.optimisers.objective import Objective
from bnn_cli.inference.model.passes import narrow_shape
from bnn_cli.inference.model.posterior import Posterior
from bnn_cli.inference.samplers import chain as chains
from bnn_cli.inference.samplers.automatic.chain import AutomaticChain, Tuning
from bnn_cli.inference.samplers.automatic.quick_warm_up import BRISK
from bnn_cli.inference.samplers.chain import State
from bnn_cli.specs.training import Training, parse_method
from bnn_cli.workflows import sampling
from bnn_kernels.machine import routine
from bnn_kernels.machine.shaping import freeze
from bnn_kernels.records import FEW_CASES
from problems import make_problem, problems, started_chain
from small_logs import draws_in, start

SAMPLER = "sample-sigmas heatbath hybrid 20:3 0.2"


def wide(units, cases, inputs=2, seed=0):
    return make_problem(f"{inputs} {units} 1 / ih=0.5:2 bh=0.5:2 ho=x1:2 bo=1", "real 0.5:2", cases, seed)


def descent(problem, method):
    training = Training(parse_method(method.split()))
    objective = Objective(problem, training, 1, None)
    state = State.at_rest(0, *objective.posterior.draw_from_prior(1, 0, objective.central))
    return DescentChain(objective, training, state, True)


def automatic(problem, **options):
    chain = AutomaticChain(Posterior(problem), 1, 0, **options)
    chain.tune(Tuning(0.1, 2, np.ones(chain.families.max() + 1)))
    chain.start_from(chain.dispersed_start())
    return chain


def assert_shaping_changes_nothing(new_chain):
    usual, shaped = new_chain(), new_chain()
    start = usual.posterior.state[0]
    shaped.routine.shape()
    assert shaped.routine.is_shaped and not usual.routine.is_shaped
    for expected, found in zip(usual.advance(5), shaped.advance(5), strict=True):
        np.testing.assert_array_equal(found, expected)
    assert (usual.posterior.state[0] != start).any()


@given(problems(case_counts=(1, 4, 5, 11, 22), may_configure=False))
def test_few_cases_follow_the_exact_gradient(problem):
    chain = started_chain(problem, "dynamic 2 -5e-10", narrow=FEW_CASES)
    gradient = chain.posterior.energy_and_gradient(*chain.posterior.state)[1]
    assert chain.advance(1).momenta[0, 0] / -1e-9 == pytest.approx(gradient, abs=2e-3 * np.abs(gradient).max())


@given(problems(case_counts=(1, 3, 17)))
def test_a_short_online_pass_follows_the_exact_gradient(problem):
    chain = descent(problem, "1e-9 online")
    chain.driver.persistence = 1.0  # The velocity then sums the changes, which are too small to move a weight.
    gradient = chain.posterior.energy_and_gradient(*chain.posterior.state)[1]
    chain.advance(1)
    change = chain.record.dynamics.momentum[chain.posterior.slots] / chain.record.dynamics.step.max()
    assert -change == pytest.approx(gradient, abs=2e-3 * np.abs(gradient).max())


@pytest.mark.parametrize(
    ("problem", "is_narrow"),
    [(wide(32, 8), True), (wide(64, 18), True), (wide(8, 15), False), (wide(32, 100), False), (wide(9000, 2), False)],
)
def test_units_go_along_the_lanes_for_a_wide_layer_on_few_cases_that_fits(problem, is_narrow):
    assert narrow_shape(problem.network, len(problem.cases.inputs)) == (FEW_CASES if is_narrow else None)


@settings(max_examples=8)
@given(problems(case_counts=(7, 40)))
def test_a_shaped_trajectory_is_the_same_to_the_bit(problem):
    assert_shaping_changes_nothing(lambda: started_chain(problem, SAMPLER))


@pytest.mark.parametrize(
    "new_chain",
    [
        lambda: started_chain(wide(20, 6), SAMPLER, narrow=FEW_CASES),
        lambda: automatic(wide(5, 20)),
        lambda: automatic(wide(70, 20, inputs=4), may_collapse=False, plain=BRISK),
        lambda: descent(wide(11, 20), "0.01 online 1"),
    ],
    ids=["few cases", "collapsed", "stretched", "online descent"],
)
def test_every_other_shaped_loop_is_the_same_to_the_bit(new_chain):
    assert_shaping_changes_nothing(new_chain)


def test_networks_of_one_shape_share_their_code_and_no_others_do():
    def text(problem):
        record = started_chain(problem, SAMPLER).record
        return freeze("travel", (record.model, record.dynamics), ["model", "dynamics", "int", "float"])[0]

    assert text(wide(5, 9)) == text(wide(5, 9, seed=1))
    assert len({text(wide(5, 9)), text(wide(6, 9)), text(wide(5, 17)), text(wide(5, 9, inputs=3))}) == 4


def test_a_constant_in_shaped_code_cannot_be_changed():
    chain = started_chain(wide(3, 4), SAMPLER)
    chain.routine.shape()
    chain.record.model.likelihood.power = 0.5
    with pytest.raises(AttributeError, match="constant"):
        chain.record.model.network.depth = 0


def test_short_runs_add_up_to_a_shaped_one(tmp_path, monkeypatch):
    routines = [started_chain(wide(3, 4), SAMPLER).routine for _ in range(5)]
    monkeypatch.setenv("BNN_CACHE", str(tmp_path))
    for each, share in zip(routines, (0.5, 0.4, 0.3, 0.01, 0.1), strict=True):
        each.expect(share)
    assert [each.is_shaped for each in routines] == [False, False, True, False, True]


def test_a_run_that_is_shaped_on_the_way_has_the_same_draws(bnn, monkeypatch):
    shaped, shape = [], routine.Routine.shape
    monkeypatch.setattr(routine.Routine, "shape", lambda self: shaped.append(shape(self)))
    monkeypatch.setattr(sampling, "LEAST_TIMED_SECONDS", 0)
    for log, seconds in (("usual", np.inf), ("shaped", 1e-9)):
        assert not shaped
        monkeypatch.setattr(chains, "SMALL_SHAPING_SECONDS", seconds)
        start(bnn, log, 200)
    assert shaped
    np.testing.assert_array_equal(draws_in("shaped"), draws_in("usual"))
