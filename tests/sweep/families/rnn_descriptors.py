"""The descriptors of the v8 RNN API, their getters, and clipping. None of it needs a GPU."""

import itertools

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, NO_NAN, ZERO, D, Example, Out, cudnn
from ._rnn import (
    ALGORITHMS,
    BATCH_FIRST,
    BIASES,
    CELLS,
    CLIP,
    DYNAMIC,
    GRU,
    LAYOUTS,
    NO_BIAS,
    PACKED,
    RNN,
    SMALL_H,
    STATIC,
    TANH,
    Net,
    outputs,
)

NET = Net()
SORTED = Net(layout=PACKED, lengths=(5, 4, 2))
TYPES = FLOAT, DOUBLE, HALF, BFLOAT16
SET_CLIP = cudnn.RNNSetClip_v8(RNN, CLIP, NO_NAN, -0.5, 0.5)
GET_DATA = cudnn.GetRNNDataDescriptor(
    D("x"), *map(Out, ("type", "layout", "steps", "batch", "vector")), 3, Out("lengths"), Out("fill")
)


def network(**changes):
    return [NET.but(**changes).descriptor()]


def sequences(base=NET, **changes):
    return [base.but(**changes).sequences("x")]


SCENARIOS = {
    "lstm": [NET.descriptor(), outputs("GetRNNDescriptor_v8", RNN)],
    "projected": network(projection=4, bias=NO_BIAS, type=HALF, precision=HALF),
    "persistent": network(cell=GRU, algo=STATIC, type=HALF, directions=2, flags=0),
    "double": network(cell=TANH, algo=DYNAMIC, type=DOUBLE),
    "clip-v8": [NET.descriptor(), SET_CLIP, outputs("RNNGetClip_v8", RNN)],
    "clip-v9": [NET.descriptor(), cudnn.RNNSetClip_v9(RNN, CLIP, -0.5, 0.5), outputs("RNNGetClip_v9", RNN)],
    "padded": [*sequences(lengths=(3, 5, 1)), GET_DATA],
    "filled": [NET.but(layout=BATCH_FIRST, steps=7, type=HALF).sequences("x").having(paddingFill=ZERO)],
    "packed": [*sequences(SORTED, type=DOUBLE), GET_DATA.having(arrayLengthRequested=0, seqLengthArray=None)],
}

CASES = {
    **{
        f"types/{data}/{precision}/{algo}": network(type=data, precision=precision, algo=algo)
        for data, precision, algo in itertools.product(TYPES, TYPES, ALGORITHMS)
    },
    **{
        f"modes/{cell}/{algo}/{bias}/{size}": network(cell=cell, algo=algo, bias=bias, projection=size)
        for cell, algo, bias, size in itertools.product(CELLS, ALGORITHMS, BIASES, (4, 16, 17))
    },
    **{
        f"lengths/{layout}/{lengths}": sequences(layout=layout, lengths=lengths, steps=3)
        for layout, lengths in itertools.product(LAYOUTS, itertools.product((0, 1, 3, 4), repeat=3))
    },
    **{
        f"long/{layout}/{steps}": sequences(layout=layout, lengths=(steps, 9))
        for layout, steps in itertools.product(LAYOUTS, (65535, 65536, 2**31 - 1))
    },
    "long/only-padding": sequences(steps=70000),
    "largest-network": network(inputs=2**31 - 1, hidden=2**31 - 1, layers=2**31 - 1),
    "algorithm-count": network(algo=len(ALGORITHMS)),
}

EXAMPLES = [
    Example("rnn-empty-size", network(projection=0), network(projection=1), [network()]),
    Example("rnn-projection-size", network(projection=17), network(), [network(projection=15)]),
    Example("rnn-projection-unsupported", network(cell=GRU, projection=4), network(projection=4), [network(cell=GRU)]),
    Example("rnn-types", network(precision=HALF), network(), [network(type=HALF, precision=HALF)]),
    Example(
        "rnn-persistent-type",
        network(type=DOUBLE, algo=STATIC),
        network(type=DOUBLE),
        [network(type=DOUBLE, algo=DYNAMIC), network(algo=STATIC)],
    ),
    Example("rnn-persistent-bias", network(bias=NO_BIAS, algo=SMALL_H), network(bias=NO_BIAS), [network(algo=SMALL_H)]),
    Example("rnn-unknown-flags", network(flags=2), network(), [network(flags=0)]),
    Example(
        "rnn-clip-range",
        [*network(), SET_CLIP.having(lclip=0.5, rclip=-0.5)],
        [*network(), SET_CLIP.having(lclip=0.5)],
        [[*network(), SET_CLIP]],
    ),
    Example("rnn-data-empty", [NET.sequences("x").having(batchSize=0)], sequences(lengths=(5,))),
    Example(
        "rnn-data-type",
        sequences(type=INT8),
        sequences(),
        [sequences(type=other) for other in (HALF, BFLOAT16, DOUBLE)],
    ),
    Example(
        "rnn-sequence-too-long",
        sequences(lengths=(70000,), inputs=2),
        sequences(lengths=(65535,), inputs=2),
        [sequences(lengths=(35000,), inputs=2)],
    ),
    Example(
        "rnn-sequence-length",
        sequences(lengths=(5, 6, 3), steps=5),
        sequences(lengths=(5, 5, 3)),
        [sequences(lengths=(5, 6, 3))],
    ),
    Example(
        "rnn-packed-order",
        sequences(SORTED, lengths=(5, 2, 4)),
        sequences(SORTED),
        [sequences(lengths=(5, 2, 4))],
    ),
    Example("rnn-packed-longest", sequences(SORTED, steps=8), sequences(SORTED), [sequences(steps=8)]),
    Example(
        "rnn-lengths-request",
        [*sequences(), GET_DATA.having(seqLengthArray=None)],
        [*sequences(), GET_DATA],
        [[*sequences(), GET_DATA.having(seqLengthArray=None, arrayLengthRequested=0)]],
    ),
]
