"""Which graphs get an engine. Every call succeeds either way: tests/test_no_engine.py reads the counts."""

import random

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, INT32, NCHW, NHWC, strides_of
from . import _operation_graphs as graphs
from ._execution import search
from ._operation_graphs import BOOLEAN, INT64

FP8, UINT8 = "CUDNN_DATA_FP8_E4M3", "CUDNN_DATA_UINT8"
TYPES = [FLOAT, HALF, BFLOAT16, DOUBLE, INT8, UINT8, INT32, INT64, BOOLEAN, FP8]
RANDOM_CASES = 25  # for each graph

CONVOLUTION_SHAPES = {
    "channels": [1, 3, 4, 12],
    "filters": [1, 3, 4, 12],
    "groups": [2, 16],
    "size": [(8,), (4, 4, 4), (4, 4, 4, 4), (50000, 50000)],
    "batch": [0, 70000, 1 << 21, 1 << 31],
    "pad": [(0, 1), (4, 4)],
    "stride": [2],
    "dilation": [2],
    "mode": ["CUDNN_CONVOLUTION"],
    "beta": [1.0],
}
MATMUL_SHAPES = {"batch": [(), (2, 2), (2, 2, 2), (70000,)], "m": [1, 3], "k": [1, 3, 4], "n": [1, 3, 4]}
ATTENTION_SHAPES = {
    "size": [4, 8, 20, 72, 128, 136, 192, 256, 264, 512],
    "value_size": [8, 20, 128, 256, 264],
    "queries": [1, 17],
    "keys": [1, 17],
    "batch": [70000],
    "heads": [70000],
}
DIMS = [(64,), (8, 16), (2, 16, 8), (2, 3, 5, 5), (2, 12, 4, 4), (2, 16, 4, 4, 4), (2, 16, 2, 2, 2, 2)]
POOLING = ["AVGPOOL_INCLUDE_PADDING", "AVGPOOL_EXCLUDE_PADDING", "NEAREST", "BILINEAR"]
RESAMPLE_SHAPES = {
    "channels": [3, 4],
    "size": [(8,), (4, 4, 4)],
    "window": [3],
    "pad": [1, 2],
    "padding": ["ZERO", "EDGE_VAL"],
}
NORM_SHAPES = {"dims": [(4, 3, 1, 1), (4, 12, 1, 1), (4, 16, 4, 4), (4, 64), (4, 64, 1), (4, 16, 2, 2, 2)]}

# name: (builder, its fixed arguments, the arguments to vary)
BUILDERS = {
    **{name: (graphs.convolution, {"direction": name}, CONVOLUTION_SHAPES) for name in graphs.DIRECTIONS},
    "fused": (graphs.convolution_bias_relu, {}, CONVOLUTION_SHAPES | {"activation": ["GELU_FWD", "IDENTITY"]}),
    "bias-gelu": (graphs.convolution_bias_relu, {"residual": False, "activation": "GELU_FWD"}, CONVOLUTION_SHAPES),
    "matmul": (graphs.matmul, {}, MATMUL_SHAPES),
    "matmul-bias": (graphs.matmul_bias, {}, MATMUL_SHAPES),
    "add": (
        graphs.elementwise,
        {},
        {"dims": DIMS, "mode": ["MOD", "POW", "ATAN2", "CMP_GT", "LOGICAL_AND", "RELU_BWD"]},
    ),
    "relu": (graphs.elementwise, {"mode": "RELU_FWD", "inputs": 1}, {"dims": DIMS, "mode": ["ERF", "LOGICAL_NOT"]}),
    "reduction": (
        graphs.reduction,
        {},
        {
            "dims": DIMS,
            "operator": ["MAX", "AVG", "NORM2", "MUL"],
            "kept": [(), (0,), (0, 1), (0, 2, 3), (2,), (0, 1, 2, 3)],
        },
    ),
    "pool": (graphs.resample, {}, RESAMPLE_SHAPES | {"mode": POOLING}),
    "pool-backward": (graphs.resample, {"mode": POOLING[0], "backward": True}, RESAMPLE_SHAPES | {"mode": POOLING[1:]}),
    **{
        f"{mode.lower()}-norm{'-backward' * backward}": (
            graphs.norm,
            {"mode": mode, "backward": backward} | ({"dims": (4, 16, 4, 4)} if mode in ("BATCH", "INSTANCE") else {}),
            NORM_SHAPES | ({} if backward else {"phase": ["INFERENCE"]}),
        )
        for mode, backward in [("LAYER", 0), ("LAYER", 1), ("BATCH", 0), ("BATCH", 1), ("RMS", 0), ("INSTANCE", 0)]
    },
    "attention": (graphs.attention, {}, ATTENTION_SHAPES),
    "attention-pattern": (graphs.attention_pattern, {}, ATTENTION_SHAPES),
    "attention-backward": (graphs.attention_backward, {}, ATTENTION_SHAPES),
}


