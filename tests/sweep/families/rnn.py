"""The calls of the v8 RNN API that take a handle: size queries, the places of weights, and the three passes."""

import itertools
import random
from dataclasses import replace

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, INT32, D, Dev, Example, Step
from ._rnn import (
    BATCH_FIRST,
    BIASES,
    CELLS,
    DYNAMIC,
    GRU,
    INFERENCE,
    LAYOUTS,
    LSTM,
    NO_BIAS,
    OVERWRITE,
    PACKED,
    RELU,
    SMALL_H,
    STANDARD,
    STATIC,
    TANH,
    TRAINING,
    Net,
    dropout,
    with_last,
    with_setter,
)

NET = Net()
PASSES = Net.forward, Net.backward_data, Net.backward_weights
RAGGED = Net(lengths=(5, 2, 4))
PROJECTED = Net(projection=8, directions=2, type=HALF, layout=BATCH_FIRST, lengths=(3, 4), layers=1)
PACKED_GRU = Net(cell=GRU, type=DOUBLE, layout=PACKED, lengths=(4, 2), flags=0)
PERSISTENT = Net(cell=TANH, algo=SMALL_H, inputs=16, skips_input=True, lengths=(3,), flags=0)
DROPPING = Net(dropout=D("dropout"))
STATE_ARGUMENTS = "hDesc", "hx", "hy", "dhx", "dhy", "cDesc", "cx", "cy", "dcx", "dcy"


def without(steps, *names):
    """Passes null for those of the names that the last call has."""
    return with_last(steps, **{param.name: None for param in steps[-1].params if param.name in names})


def without_cell_state(steps):
    return without([step for step in steps if step.args[0] != D("c")], *STATE_ARGUMENTS[5:])


SCENARIOS = {
    "forward": RAGGED.forward(),
    "forward-projected": PROJECTED.forward(),
    "forward-inference": with_last(
        without_cell_state(PACKED_GRU.but(mode=INFERENCE).forward()),
        reserveSpace=None,
        reserveSpaceSize=0,
        devSeqLengths=None,
    ),
    "forward-persistent": without_cell_state(PERSISTENT.forward()),
    "backward-data": PROJECTED.backward_data(),
    "backward-data-packed": without_cell_state(PACKED_GRU.backward_data()),
    "backward-weights": without_cell_state(RAGGED.but(type=BFLOAT16).backward_weights()),
    "backward-weights-persistent": without_cell_state(PERSISTENT.but(algo=STATIC).backward_weights()),
    "weights": NET.weight_params(layer=1, matrix=7),
    "weights-projection": without(PROJECTED.weight_params(layer=1, matrix=8), "bDesc", "bAddr"),
    "weights-bias": without(PACKED_GRU.weight_params(matrix=5), "mDesc", "mAddr", "weightSpace"),
    "sizes": PERSISTENT.scratch_sizes(),
    "build": Net(cell=RELU, layers=1).build(),
}
SINCE = {"backward-weights": 9}  # bfloat16


