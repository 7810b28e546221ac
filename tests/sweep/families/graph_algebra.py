"""Pointwise, matrix, reduction, random and data-movement operations of the graph API."""

from ..notation import FLOAT, HALF, INT32, NHWC
from ._operations import IN_FLOAT, INT64, TRUE, Operation, Settings, T, example, scalar, variants


def pointwise(mode, settings=None, **tensors):
    attributes = {"MODE": ("POINTWISE_MODE", f"CUDNN_POINTWISE_{mode}"), "MATH_PREC": IN_FLOAT} | (settings or {})
    return Operation("POINTWISE", tensors | {"PW_DESCRIPTOR": Settings("POINTWISE", attributes)})


def matmul(a, b, c):
    return Operation(
        "MATMUL", {"ADESC": T(a), "BDESC": T(b), "CDESC": T(c), "DESC": Settings("MATMUL", {"COMP_TYPE": IN_FLOAT})}
    )


def random_numbers(distribution, **parameters):
    settings = {"DISTRIBUTION": ("RNG_DISTRIBUTION", f"CUDNN_RNG_DISTRIBUTION_{distribution}")}
    settings |= {f"{distribution}_DIST_{key}": ("DOUBLE", value) for key, value in parameters.items()}
    counter = T([1, 1, 1, 1], INT64)
    return Operation(
        "RNG",
        {"YDESC": T([2, 4, 8, 8], FLOAT), "SEED": counter, "OFFSET_DESC": counter, "DESC": Settings("RNG", settings)},
    )


IMAGE = T([2, 8, 5, 6], HALF, NHWC)
BIAS = pointwise(
    "ADD", XDESC=IMAGE, BDESC=T([1, 8, 1, 1], HALF, NHWC), YDESC=IMAGE, ALPHA1=("FLOAT", 1.0), ALPHA2=("FLOAT", 1.0)
)
RELU = pointwise(
    "RELU_FWD", {"RELU_LOWER_CLIP": ("DOUBLE", 0.0), "RELU_UPPER_CLIP": ("DOUBLE", 6.0)}, XDESC=IMAGE, YDESC=IMAGE
)
RELU_BACK = pointwise("RELU_BWD", XDESC=IMAGE, DYDESC=IMAGE, DXDESC=IMAGE)
INDEX = pointwise("GEN_INDEX", {"AXIS": ("INT64", 3)}, XDESC=IMAGE, YDESC=T(IMAGE.dims, INT32, NHWC))
MATMUL = matmul([2, 32, 64], [2, 64, 16], [2, 32, 16])
SUM = Settings("REDUCTION", {"OPERATOR": ("REDUCTION_OPERATOR_TYPE", "CUDNN_REDUCE_TENSOR_ADD"), "COMP_TYPE": IN_FLOAT})
REDUCTION = Operation("REDUCTION", {"XDESC": IMAGE, "YDESC": T([1, 8, 1, 1], FLOAT, NHWC), "DESC": SUM})
RESHAPE = Operation("RESHAPE", {"XDESC": T([2, 8, 6]), "YDESC": T([2, 2, 4, 6])})
CONCAT = Operation(
    "CONCAT",
    {
        "AXIS": ("INT64", 1),
        "INPUT_DESCS": [IMAGE, T([2, 4, 5, 6], HALF, NHWC)],
        "INPLACE_INDEX": ("INT64", 1),
        "OUTPUT_DESC": T([2, 12, 5, 6], HALF, NHWC),
    },
)
DROPOUT = random_numbers("BERNOULLI", PROBABILITY=0.9)
UNIFORM = random_numbers("UNIFORM", MINIMUM=0.0, MAXIMUM=1.0).having(SEED=("INT64", 7), OFFSET_DESC=None)
NORMAL = random_numbers("NORMAL", MEAN=0.0, STANDARD_DEVIATION=1.0)

SCENARIOS = {
    name: operation.steps
    for name, operation in {
        "bias": BIAS,
        "matmul": MATMUL,
        "reduction": REDUCTION,
        "reshape": RESHAPE,
        "concat": CONCAT,
        "dropout": DROPOUT,
        "uniform": UNIFORM,
    }.items()
}

