"""Shorthand for recurrent networks: one `Net` gives calls that fit each other."""

from dataclasses import dataclass, replace

from ..notation import API, DOUBLE, FLOAT, HANDLE, D, Dev, Out, Val, cudnn, data, strides_of, tensor

RELU, TANH, LSTM, GRU = CELLS = "CUDNN_RNN_RELU", "CUDNN_RNN_TANH", "CUDNN_LSTM", "CUDNN_GRU"
STANDARD, STATIC, DYNAMIC, SMALL_H = ALGORITHMS = tuple(
    f"CUDNN_RNN_ALGO_{name}" for name in ("STANDARD", "PERSIST_STATIC", "PERSIST_DYNAMIC", "PERSIST_STATIC_SMALL_H")
)
NO_BIAS, INPUT_BIAS, DOUBLE_BIAS, RECURRENT_BIAS = BIASES = tuple(
    f"CUDNN_RNN_{name}_BIAS" for name in ("NO", "SINGLE_INP", "DOUBLE", "SINGLE_REC")
)
TIME_FIRST, PACKED, BATCH_FIRST = LAYOUTS = tuple(
    f"CUDNN_RNN_DATA_LAYOUT_{name}" for name in ("SEQ_MAJOR_UNPACKED", "SEQ_MAJOR_PACKED", "BATCH_MAJOR_UNPACKED")
)
TRAINING, INFERENCE = "CUDNN_FWD_MODE_TRAINING", "CUDNN_FWD_MODE_INFERENCE"
ADD, OVERWRITE = "CUDNN_WGRAD_MODE_ADD", "CUDNN_WGRAD_MODE_SET"
CLIP = "CUDNN_RNN_CLIP_MINMAX"
RNN = D("rnn")
WEIGHTS = Val("weights"), Dev("weights")
SCRATCH = Val("work"), Dev("work"), Val("reserve"), Dev("reserve")


def with_last(steps, **changes):
    return [*steps[:-1], steps[-1].having(**changes)]


def with_setter(steps, name, **changes):
    """Changes the call that sets the descriptor `name`."""
    at = next(i for i, step in enumerate(steps) if D(name) in step.args[:2])
    return [*steps[:at], steps[at].having(**changes), *steps[at + 1 :]]


def outputs(function, *given):
    """A getter's call, with an `Out` for each parameter after those given."""
    names = [param.name for param in API.functions[f"cudnn{function}"].params][len(given) :]
    return getattr(cudnn, function)(*given, *map(Out, names))


@dataclass(frozen=True)
class Net:
    cell: str = LSTM
    algo: str = STANDARD
    bias: str = DOUBLE_BIAS
    directions: int = 1
    skips_input: bool = False
    type: str = FLOAT
    precision: str | None = None
    math: str = "CUDNN_DEFAULT_MATH"
    inputs: int = 8
    hidden: int = 16
    projection: int | None = None
    layers: int = 2
    dropout: D | None = None
    flags: int = 1
    layout: str = TIME_FIRST
    lengths: tuple = (5, 5, 5)
    steps: int | None = None
    mode: str = TRAINING

    def but(self, **changes):
        return replace(self, **changes)

    @property
    def direction_mode(self):
        return "CUDNN_BIDIRECTIONAL" if self.directions == 2 else "CUDNN_UNIDIRECTIONAL"

    @property
    def input_mode(self):
        return "CUDNN_SKIP_INPUT" if self.skips_input else "CUDNN_LINEAR_INPUT"

    @property
    def math_precision(self):
        return self.precision or (DOUBLE if self.type == DOUBLE else FLOAT)

    @property
    def projected(self):
        return self.hidden if self.projection is None else self.projection

    def descriptor(self):
        modes = self.algo, self.cell, self.bias, self.direction_mode, self.input_mode
        sizes = self.inputs, self.hidden, self.projected, self.layers
        types = self.type, self.math_precision, self.math
        return cudnn.SetRNNDescriptor_v8(RNN, *modes, *types, *sizes, self.dropout, self.flags)

    def sequences(self, name):
        vector = self.inputs if name == "x" else self.directions * self.projected
        shape = self.steps or max(self.lengths), len(self.lengths), vector
        return cudnn.SetRNNDataDescriptor(D(name), self.type, self.layout, *shape, list(self.lengths), None)

    def state(self, name):
        dims = [self.layers * self.directions, len(self.lengths), self.projected if name == "h" else self.hidden]
        return tensor(name, dims, self.type, strides=strides_of(dims))

    def weight_size(self):
        return [self.descriptor(), cudnn.GetRNNWeightSpaceSize(HANDLE, RNN, Out("weights"))]

    def weight_params(self, layer=0, matrix=0):
        places = D("matrix"), Out("matrix_address"), D("bias"), Out("bias_address")
        return [*self.weight_size(), cudnn.GetRNNWeightParams(HANDLE, RNN, layer, *WEIGHTS, matrix, *places)]

    def scratch_query(self):
        return cudnn.GetRNNTempSpaceSizes(HANDLE, RNN, self.mode, D("x"), Out("work"), Out("reserve"))

    def scratch_sizes(self):
        return [self.descriptor(), self.sequences("x"), self.scratch_query()]

    def build(self):
        return [self.descriptor(), cudnn.BuildRNNDynamic(HANDLE, RNN, len(self.lengths))]

    def set_up(self):
        described = [self.sequences("x"), self.sequences("y"), self.state("h"), self.state("c")]
        return [self.descriptor(), *described, self.weight_size()[-1], self.scratch_query()]

    def device_lengths(self):
        return Dev("lengths", ints=self.lengths)

    def forward(self):
        states = D("h"), Dev("hx"), Dev("hy"), D("c"), Dev("cx"), Dev("cy")
        arguments = self.mode, self.device_lengths(), *data("x"), *data("y"), *states, *WEIGHTS, *SCRATCH
        return [*self.set_up(), cudnn.RNNForward(HANDLE, RNN, *arguments)]

    def backward_data(self):
        states = D("h"), Dev("hx"), Dev("hy"), Dev("dhx"), D("c"), Dev("cx"), Dev("cy"), Dev("dcx")
        arguments = self.device_lengths(), *data("y"), Dev("dy"), D("x"), Dev("dx"), *states, *WEIGHTS, *SCRATCH
        return [*self.set_up(), cudnn.RNNBackwardData_v8(HANDLE, RNN, *arguments)]

    def backward_weights(self):
        arguments = ADD, self.device_lengths(), *data("x"), D("h"), Dev("hx"), *data("y"), *WEIGHTS, *SCRATCH
        return [*self.set_up(), cudnn.RNNBackwardWeights_v8(HANDLE, RNN, *arguments)]


def dropout(probability=0.5, has_states=True):
    """Sets D("dropout")."""
    states = (Dev("states"), Val("states")) if has_states else (None, 0)
    setter = cudnn.SetDropoutDescriptor(D("dropout"), HANDLE, probability, *states, 7)
    return [cudnn.DropoutGetStatesSize(HANDLE, Out("states"))] * has_states + [setter]
