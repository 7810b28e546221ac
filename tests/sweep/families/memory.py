"""Pointers that cuDNN takes on trust."""

from ..notation import (
    DOUBLE,
    FLOAT,
    HALF,
    HANDLE,
    NHWC,
    ONE,
    ONE_F64,
    ZERO,
    ZERO_F64,
    D,
    Dev,
    Example,
    Foreign,
    Host,
    Out,
    activation,
    cudnn,
    data,
    scales,
    tensor,
)
from ._convolution import FORWARD, TYPES, Layer, run

SHAPE, BYTES = [5, 5, 9, 9], 8100
NOWHERE = 0x300000000000


def forward(data_type=FLOAT, **changes):
    alpha, beta = scales(data_type)
    call = cudnn.ActivationForward(HANDLE, D("act"), alpha, *data("x"), beta, *data("y"))
    return [activation(), tensor("x", SHAPE, data_type), tensor("y", SHAPE, data_type), call.having(**changes)]


def normalize(batch_stride, offset=0):
    return [
        tensor("x", SHAPE, strides=[batch_stride, 81, 9, 1]),
        tensor("y", SHAPE),
        tensor("bn", [1, 5, 1, 1]),
        cudnn.BatchNormalizationForwardInference(
            HANDLE,
            "CUDNN_BATCHNORM_SPATIAL",
            ONE,
            ZERO,
            D("x"),
            Dev("x", BYTES, offset),
            *data("y"),
            D("bn"),
            *(Dev(name, 20) for name in ("scale", "bias", "mean", "variance")),
            1e-5,
        ),
    ]


def convolve_int8(offset, channels=32, types="int8-float"):
    layer = Layer(x=(2, channels, 8, 8), w=(channels, channels, 3, 3), types=TYPES[types], layouts=(NHWC,) * 3)
    return [*layer.set_up(), run(FORWARD, "IMPLICIT_PRECOMP_GEMM").having(x=Dev("x", offset=offset))]


def lengths(array):
    return [cudnn.SetRNNDataDescriptor(D("x"), FLOAT, "CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED", 5, 2, 8, array, None)]


CASES = {
    **{
        f"{types}-{channels}-channels-at-{offset}": convolve_int8(offset, channels, types)
        for types in ("int8", "int8-float")
        for channels in (8, 32)
        for offset in (1, 4, 16)
    },
    "lengths-on-device": lengths(Dev("lengths", ints=(5, 5))),
    "beta-on-device": forward(beta=Dev("beta")),
    "double-for-float": forward(alpha=ONE_F64, beta=ZERO_F64),
    "float-beside-float": forward(DOUBLE, alpha=Host("f", (1.0, 1.0))),
    "half-misaligned": forward(HALF, y=Dev("y", offset=1)),
    "half-at-an-element": forward(HALF, x=Dev("x", offset=2), y=Dev("y", offset=2)),
    "reversed-batch": normalize(-405, offset=4 * 4 * 405),
    "foreign-memory": forward(x=Foreign("memory")),
    "foreign-stream": [cudnn.SetStream(D("own_handle"), Foreign("stream"))],
    "foreign-stream-in-use": [cudnn.SetStream(D("own_handle"), Foreign("stream")), *forward(handle=D("own_handle"))],
}

EXAMPLES = [
    Example("host-pointer", forward(x=Out("host_array")), forward()),
    Example("dangling-pointer", forward(x=NOWHERE), forward()),
    Example(
        "misaligned-pointer",
        forward(x=Dev("x", offset=1)),
        forward(x=Dev("x", offset=4)),
        [forward(x=Dev("x", offset=16))],
    ),
    Example("insufficient-alignment", convolve_int8(1), convolve_int8(16)),
    Example("buffer-overrun", forward(y=Dev("y", BYTES // 4)), forward(y=Dev("y", BYTES))),
    Example("buffer-underrun", normalize(-405), normalize(405)),
    Example(
        "foreign-memory",
        forward(x=Foreign("memory_on_gpu_1")),
        forward(x=Foreign("memory")),
        assumed="CUDNN_STATUS_SUCCESS",
    ),
    Example("device-pointer", forward(alpha=Dev("alpha")), forward()),
    Example("scaling-factor-type", forward(DOUBLE, alpha=ONE), forward(DOUBLE)),
]
