"""The rules that hold for every function, on a few common calls."""

from ..notation import FLOAT, HANDLE, NCHW, ONE, ZERO, D, Dev, Example, Out, Val, activation, cudnn, data, tensor

SHAPE = [5, 5, 9, 9]
SET_UP = [activation(), tensor("x", SHAPE), tensor("y", SHAPE)]
FORWARD = cudnn.ActivationForward(HANDLE, D("act"), ONE, *data("x"), ZERO, *data("y"))
BACKWARD = cudnn.ActivationBackward(
    HANDLE, D("act"), ONE, *data("y"), D("y"), Dev("d"), *data("x"), ZERO, D("x"), Dev("d")
)
SIZE = cudnn.GetTensorSizeInBytes(D("x"), Out("size"))
DESTROY = cudnn.DestroyTensorDescriptor(D("x"))
REDUCE_SET_UP = [
    cudnn.SetReduceTensorDescriptor(
        D("reduce"),
        "CUDNN_REDUCE_TENSOR_ADD",
        FLOAT,
        "CUDNN_NOT_PROPAGATE_NAN",
        "CUDNN_REDUCE_TENSOR_NO_INDICES",
        "CUDNN_32BIT_INDICES",
    ),
    tensor("a", [4, 8, 64, 64]),
    tensor("c", [1, 8, 1, 1]),
    cudnn.GetReductionWorkspaceSize(HANDLE, D("reduce"), D("a"), D("c"), Out("work")),
]
REDUCE = cudnn.ReduceTensor(HANDLE, D("reduce"), None, 0, Dev("work"), Val("work"), ONE, *data("a"), ZERO, *data("c"))
SET_4D = cudnn.SetTensor4dDescriptor(D("x"), NCHW, FLOAT, *SHAPE)

SCENARIOS = {
    "forward": [*SET_UP, FORWARD],
    "backward": [*SET_UP, BACKWARD],
    "size": [tensor("x", [5, 5, 9]), SIZE],
    "reduce": [*REDUCE_SET_UP, REDUCE],
}


def changing(rule, set_up, step, **changes):
    return Example(rule, [*set_up, step.having(**changes)], [*set_up, step])


EXAMPLES = [
    changing("null-handle", SET_UP, FORWARD, handle=None),
    changing("null-descriptor", SET_UP, FORWARD, yDesc=None),
    changing("null-scaling-factor", SET_UP, BACKWARD, beta=None),
    changing("null-data", SET_UP, FORWARD, x=None),
    changing("null-argument", [], tensor("x", [5, 5, 9]), dimA=None),
    changing("bad-enumerator", [], SET_4D, format=7),
    changing("buffer-too-small", REDUCE_SET_UP, REDUCE, workspaceSizeInBytes=Val("work", -1)),
    Example("newer-enumerator", [SET_4D.having(dataType="CUDNN_DATA_BFLOAT16")], [SET_4D], major=7),
    Example("unset-descriptor", [*SET_UP[:2], FORWARD], [*SET_UP, FORWARD]),
    Example("use-after-destroy", [SET_4D, DESTROY, SIZE], [SET_4D, SIZE, DESTROY]),
    Example("double-destroy", [SET_4D, DESTROY, DESTROY], [SET_4D, DESTROY]),
    Example("wrong-descriptor-kind", [activation(), SIZE.having(tensorDesc=D("act"))], [SET_4D, SIZE]),
    Example("failed-setter", [SET_4D, SET_4D.having(n=0).ignoring_failure(), SIZE], [SET_4D, SIZE]),
]
