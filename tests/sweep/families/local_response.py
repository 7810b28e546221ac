"""Local response normalization and divisive normalization."""

import itertools

from ..notation import DOUBLE, HALF, D, Example, cudnn
from ._layers import DIVISIVE, LRN, SET_LRN
from ._tensor_calls import combinations, long_axes, with_last
from ._tensors import changing, getter

SHAPE, VOLUME = [2, 8, 4, 6], [2, 8, 2, 4, 6]
GET = getter("GetLRNDescriptor", D("lrn"))

SCENARIOS = {
    "forward": LRN[0](VOLUME, HALF),
    "backward": LRN[1](SHAPE),
    "divisive-forward": DIVISIVE[0](SHAPE),
    "divisive-backward": DIVISIVE[1](SHAPE, DOUBLE),
    "descriptor": [SET_LRN.having(lrnN=16), GET],
}

OPERATIONS = [*LRN, *DIVISIVE]
CASES = {
    "no-means/forward": with_last(DIVISIVE[0](SHAPE), means=None),
    "no-means/backward": with_last(DIVISIVE[1](SHAPE), means=None, dMeans=None),
    "no-outputs": [SET_LRN, cudnn.GetLRNDescriptor(D("lrn"), None, None, None, None)],
    **dict(itertools.chain(combinations(OPERATIONS, 70), long_axes(OPERATIONS, (4, 5), (65535, 65536)))),
}


EXAMPLES = [
    changing("lrn-window", SET_LRN.having(lrnN=16), [SET_LRN], lrnN=17),
    changing("lrn-coefficient", SET_LRN.having(lrnK=1e-5), [SET_LRN.having(lrnK=2.0)], lrnK=0.0),
    Example("lrn-batch-limit", LRN[0]([65536, 8, 2, 2]), LRN[0]([65535, 8, 2, 2])),
]
