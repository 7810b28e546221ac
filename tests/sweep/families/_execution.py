"""The steps from a finalized operation graph to its execution."""

from functools import cache

from ..notation import HANDLE, D, Dev, Host, Out, cudnn
from ._graph import create, descriptor, refs

EXECUTE = cudnn.BackendExecute(HANDLE, D("plan"), D("pack"))


def get(name, attribute, element_type, count, values, counted="count"):
    return cudnn.BackendGetAttribute(
        D(name), f"CUDNN_ATTR_{attribute}", f"CUDNN_TYPE_{element_type}", count, Out(counted), values
    )


@cache
def heuristics(mode="A", config="config"):
    """Fetches the best configuration. Out(mode) is 0 where there is none."""
    name = f"heuristics_{mode}"
    return [
        *descriptor(name, "ENGINEHEUR", OPERATION_GRAPH=refs("graph"), MODE=("HEUR_MODE", f"CUDNN_HEUR_MODE_{mode}")),
        create(config, "ENGINECFG"),
        get(name, "ENGINEHEUR_RESULTS", "BACKEND_DESCRIPTOR", 1, [D(config)], mode),
    ]


def search(graph):
    """As frameworks look for an engine: the usual heuristics, then the fallback."""
    return graph.steps(HANDLE) + heuristics() + heuristics("FALLBACK", "fallback")


def engine(index):
    return descriptor("engine", "ENGINE", OPERATION_GRAPH=refs("graph"), GLOBAL_INDEX=("INT64", index))


def configuration(index, *knobs):
    """Of an engine chosen by number. A knob is (type, value)."""
    steps, names = engine(index), [f"knob{i}" for i in range(len(knobs))]
    for name, (knob, value) in zip(names, knobs, strict=True):
        steps += descriptor(
            name, "KNOB_CHOICE", KNOB_TYPE=("KNOB_TYPE", f"CUDNN_KNOB_TYPE_{knob}"), KNOB_VALUE=("INT64", value)
        )
    return steps + descriptor("config", "ENGINECFG", ENGINE=refs("engine"), KNOB_CHOICES=names and refs(*names))


@cache
def plan():
    return descriptor("plan", "EXECUTION_PLAN", HANDLE=("HANDLE", HANDLE), ENGINE_CONFIG=refs("config"))


def pack(graph, without=(), extra=(), workspace=Dev("work"), **pointers):  # noqa: B008
    """A pointer for each tensor in memory; `extra` adds (UID, pointer) pairs, and `workspace=False` sets none."""
    usual = {name: Host("f", (1.0,)) if graph.tensors[name].by_value else Dev(name) for name in graph.in_memory()}
    pairs = [(graph.uid(name), pointer) for name, pointer in (usual | pointers).items() if name not in without]
    uids, addresses = map(list, zip(*pairs, *extra, strict=True))
    return descriptor(
        "pack",
        "VARIANT_PACK",
        UNIQUE_IDS=("INT64", uids),
        DATA_POINTERS=("VOID_PTR", addresses),
        WORKSPACE=workspace is not False and ("VOID_PTR", workspace),
    )


def run(graph, choice=None, last=EXECUTE, **pack_changes):
    return [*graph.steps(HANDLE), *(choice or heuristics()), *plan(), *pack(graph, **pack_changes), last]
