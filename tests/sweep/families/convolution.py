"""Convolution in its three directions, with their workspace queries."""

from ..notation import DOUBLE, FLOAT, HALF, NCHW, NHWC, Example, tensor
from ._convolution import (
    CHANNELS_LAST,
    DATA,
    FILTER,
    FORWARD,
    GROUPED,
    HALF_NHWC,
    PLAIN,
    QUANTIZED,
    TYPES,
    VECTORIZED,
    VECTORS,
    VOLUME,
    Layer,
    run,
)

SCENARIOS = {
    "forward": PLAIN.query_and_run(FORWARD, "GEMM"),
    "forward-grouped": GROUPED.run(FORWARD, "IMPLICIT_GEMM"),
    "forward-half": HALF_NHWC.run(),
    "forward-volume": VOLUME.having(types=TYPES["bfloat16"], layouts=CHANNELS_LAST).run(),
    "forward-int8": QUANTIZED.run(),
    "forward-int8x4": PLAIN.having(types=TYPES["int8x4"], layouts=VECTORS).query_and_run(),
    "forward-int8x32": VECTORIZED.run(),
    "data": PLAIN.query_and_run(DATA, "FFT"),
    "data-grouped": GROUPED.having(types=TYPES["double"]).run(DATA, "0"),
    "data-half": HALF_NHWC.having(stride=2).run(DATA),
    "data-volume": VOLUME.run(DATA),
    "filter": PLAIN.query_and_run(FILTER, "WINOGRAD_NONFUSED"),
    "filter-grouped": GROUPED.run(FILTER, "0"),
    "filter-half": HALF_NHWC.run(FILTER),
    "filter-volume": VOLUME.run(FILTER, "3"),
}

# A transposed convolution that the model pads by (3, 1).
UPSAMPLE = Layer(x=(2, 5, 41, 1), w=(13, 5, 7, 1), y=(2, 13, 20, 1), pad=(3, 0), stride=(2, 1))
LINE = Layer(x=(2, 8, 10), w=(16, 8, 3))
STRIDED = PLAIN.having(stride=2)
SHRUNK = Layer(x=(2, 8, 2, 12), y=(2, 16, 1, 10), pad=0)
UNEVEN = GROUPED.having(w=(6, 3, 3, 2))
RGB = QUANTIZED.having(x=(2, 3, 10, 12), w=(16, 3, 3, 3))


SPLIT = Layer(w=(4, 4, 3, 3), groups=2, types=TYPES["int8x4"], layouts=VECTORS)


def upsampled(height, pad):
    return UPSAMPLE.having(x=(2, 5, height, 1), pad=(pad, 0)).run(DATA, "0")


def with_strides(strides):
    return [tensor("x", PLAIN.x, strides=strides), *PLAIN.run()[1:]]


def example(rule, wrong, right, *helped):
    return Example(rule, wrong.run(), right.run(), [layer.run() for layer in helped])


