"""The calls that suggest or time convolution algorithms."""

from ..notation import HANDLE, Example, Out, cudnn
from ._convolution import (
    DATA,
    DIRECTIONS,
    FILTER,
    FORWARD,
    GROUPED,
    HALF_NHWC,
    PLAIN,
    VOLUME,
    find,
    find_with_buffers,
    suggest,
)

SCENARIOS = {
    "counts": [getattr(cudnn, f"GetConvolution{d}AlgorithmMaxCount")(HANDLE, Out("count")) for d in DIRECTIONS],
    "suggest-forward": [*GROUPED.set_up(), suggest(FORWARD)],
    "suggest-data": [*HALF_NHWC.set_up(), suggest(DATA)],
    "suggest-filter": [*VOLUME.set_up(), suggest(FILTER)],
    **{f"find-{d}": [*PLAIN.set_up(), find(d)] for d in DIRECTIONS},
    **{f"find-with-buffers-{d}": [*GROUPED.set_up(), find_with_buffers(d)] for d in DIRECTIONS},
}

EXAMPLES = [
    Example(
        "conv-result-count",
        [*PLAIN.set_up(), find(FORWARD).having(requestedAlgoCount=0)],
        [*PLAIN.set_up(), find(FORWARD).having(requestedAlgoCount=1)],
    )
]
