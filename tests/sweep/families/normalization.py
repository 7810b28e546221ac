"""Batch normalization, and the cudnnNormalization* calls."""

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, NCHW, NHWC, D, Example, cudnn, tensor
from . import _normalization as n
from ._normalization_cases import all_cases

VOLUME = (2, 4, 3, 5, 6)
FUSED = {"data_type": HALF, "layout": NHWC, "mode": n.PERSISTENT, "ops": n.ADDED}
DERIVE = cudnn.DeriveBNTensorDescriptor(D("parameters"), D("x"), n.SPATIAL)
DERIVE_NORM = cudnn.DeriveNormTensorDescriptor(D("parameters"), D("statistics"), D("x"), "CUDNN_NORM_PER_CHANNEL", 1)
IDLE = {"activationDesc": D("act"), "zDesc": D("z")}  # given, though nothing is fused
LAYERS = {
    "inference": n.Layer(n.INFERENCE),
    "training": n.Layer(n.TRAINING, VOLUME, DOUBLE),
    "backward": n.Layer(n.BACKWARD, data_type=BFLOAT16, layout=NHWC, mode=n.PER_ACTIVATION),
    "training-ex": n.Layer(n.TRAINING_EX).passing(**IDLE),
    "training-fused": n.Layer(n.TRAINING_EX, **FUSED),
    "backward-ex": n.Layer(n.BACKWARD_EX, data_type=HALF, layout=NHWC, mode=n.PERSISTENT).passing(
        activationDesc=D("act"), dzDesc=D("dz")
    ),
    "backward-fused": n.Layer(n.BACKWARD_EX, **FUSED),
    "training-sizes": n.Layer(n.TRAINING_EX, **FUSED, asks_sizes=True),
    "backward-sizes": n.Layer(n.BACKWARD_EX, **FUSED, asks_sizes=True),
    "reserve": n.Layer(n.RESERVE, **FUSED),
    "norm-inference": n.Layer(n.NORM_INFERENCE, data_type=HALF, layout=NHWC),
    "norm-training": n.Layer(n.NORM_TRAINING, VOLUME, mode=n.PER_ACTIVATION).passing(**IDLE),
    "norm-training-fused": n.Layer(n.NORM_TRAINING, **FUSED),
    "norm-backward": n.Layer(n.NORM_BACKWARD).passing(activationDesc=D("act"), dzDesc=D("dz")),
    "norm-backward-fused": n.Layer(n.NORM_BACKWARD, **FUSED),
    "norm-training-sizes": n.Layer(n.NORM_TRAINING, **FUSED, asks_sizes=True),
    "norm-backward-sizes": n.Layer(n.NORM_BACKWARD, **FUSED, asks_sizes=True),
    "norm-reserve": n.Layer(n.NORM_RESERVE, **FUSED),
}


def deriving(layer, derive):
    x, y, *_, call = layer.steps
    return [x, y, derive, call]


SCENARIOS = {name: layer.steps for name, layer in LAYERS.items()} | {
    "derive": [tensor("x", VOLUME, HALF), DERIVE],
    "derive-norm": [tensor("x", [4, 8, 6, 5]), DERIVE_NORM],
    "derived": deriving(n.Layer(n.TRAINING, data_type=HALF), DERIVE),
}
CASES = all_cases()


def example(rule, wrong, right, *helped):
    return Example(f"batchnorm-{rule}", wrong.steps, right.steps, [layer.steps for layer in helped])


INFER, TRAIN, NORM = n.Layer(n.INFERENCE), n.Layer(n.TRAINING), n.Layer(n.NORM_TRAINING)
HALVES, EACH = INFER.but(data_type=HALF), TRAIN.but(mode=n.PER_ACTIVATION)
ADDING = n.Layer(n.TRAINING_EX, **FUSED)
UNFUSED = ADDING.but(ops=n.PLAIN)
ACTIVATING_BACKWARD = ADDING.but(function=n.BACKWARD_EX, ops=n.ACTIVATED)
NO_STATISTICS = {"resultSaveMean": None, "resultSaveInvVariance": None}
LONG = HALVES.but(dims=(1, 1, 1, (1 << 31) - 1024))

EXAMPLES = [
    example("data-type", TRAIN.but(data_type=INT8), TRAIN, *(TRAIN.but(data_type=t) for t in (HALF, BFLOAT16, DOUBLE))),
    example("type-mismatch", INFER.describing("y", data_type=HALF), INFER, HALVES),
    example("rank", INFER.but(dims=(4, 8, 6)), INFER.but(dims=(4, 8, 6, 1))),
    example("shape-mismatch", INFER.describing("y", dims=(3, 8, 6, 5)), INFER),
    example("parameter-type", HALVES.describing("parameters", data_type=HALF), HALVES),
    example("parameter-shape", INFER.describing("parameters", dims=(1, 5, 1, 1)), INFER),
    example("negative-stride", INFER.describing("x", strides=[240, 30, 5, -1]), INFER),
    example("parameter-strides", EACH.but(layout=NHWC).describing("parameters", layout=NHWC), EACH.but(layout=NHWC)),
    example("statistics-mismatch", NORM.describing("statistics", layout=NHWC), NORM),
    example("epsilon", INFER.passing(epsilon=-1e-5), INFER.passing(epsilon=0.0), INFER),
    example("unpaired-statistics", TRAIN.passing(resultSaveMean=None), TRAIN, TRAIN.passing(**NO_STATISTICS)),
    example("group-count", NORM.passing(groupCnt=2), NORM),
    example(
        "persistent-per-activation",
        NORM.but(mode=n.PER_ACTIVATION).passing(algo="CUDNN_NORM_ALGO_PERSIST"),
        NORM.but(mode=n.PER_ACTIVATION),
        NORM.but(mode=n.PERSISTENT),
    ),
    example(
        "batch-limit",
        INFER.but(dims=(65536, 8, 1, 1)),
        INFER.but(dims=(65535, 8, 1, 1)),
        TRAIN.but(dims=(131071, 8, 1, 1)),
    ),
    example("element-limit", LONG.but(dims=(1, 1, 1, (1 << 31) - 1)), LONG),
    example("fusion-inference", n.Layer(n.NORM_INFERENCE, ops=n.ACTIVATED), n.Layer(n.NORM_INFERENCE)),
    example("fusion-operand", ADDING.passing(zData=None), ADDING, UNFUSED),
    example("fusion-mode", ADDING.but(mode=n.SPATIAL), ADDING, UNFUSED.but(mode=n.SPATIAL)),
    example("fusion-type", ADDING.but(data_type=DOUBLE), ADDING, *(ADDING.but(data_type=t) for t in (BFLOAT16, FLOAT))),
    example("fusion-layout", ADDING.but(layout=NCHW), ADDING, UNFUSED.but(layout=NCHW)),
    example(
        "fusion-activation", ADDING.but(activation=n.SWISH), ADDING, ADDING.but(ops=n.ACTIVATED, activation=n.SWISH)
    ),
    example("fusion-channels", ADDING.but(dims=(4, 6, 6, 5)), ADDING, UNFUSED.but(dims=(4, 6, 6, 5))),
    example("fusion-statistics", ADDING.passing(**NO_STATISTICS), ADDING, UNFUSED.passing(**NO_STATISTICS)),
    example("fusion-bias", ACTIVATING_BACKWARD.passing(bnBiasData=None), ACTIVATING_BACKWARD),
]
