"""Made-up problems, and a plain numpy network to check the kernels against."""

import re

import numpy as np
from hypothesis import strategies as st

from bnn_cli.inference.model.posterior import Posterior, Problem
from bnn_cli.inference.samplers.chain import Chain, State
from bnn_cli.specs.configuration import Configuration
from bnn_cli.specs.data import Cases
from bnn_cli.specs.layout import Layout
from bnn_cli.specs.model import parse_model
from bnn_cli.specs.network import ACTIVATIONS
from bnn_cli.specs.network_grammar import parse_network
from bnn_cli.specs.operations import parse_sampler

FUNCTIONS = {
    "tanh": np.tanh,
    "softplus": lambda u: np.logaddexp(0, u),
    "softplus0": lambda u: np.logaddexp(0, u) - np.log(2),
    "identity": lambda u: u,
}


def random_configuration(network, group, name):
    """`config:N` stands for N connections. Some may coincide, and some units and weights may have none."""
    sources = network.units(group.source) if group.kind == "weights" else 1
    sizes = (sources, network.units(group.target), int(name) // 2 + 1)
    return Configuration(name, np.random.default_rng(sizes).integers(sizes, size=(int(name), 3)))


def make_problem(network, model, cases, seed=0):
    network = parse_network(network.split(), find=random_configuration)
    model, random = parse_model(model.split()), np.random.default_rng(seed)
    inputs = random.normal(size=(cases, network.inputs))
    outputs = np.sin(inputs[:, :1] + np.arange(network.outputs))
    return Problem(network, model, Cases(inputs, draw_targets(model, outputs, 0.3, random)))


def centres_and_widths(model, outputs, noise):
    if not model.gain:
        return outputs, noise
    centres, logs = np.split(outputs, 2, axis=1)
    return centres, noise * np.exp(3 * np.tanh(logs * model.gain / 3))


def draw_targets(model, outputs, noise, random):
    outputs, noise = centres_and_widths(model, outputs, noise)
    if model.kind == "count":
        factors = random.gamma(noise**-2, noise**2, outputs.shape) if model.noise else 1
        return random.poisson(np.exp(outputs) * factors).astype(float)
    if model.kind == "real":
        errors = random.standard_t(1 / model.tail, outputs.shape) if model.tail else random.normal(size=outputs.shape)
        return outputs + noise * errors
    if model.kind == "binary":
        return (outputs + random.logistic(size=outputs.shape) > 0).astype(float)
    return (outputs + random.gumbel(size=outputs.shape)).argmax(axis=1)[:, None].astype(float)


def plain_outputs(network, weights, inputs):
    values, places = {-1: inputs}, Layout(network, None).places
    for layer in range(-1, network.output_layer + 1):
        here = [(p.group, weights[p.weights].reshape(p.shape)) for p in places if p.group.target == layer]
        if layer >= 0:
            summed = np.zeros((len(inputs), network.units(layer)))
            for group, matrix in here:
                if group.configuration:
                    for source, target, weight in group.configuration.triplets:
                        value = values[group.source][:, source] if group.kind == "weights" else 1
                        summed[:, target] += value * matrix[0, weight]
                elif group.kind == "weights":
                    summed += values[group.source][:, network.source_units(group)] @ matrix
                elif group.kind == "biases":
                    summed += matrix
            values[layer] = FUNCTIONS[(*network.activations, "identity")[layer]](summed)
        values[layer] = values[layer] + sum(matrix for group, matrix in here if group.kind == "offsets")
    return values[network.output_layer]


def started_chain(problem, operations, seed=1, narrow=None):
    posterior = Posterior(problem, narrow)
    chain = Chain(posterior, parse_sampler(operations.split()).operations, seed, 0)
    chain.start_from(State.at_rest(0, *posterior.draw_from_prior(seed, 0, posterior.central_sigmas())))
    return chain


@st.composite
def problems(draw, case_counts=(1, 7, 16, 17, 70, 600), may_configure=True):
    """Any architecture, prior and model, at sizes on both sides of a tile and a vector."""
    inputs, outputs = draw(st.integers(1, 10)), draw(st.integers(1, 4))
    hidden = draw(st.lists(st.integers(1, 19), max_size=3))
    weights = st.sampled_from(["0.5", "x1:2", "0.4:2:3", "0.4:2::5", "laplace:0.5:3"])
    units = st.sampled_from(["0.5", "0.4:2", "0.4:2:6"])
    words = [f"{'ho' if hidden else 'io'}={draw(weights)}"]
    optional = {"ti": units, "bo": units, "ao": st.just("5")} | ({"io": weights} if hidden else {})
    for layer in range(len(hidden)):
        words.append(f"{'hh' if layer else 'ih'}{layer}={draw(weights)}")
        if layer == 0 and inputs > 1 and draw(st.booleans()):
            words.append(f"omit:{draw(st.integers(1, inputs))}")
        optional |= {f"bh{layer}": units, f"th{layer}": units, f"ah{layer}": st.just("5")}
        optional |= {f"ih{layer}": weights} if layer else {}
        optional |= {f"h{layer}o": weights} if layer < len(hidden) - 1 else {}
        optional |= {"h0h2": weights} if layer == 2 else {}
    words += [f"{name}={draw(prior)}" for name, prior in optional.items() if draw(st.booleans())]
    for at, word in enumerate(words if may_configure and draw(st.booleans()) else ()):
        if re.fullmatch("[ihb][^=]*=(0.5|0.4:2::5)|b.*:6", word) and not "".join(words[at + 1 :]).startswith("omit"):
            words[at] += f" config:{draw(st.sampled_from([1, 6, 40]))}"
    layers = " ".join(f"{size} {draw(st.sampled_from(ACTIVATIONS))}" for size in hidden)
    models = ["real 0.5:2", "real 0.5:2:3:4", "binary", "count", "count 0.5:2"] + ["class"] * (outputs > 1)
    model = draw(st.sampled_from(models + ["real 0.5:2 varying", "real 0.5:2:3:4 varying 0.3"] * (outputs % 2 == 0)))
    cases = draw(st.sampled_from(case_counts))
    return make_problem(f"{inputs} {layers} {outputs} / {' '.join(words)}", model, cases, draw(st.integers(0, 99)))
