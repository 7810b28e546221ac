"""Shorthand for convolution layers and the calls on them."""

from dataclasses import dataclass, replace

from ..notation import (
    API,
    BFLOAT16,
    DOUBLE,
    FLOAT,
    HALF,
    HANDLE,
    INT8,
    INT32,
    NCHW,
    NHWC,
    D,
    Dev,
    Out,
    Val,
    activation,
    cudnn,
    data,
    scales,
    strides_of,
    tensor,
    weights,
)

FORWARD, DATA, FILTER = DIRECTIONS = "Forward", "BackwardData", "BackwardFilter"
VECT_C = "CUDNN_TENSOR_NCHW_VECT_C"
UINT8, INT8X4, UINT8X4, INT8X32 = (f"CUDNN_DATA_{name}" for name in ("UINT8", "INT8x4", "UINT8x4", "INT8x32"))
CORRELATION = "CUDNN_CROSS_CORRELATION"
WORK_BYTES = 256 << 20
CONV = D("conv")

ENUMERATIONS = {FORWARD: "Fwd", DATA: "BwdData", FILTER: "BwdFilter"}
# direction -> short name -> enumerator
ALGORITHMS = {
    direction: {name.partition("_ALGO_")[2]: name for name in API.enums[f"cudnnConvolution{infix}Algo_t"]}
    for direction, infix in ENUMERATIONS.items()
}
USUAL_ALGORITHM = {FORWARD: "IMPLICIT_PRECOMP_GEMM", DATA: "1", FILTER: "1"}

# The types of the input, the filter, the output and the computation.
TYPES = {
    "float": (FLOAT, FLOAT, FLOAT, FLOAT),
    "double": (DOUBLE, DOUBLE, DOUBLE, DOUBLE),
    "half": (HALF, HALF, HALF, FLOAT),
    "true-half": (HALF, HALF, HALF, HALF),
    "bfloat16": (BFLOAT16, BFLOAT16, BFLOAT16, FLOAT),
    "int8": (INT8, INT8, INT8, INT32),
    "int8-float": (INT8, INT8, FLOAT, INT32),
    "uint8": (UINT8, INT8, INT8, INT32),
    "uint8-float": (UINT8, INT8, FLOAT, INT32),
    "int8x4": (INT8X4, INT8X4, INT8X4, INT32),
    "int8x4-float": (INT8X4, INT8X4, FLOAT, INT32),
    "uint8x4": (UINT8X4, INT8X4, INT8X4, INT32),
    "int8x32": (INT8X32, INT8X32, INT8X32, INT32),
}
CHANNELS_LAST, VECTORS = (NHWC,) * 3, (VECT_C,) * 3


@dataclass(frozen=True)
class Gap:
    """A layout in which one axis, and so each outside it, has `factor` times its packed stride."""

    layout: str
    axis: int
    factor: int = 2

    def strides(self, dims):
        packed = strides_of(dims, self.layout)
        order = strides_of([2] * len(dims), self.layout)
        return [s * self.factor if order[i] >= order[self.axis] else s for i, s in enumerate(packed)]


def laid_out(name, dims, data_type, layout):
    if isinstance(layout, Gap):
        return tensor(name, dims, data_type, strides=layout.strides(dims))
    if layout == VECT_C and len(dims) != 4:
        return cudnn.SetTensorNdDescriptorEx(D(name), layout, data_type, len(dims), list(dims))
    return tensor(name, dims, data_type, layout)


def convolution(pad, stride, dilation, compute=FLOAT, mode=CORRELATION):
    if len(pad) == 2:
        return cudnn.SetConvolution2dDescriptor(CONV, *pad, *stride, *dilation, mode, compute)
    return cudnn.SetConvolutionNdDescriptor(CONV, len(pad), list(pad), list(stride), list(dilation), mode, compute)


