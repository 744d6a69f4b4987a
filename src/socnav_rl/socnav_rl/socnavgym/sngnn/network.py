"""SNGNN's compiled forward pass.

The driver must share this file with the intrinsic, or its cache would miss edits to the intrinsic.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from socnav_rl.socnavgym.sngnn.graph import add_frame, build_graph, note_poses
from socnav_rl.socnavgym.sngnn.state import (
    BUCKETS,
    EVALUATE,
    FORGET,
    LANES,
    NOTE,
    Graph,
    History,
    Network,
)
from socnav_sim.engine.compiler import driver, f32, kernel, subroutine
from socnav_sim.engine.geometry import clamp, greater, lesser
from socnav_sim.engine.state import Array, Record, State
from socnav_sim.rules.socnavgym.state import SocNavGymModel, room_of

_intrinsic: Any = intrinsic(prefer_literal=True)  # untyped: its callers omit the first argument


@_intrinsic
def _add_products(
    _: Any, lanes: Any, total: Any, vector: Any, matrices: Any, starts: Any, shares: Any, width: Any
) -> Any:
    """Add `share * vector @ matrix` to `total` for some flat matrices, with rows of `width`.

    Numba's own loops would keep the sums in memory; here they stay in vector registers. Each row
    is read as `lanes` floats, so `total` is garbage beyond `width`. The widest layer is the
    first, whose inputs are mostly zeros, so there they are skipped.
    """
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    register, columns = ir.VectorType(ir.FloatType(), 16), range(0, lanes.literal_value, 16)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        total, vector, matrices = (
            context.make_array(signature.args[i])(context, builder, values[i]) for i in (1, 2, 3)
        )
        starts, shares = (cgutils.unpack_tuple(builder, values[i]) for i in (4, 5))

        def address(array: Any, *offsets: Any) -> Any:
            pointer = array.data
            for offset in offsets:
                pointer = builder.gep(pointer, [offset])
            return builder.bitcast(pointer, register.as_pointer())

        def accumulate(target: Any, number: Any, source: Any) -> None:
            single = builder.insert_element(register(None), number, ir.IntType(32)(0))
            spread = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), 16)(None))
            product = builder.fmul(spread, builder.load(source, align=4), flags=["contract"])
            result = builder.fadd(builder.load(target, align=4), product, flags=["contract"])
            builder.store(result, target, align=4)

        parts = [
            (
                start,
                share,
                cgutils.intp_t(column),
                cgutils.alloca_once_value(builder, register(None)),
            )
            for start, share in zip(starts, shares, strict=True)
            for column in columns
        ]
        with cgutils.for_range(builder, vector.nitems) as loop:
            number = builder.load(builder.gep(vector.data, [loop.index]))
            counts = builder.fcmp_unordered("!=", number, number.type(0))
            with builder.if_then(counts if lanes.literal_value == LANES else cgutils.true_bit):
                row = builder.mul(loop.index, values[6])
                for start, _, column, partial in parts:
                    accumulate(partial, number, address(matrices, start, row, column))
        for _, share, column, partial in parts:
            accumulate(address(total, column), share, partial)

    starts, shares = (types.UniTuple(kind, len(starts)) for kind in (types.intp, types.float32))
    return types.void(lanes, total, vector, matrices, starts, shares, width), generate


@kernel
def _bucket_of(link: Record) -> int:
    return link.type * BUCKETS + int(lesser(link.distance * f32(BUCKETS) / 1.5, f32(BUCKETS - 1)))


@kernel
def _sort_links(graph: Graph) -> None:
    """Order the links by type and roughly by distance, so that the tables are read in order.

    In the sorted links, `copies` becomes the link's share of the mean at its target.
    """
    buckets, links = graph.buckets, graph.links[: graph.size[0].links]
    for i in range(len(buckets)):
        buckets[i] = 0
    for link in links:
        buckets[_bucket_of(link) + 1] += 1
    for i in range(1, len(buckets)):
        buckets[i] += buckets[i - 1]
    for link in links:
        graph.sorted_links[buckets[_bucket_of(link)]] = link
        graph.sorted_links[buckets[_bucket_of(link)]].copies /= graph.nodes[link.target].degree
        buckets[_bucket_of(link)] += 1


@kernel
def _piece_at(knots: Array, first: int, end: int, guess: int, distance: float) -> int:
    """Return the knot that begins the piece with `distance`. A short walk beats a bisection."""
    knot = max(first, guess)
    while knot > first and knots[knot] > distance:
        knot -= 1
    while knot < end - 2 and knots[knot + 1] <= distance:
        knot += 1
    return knot


@kernel
def _add_message(
    total: Array, vector: Array, matrices: Array, starts: Any, shares: Any, width: int
) -> None:
    if width > 32:
        _add_products(48, total, vector, matrices, starts, shares, width)
    elif width > 16:
        _add_products(32, total, vector, matrices, starts, shares, width)
    else:
        _add_products(16, total, vector, matrices, starts, shares, width)


@kernel
def _send(
    network: Network, layer: Record, link: Record, guess: int, vector: Array, total: Array
) -> int:
    """Add one link's message to `total`, and return its knot, as a guess for the next link."""
    knots, width, size = network.knots, layer.outputs, layer.inputs * layer.outputs
    first, end = layer.first_knot[link.type], layer.first_knot[link.type + 1]
    low = _piece_at(knots, first, end, guess, link.distance)
    start = layer.first_value + (low - layer.first_knot[0]) * size
    if end - first == 1:
        _add_message(total, vector, network.matrices, (start,), (link.copies,), width)
    else:
        share = link.copies * (link.distance - knots[low]) / (knots[low + 1] - knots[low])
        starts, shares = (start, start + size), (link.copies - share, share)
        _add_message(total, vector, network.matrices, starts, shares, width)
    return low


