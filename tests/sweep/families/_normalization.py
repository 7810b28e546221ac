"""Call sequences of batch normalization, in its three spellings: plain, Ex and cudnnNormalization*."""

import math
from dataclasses import dataclass, field, replace

from ..notation import (
    API,
    DOUBLE,
    FLOAT,
    HANDLE,
    NCHW,
    D,
    Dev,
    Out,
    Step,
    Val,
    activation,
    scales,
    tensor,
)

SPATIAL, PERSISTENT, PER_ACTIVATION = MODES = [
    f"CUDNN_BATCHNORM_{name}" for name in ("SPATIAL", "SPATIAL_PERSISTENT", "PER_ACTIVATION")
]
PLAIN, ACTIVATED, ADDED = OPS = ["", "_ACTIVATION", "_ADD_ACTIVATION"]
RELU, SWISH, SIGMOID, IDENTITY = (f"CUDNN_ACTIVATION_{name}" for name in ("RELU", "SWISH", "SIGMOID", "IDENTITY"))

INFERENCE, TRAINING, BACKWARD = (
    f"BatchNormalization{name}" for name in ("ForwardInference", "ForwardTraining", "Backward")
)
TRAINING_EX, BACKWARD_EX = f"{TRAINING}Ex", f"{BACKWARD}Ex"
NORM_INFERENCE, NORM_TRAINING, NORM_BACKWARD = (name.removeprefix("Batch") for name in (INFERENCE, TRAINING, BACKWARD))
RESERVE, NORM_RESERVE = "GetBatchNormalizationTrainingExReserveSpaceSize", "GetNormalizationTrainingReserveSpaceSize"
WORKSPACE = {name: f"Get{name}WorkspaceSize" for name in (TRAINING_EX, BACKWARD_EX, NORM_TRAINING, NORM_BACKWARD)}
COMPUTING = [INFERENCE, TRAINING, BACKWARD, NORM_INFERENCE, *WORKSPACE]
QUERIES = [*WORKSPACE.values(), RESERVE, NORM_RESERVE]

AMPLE_BYTES = 128 << 20
MOST_ROOMY_ELEMENTS = 4 << 20
DATA_TENSORS = ("x", "y", "z", "dx", "dy", "dz")
# The buffer for each pointer to parameters or statistics, by a part of its name. The first that fits counts.
BUFFERS = {
    "SaveMean": "saved_mean",
    "savedMean": "saved_mean",
    "InvVariance": "saved_variance",
    "Mean": "mean",
    "Variance": "variance",
    "dBnScale": "dscale",
    "dNormScale": "dscale",
    "dBnBias": "dbias",
    "dNormBias": "dbias",
    "Scale": "scale",
    "Bias": "bias",
}


@dataclass(frozen=True)
class Layer:
    """A consistent configuration, but for what `tensors` and `arguments` put in its place."""

    function: str
    dims: tuple = (4, 8, 6, 5)
    data_type: str = FLOAT
    layout: str = NCHW
    mode: str = SPATIAL
    ops: str = PLAIN
    activation: str = RELU
    asks_sizes: bool = False
    tensors: dict = field(default_factory=dict)  # by descriptor, the arguments of `tensor` that differ
    arguments: dict = field(default_factory=dict)

    def but(self, **changes):
        return replace(self, **changes)

    def passing(self, **arguments):
        return self.but(arguments=self.arguments | arguments)

    def describing(self, name, **changes):
        return self.but(tensors=self.tensors | {name: changes})

    @property
    def parameter_dims(self):
        rest = self.dims[2:] if self.mode == PER_ACTIVATION else [1] * (len(self.dims) - 2)
        return [1, self.dims[1], *rest]

    def setter(self, name):
        if name == "act":
            return activation(self.activation)
        values = {"dims": self.dims, "data_type": self.data_type, "layout": self.layout}
        if name not in DATA_TENSORS:
            values |= {"dims": self.parameter_dims, "data_type": DOUBLE if self.data_type == DOUBLE else FLOAT}
            values |= {"layout": NCHW} if self.mode == PER_ACTIVATION else {}
        return tensor(name, **values | self.tensors.get(name, {}))

    def uses(self, name):
        if name in ("z", "dz"):
            return self.ops == ADDED
        is_optional = name == "act" or (name == "y" and "Backward" in self.function)
        return not is_optional or self.ops != PLAIN

    def buffer(self, name):
        elements = math.prod(self.dims if name in DATA_TENSORS else self.parameter_dims)
        is_half = name in DATA_TENSORS and self.data_type not in (FLOAT, DOUBLE)
        width = 8 if self.data_type == DOUBLE else 2 if is_half else 4
        return Dev(name, size=elements * width if elements > MOST_ROOMY_ELEMENTS else None)

    def value(self, function, name):
        one, zero = scales(self.data_type)
        norm_mode = "CUDNN_NORM_PER_ACTIVATION" if self.mode == PER_ACTIVATION else "CUDNN_NORM_PER_CHANNEL"
        fixed = {
            "handle": HANDLE,
            "mode": self.mode if "Batch" in function else norm_mode,
            "algo": "CUDNN_NORM_ALGO_PERSIST" if self.mode == PERSISTENT else "CUDNN_NORM_ALGO_STANDARD",
            "bnOps": f"CUDNN_BATCHNORM_OPS_BN{self.ops}",
            "normOps": f"CUDNN_NORM_OPS_NORM{self.ops}",
            "groupCnt": 1,
            "epsilon": 1e-5,
            "exponentialAverageFactor": 0.1,
            "activationDesc": D("act") if self.uses("act") else None,
            "normMeanVarDesc": D("statistics"),
            "workspace": Dev("work"),
            "workSpace": Dev("work"),
            "reserveSpace": Dev("reserve"),
            "workSpaceSizeInBytes": Val("work") if self.asks_sizes else AMPLE_BYTES,
            "reserveSpaceSizeInBytes": Val("reserve") if self.asks_sizes else AMPLE_BYTES,
            "sizeInBytes": Out("reserve" if "Reserve" in function else "work"),
        }
        if name in fixed:
            return fixed[name]
        if name.startswith(("alpha", "beta")):
            return one if name.startswith("alpha") else zero
        stem = name.removesuffix("Desc").removesuffix("Data")
        if stem in DATA_TENSORS:
            return None if not self.uses(stem) else D(stem) if name.endswith("Desc") else self.buffer(stem)
        if name.endswith("Desc"):
            return D("parameters")
        return self.buffer(next(buffer for part, buffer in BUFFERS.items() if part in name))

    def call(self, function):
        names = [param.name for param in API.functions[f"cudnn{function}"].params]
        return Step(f"cudnn{function}", tuple(self.value(function, name) for name in names))

    @property
    def steps(self):
        calls = [self.call(self.function).having(**self.arguments)]
        if self.asks_sizes:
            reserve = RESERVE if "Batch" in self.function else NORM_RESERVE
            calls = [self.call(WORKSPACE[self.function]), self.call(reserve), *calls]
        names = {value.name: None for call in calls for value in call.args if isinstance(value, D) and value != HANDLE}
        return [*map(self.setter, names), *calls]
