"""The RNN API of cuDNN 7 and 8. What takes a handle rests on the manual: no GPU at hand runs those releases."""

from ..notation import DOUBLE, FLOAT, HALF, D, Example, Out, cudnn
from ._old_rnn import OldNet
from ._rnn import DYNAMIC, LSTM, NO_BIAS, RNN, Net, outputs, with_last, with_setter

NET = OldNet()
V8_SETTER = Net().descriptor()
V5_SETTER = cudnn.SetRNNDescriptor_v5(RNN, 16, 2, D("dropout"), NET.input_mode, NET.direction_mode, LSTM, FLOAT)
SET_ALGORITHM = cudnn.SetAlgorithmDescriptor(D("algorithm"), 0)


def options(setter):
    """cuDNN 7 and 8 share no setter of the descriptor that works without a handle."""
    return {
        "math": [setter, cudnn.SetRNNMatrixMathType(RNN, "CUDNN_TENSOR_OP_MATH"), outputs("GetRNNMatrixMathType", RNN)],
        "bias": [setter, cudnn.SetRNNBiasMode(RNN, NO_BIAS), outputs("GetRNNBiasMode", RNN)],
        "padding": [setter, cudnn.SetRNNPaddingMode(RNN, 1), outputs("GetRNNPaddingMode", RNN)],
    }


SCENARIOS = {
    **{f"{name}-7": steps for name, steps in options(V5_SETTER).items()},
    **{f"{name}-8": steps for name, steps in options(V8_SETTER).items()},
    "algorithm": [
        SET_ALGORITHM,
        cudnn.CopyAlgorithmDescriptor(D("algorithm"), D("copy")),
        cudnn.GetAlgorithmDescriptor(D("copy"), Out("algorithm")),
    ],
}

# A plan that is valid compiles a kernel, which takes a GPU.
PLAN = cudnn.CreatePersistentRNNPlan(RNN, 3, FLOAT, D("plan"))
CASES = {
    f"plan-{major}/{name}={value}": [setter, PLAN.having(**{name: value})]
    for major, setter in ((7, V5_SETTER), (8, V8_SETTER.having(algo=DYNAMIC)))
    for name, value in (("dataType", "CUDNN_DATA_INT8"), ("dataType", 999), ("minibatch", 0), ("rnnDesc", None))
}

SIZE = NET.workspace_size()
FORWARD = NET.forward()


def from_manual(rule, wrong, right, status="BAD_PARAM", major=8):
    return Example(rule, wrong, right, major=major, assumed=f"CUDNN_STATUS_{status}")


EXAMPLES = [
    from_manual("rnn-missing-argument", with_last(SIZE, xDesc=[D("x0"), None]), SIZE),
    from_manual("rnn-step-count", with_last(SIZE, seqLength=0), with_last(SIZE, seqLength=1)),
    from_manual("rnn-steps-differ", with_setter(SIZE, "x1", dataType=HALF), SIZE),
    from_manual("rnn-step-batch", with_setter(SIZE, "x1", dimA=[4, 8, 1]), with_setter(SIZE, "x1", dimA=[2, 8, 1])),
    from_manual("rnn-step-strides", with_setter(SIZE, "x1", strideA=[16, 1, 1]), SIZE),
    from_manual("rnn-data-precision", with_setter(SIZE, "rnn", mathPrec=DOUBLE), SIZE, "NOT_SUPPORTED"),
    from_manual("rnn-weights-type", with_setter(FORWARD, "w", dataType=HALF), FORWARD),
    from_manual("rnn-weights-too-small", with_setter(FORWARD, "w", filterDimA=[960, 1, 1]), FORWARD),
    from_manual("rnn-missing-dropout", with_setter(FORWARD, "rnn", dropoutDesc=None), FORWARD, major=7),
    from_manual("rnn-missing-plan", NET.but(algo=DYNAMIC).forward(), FORWARD, "INVALID_VALUE"),
]
