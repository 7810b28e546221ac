"""The shapes of layer and RMS norms, which cuDNN 9 checks when their graph is finalized, without a handle."""

from dataclasses import replace
from itertools import product

from ..notation import NCHW, NHWC, Example
from ._operation_graphs import norm


def shaped(x, scale, statistics, mode="LAYER", layout=NCHW, phase="TRAINING"):
    graph = norm(mode, dims=x, phase=phase)
    graph = graph.having(*graph.tensors, layout=layout).having("scale", "bias", dims=scale)
    return graph.having(*{"mean", "inverse"} & graph.tensors.keys(), dims=statistics)


def without(graph, *attributes):
    (operation,) = graph.operations
    kept = {attribute: name for attribute, name in operation.tensors.items() if attribute not in attributes}
    return replace(graph, operations=(replace(operation, tensors=kept),))


def reductions(x):
    """Every shape that has the size of `x` or 1 on each axis."""
    return sorted(set(product(*((1, size) for size in x))))


def complement(x, scale):
    return tuple(size if part == 1 else 1 for size, part in zip(x, scale, strict=True))


TOKENS = (4, 8, 16)
LAYER = shaped(TOKENS, (1, 1, 16), (4, 8, 1))
STATISTICS = "MEAN_DESC", "INV_VARIANCE_DESC"
GRAPHS = {
    **{
        f"{mode}/{layout}/{x}/scale={scale}": shaped(x, scale, complement(x, scale), mode, layout)
        for mode, layout, x in product(("LAYER", "ADA_LAYER"), (NCHW, NHWC), (TOKENS, (1, 8, 16), (3, 8, 5, 7)))
        for scale in reductions(x)
    },
    **{f"rms/statistics={dims}": shaped(TOKENS, (1, 1, 16), dims, "RMS") for dims in reductions(TOKENS)},
    **{f"inference/scale={dims}": shaped(TOKENS, dims, None, phase="INFERENCE") for dims in reductions(TOKENS)},
    **{f"scale={d}": LAYER.having("scale", "bias", dims=d) for d in ((1, 16), (1, 1, 32), (1, 2, 16), (1, 1, 16, 1))},
    "no-statistics": without(LAYER, *STATISTICS),
    "one-row-without-statistics": without(shaped((1, 1, 16), (1, 1, 16), (1, 1, 1)), *STATISTICS),
    "no-scale": without(LAYER, "SCALE_DESC", "BIAS_DESC"),
    "adaptive-without-scale": without(shaped(TOKENS, (4, 1, 16), (4, 8, 1), "ADA_LAYER"), "SCALE_DESC", "BIAS_DESC"),
    "flat-statistics": LAYER.having("mean", "inverse", dims=(32, 1, 1)),
    "scale-gaps": LAYER.having("scale", "bias", strides=(32, 32, 2)),
    "input-gaps": LAYER.having("x", "y", strides=(256, 32, 1)),
    "small-input-gap": LAYER.having("x", "y", strides=(129, 16, 1)),
}
CASES = {label.replace(" ", ""): graph.steps() for label, graph in GRAPHS.items()}

OVER_CHANNELS = shaped(TOKENS, (1, 8, 1), (4, 1, 16))
EXAMPLES = [
    Example(
        "graph-norm-scale-shape",
        OVER_CHANNELS.steps(),
        LAYER.steps(),
        [OVER_CHANNELS.having("x", "y", layout=NHWC).steps()],
    ),
    Example("graph-norm-rows", LAYER.having("mean", "inverse", dims=(4, 1, 1)).steps(), LAYER.steps()),
    Example(
        "graph-norm-no-statistics",
        GRAPHS["no-statistics"].steps(),
        without(LAYER, "MEAN_DESC").steps(),
        [shaped(TOKENS, (1, 1, 16), None, phase="INFERENCE").steps()],
    ),
    Example("graph-norm-gaps", GRAPHS["input-gaps"].steps(), LAYER.steps()),
]
