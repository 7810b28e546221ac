"""Activations and softmax."""

import itertools

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, D, Example, activation, cudnn
from ._layers import activations, softmaxes
from ._tensor_calls import combinations, long_axes, with_last
from ._tensors import getter, short

SHAPE = [2, 8, 4, 6]
MODES = ["SIGMOID", "RELU", "TANH", "CLIPPED_RELU", "ELU", "IDENTITY", "SWISH"]

SCENARIOS = {
    "forward": activations("TANH")[0]([4, 8, 6], HALF),
    "backward": activations("ELU")[1](SHAPE, DOUBLE, "channels-last"),
    "descriptor": [activation(), getter("GetActivationDescriptor", D("act"))],
    "swish": [
        activation("CUDNN_ACTIVATION_SWISH"),
        cudnn.SetActivationDescriptorSwishBeta(D("act"), 1.5),
        getter("GetActivationDescriptorSwishBeta", D("act")),
    ],
    "softmax-forward": softmaxes("LOG", "INSTANCE")[0]([2, 4, 2, 4, 6]),
    "softmax-backward": softmaxes()[1](SHAPE, HALF),
}


def modes():
    operations = [operation for mode in MODES for operation in activations(mode)]
    for algorithm, mode in itertools.product(("FAST", "ACCURATE", "LOG"), ("INSTANCE", "CHANNEL")):
        operations += softmaxes(algorithm, mode)
    for operation, data_type in itertools.product(operations, (FLOAT, BFLOAT16, INT8)):
        yield f"modes/{operation.name}-{short(data_type)}", operation(SHAPE, data_type)


OPERATIONS = [*activations(), *softmaxes(), *softmaxes("FAST", "INSTANCE")]
CASES = dict(itertools.chain(modes(), combinations(OPERATIONS, 60), long_axes(OPERATIONS)))


FORWARD, BACKWARD = activations()


EXAMPLES = [
    Example("omitted-descriptor", SCENARIOS["backward"][1:], SCENARIOS["backward"]),
    softmaxes()[0].example("operand-shape-mismatch", [32, 10, 1, 1], y=[64, 10, 1, 1]),
    FORWARD.example("operand-stride-sign", SHAPE, x="backwards"),
    Example(
        "operand-layout",
        FORWARD([4, 8, 6], layout="channels-last"),
        FORWARD([4, 8, 6]),
        [FORWARD(dims, layout="channels-last") for dims in ([4, 8, 6, 1], [4, 8, 6, 1, 1])],
    ),
    BACKWARD.example("operand-stride-mismatch", SHAPE, dy="channels-last"),
    Example(
        "operand-in-place-layout",
        FORWARD(SHAPE, shared=True, y="channels-last"),
        FORWARD(SHAPE, shared=True),
        [FORWARD(SHAPE, y="channels-last")],
    ),
    Example("null-saved-tensor", with_last(BACKWARD(SHAPE), x=None), with_last(BACKWARD(SHAPE), y=None, yDesc=None)),
    Example(
        "activation-unused-descriptor",
        with_last(BACKWARD([4, 8, 6]), yDesc=None),
        with_last(BACKWARD([4, 8, 6]), y=None, yDesc=D("dx")),
    ),
    Example("activation-identity", activations("IDENTITY")[0](SHAPE), FORWARD(SHAPE)),
]
