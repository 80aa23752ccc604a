"""Turns a network's spec into the kernels' records: rows for units, slots for weights, and the tree of sigmas."""

from typing import NamedTuple

import numpy as np

from bnn_cli.inference.model.strips import strips_of
from bnn_cli.specs.layout import Layout, Place
from bnn_cli.specs.model import ModelSpec
from bnn_cli.specs.network import ACTIVATIONS, INPUT, Group, NetSpec
from bnn_kernels.machine.struct import Narrow
from bnn_kernels.records import (
    FIRST_INPUT,
    LAPLACE_TAIL,
    NONE,
    ONES,
    PADDING,
    Connections,
    Hierarchy,
    Layer,
    Link,
    Network,
    Parameters,
)

MOST_SINGLE_SOURCES = 2  # A tile of its own would cost the output bias more than all the units before it.


class Wiring(NamedTuple):
    network: Network
    parameters: Parameters
    hierarchy: Hierarchy


class Uses(NamedTuple):
    """One group's part of `Connections`."""

    parameter: np.ndarray
    source: np.ndarray
    target: np.ndarray
    sigma: np.ndarray
    adjustment: np.ndarray


def padded(count: int, multiple: int = PADDING) -> int:
    return -(-count // multiple) * multiple


def wire(spec: NetSpec, model: ModelSpec | None, layout: Layout, narrow: Narrow | None = None) -> Wiring:
    """With `narrow`, passes of that shape can run on the network too."""
    first_rows = {INPUT: FIRST_INPUT, 0: FIRST_INPUT + spec.inputs}
    if narrow:
        first_rows[0] = padded(FIRST_INPUT + padded(spec.inputs, narrow.units), narrow.units)
    for layer, units in enumerate(spec.hidden):
        first_rows[layer + 1] = first_rows[layer] + padded(units, narrow.units if narrow else PADDING)
    uses = {place.name: _uses(spec, layout, place, first_rows) for place in layout.places if place.common is not None}
    parameters = _parameters(spec, layout, uses)
    network = _network(spec, layout, first_rows, uses, parameters.slot, narrow)
    return Wiring(network, parameters, _hierarchy(model, layout, parameters))


def tail_of(group: Group) -> float:
    """Of the prior of each of its weights."""
    alpha = group.prior.alphas[2 if group.kind == "weights" else 1]
    return LAPLACE_TAIL if group.prior.laplace else 1 / alpha if alpha else 0.0


def _source_rows(spec: NetSpec, place: Place, first_rows: dict[int, int]) -> list[int]:
    if place.group.kind != "weights":
        return [ONES] * place.shape[0]
    return [first_rows[place.group.source] + unit for unit in spec.source_units(place.group)]


def _uses(spec: NetSpec, layout: Layout, place: Place, first_rows: dict[int, int]) -> Uses:
    group = place.group
    if group.configuration:
        sources, targets, numbers = group.configuration.triplets.T.astype(np.int64)
    else:
        numbers = np.arange(place.weights.stop - place.weights.start)
        sources, targets = np.divmod(numbers, place.shape[1])
    sigmas = np.full(len(numbers), place.common)
    if group.kind == "weights":
        # fbm's heuristic looks an input's sigma up by its number, even past an omitted input. Any step
        # sizes are valid, and these are the ones that its users have tuned their factors to.
        sigmas = np.minimum(place.units.start + np.array(spec.source_units(group))[sources], layout.sigma_count - 1)
    adjustments = np.full(len(numbers), layout.sigma_count)
    for other in layout.places:
        if other.common is None and other.group.target == group.target and group.kind != "offsets":
            adjustments = other.units.start + targets
    rows = np.array(_source_rows(spec, place, first_rows))[sources]
    return Uses(place.weights.start + numbers, rows, first_rows[group.target] + targets, sigmas, adjustments)


def _parameters(spec: NetSpec, layout: Layout, uses: dict[str, Uses]) -> Parameters:
    """All but the slots, which `_network` fills in."""
    table = Parameters(count=layout.weight_count, tail=np.zeros(layout.weight_count))
    for name in ("slot", "sigma", "adjustment", "two_point"):
        setattr(table, name, np.zeros(layout.weight_count, np.int64))
    for place in layout.places:
        if place.common is None:
            continue
        group, at = place.group, place.weights
        table.tail[at], table.two_point[at], table.sigma[at] = tail_of(group), group.prior.two_point, place.common
        table.adjustment[at] = layout.sigma_count if group.configuration else uses[place.name].adjustment
        if group.is_by_source:
            table.sigma[at] = np.repeat(np.arange(place.units.start, place.units.stop), place.shape[1])
    if "bo" in spec.configurations:
        uses = uses | {"bo": _as_fbm_steps_output_biases(uses["bo"], layout, spec)}
    columns = Uses(*map(np.concatenate, zip(*uses.values(), strict=True)))
    table.connections = Connections(count=len(columns.parameter), **columns._asdict())
    return table


def _as_fbm_steps_output_biases(uses: Uses, layout: Layout, spec: NetSpec) -> Uses:
    """Its heuristic takes bias j to belong to output j alone, whatever the configuration says."""
    (biases,) = (place.weights for place in layout.places if place.name == "bo")
    first_row = uses.target[0] - spec.configurations["bo"].triplets[0, 1]
    numbers = np.arange(min(spec.outputs, biases.stop - biases.start))
    paired = Uses(*(np.full(len(numbers), column[0]) for column in uses))
    paired = paired._replace(parameter=biases.start + numbers, target=first_row + numbers)
    surplus = uses.parameter >= biases.start + spec.outputs
    return Uses(*(np.append(ours, given[surplus]) for ours, given in zip(paired, uses, strict=True)))


def _network(
    spec: NetSpec,
    layout: Layout,
    first_rows: dict[int, int],
    uses: dict[str, Uses],
    slots: np.ndarray,
    narrow: Narrow | None,
) -> Network:
    padding = narrow.units if narrow else PADDING
    configured = [uses[name] for name in spec.configurations]
    rows = first_rows[spec.output_layer] + (padded(spec.outputs) if configured else spec.outputs)
    offset_slots = np.full(rows, NONE)
    layers: list[Layer] = []
    links: dict[int, list[Link]] = {layer: [] for layer in first_rows}
    free, used = padding if configured else 0, 0  # Strips need VOID_SLOT to be padding.
    for number in first_rows:
        units, places = spec.units(number), [place for place in layout.places if place.group.target == number]
        if number != INPUT:
            incoming = [place for place in places if place.group.kind in ("weights", "biases")]
            for place in (place for place in incoming if place.group.configuration):
                slots[place.weights] = free + np.arange(place.shape[1])
                free += padded(place.shape[1], padding)
            dense = [place for place in incoming if not place.group.configuration]
            runs = [_source_rows(spec, place, first_rows) for place in dense]
            tiled = _fill_tiles(runs, padding) if narrow and number == spec.output_layer else None
            sources = [row for run in runs for row in run]
            if number == spec.output_layer:
                layer = output_layer(units, sources, free, padding, tiled)
            else:
                layer = _hidden_layer(spec, number, sources, free, padding)
            layer.first_row, layer.source_offsets = first_rows[number], offset_slots[sources]
            for place, run in zip(dense, runs, strict=True):
                steps = np.indices(place.shape).reshape(2, -1)
                slots[place.weights] = free + steps[0] * layer.source_stride + steps[1] * layer.unit_stride
                if place.group.kind == "weights":
                    links[place.group.source].append(_link(layer, free))
                free += len(run) * layer.source_stride
            layer.first_connection = used
            layer.end_connection = used = used + sum(len(uses[place.name].parameter) for place in incoming)
            free = layer.weights + layer.width * (units if number == spec.output_layer else len(sources))
            layers.append(layer)
        for place in places:
            if place.group.kind == "offsets":
                offset_slots[first_rows[number] :][:units] = slots[place.weights] = free + np.arange(units)
                free, used = free + padded(units, padding), used + units
    for number, layer in enumerate(layers):
        layer.links, layer.link_count, layer.offsets = links[number], len(links[number]), offset_slots[layer.first_row]
    if configured:
        joined = Uses(*map(np.concatenate, zip(*configured, strict=True)))
        for layer in layers:
            layer.incoming = strips_of(layer, joined.target, joined.source, slots[joined.parameter], offset_slots)
            layer.outgoing = strips_of(layer, joined.source, joined.target, slots[joined.parameter], offset_slots)
    return Network(
        inputs=spec.inputs,
        input_offsets=offset_slots[FIRST_INPUT],
        has_offsets=bool((offset_slots != NONE).any()),
        hidden=layers[:-1],
        depth=len(spec.hidden),
        output=layers[-1],
        rows=padded(rows, padding) if narrow else rows | 1,  # An odd stride spreads a unit over the cache's sets.
        slots=free,
    )


def _fill_tiles(runs: list[list[int]], padding: int) -> int:
    """Extend the leading runs of consecutive rows to whole tiles, and return how many rows that tiles."""
    tiled = 0
    for run in runs:
        if len(run) <= MOST_SINGLE_SOURCES or run[-1] - run[0] >= len(run) or run[0] % padding > FIRST_INPUT:
            break
        run[:] = range(run[0], run[0] + padded(len(run), padding))
        tiled += len(run)
    return tiled


def _hidden_layer(spec: NetSpec, number: int, sources: list[int], first_slot: int, padding: int) -> Layer:
    width = padded(spec.units(number), padding)
    return Layer(
        activation=ACTIVATIONS.index(spec.activations[number]),
        units=spec.units(number),
        width=width,
        sources=np.array(sources, np.int64),
        source_count=len(sources),
        weights=first_slot,
        source_stride=width,
        unit_stride=1,
    )


def output_layer(
    units: int, sources: list[int], first_slot: int, padding: int = PADDING, tiled: int | None = None
) -> Layer:
    width = padded(len(sources), padding)
    return Layer(
        units=units,
        width=width,
        sources=np.array(sources + [ONES] * (width - len(sources)), np.int64),
        source_count=len(sources),
        weights=first_slot,
        tiled=max(0, len(sources) - MOST_SINGLE_SOURCES) if tiled is None else tiled,
        source_stride=1,
        unit_stride=width,
    )


def _link(target: Layer, first_slot: int) -> Link:
    return Link(
        first_row=target.first_row,
        targets=target.units,
        weights=first_slot,
        unit_stride=target.source_stride,
        target_stride=target.unit_stride,
    )


def _hierarchy(model: ModelSpec | None, layout: Layout, parameters: Parameters) -> Hierarchy:
    count = layout.sigma_count
    parent, width, alpha = np.full(count, NONE), np.ones(count), np.zeros(count)
    group, children = np.zeros(count, np.int64), np.zeros(count, np.int64)
    trees = [(place.group.prior, place.common, place.units, place.shape[0]) for place in layout.places]
    if model and model.noise:
        trees.append((model.noise, layout.common_noise, layout.noise, 1))
    for number, (prior, common, units, sources) in enumerate(trees, 1):
        group[units] = number
        if common is None:
            alpha[units] = prior.alphas[0]
        else:
            width[common], alpha[common], group[common] = prior.scaled_width(sources), prior.alphas[0], number
            parent[units], alpha[units] = common, prior.alphas[1]
            children[common] = units.stop - units.start if prior.alphas[1] else 0
    # A tied sigma hands its parameters up to its parent.
    owner = np.append(np.where((alpha == 0) & (parent != NONE), parent, np.arange(count)), count)
    owners = owner[np.concatenate([parameters.sigma, parameters.adjustment])]
    order = np.argsort(owners, kind="stable")
    return Hierarchy(
        count=count,
        parent=parent,
        width=width,
        alpha=alpha,
        group=group,
        children=children,
        first_member=np.searchsorted(owners[order], np.arange(count + 1)),
        members=order % parameters.count,
        noise=count if layout.common_noise is None else layout.common_noise,
    )
