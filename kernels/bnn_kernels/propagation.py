"""The forward and backward pass, for every architecture. Numba specialises it by the precision and shape of `work`.

The lines under IS_CONFIGURED are compiled only into the libraries that configured networks load.
"""

from bnn_kernels.elementary import LOG_2, exp, softplus, tanh
from bnn_kernels.machine.jit import inline, span
from bnn_kernels.machine.simd import (
    from_row,
    gather,
    is_narrow,
    piece,
    put,
    put_short,
    row,
    short,
    spread,
    tile,
    tile_units,
    zero_row,
    zero_tile,
    zero_totals,
)
from bnn_kernels.machine.struct import Reals
from bnn_kernels.machine.sums import add_products, add_units, total, unit_totals
from bnn_kernels.records import (
    FIRST_INPUT,
    IDENTITY,
    IS_CONFIGURED,
    NONE,
    SOFTPLUS0,
    TANH,
    Layer,
    Network,
    Pass,
)
from bnn_kernels.strips import add_offset_gradient, add_strip_gradient, strip_sums


@inline
def _activate(layer: Layer, values: Reals) -> None:
    step = tile_units(values) if is_narrow(values) else 1
    if layer.activation == TANH:
        for unit in span(0, layer.units, step):
            put(values, unit, tanh(piece(values, unit)))
    elif layer.activation != IDENTITY:
        for unit in span(0, layer.units, step):
            put(values, unit, softplus(piece(values, unit)) - (LOG_2 if layer.activation == SOFTPLUS0 else 0.0))


@inline
def _times_slope(layer: Layer, value: Reals, factor: Reals) -> Reals:
    """The slope follows from the activation's value, which saves storing it."""
    if layer.activation == TANH:
        return factor * (1.0 - value * value)
    if layer.activation == IDENTITY:
        return factor
    return factor * (1.0 - exp((-LOG_2 if layer.activation == SOFTPLUS0 else 0.0) - value))


@inline
def forward_hidden(network: Network, work: Pass, first: int, count: int) -> None:
    """Find the hidden values for `count` vectors of cases."""
    weights, end = work.weights, count * network.rows
    for vector in span(0, count, 1):
        values = from_row(work.values, vector * network.rows)
        case = from_row(work.cases, (first + vector) * work.case_rows)
        for i in span(0, network.inputs, 1):
            put(values, FIRST_INPUT + i, row(case, i))
    if network.input_offsets != NONE:
        _add_offsets(network, work, end, FIRST_INPUT, network.inputs, network.input_offsets)

    for depth in span(0, network.depth, 1):
        layer = network.hidden[depth]
        for base in span(0, end, network.rows):
            values = from_row(work.values, base)
            for unit in span(0, layer.units, tile_units(values)):
                summed, slot = zero_tile(weights), layer.weights + unit
                if IS_CONFIGURED:
                    summed = strip_sums(layer.incoming, unit, weights, values)
                for source in span(0, layer.source_count, 1):
                    summed += spread(weights, slot, 1) * row(values, layer.sources[source])
                    slot += layer.width
                put(values, layer.first_row + unit, summed)
            _activate(layer, from_row(values, layer.first_row))
        if layer.offsets != NONE:
            _add_offsets(network, work, end, layer.first_row, layer.units, layer.offsets)


@inline
def _add_offsets(network: Network, work: Pass, end: int, first_row: int, units: int, slot: int) -> None:
    for base in span(first_row, end, network.rows):
        for unit in span(0, units, 1):
            put(work.values, base + unit, row(work.values, base + unit) + work.weights[slot + unit])


@inline
def _tiled_sources(layer: Layer, work: Pass) -> int:
    return (layer.tiled + tile_units(work.values) - 1) & -tile_units(work.values)


@inline
def forward_outputs(network: Network, work: Pass, count: int) -> None:
    """Outputs are few, so these tiles run over the sources."""
    layer, tiled = network.output, _tiled_sources(network.output, work)
    for base in span(0, count * network.rows, network.rows):
        values = from_row(work.values, base)
        if IS_CONFIGURED:
            for unit in span(0, layer.units, tile_units(values)):
                put(values, layer.first_row + unit, strip_sums(layer.incoming, unit, work.weights, values))
        for unit in span(0, layer.units, 1):
            summed, slot = zero_tile(values), layer.weights + unit * layer.width
            for source in span(0, tiled, tile_units(values)):
                summed += spread(work.weights, slot + source, 1) * gather(values, layer.sources, source)
            rest = row(values, layer.first_row + unit) if IS_CONFIGURED else zero_row(values)
            for source in span(tiled, layer.source_count, 1):
                rest += row(values, layer.sources[source]) * work.weights[slot + source]
            put(values, layer.first_row + unit, add_units(values, summed) + rest)


@inline
def _add_totals(gradient: Reals, slot: int, totals: Reals) -> None:
    """A narrow pass is one block, so it has nothing to add to."""
    put_short(
        gradient, slot, unit_totals(totals) if is_narrow(gradient) else short(gradient, slot) + unit_totals(totals)
    )


