"""Geweke's (2004) idea: draw parameters from the prior and targets from the model, and then run the sampler.

If it is exact, parameters and targets have the same joint distribution afterwards as before.
"""

import numpy as np
import pytest
from scipy import stats

from bnn_cli.inference.model.posterior import Posterior
from bnn_cli.inference.samplers.automatic.chain import AutomaticChain, Tuning
from bnn_cli.inference.samplers.automatic.quick_warm_up import BRISK
from bnn_cli.inference.samplers.chain import Chain, State
from bnn_cli.inference.samplers.further import FurtherChain
from bnn_cli.specs.draws import Draws
from bnn_cli.specs.operations import parse_sampler
from bnn_cli.specs.schedule import parse_schedule
from bnn_kernels.chain_records import TEMPERATURE
from bnn_kernels.further.records import HEAT
from bnn_kernels.records import FEW_CASES
from problems import draw_targets, make_problem

REPLICATES = 2500
LARGEST_Z = 4.5  # Over some 1,500 comparisons, chance passes this once in a hundred seeds.
PLAIN = ("1 2 1 / ih=1:4 bh=1:4 ho=x1:4 bo=1", "real 0.5:4")
MODELS = {
    "plain": PLAIN,
    "relevance": ("2 2 1 / ih=x1:4:3 bh=1:4 ho=1::3 bo=1:5", "real 0.5::4"),
    "t weights": ("2 2 1 / ih=1:4::3 bh=1:4:3 ho=1:4:5:3 bo=1:3:4", "real 0.5:4"),
    "laplace weights": ("2 2 1 / ih=laplace:1:4:4 bh=laplace:1:4 ho=laplace:1:4", "real 0.5:4"),
    "laplace hidden weights": ("2 2 1 / ih=laplace:1:4 bh=1 ho=1:4", "real 0.5"),
    "adjustments": ("2 2 1 / ih=1:4 bh=1:4:5 ah=4 ho=1:4 io=1:4:4 bo=1 ao=4", "real 0.5:4"),
    "offsets and depth": ("2 2 softplus 2 1 / ti=1:4 ih=1:4 omit:1 th=1:4:4 hh=1:4 bh1=1 ho=1:4 h0o=1:6", "real 0.5:4"),
    "two layers": ("1 2 softplus0 2 1 / ih=1:4 hh=1:4 bh1=1:4 ho=1:4 h0o=1:6", "real 0.5:4"),
    "t noise": ("1 2 1 / ih=1:4 bh=1:4 ho=x1:4 bo=1", "real 0.5:4::3"),
    "several outputs": ("1 2 2 / ih=1:4 ho=1:4 bo=1", "real 0.5:4:4"),
    "several outputs with t noise": ("1 2 / io=1:4 bo=1", "real 0.5:4:4:3"),
    "linear": ("2 1 / io=1:4:4 bo=1", "real 0.5:4"),
    "varying noise": ("1 2 2 / ih=1:4 bh=1:4 ho=x1:4 bo=1 ao=4", "real 0.5:4 varying 0.7"),
    "varying t noise of two targets": ("1 4 / io=1:4 bo=1", "real 0.5:4:4:3 varying"),
    "poisson": ("1 2 1 / ih=1:4 bh=1:4 ho=x0.7:20 bo=1", "count"),
    "overdispersed counts": ("1 2 1 / ih=1:4 bh=1:4 ho=x0.7:20 bo=1.5", "count 0.7:4"),
    "two overdispersed counts": ("1 2 / io=0.7:20 bo=1.5", "count 0.7:4:4"),
    "binary": ("2 2 2 / ih=1:4 bh=1:4 ho=2:4 bo=1", "binary"),
    "one bit": ("2 2 1 / ih=1:4:4 bh=1:4 ho=3:4 bo=1", "binary"),
    "one bit, nearly certain": ("2 1 / io=30:4 bo=5", "binary"),
    "class": ("2 2 3 / ih=1:4:4 bh=1:4 ho=2:4 bo=1:4", "class"),
}
STRETCHED = ["relevance", "t weights", "laplace weights", "adjustments", "offsets and depth", "varying noise", "class"]
OPERATIONS = [
    "heatbath hybrid 8 0.9",
    "heatbath hybrid 9:4 1.2",
    "heatbath hybrid 4:5 1.2",
    "heatbath hybrid 6:5 1.2",
    "heatbath hybrid 12:2:3 0.8:4",
    "heatbath hybrid 8 -0.2:-1 1:4",
    "repeat 4 heatbath 0.9 hybrid 2 1 negate end sample-sigmas",
    "metropolis 0.7",
    "met -b 0.7:3",
    "met-1 2",
    "repeat 3 met-1 -b -r 2 2:5",
    "sample-hyper 2",
    "sample-hyper sample-noise",
]
FURTHER_OPERATIONS = [
    "slice-1 2",
    "slice-1 0.3 3",
    "slice-1 0.2 -5",
    "repeat 3 slice-1 -r -s 3/0.5 8 1 2:5",
    "slice-1 -s -2 8:4 -2",
    "slice 3",
    "slice -g 4",
    "slice -G 4",
    "temp-trans heatbath hybrid 4 0.8",
    "temp-trans repeat 2 heatbath 0.8 hybrid 2 0.8 negate end met-1 2 end sample-sigmas",
    "temp-trans slice-1 3 1 sample-sigmas",
]