EXAMPLES = [
    Example("null-buffer", [*SCENARIOS["data"][:-1], SCENARIOS["data"][-1].having(workSpace=None)], SCENARIOS["data"]),
    Example(
        "conv-output-shape",
        upsampled(41, 3),
        upsampled(40, 3),
        [upsampled(45, 0), upsampled(39, 3), upsampled(40, 3), upsampled(41, 2)],
    ),
    example("conv-rank-mismatch", VOLUME.having(y=(2, 8, 6, 7, 8), pad=(1, 1), stride=(1, 1), dilation=(1, 1)), VOLUME),
    example("conv-rank", LINE, Layer(x=(2, 8, 10, 1), w=(16, 8, 3, 1), pad=(1, 0))),
    example("conv-batch-mismatch", PLAIN.having(y=(32, 16, 10, 12)), PLAIN),
    example(
        "conv-input-channels",
        PLAIN.having(x=(2, 3, 10, 12), w=(16, 1, 3, 3)),
        PLAIN.having(x=(2, 3, 10, 12), w=(16, 3, 3, 3)),
    ),
    example("conv-output-channels", PLAIN.having(y=(2, 8, 10, 12)), PLAIN),
    example("conv-uneven-groups", UNEVEN, GROUPED),
    example("conv-filter-too-large", SHRUNK, SHRUNK.having(x=(2, 8, 3, 12)), SHRUNK.having(pad=(1, 0), y=None)),
    example("conv-split-vector", SPLIT, SPLIT.having(w=(8, 4, 3, 3))),
    Example("conv-tensor-stride", with_strides([960, 120, -12, 1]), with_strides([960, 120, 12, 1])),
    Example(
        "conv-overlapping-strides",
        with_strides([800, 100, 10, 1]),
        with_strides([960, 120, 12, 1]),
        [with_strides([960, 1, 96, 8])],
    ),
    example(
        "conv-data-types",
        PLAIN.having(types=(HALF, FLOAT, FLOAT, FLOAT)),
        PLAIN,
        PLAIN.having(types=TYPES["half"]),
    ),
    example(
        "conv-compute-mismatch",
        PLAIN.having(types=(DOUBLE, DOUBLE, DOUBLE, FLOAT)),
        PLAIN.having(types=TYPES["double"]),
    ),
    Example(
        "conv-algorithm",
        STRIDED.run(FORWARD, "FFT"),
        PLAIN.run(FORWARD, "FFT"),
        [STRIDED.run(FORWARD, name) for name in ("IMPLICIT_GEMM", "IMPLICIT_PRECOMP_GEMM", "GEMM", "FFT_TILING")],
    ),
    example("conv-layout", PLAIN.having(layouts=(NCHW, NHWC, NCHW)), PLAIN, PLAIN.having(layouts=CHANNELS_LAST)),
    example("conv-no-algorithm", RGB, RGB.having(x=(2, 4, 10, 12), w=(16, 4, 3, 3))),
]

# Where padding (1, 0) is needed, what else `conv-output-shape` may offer, and the remedies of `conv-no-algorithm`.
SAME = Layer(x=(1, 1, 4, 5), w=(2, 1, 2, 2), y=(1, 2, 4, 5))
CASES = {
    "same-padding": SAME.query(),
    "same-padding/padded-input": SAME.having(x=(1, 1, 5, 6), pad=0).run(),
    "same-padding/larger-output": SAME.having(y=(1, 2, 5, 6)).run(),
    "forgotten-padding": PLAIN.having(pad=0, y=PLAIN.output()).run(FILTER),
    "forgotten-stride": PLAIN.having(y=STRIDED.output()).run(),
    "rounded-up": PLAIN.having(pad=0, stride=4, y=(2, 16, 3, 3)).run(),
    "dilated": PLAIN.having(dilation=2, y=PLAIN.output()).run(DATA),
    "true-half-volume": VOLUME.having(types=TYPES["true-half"]).run(),
    "true-half-volume/in-float": VOLUME.having(types=TYPES["half"]).run(),
    "dilated-int8": QUANTIZED.having(dilation=2).run(),
    "dilated-int8/spread-filter": QUANTIZED.having(w=(16, 8, 5, 5)).run(),
    "dilated-int8/in-half": HALF_NHWC.having(dilation=2).run(),
    **{
        f"stride-0/{direction}/{axis}": [
            tensor("x", (1, 8, 1, 12), strides=strides),
            *PLAIN.having(x=(1, 8, 1, 12)).run(direction)[1:],
        ]
        for direction in (FORWARD, DATA, FILTER)
        for axis, strides in (("batch", [0, 12, 12, 1]), ("height", [96, 12, 0, 1]))
    },
    "true-half-channels-last": HALF_NHWC.having(types=TYPES["true-half"]).run(FILTER),
    "vector-format-forgotten": VECTORIZED.having(layouts=(NCHW, *VECTORS[1:])).query(),
    **{f"fft-batch/{n}": Layer(x=(n, 1, 2, 2), w=(1, 1, 3, 3)).query(FORWARD, "FFT") for n in (65535, 65536)},
    "no-workspace": [*PLAIN.set_up(), run(FORWARD, "IMPLICIT_GEMM").having(workSpace=None, workSpaceSizeInBytes=0)],
}
