"""SNGNN's compiled forward pass.

The driver must share this file with the intrinsic, or its cache would miss edits to the intrinsic.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from socnav_rl.socnavgym.sngnn.graph import add_frame, build_graph, write_poses
from socnav_rl.socnavgym.sngnn.state import (
    BUCKETS,
    CLEAR,
    EVALUATE,
    LANES,
    STORE,
    FrameHistory,
    NetworkTables,
    SceneGraph,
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
    first, whose inputs are mostly zeros, so it skips those.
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

        zeros = register(None)
        parts = [
            (start, share, cgutils.intp_t(column), cgutils.alloca_once_value(builder, zeros))
            for start, share in zip(starts, shares, strict=True)
            for column in columns
        ]
        with cgutils.for_range(builder, vector.nitems) as loop:
            number = builder.load(builder.gep(vector.data, [loop.index]))
            nonzero = builder.fcmp_unordered("!=", number, number.type(0))
            with builder.if_then(nonzero if lanes.literal_value == LANES else cgutils.true_bit):
                row = builder.mul(loop.index, values[6])
                for start, _, column, partial in parts:
                    accumulate(partial, number, address(matrices, start, row, column))
        for _, share, column, partial in parts:
            accumulate(address(total, column), share, partial)

    starts, shares = (types.UniTuple(kind, len(starts)) for kind in (types.intp, types.float32))
    return types.void(lanes, total, vector, matrices, starts, shares, width), generate


@kernel
def _bucket_of(edge: Record) -> int:
    return edge.type * BUCKETS + int(lesser(edge.distance * f32(BUCKETS) / 1.5, f32(BUCKETS - 1)))


@kernel
def _sort_edges(graph: SceneGraph) -> None:
    """Order the edges by type and roughly by distance, so that the tables are read in order.

    In the sorted edges, `copies` becomes the edge's share of the mean at its target.
    """
    buckets, edges = graph.buckets, graph.edges[: graph.size[0].edges]
    for i in range(len(buckets)):
        buckets[i] = 0
    for edge in edges:
        buckets[_bucket_of(edge) + 1] += 1
    for i in range(1, len(buckets)):
        buckets[i] += buckets[i - 1]
    for edge in edges:
        bucket = _bucket_of(edge)
        graph.sorted_edges[buckets[bucket]] = edge
        graph.sorted_edges[buckets[bucket]].copies /= graph.nodes[edge.target].degree
        buckets[bucket] += 1


@kernel
def _find_knot(knots: Array, first: int, end: int, guess: int, distance: float) -> int:
    """Return the last knot at or below `distance`. From a good `guess`, this beats bisection."""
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
def _send_message(
    network: NetworkTables, layer: Record, edge: Record, guess: int, vector: Array, total: Array
) -> int:
    """Add one edge's message to `total`, and return its knot, as a guess for the next edge."""
    knots, width, size = network.knots, layer.outputs, layer.inputs * layer.outputs
    first, end = layer.first_knot[edge.type], layer.first_knot[edge.type + 1]
    low = _find_knot(knots, first, end, guess, edge.distance)
    start = layer.first_value + (low - layer.first_knot[0]) * size
    if end - first == 1:
        _add_message(total, vector, network.matrices, (start,), (edge.copies,), width)
    else:
        share = edge.copies * (edge.distance - knots[low]) / (knots[low + 1] - knots[low])
        starts, shares = (start, start + size), (edge.copies - share, share)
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
def _convolve(
    network: NetworkTables, index: int, graph: SceneGraph, inputs: Array, outputs: Array
) -> None:
    """Apply one layer, only at the nodes that can still affect the score."""
    layer, size, hops_left = network.layers[index], graph.size[0], len(network.layers) - 1 - index
    leak = 1.0 if hops_left else 0.0  # ELU, but ReLU in the last layer
    for node in range(size.nodes):
        for column in range(outputs.shape[1]):
            outputs[node, column] = layer.bias[column]
    knot = 0
    for edge in graph.sorted_edges[: size.edges]:
        if graph.nodes[edge.target].hops <= hops_left:
            vector = inputs[edge.source][: layer.inputs]
            knot = _send_message(network, layer, edge, knot, vector, outputs[edge.target])
    values = outputs.reshape(outputs.size)  # one long loop vectorises; many short ones do not
    for i in range(size.nodes * LANES):
        values[i] = greater(values[i], 0.0) + leak * _expm1(clamp(values[i], -17.0, 0.0))


@driver
def score_worlds(
    first: int,
    end: int,
    graph: SceneGraph,
    state: State,
    settings: SocNavGymModel,
    history: FrameHistory,
    network: NetworkTables,
    operations: Array,
    scores: Array,
) -> None:
    """Apply each world's `operations`. EVALUATE writes that world's entry of `scores`."""
    for world in range(first, end):
        scene, operation = room_of(state, settings, world), operations[world]
        if operation & CLEAR:
            history.stored[world] = 0
        if operation & EVALUATE:
            add_frame(scene, history, world)
            build_graph(graph, scene, history, world)
            _sort_edges(graph)
            values = graph.features
            for index in range(len(network.layers)):
                _convolve(network, index, graph, values, graph.hidden[index % 2])
                values = graph.hidden[index % 2]
            scores[world] = clamp(values[0, 0], 0.0, 1.0)
        if operation & STORE:
            write_poses(scene, history.previous[world])
