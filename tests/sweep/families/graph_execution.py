"""From the operation graph to its execution: heuristics, engines, configurations, plans and variant packs."""

import math

from ..notation import FLOAT, HALF, HANDLE, NCHW, NHWC, CudaGraph, D, Dev, Example, Host, Out, cudnn
from . import _operation_graphs as graphs
from ._execution import EXECUTE, configuration, engine, get, heuristics, pack, plan, run, search
from ._graph import refs, set_attribute

CONVOLUTION = graphs.convolution()
PLAIN = CONVOLUTION.retyped(FLOAT).having(*"xwy", layout=NCHW)
FUSED = graphs.convolution_bias_relu(size=(4, 4))
POPULATE = cudnn.BackendPopulateCudaGraph(HANDLE, D("plan"), D("pack"), CudaGraph("graph"))
UPDATE = cudnn.BackendUpdateCudaGraph(HANDLE, D("plan"), D("pack"), CudaGraph("graph"))
WORKSPACE_SIZE = get("plan", "EXECUTION_PLAN_WORKSPACE_SIZE", "INT64", 1, Out("size"))

GRAPHS = {
    "forward": CONVOLUTION,
    "plain": PLAIN,
    "nchw": CONVOLUTION.having(*"xwy", layout=NCHW),
    "data": graphs.convolution("data"),
    "filter": graphs.convolution("filter"),
    "fused": FUSED,
    "matmul": graphs.matmul(),
    "matmul-bias": graphs.matmul_bias(),
    "add": graphs.elementwise(),
    "reduction": graphs.reduction(),
    "pool": graphs.resample(),
    "layer-norm": graphs.norm(),
    "batch-norm": graphs.norm("BATCH", dims=(4, 16, 4, 4)),
    "attention": graphs.attention(),
    "attention-pattern": graphs.attention_pattern(),
    "attention-backward": graphs.attention_backward(),
}

SCENARIOS = {
    "forward": run(CONVOLUTION),
    "data": run(graphs.convolution("data", size=(4, 4, 4)).retyped(FLOAT).having(*"xwy", layout=NCHW)),
    "by-number": run(PLAIN, configuration(0)),
    "matmul": run(graphs.matmul()),
    "fused": run(graphs.convolution_bias_relu(residual=False)),
    "cuda-graph": [*run(graphs.elementwise("RELU_FWD", 1), last=POPULATE), UPDATE],
    "reduction": run(graphs.reduction()),
    # The stream comes first so that cuDNN 8, which lacks the operation, never gets as far without a GPU.
    "attention": [cudnn.SetStream(HANDLE, None), *run(graphs.attention())],
    "layer-norm": run(graphs.norm(phase="INFERENCE")),
}


def bytes_of(tensor):
    return math.prod(tensor.dims) * (2 if tensor.type == HALF else 4)


def pack_changes(graph):
    """Yields (label, arguments of `pack`). A fault costs a new CUDA context, so few tensors get each."""
    names = graph.in_memory()
    on_device = [name for name in names if not graph.tensors[name].by_value]
    first, last = on_device[0], on_device[-1]
    yield "valid", {}
    yield "exact", {name: Dev(name, bytes_of(graph.tensors[name])) for name in on_device}
    yield "unknown-uid", {"extra": [(99, Dev("x"))]}
    yield "unknown-null", {"extra": [(99, None)]}
    yield "uid-twice", {"extra": [(graph.uid(first), Dev(first))]}
    yield "no-workspace", {"workspace": False}
    yield "null-workspace", {"workspace": None}
    yield "workspace+2", {"workspace": Dev("work", offset=2)}
    yield "small-workspace", {"workspace": Dev("work", 16)}
    yield "host-workspace", {"workspace": Host("f", (0.0,))}
    yield f"{first}-on-host", {first: Host("f", (0.0,))}
    yield f"{first}+2", {first: Dev(first, offset=2)}
    yield f"{last}+8", {last: Dev(last, offset=8)}
    yield f"{last}-short", {last: Dev(last, 16)}
    for name, tensor in graph.tensors.items():
        if name in names:
            yield f"{name}-missing", {"without": [name]}
        if name in (first, last) or tensor.by_value:
            yield f"{name}-null", {name: None}
        if tensor.by_value:
            yield f"{name}-on-device", {name: Dev(name)}
    for name in [name for name in graph.tensors if name not in names][:1]:
        yield f"{name}-virtual", {name: Dev(name)}


def without(steps, *unwanted):
    return [step for step in steps if step not in unwanted]


def finalize(name):
    return cudnn.BackendFinalize(D(name))


