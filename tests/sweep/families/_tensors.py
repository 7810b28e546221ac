"""Shorthand for the families of tensors and layers."""

from ..notation import API, CONSTANTS, Example, Out, cudnn

VECT_C = "CUDNN_TENSOR_NCHW_VECT_C"
INT8X4, UINT8X4, INT8X32, UINT8, INT64 = (f"CUDNN_DATA_{t}" for t in ("INT8x4", "UINT8x4", "INT8x32", "UINT8", "INT64"))
ALL_TYPES = [name for name in CONSTANTS if name.startswith("CUDNN_DATA_") and CONSTANTS[name] <= 14]
CLASSIC_TYPES = [name for name in ALL_TYPES if CONSTANTS[name] <= CONSTANTS["CUDNN_DATA_BFLOAT16"]]
INT_MAX = 2**31 - 1


def getter(name, *inputs):
    """A call whose remaining arguments are all outputs."""
    return getattr(cudnn, name)(*inputs, *(Out(p.name) for p in API.functions[f"cudnn{name}"].params[len(inputs) :]))


def short(enumerator):
    return enumerator.removeprefix("CUDNN_DATA_").removeprefix("CUDNN_TENSOR_")


def changing(rule, step, helped=(), set_up=(), **changes):
    """An example whose wrong call is `step` with `changes`."""
    return Example(rule, [*set_up, step.having(**changes)], [*set_up, step], [[*set_up, other] for other in helped])