@inline
def output_gradient(network: Network, work: Pass, count: int) -> None:
    """Add the derivatives by the weights into the outputs, given the outputs' deltas."""
    layer, gradient, tiled = network.output, work.gradient, _tiled_sources(network.output, work)
    end = count * network.rows
    if IS_CONFIGURED:
        for unit in span(0, layer.units, tile_units(gradient)):
            deltas = from_row(work.deltas, layer.first_row + unit)
            add_strip_gradient(layer.incoming, unit, deltas, work, end, network.rows)
    for unit in span(0, layer.units, 1):
        deltas, slot = from_row(work.deltas, layer.first_row + unit), layer.weights + unit * layer.width
        for source in span(tiled, layer.source_count, 1):
            alone = zero_row(gradient)
            for base in span(0, end, network.rows):
                alone += row(work.values, base + layer.sources[source]) * row(deltas, base)
            gradient[slot + source] += total(alone)
        for source in span(0, tiled, tile_units(gradient)):
            totals = zero_totals(gradient)
            for base in span(0, end, network.rows):
                values = gather(from_row(work.values, base), layer.sources, source)
                totals = add_products(totals, values, row(deltas, base))
            _add_totals(gradient, slot + source, totals)


@inline
def _by_values(layer: Layer, unit: int, weights: Reals, deltas: Reals) -> Reals:
    """The derivatives by a tile of a layer's values, from the deltas of the later layers."""
    summed = strip_sums(layer.outgoing, unit, weights, deltas) if IS_CONFIGURED else zero_tile(weights)
    for number in span(0, layer.link_count, 1):
        link = layer.links[number]
        slot, targets = link.weights + unit * link.unit_stride, from_row(deltas, link.first_row)
        if is_narrow(weights) and link.unit_stride != 1:  # Only the weights out of one unit fill a vector.
            for each in span(unit, unit + tile_units(weights), 1):
                own = zero_tile(weights)
                for target in span(0, link.targets, tile_units(weights)):
                    own += spread(weights, slot + target, 1) * tile(targets, target)
                put(deltas, layer.first_row + each, add_units(weights, own))
                slot += link.unit_stride
            summed += tile(deltas, layer.first_row + unit)
        else:
            for target in span(0, link.targets, 1):
                summed += spread(weights, slot, link.unit_stride) * row(targets, target)
                slot += link.target_stride
    return summed


@inline
def _hidden_gradient(layer: Layer, unit: int, deltas: Reals, work: Pass, end: int, stride: int) -> None:
    """For a tile of units. Sources go in pairs, which share the loading of the deltas."""
    gradient, slot = work.gradient, layer.weights + unit
    for source in span(0, layer.source_count - 1, 2):
        first, second = from_row(work.values, layer.sources[source]), from_row(work.values, layer.sources[source + 1])
        by_first = by_second = zero_totals(gradient)
        for base in span(0, end, stride):
            by_first = add_products(by_first, tile(deltas, base), row(first, base))
            by_second = add_products(by_second, tile(deltas, base), row(second, base))
        _add_totals(gradient, slot, by_first)
        _add_totals(gradient, slot + layer.width, by_second)
        slot += 2 * layer.width
    if layer.source_count & 1:
        by_last, last = zero_totals(gradient), from_row(work.values, layer.sources[layer.source_count - 1])
        for base in span(0, end, stride):
            by_last = add_products(by_last, tile(deltas, base), row(last, base))
        _add_totals(gradient, slot, by_last)


@inline
def backward_hidden(network: Network, work: Pass, count: int) -> None:
    """Carry the outputs' deltas back, adding the derivatives by the weights into each hidden layer."""
    end = count * network.rows
    for back in span(0, network.depth, 1):
        layer = network.hidden[network.depth - 1 - back]
        # Where nothing needs the deltas later, each tile overwrites the last, and so stays in the first cache.
        keeps_deltas = back < network.depth - 1 or network.has_offsets != 0
        for unit in span(0, layer.units, tile_units(work.values)):
            deltas = from_row(work.deltas, layer.first_row + (unit if keeps_deltas else 0))
            for base in span(0, end, network.rows):
                summed = _by_values(layer, unit, work.weights, from_row(work.deltas, base))
                value = tile(work.values, base + layer.first_row + unit)
                if layer.offsets != NONE:
                    value -= spread(work.weights, layer.offsets + unit, 1)
                put(deltas, base, _times_slope(layer, value, summed))
            if IS_CONFIGURED:
                add_strip_gradient(layer.incoming, unit, deltas, work, end, network.rows)
            _hidden_gradient(layer, unit, deltas, work, end, network.rows)
    if network.has_offsets:
        for depth in span(0, network.depth + 1, 1):
            _offset_gradient(network, work, end, network.hidden[depth] if depth < network.depth else network.output)


@inline
def _offset_gradient(network: Network, work: Pass, end: int, layer: Layer) -> None:
    """An offset acts as a bias on each unit that it feeds, through the weight between them."""
    for unit in span(0, layer.units, 1):
        summed = zero_row(work.deltas)
        for base in span(layer.first_row, end, network.rows):
            summed += row(work.deltas, base + unit)
        delta = total(summed)
        if IS_CONFIGURED:
            add_offset_gradient(layer.incoming, unit, work, delta)
        for source in span(0, layer.source_count, 1):
            if layer.source_offsets[source] != NONE:
                weight = work.weights[layer.weights + source * layer.source_stride + unit * layer.unit_stride]
                work.gradient[layer.source_offsets[source]] += weight * delta
