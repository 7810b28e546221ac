"""The spatial transformer: its grid generator and its sampler."""

import itertools

from ..notation import BFLOAT16, DOUBLE, HALF, Example
from ._layers import GRID, SAMPLER, set_transformer
from ._tensor_calls import combinations, long_axes
from ._tensors import changing

SHAPE = [2, 3, 4, 6]

SCENARIOS = {
    "grid-forward": [set_transformer(SHAPE), GRID[0]],
    "grid-backward": [set_transformer(SHAPE, DOUBLE), GRID[1]],
    "sampler-forward": SAMPLER[0](SHAPE, HALF, x=[2, 3, 9, 9]),
    "sampler-backward": SAMPLER[1](SHAPE),
}


def grids():
    shapes = [2, 3, 4], [2, 3, 4, 5, 6], [65535, 1, 2, 2], [65536, 1, 2, 2], [1, 1, 1, 1], [1, 70000, 2, 2]
    for step, dims in itertools.product(GRID, (*shapes, [1, 1, 1 << 20, 2], [1, 1, 2, 1 << 20])):
        yield f"grids/{step.function}-{dims}", [set_transformer(dims), step]


CASES = dict(itertools.chain(grids(), combinations(SAMPLER, 80), long_axes(SAMPLER, sizes=(1024, 1025, 65535, 65536))))


FORWARD, BACKWARD = SAMPLER


def described_as(dims, steps):
    return [*steps[:-2], set_transformer(dims), steps[-1]]


SHRINKING = BACKWARD([2, 3, 9, 9], dy=SHAPE)

EXAMPLES = [
    changing(
        "spatial-transformer-data-type",
        set_transformer(SHAPE),
        [set_transformer(SHAPE, t) for t in (HALF, DOUBLE)],
        dataType=BFLOAT16,
    ),
    Example("spatial-transformer-rank", [set_transformer([*SHAPE, 5]), GRID[0]], SCENARIOS["grid-forward"]),
    Example(
        "spatial-transformer-empty", [set_transformer([0, 3, 4, 6]), GRID[0]], [set_transformer([1, 3, 4, 6]), GRID[0]]
    ),
    Example("sampler-gradient-shape", described_as([2, 3, 9, 9], SHRINKING), SHRINKING),
    Example("sampler-channel-limit", BACKWARD([2, 1025, 4, 6]), BACKWARD([2, 1024, 4, 6])),
    Example("sampler-output-rank", described_as(SHAPE, FORWARD(SHAPE, y=[2, 3, 24])), FORWARD(SHAPE)),
]
