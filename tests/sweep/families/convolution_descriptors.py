"""The setters and getters of convolution descriptors, and the queries for the output's dimensions."""

from ..notation import API, BFLOAT16, DOUBLE, FLOAT, NCHW, D, Example, Out, cudnn
from ._convolution import CONV, GROUPED, INT8X4, PLAIN, TYPES, VECT_C, VECTORS, VOLUME, Layer, convolution

SET_2D = convolution((1, 2), (2, 1), (1, 3))
SET_3D = convolution((0, 1, 2), (1, 2, 1), (2, 1, 1), DOUBLE)
GET_2D = cudnn.GetConvolution2dDescriptor(CONV, *(Out(f"value{i}") for i in range(8)))
GET_ND = cudnn.GetConvolutionNdDescriptor(CONV, 3, *(Out(f"value{i}") for i in range(6)))
OUTPUT_2D = cudnn.GetConvolution2dForwardOutputDim(CONV, D("x"), D("w"), *map(Out, "nchw"))


def output_nd(rank):
    return cudnn.GetConvolutionNdForwardOutputDim(CONV, D("x"), D("w"), rank, Out("dims"))


def option(name, value):
    return [
        SET_2D,
        getattr(cudnn, f"SetConvolution{name}")(CONV, value),
        getattr(cudnn, f"GetConvolution{name}")(CONV, Out("value")),
    ]


SCENARIOS = {
    "2d": [SET_2D, GET_2D],
    "3d": [SET_3D, GET_ND],
    "math-type": option("MathType", "CUDNN_TENSOR_OP_MATH"),
    "group-count": option("GroupCount", 2),
    "reorder-type": option("ReorderType", "CUDNN_NO_REORDER"),
    "output-2d": [*GROUPED.inputs(), OUTPUT_2D],
    "output-tight": [*PLAIN.having(x=(1, 8, 3, 3), pad=0).inputs(), OUTPUT_2D],
    "output-3d": [*VOLUME.inputs(), output_nd(5)],
    "output-vectors": [*PLAIN.having(types=TYPES["int8x4"], layouts=VECTORS).inputs(), output_nd(4)],
}

LINE = Layer(x=(2, 8, 10), w=(16, 8, 3))


def setting(rule, name, wrong, right):
    return Example(rule, [SET_2D.having(**{name: wrong})], [SET_2D.having(**{name: right})])


def axes(count):
    return [convolution((0,) * count, (1,) * count, (1,) * count)]


def whole_axis(stride):
    """One output along the width."""
    return [*Layer(x=(1, 1, 250, 297), w=(64, 1, 1, 297), pad=0, stride=(1, stride)).inputs()]


EXAMPLES = [
    Example("conv-stride", whole_axis(-1), whole_axis(1), [[*whole_axis(1), OUTPUT_2D]]),
    setting("conv-padding", "pad_h", -1, 0),
    setting("conv-dilation", "dilation_w", 0, 1),
    setting("conv-compute-type", "computeType", BFLOAT16, FLOAT),
    Example("conv-axis-count", axes(7), axes(6), [axes(2), axes(3)]),
    Example("conv-group-count", option("GroupCount", 0)[:2], option("GroupCount", 1)[:2]),
    Example("conv-output-rank", [*PLAIN.inputs(), output_nd(5)], [*PLAIN.inputs(), output_nd(4)]),
    Example(
        "conv-padding-overflow",
        [*PLAIN.having(pad=(2**30, 1)).inputs(), OUTPUT_2D],
        [*PLAIN.having(pad=(2**30 - 6, 1)).inputs(), OUTPUT_2D],
    ),
]

LAYERS = {
    "line": LINE,
    "volume": VOLUME,
    "forgotten-groups": GROUPED.having(groups=1),
    "all-channels-in-filter": GROUPED.having(w=(8, 12, 3, 2)),
    "channels-given-last": PLAIN.having(x=(2, 10, 12, 8)),
    "vector-input": PLAIN.having(types=(INT8X4, FLOAT, FLOAT, FLOAT), layouts=(VECT_C, NCHW, NCHW)),
    "vectors-counted": PLAIN.having(x=(2, 2, 10, 12), types=TYPES["int8x4"], layouts=(NCHW, VECT_C, NCHW)),
    **{
        f"{name}-{value}": PLAIN.having(**{name: value})
        for name in ("pad", "stride", "dilation")
        for value in (2**30, 2**31 - 1)
    },
}
CASES = {
    **{f"{name}/2d": [*layer.inputs(), OUTPUT_2D] for name, layer in LAYERS.items()},
    **{f"{name}/nd": [*layer.inputs(), output_nd(len(layer.x))] for name, layer in LAYERS.items()},
    **{f"compute/{name}": [SET_2D.having(computeType=name)] for name in API.enums["cudnnDataType_t"]},
    **{f"set-axes/{n}": [SET_3D.having(arrayLength=n)] for n in (-(2**31), 6, 7, 9, 2**31 - 1)},
    **{f"get-axes/{n}": [SET_3D, GET_ND.having(arrayLengthRequested=n)] for n in (-(2**31), 6, 7, 2**31 - 1)},
}
