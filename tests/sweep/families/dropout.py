"""Dropout, with its random-number states and its reserve space."""

import itertools

from ..notation import DOUBLE, FLOAT, HALF, HANDLE, INT8, D, Example, tensor
from ._layers import DROPOUT, RESTORE_DROPOUT, SET_DROPOUT, STATES_SIZE
from ._tensor_calls import combinations, long_axes
from ._tensors import getter

SHAPE = [2, 8, 4, 6]
STATELESS = SET_DROPOUT.having(states=None, stateSizeInBytes=0)


def set_by(setter, steps):
    return [setter if step == RESTORE_DROPOUT else step for step in steps]


SCENARIOS = {
    "forward": set_by(SET_DROPOUT, DROPOUT[0](SHAPE)),
    "backward": DROPOUT[1]([4, 8, 6], HALF),
    "descriptor": [STATES_SIZE, RESTORE_DROPOUT, getter("GetDropoutDescriptor", D("drop"), HANDLE)],
    "stateless": [STATELESS],
}


def settings():
    for operation, probability in itertools.product(DROPOUT, (0.0, 1.0, 1.5)):
        for name, setter in {"stateless": STATELESS, "restored": RESTORE_DROPOUT}.items():
            steps = set_by(setter.having(dropout=probability), operation(SHAPE))
            yield f"settings/{operation.name}-{name}-{probability}", steps


CASES = dict(itertools.chain(settings(), combinations(DROPOUT, 70), long_axes(DROPOUT)))


RESERVE_SIZE = getter("DropoutGetReserveSpaceSize", D("x"))

EXAMPLES = [
    Example("dropout-size-mismatch", DROPOUT[0](SHAPE, y=[1, 8, 4, 6]), DROPOUT[0](SHAPE, y=[16, 24, 1])),
    Example("dropout-no-states", set_by(STATELESS, DROPOUT[0](SHAPE)), SCENARIOS["forward"]),
    Example(
        "dropout-reserve-type",
        [tensor("x", SHAPE, INT8), RESERVE_SIZE],
        [tensor("x", SHAPE, FLOAT), RESERVE_SIZE],
        [DROPOUT[0](SHAPE, data_type) for data_type in (HALF, DOUBLE)],
    ),
]