def random_network(generator):
    pick = generator.choice
    algo = pick((STANDARD, STANDARD, STATIC, SMALL_H))
    cell, hidden, layout = pick(CELLS), pick((1, 7, 32, 100)), pick(LAYOUTS)
    lengths = [pick((4, 4, 4, 4, 3, 1)) for _ in range(pick((1, 2, 5)))]
    is_standard = algo == STANDARD
    return Net(
        cell=cell,
        algo=algo,
        bias=pick(BIASES) if is_standard else NET.bias,
        directions=pick((1, 2)),
        skips_input=pick((False, False, False, True)),
        type=pick((FLOAT, HALF, BFLOAT16, DOUBLE if is_standard else HALF)),
        math=pick(("CUDNN_DEFAULT_MATH", "CUDNN_TENSOR_OP_MATH", "CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION")),
        inputs=pick((hidden, hidden, 5)),
        hidden=hidden,
        projection=pick((hidden, (hidden + 1) // 2)) if is_standard and cell == LSTM else None,
        layers=pick((1, 3)),
        flags=pick((0, 1, 1)),
        layout=layout,
        lengths=tuple(sorted(lengths, reverse=True) if layout == PACKED else lengths),
        steps=None if layout == PACKED else pick((None, None, 6)),
    )


def random_passes():
    generator = random.Random(0)
    for number in range(450):
        steps = PASSES[number % 3](random_network(generator))
        yield f"mixed/{number}", without(steps, *generator.sample(STATE_ARGUMENTS, generator.choice((0, 0, 2, 6))))


def persistent_limits():
    sizes = {SMALL_H: (192, 193, 384, 385), STATIC: (256, 512, 513, 896, 897, 1024, 1025, 1536, 1537, 1792, 1793, 2561)}
    for algo, cell, data_type in itertools.product(sizes, (TANH, LSTM, GRU), (FLOAT, HALF, BFLOAT16)):
        for hidden, run in itertools.product(sizes[algo], PASSES):
            net = Net(algo=algo, cell=cell, type=data_type, hidden=hidden, layers=1, lengths=(2, 2))
            yield f"persistent/{algo}/{cell}/{data_type}/{hidden}/{run.__name__}", run(net)


def in_large_buffers(steps, **gibibytes):
    def enlarged(value):
        is_large = isinstance(value, Dev) and value.name in gibibytes
        return replace(value, size=gibibytes[value.name] << 30) if is_large else value

    return [*steps[:-1], Step(steps[-1].function, tuple(map(enlarged, steps[-1].args)))]


def size_limits():
    for algo, batch, run in itertools.product((STANDARD, STATIC, SMALL_H), (300, 70000), PASSES):
        yield f"batch/{algo}/{batch}/{run.__name__}", run(Net(algo=algo, hidden=8, layers=1, lengths=(2,) * batch))
    for layout, run in itertools.product(LAYOUTS, PASSES):
        yield f"batch/{layout}/{run.__name__}", run(Net(layout=layout, hidden=8, lengths=(2,) * 69999 + (1,)))
    for hidden, layers in itertools.product((8192, 16384, 23170, 23171, 46341, 2**31 - 1), (1, 8)):
        net = Net(hidden=hidden, layers=layers)
        yield f"large/{hidden}/{layers}/weights", net.weight_params(layer=layers - 1, matrix=7)
        yield f"large/{hidden}/{layers}/scratch", net.scratch_sizes()
    yield "large/scratch", Net(hidden=4096, inputs=4096, lengths=(65535,) * 4096).scratch_sizes()
    wide = Net(cell=RELU, type=HALF, inputs=2048, hidden=8, layers=1, lengths=(256,) * 4097)
    yield "large/input", in_large_buffers(wide.forward(), x=5, work=6, reserve=6)
    deep = Net(type=HALF, hidden=512, layers=1, lengths=(256,) * 4097)
    yield "large/gates", in_large_buffers(deep.forward(), y=2, work=12, reserve=8)


def special_passes():
    for run in PASSES:
        variants = {
            "empty-sequence": run(Net(lengths=(3, 0))),
            "all-empty": run(Net(lengths=(0, 0), steps=2)),
            "no-states": without(run(NET), *STATE_ARGUMENTS),
            "only-first-states": without(run(NET), "hDesc", "cDesc", "hy", "cy", "dhx", "dhy", "dcx", "dcy"),
            "no-device-lengths": without(run(RAGGED), "devSeqLengths"),
            "state-4d": with_setter(run(NET), "h", nbDims=4, dimA=[2, 3, 16, 2], strideA=[96, 32, 2, 1]),
            "state-transposed": with_setter(run(NET), "h", strideA=[16, 32, 1]),
            "state-axis-of-1": with_setter(run(Net(layers=1)), "h", strideA=[7, 16, 1]),
            "lengths-reordered": with_setter(run(RAGGED), "y", seqLengthArray=[5, 4, 2]),
            "dropout": [*dropout(), *run(DROPPING)],
            "dropout-unset": run(DROPPING),
            "dynamic": run(Net(algo=DYNAMIC)),
            "dynamic-ragged": run(RAGGED.but(algo=DYNAMIC)),
            "dynamic-large": run(Net(algo=DYNAMIC, hidden=1600, layers=1)),
        }
        for probability, layers, mode in itertools.product((0.0, 0.5), (1, 2), (TRAINING, INFERENCE)):
            steps = [*dropout(probability, has_states=False), *run(DROPPING.but(layers=layers, mode=mode))]
            variants[f"dropout-stateless/{probability}/{layers}/{mode}"] = steps
        yield from ((f"{run.__name__}/{name}", steps) for name, steps in variants.items())


def build(hidden, batch):
    return Net(algo=DYNAMIC, hidden=hidden, lengths=(2,) * batch).build()


def after_build(run, lengths):
    small = Net(algo=DYNAMIC, cell=RELU, layers=1)
    return [*small.build(), *run(small.but(lengths=lengths))[1:]]


def builds():
    for run, lengths in itertools.product(PASSES, ((5, 5), (5, 5, 5))):
        yield f"built/{run.__name__}/{len(lengths)}", after_build(run, lengths)
    for hidden, batch in ((1, 1), (1024, 4), (16384, 4), (16, 4096)):
        yield f"built/{hidden}/{batch}", build(hidden, batch)


def weight_places():
    for cell, matrix in itertools.product(CELLS, range(10)):
        yield f"matrix/{cell}/{matrix}", Net(cell=cell, bias=NO_BIAS).weight_params(matrix=matrix)
    for matrix, skips_input, size in itertools.product((0, 4), (False, True), (0, 512, 4096)):
        steps = Net(inputs=16, skips_input=skips_input).weight_params(matrix=matrix)
        yield f"matrix/{matrix}/{skips_input}/in-{size}-bytes", with_last(steps, weightSpaceSize=size)
    yield "matrix/misaligned", with_last(NET.weight_params(), weightSpace=Dev("weights", offset=2))


CASES = dict(itertools.chain(random_passes(), persistent_limits(), size_limits(), special_passes(), builds()))
CASES |= dict(weight_places())

FORWARD = NET.forward()
BIDIRECTIONAL = Net(directions=2).forward()
LAST_BIAS = NET.weight_params(layer=1, matrix=7)

EXAMPLES = [
    Example(
        "rnn-padded-io",
        Net(layout=BATCH_FIRST, flags=0).forward(),
        Net(layout=BATCH_FIRST).forward(),
        [Net(layout=PACKED, flags=0).forward()],
    ),
    Example("rnn-input-type", with_setter(NET.scratch_sizes(), "x", dataType=HALF), NET.scratch_sizes()),
    Example("rnn-input-size", with_setter(NET.scratch_sizes(), "x", vectorSize=10), NET.scratch_sizes()),
    Example("rnn-output-size", with_setter(BIDIRECTIONAL, "y", vectorSize=16), BIDIRECTIONAL),
    Example("rnn-skip-input", Net(skips_input=True).forward(), Net(skips_input=True, inputs=16).forward(), [FORWARD]),
    Example("rnn-sequences-differ", with_setter(RAGGED.forward(), "y", seqLengthArray=[5, 5, 5]), RAGGED.forward()),
    Example("rnn-state-shape", with_setter(BIDIRECTIONAL, "h", dimA=[2, 3, 16]), BIDIRECTIONAL),
    Example("rnn-state-strides", with_setter(FORWARD, "c", strideA=[96, 32, 1]), FORWARD),
    Example("rnn-state-descriptor", without(FORWARD, "cDesc"), FORWARD, [without(FORWARD, "cDesc", "cx", "cy")]),
    Example(
        "rnn-persistent-lengths", RAGGED.but(algo=STATIC).forward(), Net(algo=STATIC).forward(), [RAGGED.forward()]
    ),
    Example(
        "rnn-persistent-size",
        Net(algo=SMALL_H, hidden=193).forward(),
        Net(algo=SMALL_H, hidden=192).forward(),
        [Net(hidden=193).forward()],
    ),
    Example("rnn-gradient-mode", with_last(NET.backward_weights(), addGrad=OVERWRITE), NET.backward_weights()),
    Example(
        "rnn-dropout-states",
        [*dropout(has_states=False), *DROPPING.forward()],
        [*dropout(), *DROPPING.forward()],
        [[*dropout(0.0, has_states=False), *DROPPING.forward()]],
    ),
    Example("rnn-plan-batch", with_last(NET.build(), miniBatch=0), with_last(NET.build(), miniBatch=1)),
    Example("rnn-plan-too-large", build(16, 4096), build(1024, 4), [Net(lengths=(2,) * 4096).forward()]),
    Example("rnn-plan-mismatch", after_build(Net.forward, (5, 5)), after_build(Net.forward, (5, 5, 5)), [FORWARD]),
    Example(
        "rnn-persistent-refused",
        Net(algo=SMALL_H, hidden=192).backward_data(),
        Net(algo=SMALL_H).backward_data(),
        [Net(hidden=192).backward_data()],
    ),
    Example("rnn-state-type", with_setter(RAGGED.forward(), "h", dataType=INT32), RAGGED.forward()),
    Example(
        "rnn-null-input",
        without(RAGGED.backward_weights(), "x"),
        without(SCENARIOS["backward-weights-persistent"], "x"),
        [RAGGED.backward_weights()],
    ),
    Example(
        "rnn-weight-size-overflow", Net(hidden=8192, layers=5).weight_size(), Net(hidden=8192, layers=4).weight_size()
    ),
    Example(
        "rnn-too-many-weights",
        with_last(Net(hidden=8192, layers=8).weight_params(layer=7)[::2], weightSpaceSize=1 << 30),
        Net(hidden=8192, layers=4).weight_params(layer=3),
    ),
    Example("rnn-layer-index", NET.weight_params(layer=2), NET.weight_params(layer=1)),
    Example("rnn-matrix-index", Net(cell=GRU).weight_params(matrix=7), Net(cell=GRU).weight_params(matrix=5)),
    Example("rnn-weight-outputs", without(LAST_BIAS, "bDesc"), LAST_BIAS, [without(LAST_BIAS, "bDesc", "bAddr")]),
    Example("rnn-weights-misaligned", with_last(LAST_BIAS, weightSpace=Dev("weights", offset=2)), LAST_BIAS),
]