def written_cases():
    for name, graph in GRAPHS.items():
        yield from ((f"{name}/{label}", run(graph, **changes)) for label, changes in pack_changes(graph))
        inner = [key for key in graph.in_memory() if not graph.tensors[key].by_value]
        yield from (
            (f"{name}/{key}-unconnected", run(graph.having(key, virtual=True))) for key in (inner[0], inner[-1])
        )
        yield f"{name}/populate", run(graph, last=POPULATE)
        for index in (-1, 0, 1, 2, 3, 1000):
            yield f"{name}/engine{index}", graph.steps(HANDLE) + configuration(index)
    for name in ("plain", "forward", "data", "filter"):
        for index in range(4, 84):
            yield f"{name}/engine{index}", GRAPHS[name].steps(HANDLE) + configuration(index)
    for index in (0, 1, 28, 38, 67):
        for knob in ("TILE_SIZE", "STAGES", "KERNEL_CFG", "SPLIT_K"):
            for value in (-1, 0, 1, 1000):
                yield (
                    f"knobs/{index}/{knob}={value}",
                    CONVOLUTION.steps(HANDLE) + configuration(index, (knob, value)) + plan(),
                )
    yield "knobs/twice", PLAIN.steps(HANDLE) + configuration(28, ("TILE_SIZE", 0), ("TILE_SIZE", 1)) + plan()
    valid = run(CONVOLUTION)
    for name in ("graph", "heuristics_A", "plan", "pack"):
        yield f"unfinalized/{name}", without(valid, finalize(name))
    for name in ("graph", "engine", "config"):
        yield f"unfinalized/by-number/{name}", without(run(PLAIN, configuration(0)), finalize(name))
    yield "finalized-result", run(CONVOLUTION, [*heuristics(), finalize("config")])
    yield "unfetched", run(CONVOLUTION, heuristics()[:-1])
    for wrong in ("pack", "config", "graph", "x"):
        yield f"plan-is-{wrong}", run(CONVOLUTION, last=EXECUTE.having(executionPlan=D(wrong)))
    for wrong in ("plan", "x"):
        yield f"pack-is-{wrong}", run(CONVOLUTION, last=EXECUTE.having(variantPack=D(wrong)))
    attention = GRAPHS["attention"]
    for step in (POPULATE, UPDATE):
        before = [POPULATE] * (step == UPDATE)
        for parameter in ("handle", "executionPlan", "variantPack", "graph"):
            yield f"{step.function}/{parameter}=null", [*run(attention)[:-1], *before, step.having(**{parameter: None})]
        yield f"{step.function}/after-populate", [*run(attention, last=POPULATE), step]
        yield f"{step.function}/alone", run(attention, last=step)
        yield f"{step.function}/convolution", run(PLAIN, configuration(0), last=step)
        yield f"{step.function}/missing", [*run(attention)[:-1], *before, *pack(attention, without=["q"]), step]
        yield f"{step.function}/null", [*run(attention)[:-1], *before, *pack(attention, q=None), step]
    for build in (graphs.attention, graphs.attention_pattern, graphs.attention_backward):
        for batch, heads in ((65535, 1), (65536, 1), (1, 65535), (1, 65536), (256, 256)):
            graph = build(batch, heads, queries=2, keys=2, size=8)
            yield f"{build.__name__}/batch={batch},heads={heads}", run(graph)
    for name in ("fused", "matmul-bias"):
        yield (
            f"{name}/short-bias",
            run(GRAPHS[name].having("bias", dims=(1, 3, 1, 1) if name == "fused" else (1, 1, 3))),
        )
    for name, graph in {
        "matmul": graphs.matmul((70000,), 8, 8, 8),
        "matmul-bias": graphs.matmul_bias(batch=(70000,), m=8, k=8, n=8),
        "layer-norm": graphs.norm(dims=(70000, 64, 1, 1)),
        "forward": graphs.convolution(batch=70000, size=(2, 2)),
    }.items():
        yield f"{name}/batch=70000", run(graph)


CASES = dict(written_cases())


VALID = run(CONVOLUTION)
ATTENTION, ADD, MATMUL = GRAPHS["attention"], GRAPHS["add"], GRAPHS["matmul"]
# The graph of torch.cudnn_convolution_relu(r(2, 6, 8, 8), r(4, 6, 3, 3), r(4), ...).
TORCH = graphs.convolution_bias_relu(channels=6, filters=4, pad=(0, 0)).retyped(FLOAT)
TORCH = TORCH.having(*TORCH.tensors, layout=NCHW)
PROMISING = CONVOLUTION.having(*"xwy", alignment=32)
CONVOLUTION_PACK = pack(CONVOLUTION)
HANDLE_OF_GRAPH = set_attribute("graph", "OPERATIONGRAPH_HANDLE", "HANDLE", HANDLE)


