"""The descriptors of multi-head attention and of its sequence data, and their getters. None of it needs a GPU."""

import itertools

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, ZERO, D, Example, Out, cudnn
from ._attention import ATTENTION, BATCH, BEAM, BIASES, ONE_TO_ONE, TIME, VECT, Attention
from ._rnn import outputs

PLAIN = Attention()
TYPES = FLOAT, DOUBLE, HALF, BFLOAT16
QUERIES = PLAIN.sequences("q")
GET_DATA = cudnn.GetSeqDataDescriptor(
    D("q"), Out("type"), Out("rank"), 4, Out("dims"), Out("axes"), Out("count"), 2, Out("lengths"), Out("fill")
)


def attention(**changes):
    return [PLAIN.but(**changes).descriptor()]


SCENARIOS = {
    "projected": [*attention(mode=BIASES), outputs("GetAttnDescriptor", ATTENTION)],
    "unprojected": attention(sizes=(8, 8, 6), projections=(0, 0, 0, 0), type=HALF, precision=HALF, beam=2),
    "one-to-one": attention(mode=ONE_TO_ONE, type=DOUBLE),
    "data": [QUERIES, GET_DATA],
    "data-with-beams": [
        PLAIN.but(type=HALF, beam=2, axes=(TIME, BEAM, BATCH, VECT)).sequences("q").having(paddingFill=ZERO)
    ],
}

CASES = {
    **{
        f"types/{data}/{precision}": attention(type=data, precision=precision)
        for data, precision in itertools.product(TYPES, TYPES)
    },
    **{f"modes/{mode}/{beam}": attention(mode=mode, beam=beam) for mode in range(6) for beam in (1, 3)},
    **{
        f"axes/{'/'.join(axes)}": [QUERIES.having(axes=list(axes))]
        for axes in itertools.permutations((TIME, BATCH, BEAM, VECT))
    },
    "largest": attention(heads=2**31 - 1, query_steps=2**31 - 1, key_steps=2**31 - 1, batch=2**31 - 1),
}

EXAMPLES = [
    Example("attn-size", attention(heads=0), attention(heads=1)),
    Example("attn-negative-scale", [PLAIN.descriptor().having(smScaler=-0.5)], [PLAIN.descriptor()]),
    Example("attn-unknown-flags", attention(mode=4), attention(mode=ONE_TO_ONE | BIASES)),
    Example("attn-types", attention(precision=HALF), attention(), [attention(type=HALF, precision=HALF)]),
    Example("attn-query-key-size", attention(projections=(4, 0, 6, 8)), attention()),
    Example(
        "attn-beam-mapping",
        attention(mode=ONE_TO_ONE, beam=2),
        attention(mode=ONE_TO_ONE),
        [attention(beam=2), attention(mode=ONE_TO_ONE, batch=4)],
    ),
    Example("seq-data-rank", [QUERIES.having(nbDims=3)], [QUERIES]),
    Example("seq-data-empty", [QUERIES.having(dimA=[4, 2, 0, 8])], [QUERIES]),
    Example("seq-data-type", [QUERIES.having(dataType=INT8)], [QUERIES], [[QUERIES.having(dataType=t)] for t in TYPES]),
    Example("seq-data-axes", [QUERIES.having(axes=[BATCH, BEAM, VECT, TIME])], [QUERIES]),
    Example("seq-data-length-count", [QUERIES.having(seqLengthArraySize=1)], [QUERIES]),
    Example("seq-data-length", [QUERIES.having(seqLengthArray=[4, 5])], [QUERIES]),
    Example("seq-data-request", [QUERIES, GET_DATA.having(nbDimsRequested=-1)], [QUERIES, GET_DATA]),
]
