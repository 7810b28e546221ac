"""Copies from one layout or type to another, with and without padding and folding."""

import itertools

from ..notation import (
    BFLOAT16,
    DOUBLE,
    FLOAT,
    HALF,
    HANDLE,
    INT8,
    INT32,
    NCHW,
    NHWC,
    ONE,
    ZERO,
    D,
    Example,
    Out,
    cudnn,
    data,
    tensor,
    weights,
)
from ._arithmetic import FOLD, TRANSFORM, UNFOLD, set_transform, transform_ex
from ._tensor_calls import T, combinations, long_axes, with_last
from ._tensors import INT8X4, UINT8, VECT_C, changing, getter, short

SHAPE = [2, 8, 4, 6]
PAD, FOLDING = transform_ex("pad", before=1, after=2), transform_ex("fold", fold=2)
UNFOLDING = transform_ex("unfold", fold=2, direction=UNFOLD)
TO_CHANNELS_LAST = transform_ex("layout", NHWC)
INIT = cudnn.InitTransformDest(D("how"), D("x"), D("y"), Out("size"))


def transform_filter(how, source, result):
    return [how, source, result, cudnn.TransformFilter(HANDLE, D("how"), ONE, *data("x"), ZERO, *data("y"))]


SCENARIOS = {
    "plain": TRANSFORM(SHAPE, y="channels-last"),
    "vectors": TRANSFORM.steps({"x": T(SHAPE, INT8X4, "vectors"), "y": T(SHAPE, FLOAT)}),
    "layout": TO_CHANNELS_LAST(SHAPE, HALF, y="channels-last"),
    "pad": PAD(SHAPE),
    "fold": [set_transform(fold=2, after=1), tensor("x", [2, 3, 5, 7]), INIT, FOLDING(SHAPE)[-1]],
    "unfold": UNFOLDING(SHAPE),
    "filter": transform_filter(set_transform(fold=2), weights("x", [4, 3, 4, 4]), weights("y", [4, 12, 2, 2])),
    "unfolded-shape": [set_transform(5, NHWC, fold=2, direction=UNFOLD), tensor("x", [2, 16, 2, 3, 4], HALF), INIT],
    "descriptor": [set_transform(), getter("GetTensorTransformDescriptor", D("how"), 4)],
}


def conversions():
    kinds = [(t, "packed") for t in (FLOAT, DOUBLE, HALF, INT8, BFLOAT16, INT32, UINT8)] + [(INT8X4, "vectors")]
    for operation, source, result in itertools.product((TRANSFORM, PAD, FOLDING), kinds, kinds):
        shapes = operation.shapes(SHAPE)
        tensors = {"x": T(shapes["x"], *source), "y": T(shapes["y"], *result)}
        yield f"types/{operation.name}-{short(source[0])}-{short(result[0])}", operation.steps(tensors)


def filters():
    ways = {"same": ({}, [4, 8, 4, 4]), "pad": ({"after": 1}, [4, 8, 5, 5]), "fold": ({"fold": 2}, [4, 32, 2, 2])}
    ways["unfold"] = {"fold": 2, "direction": UNFOLD}, [4, 2, 8, 8]
    for (name, (how, dims)), *layouts in itertools.product(ways.items(), *[(NCHW, NHWC)] * 3):
        source, result = weights("x", [4, 8, 4, 4], HALF, layouts[0]), weights("y", dims, HALF, layouts[1])
        steps = transform_filter(set_transform(layout=layouts[2], **how), source, result)
        yield f"filters/{name}-{'-'.join(map(short, layouts))}", steps


def destinations():
    for rank, direction, fold, pad in itertools.product((3, 4, 5, 6), (FOLD, UNFOLD), (1, 2, 3), (0, 1, -4)):
        how = set_transform(rank, before=pad, fold=fold, direction=direction)
        yield f"destinations/{rank}-{direction}-{fold}-{pad}", [how, tensor("x", [2, 8] + [4] * (rank - 2)), INIT]
    yield "destinations/vectors", [set_transform(layout=VECT_C), tensor("x", SHAPE, INT8), INIT]


OPERATIONS = [TRANSFORM, TO_CHANNELS_LAST, PAD, FOLDING, UNFOLDING]
CASES = dict(
    itertools.chain(conversions(), filters(), destinations(), combinations(OPERATIONS, 60), long_axes(OPERATIONS[:4]))
)


IMAGE = tensor("x", SHAPE)

EXAMPLES = [
    Example("operand-overlap", TO_CHANNELS_LAST(SHAPE, x="overlapping"), TO_CHANNELS_LAST(SHAPE)),
    changing("transform-descriptor-rank", set_transform(), nbDims=1),
    changing("transform-fold-factor", set_transform(), foldA=[-1, -1]),
    Example("transform-empty-result", [set_transform(before=-4), IMAGE, INIT], [set_transform(before=-3), IMAGE, INIT]),
    UNFOLDING.example("transform-result-shape", SHAPE, y=[2, 32, 8, 12]),
    FOLDING.example("transform-result-layout", SHAPE, y="channels-last"),
    Example(
        "transform-vector-result",
        [set_transform(layout=VECT_C), IMAGE, INIT],
        [set_transform(), IMAGE, INIT],
        [[set_transform(layout=NHWC), IMAGE, INIT]],
    ),
    Example(
        "transform-source-rank",
        [set_transform(6), tensor("x", [2] * 6), INIT],
        [set_transform(5), tensor("x", [2] * 5), INIT],
    ),
    FOLDING.example("transform-fold-layout", [*SHAPE, 2], x="row-gaps"),
    PAD.example("transform-negative-stride", SHAPE, x="backwards"),
    Example("transform-padding-beta", with_last(PAD(SHAPE), beta=ONE), PAD(SHAPE)),
    Example(
        "transform-conversion",
        TRANSFORM(SHAPE, HALF, y=BFLOAT16),
        TRANSFORM(SHAPE, x=HALF),
        [TRANSFORM(SHAPE, y=BFLOAT16)],
    ),
    Example("transform-vector-layout", TRANSFORM(SHAPE, x=INT8X4), SCENARIOS["vectors"], [TRANSFORM(SHAPE, x=INT8)]),
]
