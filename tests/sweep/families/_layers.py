"""The layers without weights, as operations. A name that starts with d is a gradient."""

from ..notation import DOUBLE, FLOAT, HALF, HANDLE, NO_NAN, D, Dev, Out, Val, activation, cudnn, data
from ._tensor_calls import Operation, alike, factors

CROSS_CHANNEL, PRECOMPUTED_MEANS = "CUDNN_LRN_CROSS_CHANNEL_DIM1", "CUDNN_DIVNORM_PRECOMPUTED_MEANS"
SET_LRN = cudnn.SetLRNDescriptor(D("lrn"), 5, 1e-4, 0.75, 1.0)


def layer(name, set_up, function, leading, inputs, output, shapes=None, in_place=()):
    """A call of the form (handle, leading..., alpha, inputs..., beta, output)."""

    def calls(tensors):
        one, zero = factors(tensors)
        read = [value for tensor in inputs for value in data(tensor)]
        return [*set_up(tensors), function(HANDLE, *leading, one, *read, zero, *data(output))]

    return Operation(name, shapes or alike(*inputs, output), calls, in_place)


def both_ways(name, set_up, prefix, leading, saved=("y", "dy", "x"), pooled=list):
    def shapes(*names):
        return lambda dims: {tensor: pooled(dims) if tensor.endswith("y") else dims for tensor in names}

    forward, backward = getattr(cudnn, f"{prefix}Forward"), getattr(cudnn, f"{prefix}Backward")
    return (
        layer(f"{name}-forward", set_up, forward, leading, ["x"], "y", shapes("x", "y"), ("x", "y")),
        layer(f"{name}-backward", set_up, backward, leading, saved, "dx", shapes(*saved, "dx"), ("dy", "dx")),
    )


def activations(mode="RELU"):
    return both_ways(mode, lambda _: [activation(f"CUDNN_ACTIVATION_{mode}")], "Activation", [D("act")])


def softmaxes(algorithm="ACCURATE", mode="CHANNEL"):
    leading = f"CUDNN_SOFTMAX_{algorithm}", f"CUDNN_SOFTMAX_MODE_{mode}"
    return both_ways(f"softmax-{algorithm}-{mode}", lambda _: [], "Softmax", leading, saved=("y", "dy"))


def set_pooling(rank=2, mode="MAX", window=2, pad=0, stride=2):
    lists = ([value] * rank for value in (window, pad, stride))
    return cudnn.SetPoolingNdDescriptor(D("pool"), f"CUDNN_POOLING_{mode}", NO_NAN, rank, *lists)


def poolings(mode="MAX", window=2, pad=0, stride=2, rank=None):
    def set_up(tensors):
        return [set_pooling(rank or max(1, len(tensors["x"].dims) - 2), mode, window, pad, stride)]

    def pooled(dims):
        return dims[:2] + [max(1, 1 + (size + 2 * pad - window) // stride) for size in dims[2:]]

    return both_ways(f"pool-{mode}-{window}-{pad}-{stride}", set_up, "Pooling", [D("pool")], pooled=pooled)


LRN = both_ways("lrn", lambda _: [SET_LRN], "LRNCrossChannel", [D("lrn"), CROSS_CHANNEL])


def divisive_forward(tensors):
    one, zero = factors(tensors)
    inputs = *data("x"), Dev("means"), Dev("temp"), Dev("temp2")
    call = cudnn.DivisiveNormalizationForward(HANDLE, D("lrn"), PRECOMPUTED_MEANS, one, *inputs, zero, *data("y"))
    return [SET_LRN, call]


def divisive_backward(tensors):
    one, zero = factors(tensors)
    inputs = *data("x"), Dev("means"), Dev("dy"), Dev("temp"), Dev("temp2")
    outputs = *data("dx"), Dev("dmeans")
    call = cudnn.DivisiveNormalizationBackward(HANDLE, D("lrn"), PRECOMPUTED_MEANS, one, *inputs, zero, *outputs)
    return [SET_LRN, call]


DIVISIVE = (
    Operation("divisive-forward", alike("x", "y"), divisive_forward, ("x", "y")),
    Operation("divisive-backward", alike("x", "dx"), divisive_backward, ("x", "dx")),
)

STATES_SIZE = cudnn.DropoutGetStatesSize(HANDLE, Out("states"))
SET_DROPOUT = cudnn.SetDropoutDescriptor(D("drop"), HANDLE, 0.5, Dev("states"), Val("states"), 7)
# Restoring spares the kernel that fills the states.
RESTORE_DROPOUT = cudnn.RestoreDropoutDescriptor(*SET_DROPOUT.args)


def dropout(name, function, read, written):
    steps = [
        STATES_SIZE,
        RESTORE_DROPOUT,
        cudnn.DropoutGetReserveSpaceSize(D(read), Out("reserve")),
        function(HANDLE, D("drop"), *data(read), *data(written), Dev("reserve"), Val("reserve")),
    ]
    return Operation(name, alike(read, written), lambda _: steps, (read, written))


DROPOUT = (
    dropout("dropout-forward", cudnn.DropoutForward, "x", "y"),
    dropout("dropout-backward", cudnn.DropoutBackward, "dy", "dx"),
)


def set_transformer(dims, data_type=FLOAT):
    return cudnn.SetSpatialTransformerNdDescriptor(D("st"), "CUDNN_SAMPLER_BILINEAR", data_type, len(dims), dims)


def transformer_for(tensor):
    return set_transformer(tensor.dims, tensor.type if tensor.type in (HALF, DOUBLE) else FLOAT)


def sampler_forward(tensors):
    one, zero = factors(tensors)
    call = cudnn.SpatialTfSamplerForward(HANDLE, D("st"), one, *data("x"), Dev("grid"), zero, *data("y"))
    return [transformer_for(tensors["y"]), call]


def sampler_backward(tensors):
    one, zero = factors(tensors)
    of_grid = one, *data("dy"), Dev("grid"), zero, Dev("dgrid")
    call = cudnn.SpatialTfSamplerBackward(HANDLE, D("st"), one, *data("x"), zero, *data("dx"), *of_grid)
    return [transformer_for(tensors["dy"]), call]


SAMPLER = (
    Operation("sampler-forward", alike("x", "y"), sampler_forward),
    Operation("sampler-backward", alike("x", "dx", "dy"), sampler_backward),
)
GRID = (
    cudnn.SpatialTfGridGeneratorForward(HANDLE, D("st"), Dev("theta"), Dev("grid")),
    cudnn.SpatialTfGridGeneratorBackward(HANDLE, D("st"), Dev("dgrid"), Dev("dtheta")),
)
