import numpy as np
import pytest
from hypothesis import assume, given
from scipy import special, stats

from bnn_cli.inference.model.posterior import Posterior
from bnn_cli.specs.data import Cases
from problems import FUNCTIONS, centres_and_widths, make_problem, plain_outputs, problems, started_chain


def some_network(problem):
    posterior = Posterior(problem)
    return posterior, *posterior.draw_from_prior(1, 0, posterior.central_sigmas())


@given(problems())
def test_outputs_and_losses_match_plain_numpy(problem):
    posterior, weights, sigmas = some_network(problem)
    model, targets = problem.model, problem.cases.targets
    outputs = plain_outputs(problem.network, weights, problem.cases.inputs)
    assert pytest.approx(outputs, rel=1e-11, abs=1e-12) == posterior.values(weights[None], sigmas[None])[:, 0].T
    if model.kind == "real":
        noise = stats.t(1 / model.tail) if model.tail else stats.norm()
        centres, widths = centres_and_widths(model, outputs, 0.5)
        logs = noise.logpdf((targets - centres) / widths) - np.log(widths)
    elif model.kind == "count":
        means = np.exp(outputs)
        logs = (stats.nbinom(4, 4 / (4 + means)) if model.noise else stats.poisson(means)).logpmf(targets)
    elif model.kind == "binary":
        logs = special.log_expit(outputs * (2 * targets - 1))
    else:
        logs = np.take_along_axis(special.log_softmax(outputs, axis=1), targets.astype(int), axis=1)
    assert posterior.losses(weights[None], sigmas[None])[0] == pytest.approx(-logs.sum(axis=1), rel=1e-10, abs=1e-11)


@given(problems())
def test_gradient_matches_finite_differences(problem):
    posterior, weights, sigmas = some_network(problem)
    gradient = posterior.energy_and_gradient(weights, sigmas)[1]
    for place in posterior.layout.places:
        direction = np.zeros_like(weights)
        direction[place.weights] = 1e-7 * np.random.default_rng(0).normal(size=place.shape).ravel()
        (above, _), (below, _) = (posterior.energy_and_gradient(weights + side * direction, sigmas) for side in (1, -1))
        assert (above - below) / 2 == pytest.approx(gradient @ direction, rel=1e-5, abs=1e-13 * (1 + abs(above)))


@given(problems())
def test_leapfrog_follows_the_exact_gradient_in_single_precision(problem):
    chain = started_chain(problem, "dynamic 1 -1e-9")
    gradient = chain.posterior.energy_and_gradient(*chain.posterior.state)[1]
    assert chain.advance(1).momenta[0, 0] / -1e-9 == pytest.approx(gradient, abs=2e-3 * np.abs(gradient).max())


@given(problems())
def test_leapfrog_is_reversible(problem):
    assume(str(problem.model) != "count")  # A Poisson's curvature has no bound, so no fixed step is always stable.
    chain = started_chain(problem, "heatbath dynamic 20 0.05 negate dynamic 20 0.05")
    start = chain.posterior.state[0]
    assert chain.advance(1).weights[0, 0] == pytest.approx(start, abs=1e-7)
    assert np.abs(started_chain(problem, "heatbath dynamic 20 0.05").advance(1).weights[0, 0] - start).max() > 1e-4


def test_leapfrog_traces_a_harmonic_oscillator():
    chain = started_chain(make_problem("1 1 / io=2", "real 1", 0), "dynamic 1000 -0.001")
    start = chain.posterior.state[0][0]
    assert chain.advance(1).weights.item() == pytest.approx(start * np.cos(1 / 2), rel=1e-6)


@pytest.mark.parametrize("activation", FUNCTIONS)
def test_activations_are_exact_from_tiny_to_huge(activation):
    inputs = np.outer([-1, 1], np.geomspace(1e-12, 1e6, 400)).reshape(-1, 1)
    problem = make_problem(f"1 1 {activation} 1 / ih=1 ho=1", "real 1", 1)._replace(cases=Cases(inputs))
    posterior = Posterior(problem)
    values = posterior.values(np.ones((1, 2)), posterior.central_sigmas()[None])
    floor = 1e-15 if activation == "softplus0" else 1e-250
    assert values.ravel() == pytest.approx(FUNCTIONS[activation](inputs.ravel()), rel=2e-13, abs=floor)


@pytest.mark.parametrize("dispersion", [0.003, 0.1, 3])
def test_overdispersed_losses_are_exact_for_huge_counts(dispersion):
    counts = np.round(np.geomspace(1, 1e6, 40))[:, None]
    problem = make_problem("1 1 / io=1", f"count {dispersion}", 1)._replace(cases=Cases(np.log(counts), counts))
    posterior, shape = Posterior(problem), dispersion**-2
    losses = posterior.losses(np.ones((1, 1)), posterior.central_sigmas()[None])
    assert losses.ravel() == pytest.approx(-stats.nbinom(shape, shape / (shape + counts)).logpmf(counts).ravel(), 1e-7)