@kernel
def _expm1(x: float) -> float:
    """Return exp(x) - 1 for x from -17 to 0, in a form that the compiler can vectorise."""
    x *= 1.0 / 64.0
    y = x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0))))
    for _ in range(6):
        y *= y + 2.0  # doubles x
    return y


@subroutine
def _convolve(network: Network, index: int, graph: Graph, inputs: Array, outputs: Array) -> None:
    """Apply one layer, only at the nodes that can still affect the score."""
    layer, size, reach = network.layers[index], graph.size[0], len(network.layers) - 1 - index
    leak = 1.0 if reach else 0.0  # ELU, and ReLU at the end
    for node in range(size.nodes):
        for column in range(outputs.shape[1]):
            outputs[node, column] = layer.bias[column]
    knot = 0
    for link in graph.sorted_links[: size.links]:
        if graph.nodes[link.target].hops <= reach:
            vector = inputs[link.source][: layer.inputs]
            knot = _send(network, layer, link, knot, vector, outputs[link.target])
    values = outputs.reshape(outputs.size)  # one long loop vectorises; many short ones do not
    for i in range(size.nodes * LANES):
        values[i] = greater(values[i], 0.0) + leak * _expm1(clamp(values[i], -17.0, 0.0))


@driver
def score_worlds(
    first: int,
    end: int,
    graph: Graph,
    state: State,
    settings: SocNavGymModel,
    history: History,
    network: Network,
    operations: Array,
    scores: Array,
) -> None:
    """Apply each world's operations: FORGET its history, EVALUATE into `scores`, NOTE its poses."""
    for world in range(first, end):
        scene, operation = room_of(state, settings, world), operations[world]
        if operation & FORGET:
            history.stored[world] = 0
        if operation & EVALUATE:
            add_frame(scene, history, world)
            build_graph(graph, scene, history, world)
            _sort_links(graph)
            values = graph.features
            for index in range(len(network.layers)):
                _convolve(network, index, graph, values, graph.hidden[index % 2])
                values = graph.hidden[index % 2]
            scores[world] = clamp(values[0, 0], 0.0, 1.0)
        if operation & NOTE:
            note_poses(scene, history.previous[world])
