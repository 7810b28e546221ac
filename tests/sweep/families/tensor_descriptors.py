"""The setters and getters of tensor and filter descriptors."""

import ctypes
import itertools
import random

from ..notation import DOUBLE, FLOAT, HALF, INT8, NCHW, NHWC, D, Example, cudnn, strides_of, tensor, weights
from ._tensors import ALL_TYPES, CLASSIC_TYPES, INT8X4, INT8X32, INT64, INT_MAX, VECT_C, changing, getter, short

X, W = D("x"), D("w")
SHAPE = [2, 8, 5, 7]


def plain(dims, data_type=FLOAT, layout=NCHW):
    return cudnn.SetTensor4dDescriptor(X, layout, data_type, *dims)


def by_layout(dims, data_type=FLOAT, layout=NCHW):
    return cudnn.SetTensorNdDescriptorEx(X, layout, data_type, len(dims), dims)


def filter_nd(dims, data_type=FLOAT, layout=NCHW):
    return cudnn.SetFilterNdDescriptor(W, data_type, layout, len(dims), dims)


def filter_4d(dims, data_type=FLOAT, layout=NCHW):
    return weights("w", dims, data_type, layout)


def strided(dims, strides=None, data_type=FLOAT):
    """Strides are cut to 32 bits, as a program's would be."""
    strides = [ctypes.c_int32(stride).value for stride in strides or strides_of(dims)]
    return cudnn.SetTensorNdDescriptor(X, data_type, len(dims), dims, strides)


def strided_4d(dims, strides=None, data_type=FLOAT):
    return cudnn.SetTensor4dDescriptorEx(X, data_type, *dims, *strided(dims, strides).argument("strideA"))


GET_FILTER = getter("GetFilterNdDescriptor", W, 8)

SCENARIOS = {
    "4d": [plain(SHAPE), getter("GetTensor4dDescriptor", X)],
    "4d-vector": [plain(SHAPE, INT8X4, VECT_C), getter("GetTensorSizeInBytes", X)],
    "4d-strided": [strided_4d([2, 1, 5, 7], [80, 80, 16, 2], HALF), getter("GetTensorNdDescriptor", X, 4)],
    "nd": [tensor("x", [2, 3, 4, 1, 5], DOUBLE, NHWC), getter("GetTensorNdDescriptor", X, 8)],
    "nd-8": [strided([2] * 8)],
    "nd-layout": [by_layout([4, 3, 2], HALF, NHWC), getter("GetTensorSizeInBytes", X)],
    "nd-vector": [by_layout([1, 32, 2, 3, 4], INT8X32, VECT_C)],
    "nd-large": [strided([1023, 128, 128, 128])],
    "filter-4d": [filter_4d(SHAPE, HALF, NHWC), getter("GetFilter4dDescriptor", W)],
    "filter-nd": [filter_nd([4, 2, 3]), GET_FILTER],
    "filter-vector": [filter_nd([4, 8, 3, 3, 1], INT8X4, VECT_C), getter("GetFilterSizeInBytes", W)],
}


def types_and_layouts():
    setters = (plain, by_layout, filter_4d, filter_nd)
    for setter, data_type, layout, channels in itertools.product(setters, ALL_TYPES, (NHWC, VECT_C), (3, 4, 32)):
        if channels == 32 or (layout == VECT_C and "x" in data_type):
            step = setter([2, channels, 3, 3], data_type, layout)
            yield f"types/{setter.__name__}-{short(data_type)}-{short(layout)}-{channels}", [step]


def ranks():
    for rank, setter in itertools.product(range(11), (strided, by_layout, filter_nd)):
        yield f"ranks/{setter.__name__}-{rank}", [setter([2] * rank)]
    for count in (-INT_MAX - 1, INT_MAX):
        for step in (strided(SHAPE), by_layout(SHAPE), filter_nd(SHAPE)):
            yield f"ranks/{step.function}-{count}", [step.having(nbDims=count)]
    for count in (1, 9, INT_MAX):
        yield f"ranks/get-{count}", [filter_nd(SHAPE), GET_FILTER.having(nbDimsRequested=count)]


def sizes():
    generator = random.Random("sizes")
    sides = (1, 1, 2, 3, 32, 224, 1024, 2100, 32768, 65536, 2**30, INT_MAX)
    for number in range(60):
        dims, layout = generator.choices(sides, k=4), generator.choice((NCHW, NHWC))
        odd_strides = [side * generator.choice((1, 1, -1)) for side in generator.choices(sides, k=4)]
        yield f"sizes/{number}-layout", [generator.choice((plain, by_layout))(dims, HALF, layout)]
        yield f"sizes/{number}-cut", [generator.choice((strided, strided_4d))(dims, strides_of(dims, layout))]
        yield f"sizes/{number}-gaps", [generator.choice((strided, strided_4d))([1, 2, 3, 2], odd_strides)]
    for batch in (1, 2):
        yield f"sizes/vectors-{batch}", [plain([batch, 4, 1, INT_MAX], INT8X4, VECT_C)]
    for stride in (INT_MAX - 1, INT_MAX, 1 - INT_MAX, -INT_MAX):
        yield f"sizes/stride-{stride}", [strided([1, 1, 1, 2], [1, 1, 1, stride])]
    for channels in (486, 487, 512):
        yield f"sizes/one-sample-{channels}", [strided([1, channels, 2100, 2100])]


CASES = dict(itertools.chain(types_and_layouts(), ranks(), sizes()))

EXAMPLES = [
    Example("tensor-rank", [strided([10])], [strided([10, 1])], [[strided([10, 1, 1, 1])]]),
    Example("tensor-empty-dimension", [strided([0, 3, 360, 360])], [strided([1, 3, 360, 360])]),
    changing("filter-empty-dimension", filter_4d([8, 1, 3, 3]), c=0),
    Example(
        "tensor-too-large",
        [strided([1024, 64, 224, 224])],
        [plain([1, 1, 1, INT_MAX])],
        [[strided([668, 64, 224, 224])]],
    ),
    changing(
        "tensor-zero-stride",
        strided([4, 10, 1, 1], [10, 1, 0, 0]),
        [strided([4, 10, 1, 1], [10, 1, 1, 1])],
        strideA=[0, 0, 1, 1],
    ),
    changing("tensor-data-type", plain(SHAPE), [plain(SHAPE, t) for t in CLASSIC_TYPES], dataType=INT64),
    changing(
        "tensor-vector-layout",
        plain([2, 32, 5, 7], INT8X4, VECT_C),
        [plain(SHAPE, INT8, NCHW), plain(SHAPE, INT8, NHWC), plain([2, 32, 5, 7], INT8X32, VECT_C)],
        dataType=INT8,
    ),
    changing("tensor-vector-channels", plain([1, 4, 224, 224], INT8X4, VECT_C), c=3),
    changing("tensor-wild-rank", by_layout([2] * 8), nbDims=INT_MAX),
    changing("requested-rank", GET_FILTER, set_up=[filter_nd(SHAPE)], nbDimsRequested=9),
]
