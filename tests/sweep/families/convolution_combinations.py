"""Random layers whose shapes fit, in every combination of types, layouts and algorithms."""

import random

from ..notation import FLOAT, INT8, INT32, NCHW, NHWC, Val, tensor
from ._convolution import (
    ALGORITHMS,
    DIRECTIONS,
    FORWARD,
    INT8X4,
    INT8X32,
    PLAIN,
    QUANTIZED,
    TYPES,
    UINT8X4,
    VECT_C,
    VECTORIZED,
    VECTORS,
    Gap,
    Layer,
    find,
    laid_out,
    query,
    suggest,
)

LANES = {INT8X4: 4, UINT8X4: 4, INT8X32: 32}
REAL = [types for types in TYPES.values() if types[3] != INT32]


def random_types(pick, direction):
    types = list(pick.choice(list(TYPES.values()) if direction == FORWARD or pick.random() < 0.1 else REAL))
    if pick.random() < 0.1:
        place = pick.randrange(4)
        types[place] = pick.choice(list(TYPES.values()))[place]
    return tuple(types)


def random_layouts(pick, types, rank):
    usual = NHWC if types[3] == INT32 else pick.choice((NCHW, NCHW, NHWC))
    layouts = [VECT_C if data_type in LANES else usual for data_type in types[:3]]
    if pick.random() < 0.35:
        place, layout = pick.randrange(3), pick.choice((NCHW, NHWC))
        has_gap = place != 1 and types[place] not in LANES and pick.random() < 0.6
        layouts[place] = Gap(layout, pick.randrange(rank)) if has_gap else layout
    return tuple(layouts)


def random_layer(pick, direction):
    axes = pick.choice((2,) * 14 + (3,) * 5 + (pick.choice((1, 4)),))

    def each_axis(usual, *others):
        return (usual,) * axes if pick.random() < 0.7 else tuple(pick.choice((usual, *others)) for _ in range(axes))

    types = random_types(pick, direction)
    lanes = max(LANES.get(data_type, 1) for data_type in types)
    groups, inputs, outputs = pick.choice((1, 1, 1, 2, 3)), *(lanes * pick.choice((1, 3, 4, 8)) for _ in range(2))
    window = each_axis(pick.choice((1, 3, 3, 5)), 1, 2, 7, *((17, 33) if axes == 2 and lanes == 1 else ()))
    dilation = each_axis(1, 1, 2)
    sizes = [(size - 1) * step + pick.choice((1, 4, 9)) for size, step in zip(window, dilation, strict=True)]
    if axes == 2 and pick.random() < 0.1:
        sizes[0] = pick.choice((254, 255, 257))
    return Layer(
        x=(pick.choice((1, 2, 3)), inputs * groups, *sizes),
        w=(outputs * groups, inputs, *window),
        pad=each_axis(pick.choice((0, window[0] // 2)), 0, 3),
        stride=each_axis(1, 2, 3),
        dilation=dilation,
        groups=groups,
        types=types,
        layouts=random_layouts(pick, types, axes + 2),
    )


def random_cases(count):
    for number in range(count):
        pick = random.Random(number)
        direction = pick.choice(DIRECTIONS)
        layer, algorithm = random_layer(pick, direction), pick.choice(list(ALGORITHMS[direction]))
        if direction == FORWARD and number % 3 == 0:
            yield f"fused/{number}", layer.fused(algorithm)
        elif number % 10 == 1:
            yield f"suggested/{number}", [*layer.set_up(), suggest(direction)]
        else:
            yield f"{direction}/{number}", (layer.query if number % 2 else layer.run)(direction, algorithm)


def stride_cases(count):
    """Strides in any order of the axes, of which some overlap."""
    for number in range(count):
        pick = random.Random(number)
        dims = (pick.choice((1, 2)), 8, pick.choice((1, 5)), 6)
        strides, size = [0] * 4, 1
        for axis in pick.sample(range(4), 4):
            strides[axis] = max(1, size + pick.choice((0, 0, 0, 0, -1, 1)))
            size = strides[axis] * dims[axis] if dims[axis] > 1 else size
        direction = pick.choice(DIRECTIONS)
        last = pick.choice((query, query, query, suggest, find))(direction)
        yield f"strides/{number}", [tensor("x", dims, strides=strides), *PLAIN.having(x=dims).set_up()[1:], last]


def vector_cases():
    """Groups that split vectors, and channel counts that are given in vectors."""
    for name, lanes in (("int8x4", 4), ("int8x32", 32)):
        layer = VECTORIZED.having(x=(2, 2 * lanes, 8, 8), types=TYPES[name], layouts=VECTORS, groups=2)
        variants = {f"outputs-{n}": layer.having(w=(n * lanes, lanes, 3, 3)) for n in (1, 2, 3)}
        variants["half-vector"] = layer.having(w=(4 * lanes, lanes // 2, 3, 3), groups=4)
        variants["counted"] = layer.having(x=(2, 2, 8, 8), w=(2 * lanes, lanes, 3, 3), layouts=(NCHW, VECT_C, VECT_C))
        for variant, changed in variants.items():
            yield f"{name}/{variant}/query", changed.query()
            yield f"{name}/{variant}/suggest", [*changed.set_up(), suggest(FORWARD)]
            yield f"{name}/{variant}/fused", changed.fused()
            for algorithm in ("IMPLICIT_GEMM", "IMPLICIT_PRECOMP_GEMM"):
                yield f"{name}/{variant}/{algorithm}", changed.run(FORWARD, algorithm)


def fused_cases():
    sums = QUANTIZED.having(types=(INT8, INT8, INT32, INT32))
    for data_type in (FLOAT, INT32, INT8):
        yield f"fused-sums/{data_type}", sums.fused(bias=tensor("bias", sums.bias_shape(), data_type))
    for layout in (NCHW, NHWC, VECT_C):
        yield f"fused-residual/{layout}", VECTORIZED.fused(z=laid_out("z", VECTORIZED.output(), INT8X32, layout))
    for name, layer in (
        ("plain", PLAIN),
        ("mixed", PLAIN.having(layouts=(NCHW, NHWC, NCHW))),
        ("strided", PLAIN.having(stride=2)),
    ):
        for algorithm in ALGORITHMS[FORWARD]:
            *set_up, fused = layer.fused(algorithm)
            yield (
                f"fused-no-workspace/{name}/{algorithm}",
                [*set_up, fused.having(workSpace=None, workSpaceSizeInBytes=0)],
            )
            yield (
                f"fused-queried/{name}/{algorithm}",
                [*set_up, query(FORWARD, algorithm), fused.having(workSpaceSizeInBytes=Val("work"))],
            )


CASES = dict([*random_cases(1800), *stride_cases(150), *vector_cases(), *fused_cases()])
