"""Call sequences of the fused operations: two packs, a plan and its execution."""

from dataclasses import dataclass, field, replace

from ..notation import FLOAT, HALF, HANDLE, INT8, INT32, NHWC, D, Dev, Host, Out, activation, cudnn, tensor, weights

CONV_STATS, WGRAD, FINALIZE_TRAINING, FINALIZE_INFERENCE, CONV_ADD, BITMASK, FORK = OPS = [
    f"CUDNN_FUSED_{name}"
    for name in (
        "SCALE_BIAS_ACTIVATION_CONV_BNSTATS",
        "SCALE_BIAS_ACTIVATION_WGRAD",
        "BN_FINALIZE_STATISTICS_TRAINING",
        "BN_FINALIZE_STATISTICS_INFERENCE",
        "CONV_SCALE_BIAS_ADD_ACTIVATION",
        "SCALE_BIAS_ADD_ACTIVATION_GEN_BITMASK",
        "DACTIVATION_FORK_DBATCHNORM",
    )
]
ABSENT, ELEMENT_ALIGNED, ALIGNED = (f"CUDNN_PTR_{name}" for name in ("NULL", "ELEM_ALIGNED", "16B_ALIGNED"))
CONSTANTS, POINTERS, PLAN = D("constants"), D("pointers"), D("plan")
X, W, Y = [2, 32, 6, 6], [64, 32, 3, 3], [2, 64, 6, 6]
INPUT_CHANNELS, OUTPUT_CHANNELS = [1, 32, 1, 1], [1, 64, 1, 1]
EPSILON = {"DOUBLE_BN_EPSILON": Host("d", (1e-5,))}
# By label: the descriptor's name, and the pointers that it describes.
TENSORS = {
    "XDESC": ("x", ["XDATA"]),
    "YDESC": ("y", ["YDATA"]),
    "ZDESC": ("z", ["ZDATA"]),
    "WDESC": ("w", ["WDATA"]),
    "DXDESC": ("dx", ["DXDATA"]),
    "DYDESC": ("dy", ["DYDATA"]),
    "DZDESC": ("dz", ["DZDATA"]),
    "DWDESC": ("dw", ["DWDATA"]),
    "BN_EQSCALEBIAS_DESC": ("folded", ["BN_EQSCALE", "BN_EQBIAS"]),
    "BN_Z_EQSCALEBIAS_DESC": ("z_folded", ["BN_Z_EQSCALE", "BN_Z_EQBIAS"]),
    "YSTATS_DESC": ("sums", ["YSUM", "YSQSUM"]),
    "BN_SCALEBIAS_MEANVAR_DESC": ("parameters", ["BN_SCALE", "BN_BIAS", "BN_RUNNING_MEAN", "BN_RUNNING_VAR"]),
    "ACTIVATION_BITMASK_DESC": ("mask", ["ACTIVATION_BITMASK"]),
}


def set_constant(label, value):
    return cudnn.SetFusedOpsConstParamPackAttribute(CONSTANTS, f"CUDNN_PARAM_{label}", value)


def set_variant(label, value):
    return cudnn.SetFusedOpsVariantParamPackAttribute(POINTERS, f"CUDNN_{label}", value)


def convolution(pad=1, stride=1, dilation=1, mode="CUDNN_CROSS_CORRELATION", compute_type=FLOAT):
    return cudnn.SetConvolution2dDescriptor(D("conv"), pad, pad, stride, stride, dilation, dilation, mode, compute_type)


