"""Layers that are very large in one respect."""

from ..notation import HALF, NHWC, Dev
from ._convolution import ALGORITHMS, CHANNELS_LAST, DIRECTIONS, FORWARD, TYPES, Layer
from .convolution_bias import bias_gradient
from .convolution_rearranging import im2col

MANY = 2**16 + 4  # more than a grid's second or third dimension can count
THIN = {
    "batch": Layer(x=(MANY, 4, 2, 2), w=(4, 4, 3, 3)),
    "inputs": Layer(x=(1, MANY, 2, 2), w=(4, MANY, 3, 3)),
    "outputs": Layer(x=(1, 4, 2, 2), w=(MANY, 4, 3, 3)),
    "groups": Layer(x=(1, MANY, 2, 2), w=(MANY, 1, 3, 3), groups=MANY),
    "height": Layer(x=(1, 4, MANY, 2), w=(4, 4, 3, 3)),
    "width": Layer(x=(1, 4, 2, MANY), w=(4, 4, 3, 3)),
    "depth": Layer(x=(1, 4, MANY, 2, 2), w=(4, 4, 3, 1, 1), pad=0),
    "volumes": Layer(x=(MANY, 4, 2, 2, 2), w=(4, 4, 1, 1, 1), pad=0),
    "filter": Layer(x=(1, 4, 1, MANY), w=(4, 4, 1, MANY), pad=0),
    "padding": Layer(x=(1, 4, 2, 2), w=(4, 4, 3, 3), pad=(MANY, 1)),
    "stride": Layer(x=(1, 4, 8, 8), w=(4, 4, 3, 3), stride=(MANY, 1)),
    "dilation": Layer(x=(1, 4, 2, 2), w=(4, 4, 3, 3), pad=(MANY, 1), dilation=(MANY, 1)),
}
# Just under 2^31 elements, and a filter of more.
FULL = Layer(x=(1023, 128, 128, 128), w=(8, 128, 1, 1), pad=0, types=TYPES["half"], layouts=CHANNELS_LAST)
WIDE = Layer(x=(1, 2**16, 1, 1), w=(2**15, 2**16, 1, 1), pad=0)


def with_room(steps):
    sizes = {"x": 2**32, "dy": 2**32, "y": 2**29, "z": 2**29}
    last = steps[-1]
    large = {
        p.name: Dev(a.name, sizes[a.name])
        for p, a in zip(last.params, last.args, strict=True)
        if isinstance(a, Dev) and a.name in sizes
    }
    return [*steps[:-1], last.having(**large)]


def thin_cases(name, layer):
    half = layer.having(types=TYPES["half"], layouts=CHANNELS_LAST)
    for direction in DIRECTIONS:
        yield f"{name}/{direction}", layer.run(direction)
        yield f"{name}/{direction}/half", half.run(direction)
        yield f"{name}/{direction}/first", layer.run(direction, next(iter(ALGORITHMS[direction])))
        for algorithm in ALGORITHMS[direction]:
            yield f"{name}/{direction}/{algorithm}/query", layer.query(direction, algorithm)
    yield f"{name}/int8", half.having(types=TYPES["int8"]).run()
    yield f"{name}/gemm", layer.run(FORWARD, "GEMM")
    yield f"{name}/fused", layer.fused()
    yield f"{name}/fused/half", half.fused()
    yield f"{name}/bias", bias_gradient(layer.output())
    yield f"{name}/bias/half", bias_gradient(layer.output(), None, HALF, NHWC)
    yield f"{name}/im2col", im2col(layer)


CASES = {
    **{name: steps for entry in THIN.items() for name, steps in thin_cases(*entry)},
    **{f"full/{direction}": with_room(FULL.run(direction)) for direction in DIRECTIONS},
    "full/fused": with_room(FULL.fused()),
    "full/bias": with_room(bias_gradient(FULL.x, None, HALF, NHWC)),
    **{f"wide/{direction}": WIDE.query(direction) for direction in DIRECTIONS},
}