def z_scores(chain, transitions=4):
    """How far the mean rank of each statistic moved, in standard errors, and the share of states that moved."""
    posterior, random = chain.posterior, np.random.default_rng(0)
    model, problem = posterior.record, posterior.problem
    truth = Posterior(problem)
    passes = [model.exact, model.fast] + ([chain.sampler.collapsed.work] if getattr(chain, "is_collapsed", 0) else [])
    pairs = []
    for replicate in range(REPLICATES):
        weights, sigmas = truth.draw_from_prior(2, replicate)
        outputs = truth.values(weights[None], sigmas[None])[:, 0].T
        targets = draw_targets(problem.model, outputs, sigmas[posterior.layout.noise], random)
        if problem.model.kind == "class":
            targets = targets == np.arange(problem.network.outputs)
        for work in passes:
            rows = work.cases.reshape(work.case_rows, -1)[problem.network.inputs :]
            rows[: targets.shape[1], : len(targets)] = targets.T
        if posterior.narrow:
            few = model.few.cases.reshape(posterior.narrow.cases, -1)
            few[: len(targets), problem.network.inputs :][:, : targets.shape[1]] = targets
        momenta = random.normal(size=len(weights))
        chain.start_from(State.at_rest(replicate * transitions, weights, sigmas)._replace(momenta=momenta))
        end = State.last_of(chain.advance(transitions, transitions), 0)
        both = np.array([weights, end.weights]), np.array([sigmas, end.sigmas])
        standardised = both[0] / both[1][:, model.parameters.sigma]
        kinetic = np.square([momenta, end.momenta]).sum(axis=1)
        pairs.append(
            np.column_stack([abs(both[0]), abs(standardised), both[1], posterior.losses(*both).sum(axis=1), kinetic])
        )
    ranks = stats.rankdata(np.reshape(pairs, (2 * REPLICATES, -1)), axis=0).reshape(REPLICATES, 2, -1) / REPLICATES - 1
    changes = np.hstack([np.diff(ranks, axis=1)[:, 0], np.diff(ranks**2, axis=1)[:, 0]])
    return changes.mean(axis=0) / (changes.std(axis=0) + 1e-12) * REPLICATES**0.5, np.diff(pairs, axis=1)[..., :-1].any(
        axis=2
    ).mean()


def scripted(model, operations):
    return Chain(Posterior(make_problem(*model, cases=5)), parse_sampler(operations.split()).operations, 1, 0)


def tempered(model, operations, schedule="0.4:2"):
    posterior, operations = Posterior(make_problem(*model, cases=5)), parse_sampler(operations.split()).operations
    return FurtherChain(posterior, operations, 1, 0, parse_schedule(schedule.split()))


def assert_exact(chain):
    scores, moved = z_scores(chain)
    assert np.abs(scores).max() < LARGEST_Z
    assert moved > 0.5


@pytest.mark.parametrize("name", MODELS)
def test_every_prior_and_model(name):
    assert_exact(scripted(MODELS[name], "sample-sigmas heatbath hybrid 10:3 0.5"))


