"""Reductions, element-wise arithmetic and transforms, as operations."""

from ..notation import DOUBLE, FLOAT, HANDLE, NCHW, NO_NAN, D, Dev, Out, Val, cudnn, data
from ._tensor_calls import Operation, alike, factors

FOLD, UNFOLD = "CUDNN_TRANSFORM_FOLD", "CUDNN_TRANSFORM_UNFOLD"


def per_channel(dims):
    return [1, dims[1]] + [1] * (len(dims) - 2)


def compute_type(tensors):
    return DOUBLE if tensors["c"].type == DOUBLE else FLOAT


def set_reduce(op="ADD", compute=FLOAT, indices=False, bits=32):
    wanted = f"CUDNN_REDUCE_TENSOR_{'FLATTENED' if indices else 'NO'}_INDICES"
    return cudnn.SetReduceTensorDescriptor(
        D("reduce"), f"CUDNN_REDUCE_TENSOR_{op}", compute, NO_NAN, wanted, f"CUDNN_{bits}BIT_INDICES"
    )


def reduce(op="ADD", indices=False, compute=None, bits=32, result=per_channel):
    def calls(tensors):
        one, zero = factors(tensors)
        buffers = (Dev("indices"), Val("indices")) if indices else (None, 0)
        buffers += Dev("work"), Val("work")
        return [
            set_reduce(op, compute or compute_type(tensors), indices, bits),
            cudnn.GetReductionIndicesSize(HANDLE, D("reduce"), D("a"), D("c"), Out("indices")),
            cudnn.GetReductionWorkspaceSize(HANDLE, D("reduce"), D("a"), D("c"), Out("work")),
            cudnn.ReduceTensor(HANDLE, D("reduce"), *buffers, one, *data("a"), zero, *data("c")),
        ]

    return Operation(f"reduce-{op}", lambda dims: {"a": dims, "c": result(dims)}, calls)


def set_op(op="ADD", compute=FLOAT):
    return cudnn.SetOpTensorDescriptor(D("op"), f"CUDNN_OP_TENSOR_{op}", compute, NO_NAN)


def op_tensor(op="ADD", compute=None, second=list, in_place=("b", "c")):
    def calls(tensors):
        one, zero = factors(tensors)
        return [
            set_op(op, compute or compute_type(tensors)),
            cudnn.OpTensor(HANDLE, D("op"), one, *data("a"), one, *data("b"), zero, *data("c")),
        ]

    return Operation(f"op-{op}", lambda dims: {"a": dims, "b": second(dims), "c": dims}, calls, in_place)


def add(name, addend):
    def calls(tensors):
        one, _ = factors(tensors)
        return [cudnn.AddTensor(HANDLE, one, *data("a"), one, *data("c"))]

    return Operation(name, lambda dims: {"a": addend(dims), "c": dims}, calls, ("a", "c"))


def set_transform(rank=4, layout=NCHW, before=0, after=0, fold=1, direction=FOLD):
    """The padding is that of the spatial axes."""
    before, after = ([0, 0] + [pad] * (rank - 2) for pad in (before, after))
    return cudnn.SetTensorTransformDescriptor(D("how"), rank, layout, before, after, [fold] * (rank - 2), direction)


def transform_ex(name, layout=NCHW, before=0, after=0, fold=1, direction=FOLD):
    def shapes(dims):
        spatial, channels = dims[2:], dims[1] * fold ** (len(dims) - 2)
        if direction == FOLD:
            return {"x": dims, "y": [dims[0], channels, *(-(-(size + before + after) // fold) for size in spatial)]}
        return {"x": [dims[0], channels, *spatial], "y": [*dims[:2], *(size * fold for size in spatial)]}

    def calls(tensors):
        one, zero = factors(tensors)
        return [
            set_transform(max(3, len(tensors["x"].dims)), layout, before, after, fold, direction),
            cudnn.TransformTensorEx(HANDLE, D("how"), one, *data("x"), zero, *data("y")),
        ]

    return Operation(name, shapes, calls, ("x", "y"))


ADD_BIAS, ADD_WHOLE = add("add-bias", per_channel), add("add-whole", list)
TRANSFORM = Operation(
    "transform",
    alike("x", "y"),
    lambda t: [cudnn.TransformTensor(HANDLE, factors(t)[0], *data("x"), factors(t)[1], *data("y"))],
    ("x", "y"),
)
SET = Operation("set", alike("y"), lambda t: [cudnn.SetTensor(HANDLE, *data("y"), factors(t)[0])])
SCALE = Operation("scale", alike("y"), lambda t: [cudnn.ScaleTensor(HANDLE, *data("y"), factors(t)[0])])
