"""Coherent combinations of batch normalization's arguments, and its size limits."""

import itertools
import random

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, INT32, NCHW, NHWC, D, Dev, strides_of
from . import _normalization as n

TYPES = [FLOAT, HALF, HALF, HALF, BFLOAT16, DOUBLE]
OPTIONAL_POINTERS = ("Mean", "Variance", "pace")


def random_layer(generator):
    pick = generator.choice
    function = pick([*n.COMPUTING, *n.WORKSPACE, *n.QUERIES])
    spatial = [pick([1, 2, 5, 8]) for _ in range(pick([2] * 10 + [3] * 5 + [1, 4]))]
    can_fuse = function not in (n.INFERENCE, n.TRAINING, n.BACKWARD)
    return n.Layer(
        function,
        dims=(pick([1, 2, 4, 7]), pick([1, 3, 4, 6, 8, 16, 64]), *spatial),
        data_type=pick(TYPES * 4 + [INT8, INT32]),
        layout=pick([NCHW, NHWC, NHWC]),
        mode=pick([*n.MODES, n.PERSISTENT]),
        ops=pick(n.OPS) if can_fuse else n.PLAIN,
        activation=pick([n.RELU] * 6 + [n.SWISH, n.SIGMOID, n.IDENTITY]),
    )


def other_description(layer, name, generator):
    dims = list(layer.dims if name in n.DATA_TENSORS else layer.parameter_dims)
    axis = generator.randrange(len(dims))
    grown = [size + (i == axis) for i, size in enumerate(dims)]
    return generator.choice(
        [
            {"data_type": generator.choice([FLOAT, HALF, DOUBLE, BFLOAT16, INT8])},
            {"layout": NHWC if layer.layout == NCHW else NCHW},
            {"strides": strides_of(grown, layer.layout)},
            {"dims": grown},
            {"dims": generator.choice([[*dims, 1], dims[:-1]])},
        ]
    )


def disturbed(layer, generator):
    call = layer.steps[-1]
    given = {param.name: value for param, value in zip(call.params, call.args, strict=True)}
    tensors = [value.name for name, value in given.items() if isinstance(value, D) and name != "handle"]
    tensors = [name for name in tensors if name != "act"]
    name = generator.choice(tensors)
    choices = [layer.describing(name, **other_description(layer, name, generator))] * 4
    padded = {"strides": strides_of([size + 2 for size in layer.dims], layer.layout)}
    choices.append(layer.but(tensors=dict.fromkeys(n.DATA_TENSORS, padded)))
    descriptors = [name for name in given if name.endswith("Desc")]
    stray = generator.choice(descriptors)
    choices.append(layer.passing(**{stray: None if given[stray] else D("act" if "activ" in stray else "z")}))
    if layer.function in n.COMPUTING:
        pointers = [
            name for name, value in given.items() if isinstance(value, Dev) and name.endswith(OPTIONAL_POINTERS)
        ]
        choices.append(layer.passing(**{generator.choice(pointers): None}))
    if "workSpaceSizeInBytes" in given:
        choices.append(layer.passing(**{generator.choice(["workSpaceSizeInBytes", "reserveSpaceSizeInBytes"]): 0}))
    return generator.choice(choices)


def combinations(count, seed):
    generator = random.Random(seed)
    for number in range(count):
        layer = random_layer(generator)
        yield f"combination{number}", disturbed(layer, generator) if number % 2 else layer


def optional_arguments():
    """The nulls that are legal in some configurations."""
    running = {"resultRunningMean": None, "resultRunningVariance": None}
    written = {"resultSaveMean": None, "resultSaveInvVariance": None}
    read = {"savedMean": None, "savedInvVariance": None}
    for function, (layout, mode, ops) in itertools.product(
        n.COMPUTING,
        [(NCHW, n.SPATIAL, n.PLAIN), (NCHW, n.PER_ACTIVATION, n.PLAIN), *((NHWC, n.PERSISTENT, ops) for ops in n.OPS)],
    ):
        if function not in n.WORKSPACE and ops != n.PLAIN:
            continue
        layer = n.Layer(function, data_type=HALF, layout=layout, mode=mode, ops=ops)
        names = {param.name for param in layer.steps[-1].params}
        work = {"workspace" if "workspace" in names else "workSpace": None, "workSpaceSizeInBytes": 0}
        reserve = {"reserveSpace": None, "reserveSpaceSizeInBytes": 0}
        bias = {"bnBiasData" if "Batch" in function else "normBiasData": None}
        for nulls in (running, written, read, work, reserve, bias, running | written):
            if nulls.keys() <= names:
                yield f"without/{function}/{mode}{ops}/{'+'.join(nulls)}", layer.passing(**nulls)


def sizes():
    shapes = [(batch, 4, 1, 1) for batch in (65535, 65536, 131070, 131071, 880801, 880802, 2097121)]
    shapes += [(2, 65535, 1, 1), (2, 65536, 1, 1), (2, 1 << 21, 1, 1), (2, 4, 2048, 1024), (65536, 3, 2, 2, 2)]
    for function, mode, layout, dims in itertools.product(
        [n.INFERENCE, n.TRAINING, n.BACKWARD], n.MODES, [NCHW, NHWC], shapes
    ):
        if mode == n.PER_ACTIVATION and layout == NHWC and dims[0] not in (131070, 131071):
            continue  # slow, and as in NCHW
        yield f"size/{function}/{mode}/{layout}/{dims}", n.Layer(function, dims, FLOAT, layout, mode)


def per_activation_batches():
    for batch, sample in itertools.product(
        (196605, 196606, 262136, 262139, 262140, 262141, 393211, 524280, 524281), [(2, 1, 1), (3, 4, 4)]
    ):
        yield f"size/inference/{batch}/{sample}", n.Layer(n.INFERENCE, (batch, *sample), HALF, mode=n.PER_ACTIVATION)


def fused_channels():
    for function, data_type, channels in itertools.product(
        [n.TRAINING_EX, n.BACKWARD_EX], [HALF, BFLOAT16, FLOAT], (2, 3, 4, 6, 10, 12)
    ):
        layer = n.Layer(function, (4, channels, 6, 5), data_type, NHWC, n.PERSISTENT, n.ADDED)
        yield f"channels/{function}/{data_type}/{channels}", layer


def all_cases():
    layers = [*combinations(1500, 0), *optional_arguments(), *sizes(), *per_activation_batches(), *fused_channels()]
    return {name: layer.steps for name, layer in layers}