@pytest.mark.parametrize("name", ["offsets and depth", "class"])
def test_units_along_the_lanes(name):
    posterior = Posterior(make_problem(*MODELS[name], cases=FEW_CASES.cases), FEW_CASES)
    assert_exact(
        Chain(posterior, parse_sampler(["sample-sigmas", "heatbath", "hybrid", "10:3", "0.5"]).operations, 1, 0)
    )


@pytest.mark.parametrize("operations", OPERATIONS)
def test_every_operation(operations):
    assert_exact(scripted(PLAIN, operations))


@pytest.mark.parametrize("operations", FURTHER_OPERATIONS)
def test_slices_and_tempered_transitions(operations):
    assert_exact(tempered(PLAIN, operations))


@pytest.mark.parametrize("name", ["adjustments", "several outputs with t noise"])
def test_a_hierarchy_within_a_tempered_transition(name):
    assert_exact(tempered(MODELS[name], "temp-trans sample-sigmas heatbath hybrid 3 0.5"))


class UntilCold:
    """Simulated tempering seen only at a temperature of 1, where it is a chain that keeps the posterior."""

    def __init__(self, chain):
        self.chain, self.posterior, self.random = chain, chain.posterior, np.random.default_rng(1)

    def start_from(self, state):
        # Some 2,000 iterations apart, so that no two replicates share random numbers.
        statistics = np.append(state.statistics, self.random.choice([-1, 1]))
        self.chain.start_from(state._replace(iteration=state.iteration * 500, statistics=statistics))

    def advance(self, returns, _):
        while True:
            draws = self.chain.advance(24)
            cold = np.flatnonzero(draws.statistics[0, :, TEMPERATURE] == self.chain.record.temperatures - 1)
            if len(cold) >= returns:
                return Draws(draws.iterations, *(values[:, cold[:returns]] for values in draws[1:]))
            returns -= len(cold)


@pytest.mark.parametrize("operations", ["rand-dir sim-temp", "sim-temp neg-dir"])
def test_simulated_tempering(operations):
    chain = tempered(PLAIN, f"sample-sigmas heatbath hybrid 4 0.8 {operations}", "0.4@5:2")
    assert_exact(UntilCold(chain))


def test_a_transition_that_never_heats_before_its_updates_is_caught():
    chain = tempered(PLAIN, "temp-trans heatbath hybrid 4 0.8", "0.1")
    program = list(chain.record.operations)
    heat = [record.kind for record in program].index(HEAT)
    program.insert(heat + 2, program.pop(heat))
    chain.record.operations = program
    assert np.abs(z_scores(chain)[0]).max() > LARGEST_Z


@pytest.mark.parametrize("operations", ["sample-lower-sigmas", "sample-lower-hyper sample-lower-noise"])
def test_lower_levels_alone(operations):
    assert_exact(scripted(("2 2 2 / ih=1:4:3 bh=1:4 ho=1:4::3", "real 0.5:4:4"), operations))


@pytest.mark.parametrize("name", MODELS)
def test_automatic_sampler(name):
    chain = AutomaticChain(Posterior(make_problem(*MODELS[name], cases=5)), 1, 0)
    chain.tune(Tuning(0.25, 2, np.linspace(0.6, 1, chain.families.max() + 1)))
    assert_exact(chain)


@pytest.mark.parametrize("name", STRETCHED)
def test_trajectories_that_move_the_widths(name):
    style = BRISK._replace(steps=12, rescalings=0, tether=0.6)
    chain = AutomaticChain(Posterior(make_problem(*MODELS[name], cases=5)), 1, 0, may_collapse=False, plain=style)
    chain.tune(Tuning(0.3, 2, np.linspace(0.6, 1, chain.families.max() + 1)), holds_widths=True)
    assert_exact(chain)


@pytest.mark.parametrize(
    ("name", "sigma", "field"), [("plain", 0, "alpha"), ("plain", -2, "width"), ("relevance", 1, "alpha")]
)
def test_a_broken_gibbs_update_is_caught(name, sigma, field):
    chain = scripted(MODELS[name], "sample-sigmas heatbath hybrid 10:3 0.5")
    getattr(chain.posterior.record.hierarchy, field)[sigma] *= 2 if field == "alpha" else 1.2
    assert np.abs(z_scores(chain)[0]).max() > LARGEST_Z


def test_dynamics_without_an_accept_test_is_caught():
    assert np.abs(z_scores(scripted(PLAIN, "heatbath dynamic 3 1"))[0]).max() > LARGEST_Z
