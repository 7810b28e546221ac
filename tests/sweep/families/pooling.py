"""Pooling, with its descriptor and its output sizes."""

import itertools

from ..notation import DOUBLE, HALF, INT8, NO_NAN, D, Example, cudnn, tensor
from ._layers import poolings, set_pooling
from ._tensor_calls import combinations, long_axes, with_last
from ._tensors import INT8X4, changing, getter

SHAPE, VOLUME = [2, 8, 10, 12], [2, 4, 4, 4, 6]
AVERAGE = "AVERAGE_COUNT_EXCLUDE_PADDING"
MODES = ["MAX", "AVERAGE_COUNT_INCLUDE_PADDING", AVERAGE, "MAX_DETERMINISTIC"]
SET_2D = cudnn.SetPooling2dDescriptor(D("pool"), "CUDNN_POOLING_MAX", NO_NAN, 3, 2, 1, 0, 2, 2)
OUTPUT_2D = getter("GetPooling2dForwardOutputDim", D("pool"), D("x"))
OUTPUT_ND = getter("GetPoolingNdForwardOutputDim", D("pool"), D("x"), 5)

SCENARIOS = {
    "forward": poolings("MAX", 3, 1)[0](SHAPE, HALF, "channels-last"),
    "forward-3d": poolings(AVERAGE)[0](VOLUME, DOUBLE),
    "backward": poolings()[1](SHAPE),
    "backward-average": with_last(poolings(AVERAGE)[1](SHAPE), xDesc=None, x=None, yDesc=None, y=None),
    "output-2d": [SET_2D, tensor("x", [2, 8, 2, 2]), OUTPUT_2D],
    "output-nd": [set_pooling(3), tensor("x", VOLUME), OUTPUT_ND],
    "descriptor-2d": [SET_2D, getter("GetPooling2dDescriptor", D("pool"))],
    "descriptor-nd": [set_pooling(6), getter("GetPoolingNdDescriptor", D("pool"), 6)],
}


def windows():
    shapes = (2, 2, 1), (2, -1, 2), (3, 2, 1), (3, 4, 2), (1, 0, 3), (13, 0, 1), (300, 150, 1)
    for mode, window, layout in itertools.product(MODES, shapes, ("packed", "channels-last")):
        for operation in poolings(mode, *window):
            yield f"windows/{operation.name}-{layout}", operation(SHAPE, layout=layout)


def omissions():
    for mode, names in itertools.product(MODES, ("x", "y", "xDesc", "yDesc", "x y", "x xDesc", "y yDesc")):
        yield f"omitted/{mode}-{names}", with_last(poolings(mode)[1](SHAPE), **dict.fromkeys(names.split()))


OPERATIONS = [*poolings(), *poolings(AVERAGE, 3, 1, 1)]
CASES = dict(itertools.chain(windows(), omissions(), combinations(OPERATIONS, 80), long_axes(OPERATIONS, (4, 5))))


FORWARD, BACKWARD = poolings()
SMALL = tensor("x", [1, 512, 2, 2])

EXAMPLES = [
    changing("pooling-descriptor-rank", set_pooling(), [set_pooling(3)], nbDims=0),
    changing("pooling-empty-window", SET_2D.having(windowWidth=1), windowWidth=0),
    changing("pooling-stride", set_pooling(stride=1), [set_pooling()], strideA=[0, 0]),
    Example("pooling-rank-mismatch", poolings(rank=2)[0](VOLUME), FORWARD(VOLUME)),
    changing("pooling-query-rank", OUTPUT_ND, set_up=[set_pooling(3), tensor("x", VOLUME)], nbDims=3),
    Example(
        "pooling-window-too-large",
        [set_pooling(window=7), SMALL, OUTPUT_2D],
        [set_pooling(window=7), tensor("x", [1, 512, 7, 7]), OUTPUT_2D],
        [[set_pooling(window=7, pad=3), SMALL, OUTPUT_2D]],
    ),
    FORWARD.example("pooling-batch-or-channels", SHAPE, y=[2, 16, 5, 6]),
    Example(
        "pooling-vector-rank",
        FORWARD(VOLUME, INT8X4, "vectors"),
        FORWARD(SHAPE, INT8X4, "vectors"),
        [FORWARD(VOLUME, INT8)],
    ),
    poolings(AVERAGE)[1].example("pooling-gradient-rank", SHAPE, dx=[2, 8, 120]),
    Example(
        "layer-launch-limit",
        poolings("MAX", 3, 1, 1)[0]([65536, 4, 4, 4, 4], HALF),
        poolings("MAX", 3, 1, 1)[0]([65535, 4, 4, 4, 4], HALF),
    ),
]
