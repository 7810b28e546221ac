"""The calls of multi-head attention that take a handle: buffer sizes, the places of weights, and the three passes."""

import itertools
import random

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, D, Dev, Example
from ._attention import BATCH, BEAM, BIASES, ONE_TO_ONE, TIME, VECT, Attention
from ._rnn import dropout, with_last, with_setter

PLAIN = Attention()
PASSES = Attention.forward, Attention.backward_data, Attention.backward_weights
INFERRING = Attention(trains=False)
SHORT = Attention(query_steps=2, key_steps=3, batch=1)
UNPROJECTED = SHORT.but(sizes=(8, 8, 4), projections=(0, 0, 0, 0), type=DOUBLE)
DROPPING = Attention(dropouts=(D("dropout"), None))
LARGE = Attention(heads=32, sizes=(65536,) * 3, projections=(1024,) * 4)
TIME_FIRST = TIME, BATCH, BEAM, VECT
GRIDS = (65535, 1, 1), (65536, 1, 1), (65535, 1, 2), (32768, 2, 1), (1, 1, 65535), (1, 1, 65536), (300, 1, 300)
WEIGHT_KINDS = [f"CUDNN_MH_ATTN_{of}_{kind}" for kind in ("WEIGHTS", "BIASES") for of in "QKVO"]

SCENARIOS = {
    "forward": PLAIN.but(query_steps=2).forward(residuals=Dev("x")),
    "forward-step": SHORT.but(trains=False, beam=2, spare=1, type=HALF, axes=TIME_FIRST).forward(step=1),
    "forward-unprojected": with_last(UNPROJECTED.forward(), weights=None),
    "backward-data": SHORT.but(mode=BIASES).backward_data(),
    "backward-weights": SHORT.but(mode=ONE_TO_ONE, type=HALF, precision=HALF).backward_weights(),
    "weights": PLAIN.but(mode=BIASES).weight_place("CUDNN_MH_ATTN_V_BIASES"),
}
SINCE = {"forward-step": 8}  # half data that is computed in float


def random_attention(generator):
    pick = generator.choice
    size, shared, beam = pick((1, 8, 33)), pick((0, 4, 17)), pick((1, 1, 3))
    return Attention(
        mode=pick((0, BIASES)) | (pick((0, ONE_TO_ONE)) if beam == 1 else 0),
        heads=pick((1, 3)),
        type=pick((FLOAT, DOUBLE, HALF, BFLOAT16)),
        sizes=(size, size, pick((size, 6))),
        projections=(shared, shared, pick((0, 5)), pick((0, size))),
        query_steps=pick((1, 4)),
        key_steps=pick((1, 7)),
        batch=pick((1, 3)),
        beam=beam,
        spare=pick((0, 2)),
        axes=(*generator.sample((TIME, BATCH, BEAM), 3), VECT),
    )


def random_passes():
    generator = random.Random(0)
    for number in range(240):
        yield f"mixed/{number}", PASSES[number % 3](random_attention(generator))


def special_passes():
    for run in PASSES:
        steps = run(PLAIN)
        variants = {
            "beams-of-keys": with_setter(run(PLAIN.but(beam=2, mode=ONE_TO_ONE)), "attention", attnMode=0),
            "too-many-beams": with_setter(run(PLAIN.but(beam=2)), "attention", maxBeamSize=1),
            "no-weights": with_last(run(UNPROJECTED), weights=None),
            "no-weights-of-some-size": with_last(run(UNPROJECTED), weights=None, weightSizeInBytes=64),
            "no-workspace": with_last(steps, workSpace=None, workSpaceSizeInBytes=0),
            "no-reserve": with_last(steps, reserveSpace=None, reserveSpaceSizeInBytes=0),
            "many-keys": run(SHORT.but(key_steps=70000)),
            "many-queries": run(SHORT.but(query_steps=70000)),
            "large-batch": run(SHORT.but(batch=70000)),
            "many-heads": run(SHORT.but(heads=70000)),
            "long-vectors": run(SHORT.but(projections=(70000, 70000, 70000, 8))),
        }
        for batch, beam, heads in GRIDS:
            variants[f"grid/{batch}/{beam}/{heads}"] = run(SHORT.but(batch=batch, beam=beam, heads=heads))
        for name in "qkvo":
            variants[f"layout-of-{name}"] = with_setter(steps, name, axes=list(TIME_FIRST))
        for has_states, place in itertools.product((True, False), ((D("dropout"), None), (None, D("dropout")))):
            name = f"dropout/{has_states}/{place.index(D('dropout'))}"
            variants[name] = [*dropout(has_states=has_states), *run(PLAIN.but(dropouts=place))]
        yield from ((f"{run.__name__}/{name}", steps) for name, steps in variants.items())


CASES = {
    **dict(itertools.chain(random_passes(), special_passes())),
    **{f"step/{step}": INFERRING.but(spare=2).forward(step) for step in (-5, 0, 3, 4, 6)},
    **{f"weights/{kind}": PLAIN.but(projections=(4, 4, 0, 8)).weight_place(kind) for kind in WEIGHT_KINDS},
    "weights/none": with_last(UNPROJECTED.weight_place(), weights=None),
    "weights/count": PLAIN.weight_place(len(WEIGHT_KINDS)),
    "large/buffers": Attention(heads=4096, query_steps=65536, key_steps=65536, batch=4096).buffers(),
    "large/weights": LARGE.but(heads=64).weight_place(),
}

FORWARD = PLAIN.forward()

EXAMPLES = [
    Example("attn-vector-size", with_setter(FORWARD, "o", dimA=[4, 2, 1, 12]), FORWARD),
    Example("attn-exceeds-maximum", with_setter(FORWARD, "attention", kvMaxSeqLength=4), FORWARD),
    Example("attn-sequences-differ", with_setter(FORWARD, "v", seqLengthArray=[5, 3]), FORWARD),
    Example("attn-layouts-differ", with_setter(FORWARD, "k", axes=list(TIME_FIRST)), FORWARD),
    Example(
        "attn-key-beams",
        with_setter(PLAIN.but(beam=2, mode=ONE_TO_ONE).forward(), "attention", attnMode=0),
        PLAIN.but(beam=2).forward(),
    ),
    Example("attn-step-index", INFERRING.forward(step=4), INFERRING.forward(step=3), [INFERRING.forward()]),
    Example("attn-step-in-training", PLAIN.forward(step=0), FORWARD, [INFERRING.forward(step=0)]),
    Example(
        "attn-residual-size",
        PLAIN.but(projections=(4, 4, 6, 9)).forward(residuals=Dev("x")),
        PLAIN.forward(residuals=Dev("x")),
        [PLAIN.but(projections=(4, 4, 6, 9)).forward()],
    ),
    Example(
        "attn-dropout-states",
        [*dropout(has_states=False), *DROPPING.forward()],
        [*dropout(), *DROPPING.forward()],
        [FORWARD],
    ),
    Example("attn-too-large", SHORT.but(heads=65536).backward_data(), SHORT.but(heads=65535).backward_data()),
    Example("attn-weights-too-large", LARGE.weight_place(), LARGE.but(heads=31).weight_place()),
    Example("attn-buffer-without-memory", with_last(FORWARD, reserveSpace=None), FORWARD, [INFERRING.forward()]),
]