@dataclass(frozen=True)
class Layer:
    """A single number for `pad`, `stride` or `dilation` holds for every axis. `y` follows unless it is given."""

    x: tuple = (2, 8, 10, 12)
    w: tuple = (16, 8, 3, 3)
    y: tuple | None = None
    pad: int | tuple = 1
    stride: int | tuple = 1
    dilation: int | tuple = 1
    groups: int = 1
    types: tuple = TYPES["float"]
    layouts: tuple = (NCHW,) * 3  # of the input, the filter and the output
    mode: str = CORRELATION
    math: str | None = None

    def having(self, **changes):
        return replace(self, **changes)

    def geometry(self):
        return [v if isinstance(v, tuple) else (v,) * (len(self.x) - 2) for v in (self.pad, self.stride, self.dilation)]

    def output(self):
        axes = zip(self.x[2:], self.w[2:], *self.geometry(), strict=False)
        return self.y or (self.x[0], self.w[0], *((n + 2 * p - (f - 1) * d - 1) // s + 1 for n, f, p, s, d in axes))

    def inputs(self):
        steps = [
            laid_out("x", self.x, self.types[0], self.layouts[0]),
            weights("w", self.w, self.types[1], self.layouts[1]),
            convolution(*self.geometry(), self.types[3], self.mode),
        ]
        steps += [cudnn.SetConvolutionGroupCount(CONV, self.groups)] * (self.groups != 1)
        return steps + [cudnn.SetConvolutionMathType(CONV, self.math)] * (self.math is not None)

    def set_up(self):
        return [*self.inputs(), laid_out("y", self.output(), self.types[2], self.layouts[2])]

    def query(self, direction=FORWARD, algorithm=None):
        return [*self.set_up(), query(direction, algorithm)]

    def run(self, direction=FORWARD, algorithm=None):
        return [*self.set_up(), run(direction, algorithm, self.types[0])]

    def query_and_run(self, direction=FORWARD, algorithm=None):
        sized = run(direction, algorithm, self.types[0]).having(workSpaceSizeInBytes=Val("work"))
        return [*self.query(direction, algorithm), sized]

    def fused(self, algorithm=None, mode="CUDNN_ACTIVATION_RELU", bias=None, z=None):
        """`bias` and `z` are steps that set those descriptors."""
        bias_type = FLOAT if self.types[3] == INT32 else self.types[2]
        one, zero = scales(self.types[0])
        return [
            *self.set_up(),
            z or laid_out("z", self.output(), self.types[2], self.layouts[2]),
            bias or tensor("bias", self.bias_shape(), bias_type),
            activation(mode),
            cudnn.ConvolutionBiasActivationForward(
                *(HANDLE, one, *data("x"), *data("w"), CONV, named(FORWARD, algorithm), Dev("work"), WORK_BYTES),
                *(zero, *data("z"), *data("bias"), D("act"), *data("y")),
            ),
        ]

    def bias_shape(self):
        return (1, self.w[0]) + (1,) * (len(self.x) - 2)


def named(direction, algorithm):
    return ALGORITHMS[direction][algorithm or USUAL_ALGORITHM[direction]]


def operands(direction, with_data=False):
    """The two operands that the direction reads, the convolution, and the one that it writes."""
    first, second, result = (
        data(n) if with_data else (D(n),) for n in {FORWARD: "xwy", DATA: "wyx", FILTER: "xyw"}[direction]
    )
    return *first, *second, CONV, *result


def query(direction, algorithm=None):
    ask = getattr(cudnn, f"GetConvolution{direction}WorkspaceSize")
    return ask(HANDLE, *operands(direction), named(direction, algorithm), Out("work"))


def run(direction, algorithm=None, data_type=FLOAT):
    *read, result, result_data = operands(direction, with_data=True)
    one, zero = scales(data_type)
    compute = getattr(cudnn, f"Convolution{direction}")
    return compute(HANDLE, one, *read, named(direction, algorithm), Dev("work"), WORK_BYTES, zero, result, result_data)


def suggest(direction):
    ask = getattr(cudnn, f"GetConvolution{direction}Algorithm_v7")
    return ask(HANDLE, *operands(direction), 4, Out("count"), Out("results"))


def find(direction):
    return getattr(cudnn, f"FindConvolution{direction}Algorithm")(*suggest(direction).args)


def find_with_buffers(direction):
    search = getattr(cudnn, f"FindConvolution{direction}AlgorithmEx")
    return search(HANDLE, *operands(direction, True), 4, Out("count"), Out("results"), Dev("work"), 1 << 24)


PLAIN = Layer()
VOLUME = Layer(x=(2, 4, 6, 7, 8), w=(8, 4, 3, 3, 3))
GROUPED = Layer(x=(3, 12, 11, 9), w=(8, 3, 3, 2), groups=4, pad=(2, 0), stride=(2, 1), dilation=(2, 3))
HALF_NHWC = Layer(types=TYPES["half"], layouts=CHANNELS_LAST, math="CUDNN_TENSOR_OP_MATH")
QUANTIZED = Layer(types=TYPES["int8"], layouts=CHANNELS_LAST)
VECTORIZED = Layer(x=(2, 32, 8, 8), w=(32, 32, 3, 3), types=TYPES["int8x32"], layouts=VECTORS)
