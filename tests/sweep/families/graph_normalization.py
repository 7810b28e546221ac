"""Normalization operations of the graph API, and the pieces of fused batch normalization."""

from ..notation import FLOAT, HALF, NHWC
from ._operations import IN_FLOAT, INT64, Operation, T, example, scalar, variants

X = [4, 8, 5, 6]
SHAPES = {  # of the scale, and of the statistics
    "BATCH": ([1, 8, 1, 1], [1, 8, 1, 1]),
    "LAYER": ([1, 8, 5, 6], [4, 1, 1, 1]),
    "RMS": ([1, 8, 5, 6], [4, 1, 1, 1]),
    "INSTANCE": ([1, 8, 1, 1], [4, 8, 1, 1]),
    "GROUP": ([1, 8, 1, 1], [4, 2, 1, 1]),
    "ADA_LAYER": ([4, 1, 1, 6], [4, 8, 5, 1]),
}


def tensors_of(mode, x, shapes):
    scale, statistics = (T(dims, FLOAT, NHWC) for dims in shapes or SHAPES[mode])
    common = {
        "MODE": ("NORM_MODE", f"CUDNN_{mode}_NORM"),
        "XDESC": T(x, HALF, NHWC),
        "SCALE_DESC": scale,
        "MEAN_DESC": None if mode == "RMS" else statistics,
        "INV_VARIANCE_DESC": statistics,
    }
    return common, common["XDESC"], scale


def forward(mode, x=X, shapes=None):
    common, data, scale = tensors_of(mode, x, shapes)
    more = {"PHASE": TRAINING, "BIAS_DESC": scale, "EPSILON_DESC": scalar(rank=len(x)), "YDESC": data}
    return Operation("NORM_FORWARD", common | more, "NORM_FWD")


def backward(mode, x=X, shapes=None):
    common, data, scale = tensors_of(mode, x, shapes)
    more = {"DYDESC": data, "DXDESC": data, "DSCALE_DESC": scale, "DBIAS_DESC": scale}
    return Operation("NORM_BACKWARD", common | more, "NORM_BWD")


TRAINING, INFERENCE = (("NORM_FWD_PHASE", f"CUDNN_NORM_FWD_{phase}") for phase in ("TRAINING", "INFERENCE"))
IMAGE, CHANNELS = T(X, HALF, NHWC), T([1, 8, 1, 1], FLOAT, NHWC)
RUNNING = {f"{side}_RUNNING_{value}_DESC": CHANNELS for side in ("INPUT", "OUTPUT") for value in ("MEAN", "VAR")}
BATCH = forward("BATCH").having(EXP_AVG_FACTOR_DESC=scalar(), **RUNNING)
TOKENS = [4, 8, 16], ([1, 1, 16], [4, 8, 1])
STATISTICS = Operation(
    "BN_FINALIZE_STATISTICS",
    {
        "STATS_MODE": ("BN_FINALIZE_STATS_MODE", "CUDNN_BN_FINALIZE_STATISTICS_TRAINING"),
        "MATH_PREC": IN_FLOAT,
        **{
            f"{name}_DESC": CHANNELS
            for name in (
                "Y_SUM",
                "Y_SQ_SUM",
                "SCALE",
                "BIAS",
                "PREV_RUNNING_MEAN",
                "PREV_RUNNING_VAR",
                "UPDATED_RUNNING_MEAN",
                "UPDATED_RUNNING_VAR",
                "SAVED_MEAN",
                "SAVED_INV_STD",
                "EQ_SCALE",
                "EQ_BIAS",
            )
        },
        "ACCUM_COUNT_DESC": scalar(INT64),
        "EPSILON_DESC": scalar(),
        "EXP_AVERATE_FACTOR_DESC": scalar(),
    },
    "BN_FINALIZE",
)

SCENARIOS = {"layer": forward("LAYER", *TOKENS).steps, "batch-backward": backward("BATCH").steps}

OPERATIONS = {
    "batch-running": BATCH,
    "layer-tokens-backward": backward("LAYER", *TOKENS),
    **{f"{mode.lower()}-training": forward(mode) for mode in SHAPES},
    **{f"{mode.lower()}-gradient": backward(mode) for mode in SHAPES},
    "batch-inference": forward("BATCH").having(PHASE=INFERENCE, EPSILON_DESC=None),
    "layer-inference": forward("LAYER").having(PHASE=INFERENCE, MEAN_DESC=None, INV_VARIANCE_DESC=None),
    "statistics": STATISTICS,
    "statistics-inference": STATISTICS.having(
        STATS_MODE=("BN_FINALIZE_STATS_MODE", "CUDNN_BN_FINALIZE_STATISTICS_INFERENCE")
    ),
    "sums": Operation(
        "GEN_STATS",
        {
            "MODE": ("GENSTATS_MODE", "CUDNN_GENSTATS_SUM_SQSUM"),
            "MATH_PREC": IN_FLOAT,
            "XDESC": IMAGE,
            "SUMDESC": CHANNELS,
            "SQSUMDESC": CHANNELS,
        },
        "GENSTATS",
    ),
    "weight-gradients": Operation(
        "BN_BWD_WEIGHTS",
        {"MATH_PREC": IN_FLOAT, "X_DESC": IMAGE, "DY_DESC": IMAGE, "EQ_BIAS": CHANNELS}
        | {
            f"{name}_DESC": CHANNELS
            for name in ("MEAN", "INVSTD", "BN_SCALE", "DBN_SCALE", "DBN_BIAS", "EQ_DY_SCALE", "EQ_X_SCALE")
        },
    ),
}
CASES = variants(OPERATIONS, most=30)

EXAMPLES = [
    example("graph-norm-data", BATCH, YDESC=T(X, HALF)),
    example("graph-norm-parameters", BATCH, BIAS_DESC=[1, 4, 1, 1]),
    example("graph-norm-statistics", BATCH, INPUT_RUNNING_MEAN_DESC=T(CHANNELS.dims, HALF, NHWC)),
    example("graph-norm-scalar", BATCH, EPSILON_DESC=T([1, 1, 1, 1], FLOAT)),
    example("graph-norm-missing", BATCH, EPSILON_DESC=None),
    example("graph-norm-unwanted", backward("RMS"), MEAN_DESC=T([4, 1, 1, 1], FLOAT, NHWC)),
    example("graph-bn-finalize-inputs", STATISTICS, ACCUM_COUNT_DESC=scalar()),
    example("graph-bn-finalize-shape", STATISTICS, BIAS_DESC=[1, 4, 1, 1]),
]