def replaced(steps, old, new):
    return [new if step == old else step for step in steps]


def small_backward(batch=1, heads=1):
    return run(graphs.attention_backward(batch, heads, queries=2, keys=2, size=8))


def packing(rule, graph, right=None, **wrong):
    return Example(rule, run(graph, **wrong), run(graph, **right or {}))


EXAMPLES = [
    Example("no-engine", search(TORCH.having("bias", dims=(1, 3, 1, 1))), search(TORCH)),
    Example(
        "attention-head-stride",
        search(GRAPHS["attention-pattern"].having("q", layout=NHWC)),
        search(GRAPHS["attention-pattern"].having("q", strides=(2048, 64, 128, 1))),
    ),
    Example("engine-negative-index", PLAIN.steps(HANDLE) + engine(-1), PLAIN.steps(HANDLE) + engine(0)),
    Example(
        "engine-refused", PLAIN.steps(HANDLE) + configuration(0, ("STAGES", 1)), PLAIN.steps(HANDLE) + configuration(0)
    ),
    Example(
        "engine-not-set",
        PLAIN.steps(HANDLE) + without(configuration(0), set_attribute("config", "ENGINECFG_ENGINE", *refs("engine"))),
        PLAIN.steps(HANDLE) + configuration(0),
    ),
    Example(
        "engine-result-finalized",
        [*PLAIN.steps(HANDLE), *heuristics(), finalize("config")],
        PLAIN.steps(HANDLE) + heuristics(),
    ),
    Example(
        "plan-empty-configuration",
        PLAIN.steps(HANDLE) + heuristics()[:-1] + plan(),
        PLAIN.steps(HANDLE) + heuristics() + plan(),
    ),
    Example("plan-wrong-descriptor", run(CONVOLUTION, last=EXECUTE.having(executionPlan=D("config"))), VALID),
    Example("plan-not-finalized", without(VALID, finalize("plan")), VALID),
    Example("plan-without-gpu", without(VALID, HANDLE_OF_GRAPH), VALID),
    Example("plan-nan-scale", run(graphs.convolution(beta=math.nan)), VALID),
    Example(
        "attention-backward-batch", small_backward(batch=65536), small_backward(batch=65535), [small_backward(256, 256)]
    ),
    Example("cuda-graph-unsupported", run(MATMUL, last=POPULATE), run(MATMUL)),
    Example("cuda-graph-state", [*run(ADD, last=POPULATE), POPULATE], [*run(ADD, last=POPULATE), UPDATE]),
    Example("graph-unconnected-tensor", run(CONVOLUTION.having("x", virtual=True)), VALID),
    Example("plan-virtual-input", run(MATMUL.having("a", virtual=True)), run(MATMUL)),
    Example("graph-shared-uid", run(CONVOLUTION.having("w", uid=1)), VALID),
    Example(
        "pack-count-mismatch",
        replaced(CONVOLUTION_PACK, CONVOLUTION_PACK[1], CONVOLUTION_PACK[1].having(elementCount=2)),
        CONVOLUTION_PACK,
    ),
    packing("pack-missing-tensor", CONVOLUTION, without=["w"], extra=[(7, Dev("w"))]),
    packing("pack-null-pointer", CONVOLUTION, x=None),
    packing("pack-null-workspace", ATTENTION, workspace=None),
    packing("pack-spare-pointer", ADD, extra=[(7, Dev("x"))]),
    packing("pack-host-pointer", CONVOLUTION, x=Host("f", (0.0,))),
    packing("pack-scalar-pointer", ATTENTION, scale=Dev("scale")),
    packing("pack-misaligned-pointer", ADD, {"x": Dev("x", offset=16)}, x=Dev("x", offset=2)),
    packing("pack-short-buffer", CONVOLUTION, {"y": Dev("y", 8192)}, y=Dev("y", 4096)),
    Example(
        "pack-promised-alignment",
        run(PROMISING, x=Dev("x", offset=16)),
        run(PROMISING, x=Dev("x", offset=32)),
        [run(PROMISING.having("x", alignment=16), x=Dev("x", offset=16))],
    ),
    Example(
        "execution-refused",
        run(PLAIN, configuration(7)),
        run(PLAIN, configuration(0)),
        assumed="CUDNN_STATUS_EXECUTION_FAILED",
    ),
]