@dataclass(frozen=True)
class Fusion:
    ops: str
    tensors: dict  # by label: (dims, type) or (dims, type, layout)
    conv: object = None  # its setter
    activation: str | None = None
    mode: str | None = "CUDNN_BATCHNORM_SPATIAL"
    placeholders: dict = field(default_factory=dict)  # those that differ from the usual; None leaves one out
    pointers: dict = field(default_factory=dict)  # the same
    scalars: dict = field(default_factory=dict)

    def but(self, **changes):
        return replace(self, **changes)

    def changing(self, **entries):
        """Adds to the dictionaries, by their names."""
        return self.but(**{name: getattr(self, name) | values for name, values in entries.items()})

    def without(self, label):
        return self.but(tensors={key: value for key, value in self.tensors.items() if key != label})

    @property
    def promised(self):
        usual = {pointer: ALIGNED for label in self.tensors for pointer in TENSORS[label][1]}
        return {pointer: value for pointer, value in (usual | self.placeholders).items() if value}

    @property
    def planning(self):
        setters, values = [], {}
        for label, (dims, data_type, *layout) in self.tensors.items():
            name = TENSORS[label][0]
            setters.append((weights if name in ("w", "dw") else tensor)(name, dims, data_type, *layout or [NHWC]))
            values[label] = D(name)
        if self.conv:
            setters.append(self.conv)
            values["CONV_DESC"] = D("conv")
        if self.activation:
            setters.append(activation(self.activation))
            values["ACTIVATION_DESC"] = D("act")
        if self.mode:
            values["BN_MODE"] = Host("i", (self.mode,))
        values |= {f"{pointer}_PLACEHOLDER": Host("i", (value,)) for pointer, value in self.promised.items()}
        return [
            *setters,
            cudnn.CreateFusedOpsConstParamPack(CONSTANTS, self.ops),
            *(set_constant(label, value) for label, value in values.items()),
            cudnn.CreateFusedOpsPlan(PLAN, self.ops),
            cudnn.MakeFusedOpsPlan(HANDLE, PLAN, CONSTANTS, Out("size")),
        ]

    @property
    def steps(self):
        pointers = {name: Dev(name.lower()) for name, value in self.promised.items() if value != ABSENT}
        pointers |= {"WORKSPACE": Dev("work")} | self.pointers
        scalars = {"SIZE_T_WORKSPACE_SIZE_IN_BYTES": Out("size")} | self.scalars
        return [
            *self.planning,
            cudnn.CreateFusedOpsVariantParamPack(POINTERS, self.ops),
            *(set_variant(f"PTR_{name}", value) for name, value in pointers.items() if value),
            *(set_variant(f"SCALAR_{name}", value) for name, value in scalars.items() if value),
            cudnn.FusedOpsExecute(HANDLE, PLAN, POINTERS),
        ]


RELU = "CUDNN_ACTIVATION_RELU"
FOLDED = {"BN_EQSCALEBIAS_DESC": (INPUT_CHANNELS, HALF)}
PARAMETERS = {"BN_SCALEBIAS_MEANVAR_DESC": (INPUT_CHANNELS, FLOAT)}
CONVOLVED = {"XDESC": (X, HALF), "WDESC": (W, HALF), "YDESC": (Y, HALF)}
MASK = {"ACTIVATION_BITMASK_DESC": ([96, 2, 1, 1], INT32)}
SAVED = {"BN_SAVED_MEAN": ALIGNED, "BN_SAVED_INVSTD": ALIGNED}
FUSIONS = {
    "conv": Fusion(CONV_STATS, CONVOLVED | FOLDED, convolution(), RELU),
    "wgrad": Fusion(
        WGRAD, {"XDESC": (X, HALF), "DWDESC": (W, HALF), "DYDESC": (Y, HALF)} | FOLDED, convolution(), RELU
    ),
    "finalize-training": Fusion(
        FINALIZE_TRAINING,
        {"YSTATS_DESC": (INPUT_CHANNELS, FLOAT)} | PARAMETERS | FOLDED,
        placeholders=SAVED,
        scalars=EPSILON
        | {"INT64_T_BN_ACCUMULATION_COUNT": Host("q", (72,)), "DOUBLE_BN_EXP_AVG_FACTOR": Host("d", (0.1,))},
    ),
    "finalize-inference": Fusion(FINALIZE_INFERENCE, PARAMETERS | FOLDED, scalars=EPSILON),
    "conv-add": Fusion(
        CONV_ADD,
        {"XDESC": (X, INT8), "WDESC": (W, INT8), "YDESC": (Y, INT8), "ZDESC": (Y, INT8)}
        | dict.fromkeys(("BN_EQSCALEBIAS_DESC", "BN_Z_EQSCALEBIAS_DESC"), (OUTPUT_CHANNELS, FLOAT)),
        convolution(compute_type=INT32),
        RELU,
        mode=None,
        placeholders={"BN_EQBIAS": None},
    ),
    "bitmask": Fusion(BITMASK, dict.fromkeys(("XDESC", "YDESC", "ZDESC"), (X, HALF)) | FOLDED | MASK, None, RELU),
    "fork": Fusion(
        FORK,
        dict.fromkeys(("XDESC", "DYDESC", "DXDESC", "DZDESC"), (X, HALF)) | PARAMETERS | MASK,
        activation=RELU,
        mode="CUDNN_BATCHNORM_SPATIAL_PERSISTENT",
        placeholders=SAVED
        | {"BN_RUNNING_MEAN": None, "BN_RUNNING_VAR": None, "BN_DSCALE": ALIGNED, "BN_DBIAS": ALIGNED},
        scalars=EPSILON,
    ),
}
