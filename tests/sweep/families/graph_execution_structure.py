"""How the operations of a graph connect. cuDNN 9 checks this without a handle, so it runs without a GPU."""

from ..notation import DOUBLE, FLOAT, HANDLE, NCHW, D, Example, cudnn
from ._execution import configuration
from ._graph import set_attribute
from ._operation_graphs import (
    Graph,
    Tensor,
    attention_pattern,
    convolution,
    convolution_bias_relu,
    elementwise,
    matmul_bias,
    norm,
    pointwise,
)

DIMS = (2, 16, 8, 8)
FUSED = convolution_bias_relu()


def chain(*links, virtual=""):
    """Each link names a pointwise operation's tensors by letter, the output last."""
    tensors = {name: Tensor(DIMS, virtual=name in virtual) for name in sorted(set("".join(links)))}
    return Graph(tensors, tuple(pointwise("ADD" if len(link) == 3 else "RELU_FWD", *link) for link in links))


def with_twin(**changes):
    """The second operation reads another descriptor with the UID of the first one's output."""
    return chain("ab", "cd", virtual="bc").having("c", **{"uid": 2} | changes)


LINKS = """aa, aba, aab, ab ba, ab bc ca, abc cb, ab cb, ab ab, ab cd, bc ab, ab bb, ab ac, ab bc bd cde, ab cd dc,
    ab bc cb, ab bc cc"""
GRAPHS = {
    **{
        f"{'-'.join(links)}/{virtual}": chain(*links, virtual=virtual)
        for links in map(str.split, LINKS.split(","))
        for virtual in ("", "a", "b", "bc")
    },
    "twin/same": with_twin(),
    "twin/type": with_twin(type=FLOAT),
    "twin/layout": with_twin(layout=NCHW),
    "twin/dims": with_twin(dims=(2, 16, 8, 1)),
    "twin/alignment": with_twin(alignment=32),
    "twin/virtual": with_twin(virtual=False),
    "twin/no-uid": chain("ab", "bc", virtual="b").having("a", "c", uid=0),
    **{f"length/{n}": chain(*(chr(200 + i) + chr(201 + i) for i in range(n))) for n in (50, 251)},
}
for label, graph in {
    "convolution": convolution(),
    "same-shapes": convolution(filters=16),
    "data": convolution("data", filters=16),
    "fused": FUSED,
    "matmul": matmul_bias(),
    "add": elementwise(),
    "norm": norm(),
    "attention": attention_pattern(),
}.items():
    names = list(graph.tensors)[:8]
    GRAPHS |= {f"{label}/{a}-as-{b}": graph.having(a, uid=graph.uid(b)) for a in names for b in names if a < b}
    GRAPHS |= {f"{label}/{a}.virtual": graph.having(a, virtual=not graph.tensors[a].virtual) for a in names}

CASES = {label: graph.steps() for label, graph in GRAPHS.items()}


TWO_STEPS = chain("ab", "bc", virtual="b").steps()
RELU = set_attribute("op1_settings", "POINTWISE_MODE", "POINTWISE_MODE", "CUDNN_POINTWISE_RELU_FWD")
RMS = norm("RMS")


def knobs(*types):
    """Short of finalizing the configuration, which needs a GPU."""
    plain = convolution().retyped(FLOAT).having(*"xwy", layout=NCHW)
    return plain.steps() + configuration(28, *((knob, 0) for knob in types))[:-1]


EXAMPLES = [
    Example(
        "graph-no-handle", chain("ab").steps(), chain("ab").steps(HANDLE), major=8, assumed="CUDNN_STATUS_BAD_PARAM"
    ),
    Example("graph-no-operations", [*TWO_STEPS[:-2], TWO_STEPS[-2].having(elementCount=0), TWO_STEPS[-1]], TWO_STEPS),
    Example("engine-knob-twice", knobs("TILE_SIZE", "TILE_SIZE"), knobs("TILE_SIZE")),
    Example("graph-two-writers", chain("ab", "cb").steps(), chain("ab", "cd").steps()),
    Example("graph-uid-conflict", with_twin(type=FLOAT).steps(), with_twin().steps()),
    Example("graph-cycle", chain("ab", "ba", virtual="b").steps(), TWO_STEPS),
    Example(
        "graph-unfinished-tensor", [step for step in TWO_STEPS if step != cudnn.BackendFinalize(D("a"))], TWO_STEPS
    ),
    Example(
        "graph-unknown-pointwise-mode",
        [RELU.having(arrayOfElements=[999]) if step == RELU else step for step in TWO_STEPS],
        TWO_STEPS,
    ),
    Example("graph-statistics-strides", RMS.having("inverse", strides=(2, 1, 1, 1)).steps(), RMS.steps()),
    Example("graph-unsupported", norm().retyped(DOUBLE).steps(), norm().steps(), [norm().retyped(FLOAT).steps()]),
]
