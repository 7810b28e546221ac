"""Shorthand for the RNN calls of cuDNN 7 and 8, which take one tensor descriptor for each time step."""

from dataclasses import dataclass

from ..notation import HANDLE, NCHW, D, Dev, Out, cudnn, data, strides_of, tensor
from ._rnn import PACKED, RNN, Net

# cuDNN's own answers can't be recorded without a GPU on which those releases run.
AMPLE = 1 << 26
WORK, RESERVE = (Dev("work"), AMPLE), (Dev("reserve"), AMPLE)
FIRST_STATES = D("h"), Dev("hx"), D("c"), Dev("cx")
LAST_STATES = D("hy"), Dev("hy"), D("cy"), Dev("cy")
STATE_GRADIENTS = D("h"), Dev("dhx"), D("c"), Dev("dcx")


@dataclass(frozen=True)
class OldNet(Net):
    layout: str = PACKED
    lengths: tuple = (2, 2, 2)

    def descriptor(self):
        modes = self.input_mode, self.direction_mode, self.cell, self.algo
        return cudnn.SetRNNDescriptor_v6(
            HANDLE, RNN, self.hidden, self.layers, D("dropout"), *modes, self.math_precision
        )

    def project(self, size, unused=0):
        return [self.descriptor(), cudnn.SetRNNProjectionLayers(HANDLE, RNN, size, unused)]

    def step_descriptors(self, name):
        return [D(f"{name}{step}") for step in range(max(self.lengths))]

    def time_steps(self, name):
        vector = self.inputs if name == "x" else self.directions * self.projected
        shapes = [[sum(length > step for length in self.lengths), vector, 1] for step in range(max(self.lengths))]
        return [tensor(f"{name}{step}", dims, self.type, strides=strides_of(dims)) for step, dims in enumerate(shapes)]

    def filter(self):
        gates = {"CUDNN_LSTM": 4, "CUDNN_GRU": 3}.get(self.cell, 1)
        widths = [self.inputs] + [self.directions * self.projected] * (self.layers - 1)
        count = sum(self.directions * gates * self.hidden * (width + self.projected + 2) for width in widths)
        return cudnn.SetFilterNdDescriptor(D("w"), self.type, NCHW, 3, [count, 1, 1])

    def workspace_size(self):
        steps = max(self.lengths), self.step_descriptors("x")
        return [self.descriptor(), *self.time_steps("x"), cudnn.GetRNNWorkspaceSize(HANDLE, RNN, *steps, Out("work"))]

    def params_size(self):
        query = cudnn.GetRNNParamsSize(HANDLE, RNN, D("x0"), Out("weights"), self.type)
        return [self.descriptor(), self.time_steps("x")[0], query]

    def weight_params(self, layer=0, matrix=0, function="GetRNNLinLayerMatrixParams"):
        query = getattr(cudnn, function)(HANDLE, RNN, layer, D("x0"), *data("w"), matrix, D("matrix"), Out("address"))
        return [self.descriptor(), self.time_steps("x")[0], self.filter(), query]

    def set_up(self, is_ex=False):
        described = map(self.sequences, "xy") if is_ex else [*self.time_steps("x"), *self.time_steps("y")]
        states = [self.state(name[0]).having(tensorDesc=D(name)) for name in ("h", "c", "hy", "cy")]
        return [self.descriptor(), *described, *states, self.filter()]

    def operand(self, name, is_ex):
        return D(name) if is_ex else self.step_descriptors(name), Dev(name)

    def call(self, function, is_ex, *arguments):
        count = () if is_ex else (max(self.lengths),)
        return [*self.set_up(is_ex), getattr(cudnn, function + "Ex" * is_ex)(HANDLE, RNN, *count, *arguments)]

    def forward(self, is_ex=False, trains=True):
        x, y = self.operand("x", is_ex), self.operand("y", is_ex)
        arguments = *x, *FIRST_STATES, *data("w"), *y, *LAST_STATES, *[None] * 8 * is_ex, *WORK, *RESERVE * trains
        return self.call("RNNForwardTraining" if trains else "RNNForwardInference", is_ex, *arguments)

    def backward_data(self, is_ex=False):
        x, y, reserved = self.operand("x", is_ex), self.operand("y", is_ex), [None] * 2 * is_ex
        inputs = *y, *y, *reserved, *LAST_STATES, *data("w"), *FIRST_STATES
        return self.call("RNNBackwardData", is_ex, *inputs, *x, *STATE_GRADIENTS, *reserved, *WORK, *RESERVE)

    def backward_weights(self, is_ex=False):
        x, y = self.operand("x", is_ex), self.operand("y", is_ex)
        return self.call("RNNBackwardWeights", is_ex, *x, *FIRST_STATES[:2], *y, *WORK, *data("w"), *RESERVE)