LENGTHS = T([2, 1, 1, 1], INT32)
HEADS = matmul([2, 4, 16, 8], [2, 2, 8, 24], [2, 4, 16, 24])
OPERATIONS = {
    "relu": RELU,
    "index": INDEX,
    "relu-backward": RELU_BACK,
    "scale": pointwise(
        "MUL", XDESC=T([2, 8, 6]), BDESC=scalar(rank=3), YDESC=T([2, 8, 6], FLOAT, more={"IS_VIRTUAL": TRUE})
    ),
    "select": pointwise(
        "BINARY_SELECT", XDESC=IMAGE, BDESC=IMAGE, TDESC=T(IMAGE.dims, "CUDNN_DATA_BOOLEAN"), YDESC=IMAGE
    ),
    "compare": pointwise("CMP_GE", XDESC=IMAGE, BDESC=IMAGE, YDESC=T(IMAGE.dims, "CUDNN_DATA_BOOLEAN")),
    "heads": HEADS,
    "padded": HEADS.having(GEMM_M_OVERRIDE_DESC=LENGTHS, GEMM_N_OVERRIDE_DESC=LENGTHS, GEMM_K_OVERRIDE_DESC=LENGTHS),
    "shared-weights": matmul([4, 16, 8], [1, 8, 24], [4, 16, 24]),
    "matrices": matmul([16, 8], [8, 24], [16, 24]),
    "rows": REDUCTION.having(XDESC=T([2, 4, 6]), YDESC=T([2, 4, 1], FLOAT)),
    "flatten": RESHAPE.having(XDESC=IMAGE, YDESC=[2, 240]),
    "concat-batch": CONCAT.having(
        AXIS=("INT64", 0), INPUT_DESCS=[IMAGE] * 3, INPLACE_INDEX=None, OUTPUT_DESC=[6, 8, 5, 6]
    ),
    "normal": NORMAL,
    "signal": Operation(
        "SIGNAL",
        {
            "MODE": ("SIGNAL_MODE", "CUDNN_SIGNAL_SET"),
            "VALUE": ("INT64", 1),
            "FLAGDESC": T([1, 1, 1, 1], INT64),
            "XDESC": IMAGE,
            "YDESC": IMAGE,
        },
    ),
}
CASES = variants(OPERATIONS, most=36)

EXAMPLES = [
    example("graph-pointwise-operands", BIAS, BDESC=None),
    example("graph-pointwise-rank", BIAS, BDESC=[8, 1, 1]),
    example("graph-pointwise-shape", BIAS, major=8, BDESC=[1, 3, 1, 1]),
    example("graph-pointwise-axis", INDEX, PW_DESCRIPTOR={"AXIS": ("INT64", -1)}),
    example("graph-pointwise-clip", RELU, PW_DESCRIPTOR={"RELU_LOWER_CLIP": ("DOUBLE", 7.0)}),
    example("graph-matmul-rank", MATMUL, BDESC=[64, 16]),
    example("graph-matmul-sizes", MATMUL, BDESC=[2, 48, 16]),
    example("graph-matmul-batch", HEADS, [{"BDESC": [2, 1, 8, 24]}], BDESC=[2, 3, 8, 24]),
    example("graph-matmul-overrides", OPERATIONS["padded"], GEMM_M_OVERRIDE_DESC=[2, 4, 1, 1]),
    example(
        "graph-reduction-operator", REDUCTION, DESC={"OPERATOR": ("REDUCTION_OPERATOR_TYPE", "CUDNN_REDUCE_TENSOR_AVG")}
    ),
    example("graph-reduction-shape", REDUCTION, YDESC=[1, 6, 1, 1]),
    example("finalize-zero-divisor", REDUCTION, YDESC=[0, 8, 1, 1]),
    example("graph-reshape-size", RESHAPE, XDESC=[1, 8, 6]),
    example("graph-concat-shape", CONCAT, OUTPUT_DESC=[2, 16, 5, 6]),
    example("graph-concat-in-place", CONCAT, INPLACE_INDEX=("INT64", 2)),
    example("graph-rng-distribution", DROPOUT, DESC={"BERNOULLI_DIST_PROBABILITY": ("DOUBLE", 90.0)}),
    example("graph-rng-seed", DROPOUT, SEED=[2, 1, 1, 1]),
]
