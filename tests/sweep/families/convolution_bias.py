"""The fused convolution with bias and activation, and the gradient of a bias."""

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, HANDLE, NCHW, NHWC, Example, cudnn, data, scales, tensor
from ._convolution import HALF_NHWC, PLAIN, QUANTIZED, VOLUME


def bias_gradient(dy, db=None, data_type=FLOAT, layout=NCHW):
    one, zero = scales(data_type)
    return [
        tensor("dy", dy, data_type, layout),
        tensor("db", db or [1, dy[1]] + [1] * (len(dy) - 2), data_type, layout),
        cudnn.ConvolutionBackwardBias(HANDLE, one, *data("dy"), zero, *data("db")),
    ]


SCENARIOS = {
    "fused": PLAIN.fused(),
    "fused-half": HALF_NHWC.fused(mode="CUDNN_ACTIVATION_IDENTITY"),
    "fused-int8": QUANTIZED.fused(),
    "fused-volume": VOLUME.fused("IMPLICIT_GEMM"),
    "gradient": bias_gradient([2, 16, 10, 12]),
    "gradient-half": bias_gradient([2, 16, 10, 12], None, HALF, NHWC),
    "gradient-volume": bias_gradient([2, 8, 3, 4, 5], None, DOUBLE),
}

IDENTITY = "CUDNN_ACTIVATION_IDENTITY"
WITHOUT_RESIDUAL = [*PLAIN.fused()[:-1], PLAIN.fused()[-1].having(zDesc=data("y")[0], z=data("y")[1])]

MIXED = PLAIN.having(layouts=(NCHW, NHWC, NCHW))


def spaced(data_type, plane, image_gap, channel_gap=0):
    """A gradient with gaps, in elements, after each image and each channel."""
    dims, channel = [2, 8, *plane], plane[0] * plane[1] + channel_gap
    strides = [8 * channel + image_gap, channel, plane[1], 1]
    return [tensor("dy", dims, data_type, strides=strides), *bias_gradient(dims, None, data_type)[1:]]


def without_workspace(layer):
    *set_up, fused = layer.fused()
    return [*set_up, fused.having(workSpace=None, workSpaceSizeInBytes=0)]


EXAMPLES = [
    Example(
        "conv-bias-unaligned-images", spaced(FLOAT, (4, 4), 1), spaced(FLOAT, (4, 4), 4), [spaced(FLOAT, (4, 4), 0)]
    ),
    Example("conv-fused-workspace", without_workspace(MIXED), MIXED.fused(), [PLAIN.fused()]),
    Example("conv-bias-shape", PLAIN.fused(bias=tensor("bias", [16, 1, 1, 1])), PLAIN.fused()),
    Example("conv-bias-type", HALF_NHWC.fused(bias=tensor("bias", [1, 16, 1, 1], FLOAT)), HALF_NHWC.fused()),
    Example("conv-bias-rank", bias_gradient([2, 16, 10]), bias_gradient([2, 16, 10, 1])),
    Example("conv-fused-residual", PLAIN.fused(z=tensor("z", [1, 16, 1, 1])), PLAIN.fused(), [WITHOUT_RESIDUAL]),
    Example(
        "conv-fused-activation",
        PLAIN.fused(mode="CUDNN_ACTIVATION_SIGMOID"),
        PLAIN.fused(),
        [PLAIN.fused(mode=IDENTITY)],
    ),
    Example(
        "conv-fused-identity",
        PLAIN.fused("IMPLICIT_GEMM", IDENTITY),
        PLAIN.fused("IMPLICIT_PRECOMP_GEMM", IDENTITY),
        major=8,
        assumed="CUDNN_STATUS_NOT_SUPPORTED",
    ),
]


CASES = {
    **{
        f"stride-0/{stride}": [
            tensor("dy", [2, 16, 10, 12]),
            tensor("db", [1, 16, 1, 1], strides=[stride, 1, 1, 1]),
            bias_gradient([2, 16, 10, 12])[-1],
        ]
        for stride in (0, 1)
    },
    "bfloat16-gradient": bias_gradient([2, 16, 10, 12], None, BFLOAT16),
    **{
        f"spaced/{data_type}/{plane[0]}x{plane[1]}/{gaps[0]}-{gaps[1]}": spaced(data_type, plane, *gaps)
        for data_type in (FLOAT, HALF, DOUBLE)
        for plane in ((4, 4), (3, 2), (3, 3))
        for gaps in ((1, 0), (2, 0), (4, 0), (0, 1))
    },
}
