"""The calls that rearrange a convolution's operands: im2col, filter reordering and folding."""

from ..notation import HANDLE, NCHW, NHWC, D, Dev, Example, cudnn, data, weights
from ._convolution import CONV, GROUPED, HALF_NHWC, INT8X32, PLAIN, QUANTIZED, TYPES, VECT_C, VOLUME, convolution

IM2COL = cudnn.Im2Col(HANDLE, *data("x"), D("w"), CONV, Dev("columns"))
REORDER = cudnn.ReorderFilterAndBias(
    HANDLE, D("w"), "CUDNN_DEFAULT_REORDER", Dev("w"), Dev("new_w"), 1, Dev("bias"), Dev("new_bias")
)
VECTOR_FILTER = weights("w", (64, 32, 3, 3), INT8X32, VECT_C)
FOLDED = "folded_w padded_y folded_conv folded_x fold_w pad_y fold_x unfold_x"
FOLD = cudnn.GetFoldedConvBackwardDataDescriptors(HANDLE, D("w"), D("y"), CONV, D("x"), NCHW, *map(D, FOLDED.split()))

SCENARIOS = {
    "im2col": [*PLAIN.inputs(), IM2COL],
    "reorder": [VECTOR_FILTER, REORDER],
    "reorder-without-bias": [VECTOR_FILTER, REORDER.having(reorderBias=0, biasData=None, reorderedBiasData=None)],
    "fold": [*HALF_NHWC.having(stride=2).set_up(), FOLD.having(transformFormat=NHWC)],
}

STRIDED = PLAIN.having(stride=2).set_up()


def im2col(layer):
    return [*layer.inputs(), IM2COL]


EXAMPLES = [
    Example(
        "conv-reorder-flag",
        [VECTOR_FILTER, REORDER.having(reorderBias=-1, biasData=None, reorderedBiasData=None)],
        SCENARIOS["reorder-without-bias"],
    ),
    Example("conv-rearrange-rank", im2col(VOLUME), im2col(PLAIN)),
    Example("conv-rearrange-axes", [*PLAIN.inputs()[:2], convolution((1,), (1,), (1,)), IM2COL], im2col(PLAIN)),
    Example(
        "im2col-data-type",
        im2col(PLAIN.having(types=(QUANTIZED.types[0], *PLAIN.types[1:]))),
        im2col(PLAIN),
        [im2col(PLAIN.having(types=TYPES[name])) for name in ("half", "bfloat16", "double")],
    ),
    Example("im2col-groups", im2col(GROUPED), im2col(GROUPED.having(groups=1))),
    Example("conv-reorder-filter", [weights("w", (64, 32, 3, 3)), REORDER], SCENARIOS["reorder"]),
    Example(
        "conv-reorder-bias",
        [VECTOR_FILTER, REORDER.having(biasData=None)],
        SCENARIOS["reorder"],
        [SCENARIOS["reorder-without-bias"]],
    ),
    Example(
        "conv-fold-layout",
        [*STRIDED, FOLD.having(transformFormat=VECT_C)],
        [*STRIDED, FOLD],
        [[*STRIDED, FOLD.having(transformFormat=NHWC)]],
    ),
]

CASES = {
    **{
        f"{name}/{axes}-axes": [*STRIDED, convolution((1,) * axes, (2,) * axes, (1,) * axes), step]
        for axes in (0, 1, 3)
        for name, step in (("columns", IM2COL), ("folding", FOLD))
    },
    **{f"reordering/{k}x{c}": [weights("w", (k, c, 3, 3), INT8X32, VECT_C), REORDER] for k in (1, 33) for c in (1, 33)},
    "kept-order": [weights("w", (64, 32, 3, 3)), REORDER.having(reorderType="CUDNN_NO_REORDER")],
    "kept-order/null-bias": [VECTOR_FILTER, REORDER.having(reorderType="CUDNN_NO_REORDER", biasData=None)],
    "kept-order/volume": [weights("w", (64, 32, 3, 3, 3)), REORDER.having(reorderType="CUDNN_NO_REORDER")],
}