def short(name):
    return name.rpartition("DATA_")[2].rpartition("TENSOR_")[2].lower()


def with_tensor(name, **changes):
    """Each change may be a function of the tensor."""
    return lambda graph: graph.having(
        name, **{k: v(graph.tensors[name]) if callable(v) else v for k, v in changes.items()}
    )


def spaced(tensor):
    return tuple(2 * stride for stride in tensor.strides or strides_of(tensor.dims, tensor.layout))


def padded(extra):
    return lambda tensor: tuple(
        s + extra * (s == max(usual))
        for usual in [tensor.strides or strides_of(tensor.dims, tensor.layout)]
        for s in usual
    )


def graph_changes(graph):
    """Yields (label, function from graph to graph)."""
    for data_type in TYPES:
        yield f"all={short(data_type)}", lambda g, t=data_type: g.retyped(t)
    for data_type in (DOUBLE, HALF):
        yield f"everything={short(data_type)}", lambda g, t=data_type: g.retyped(t).retyped(t, FLOAT).computing_in(t)
    yield "all=int8/int32", lambda g: g.retyped(INT8).computing_in(INT32, 0)
    for compute in (HALF, BFLOAT16, DOUBLE, INT32, BOOLEAN):
        yield f"compute={short(compute)}", lambda g, t=compute: g.computing_in(t)
    for layout in (NCHW, NHWC):
        yield f"all={short(layout)}", lambda g, new=layout: g.having(*g.tensors, layout=new)
    for alignment in (2, 4, 8):
        yield (
            f"all@{alignment}",
            lambda g, a=alignment: g.having(*(n for n, t in g.tensors.items() if t.type == HALF), alignment=a),
        )
    for name, tensor in graph.tensors.items():
        if tensor.virtual and len(graph.operations) > 4:
            continue
        for data_type in TYPES if len(graph.tensors) < 4 else (FLOAT, HALF, BFLOAT16, DOUBLE, INT32):
            if data_type != tensor.type:
                yield f"{name}={short(data_type)}", with_tensor(name, type=data_type)
        yield f"{name}=turned", with_tensor(name, layout=NCHW if tensor.layout == NHWC else NHWC, strides=None)
        yield f"{name}=spaced", with_tensor(name, strides=spaced)
        yield f"{name}=padded1", with_tensor(name, strides=padded(1))
        yield f"{name}=padded8", with_tensor(name, strides=padded(8))
        yield f"{name}@4", with_tensor(name, alignment=4)
        yield f"{name}.virtual", with_tensor(name, virtual=not tensor.virtual)
        if tensor.by_value:
            yield f"{name}.on-device", with_tensor(name, by_value=False)


def resized(graph, *names):
    for name in names:
        for axis, size in enumerate(graph.tensors[name].dims):
            for new in sorted({1, 2, size // 2, size + 1, 2 * size} - {0, size}):
                dims = graph.tensors[name].dims
                yield f"{name}[{axis}]={new}", graph.having(name, dims=(*dims[:axis], new, *dims[axis + 1 :]))


def all_graphs():
    for name, (build, fixed, varied) in BUILDERS.items():
        graph = build(**fixed)
        changes = list(graph_changes(graph))
        arguments = [(key, value) for key, values in varied.items() for value in values]
        yield f"{name}/valid", graph
        yield from ((f"{name}/{label}", change(graph)) for label, change in changes)
        yield from ((f"{name}/{key}={value}", build(**fixed | {key: value})) for key, value in arguments)
        generator = random.Random(name)
        for _ in range(RANDOM_CASES if arguments else 0):
            (key, value), (label, change) = generator.choice(arguments), generator.choice(changes[:23])
            yield f"{name}/{key}={value},{label}", change(build(**fixed | {key: value}))
    yield "group-norm/valid", graphs.norm("GROUP")
    for name, tensors in {
        "fused": ("bias", "z", "out"),
        "matmul-bias": ("bias",),
        "add": "xby",
        "relu": "y",
        "reduction": "y",
    }.items():
        build, fixed, _ = BUILDERS[name]
        yield from ((f"{name}/{label}", graph) for label, graph in resized(build(**fixed), *tensors))


CASES = {label.replace(" ", ""): search(graph) for label, graph in all_graphs()}
