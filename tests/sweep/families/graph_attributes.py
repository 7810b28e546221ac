"""Creating, setting, finalizing and reading backend descriptors, and the tensors of the graph API."""

from ..notation import API, FLOAT, INT8, INT32, D, Example, Out, cudnn
from ._graph import create, descriptor, graph_tensor, refs, set_attribute
from ._operations import TRUE
from .graph_algebra import MATMUL, REDUCTION, RELU
from .graph_convolution import FORWARD, POOL
from .graph_normalization import BATCH

SHAPE = [2, 4, 3, 3]


def tensor(dims=SHAPE, **more):
    return graph_tensor("x", 1, dims, **more)


def vectors(count, axis=1):
    return tensor(data_type=INT8, VECTOR_COUNT=("INT64", count), VECTORIZED_DIMENSION=("INT64", axis))


def ragged(count, **more):
    return graph_tensor("offsets", 2, [count, 1, 1, 1], INT32) + tensor(RAGGED_OFFSET_DESC=refs("offsets"), **more)


def get(name, attribute, element_type, count=1, into=None):
    elements = [D(into)] if into else Out("values")
    return cudnn.BackendGetAttribute(
        D(name), f"CUDNN_ATTR_{attribute}", f"CUDNN_TYPE_{element_type}", count, Out("count"), elements
    )


TENSOR = tensor()
CREATE, *SETTERS, FINALIZE = TENSOR
SET_UID = SETTERS[0]
GET_DIMS = get("x", "TENSOR_DIMENSIONS", "INT64", 8)
GET_A = get("op", "OPERATION_MATMUL_ADESC", "BACKEND_DESCRIPTOR", into="copy")
GET_ALPHA = get("op", "OPERATION_CONVOLUTION_FORWARD_ALPHA", "FLOAT")
PRODUCT = [*MATMUL.steps, create("copy", "TENSOR")]

SCENARIOS = {
    "tensor": [*TENSOR, GET_DIMS, get("x", "TENSOR_DATA_TYPE", "DATA_TYPE"), cudnn.BackendDestroyDescriptor(D("x"))],
    "vectors": vectors(4),
    "ragged": ragged(3),
    "scalar": tensor([1, 1, 1], data_type=FLOAT, IS_BY_VALUE=TRUE, IS_VIRTUAL=("BOOLEAN", 0)),
    "initialized": [CREATE, cudnn.BackendInitialize(D("x"))],
}

TYPES = [
    name.removeprefix("CUDNN_BACKEND_").removesuffix("_DESCRIPTOR")
    for name in API.enums["cudnnBackendDescriptorType_t"]
]
SHORTENED = {
    "N_BACKWARD": "N_BWD",
    "NORM_FORWARD": "NORM_FWD",
    "NORM_BACKWARD": "NORM_BWD",
    "GEN_": "GEN",
    "_STATISTICS": "",
    "_MATRIX": "",
}


def prefix_of(kind):
    for long, short in SHORTENED.items():
        kind = kind.replace(long, short)
    return f"{kind}_"


def every_attribute():
    """Sets each attribute that any release declares, on a descriptor of its type."""
    for name in API.enums["cudnnBackendAttributeName_t"]:
        attribute = name.removeprefix("CUDNN_ATTR_")
        kind = max((kind for kind in TYPES if attribute.startswith(prefix_of(kind))), key=len)
        for element_type, values in (("INT64", [1]), ("INT64", [1, 1]), ("DOUBLE", [1.0])):
            yield (
                f"set/{attribute}/{element_type}x{len(values)}",
                [create("d", kind), set_attribute("d", attribute, element_type, values)],
            )


def read_back(label, steps):
    """Reads each attribute of the operation and of its settings, rightly and wrongly."""
    for step in steps:
        if step.function != "cudnnBackendSetAttribute" or step.args[1].startswith("CUDNN_ATTR_TENSOR"):
            continue
        name, attribute, element_type, count, values = step.args
        child = next(
            (s for s in steps if s.function == "cudnnBackendCreateDescriptor" and s.args[1] == values[0]), None
        )
        set_up = [*steps, child.having(descriptor=D("copy"))] if child else steps
        right = cudnn.BackendGetAttribute(
            name, attribute, element_type, count, Out("count"), [D("copy")] if child else Out("values")
        )
        changes = {"": {}, "/none": {"requestedElementCount": 0}, "/int32": {"attributeType": "CUDNN_TYPE_INT32"}}
        changes |= {f"/no-{parameter}": {parameter: None} for parameter in ("elementCount", "arrayOfElements")}
        for suffix, change in changes.items():
            yield f"get/{label}/{attribute}{suffix}", [*set_up, right.having(**change)]


CASES = dict(every_attribute())
for label, operation in {
    "convolution": FORWARD,
    "matmul": MATMUL,
    "relu": RELU,
    "pool": POOL,
    "sum": REDUCTION,
    "norm": BATCH,
}.items():
    CASES |= read_back(label, operation.steps)
CASES |= {f"type/{name}": tensor(data_type=name) for name in API.enums["cudnnDataType_t"]}
CASES |= {f"rank/{rank}": tensor([2] * rank) for rank in (1, 2, 3, 8, 9, 13)}
CASES |= {f"vectors/{count}/{axis}": vectors(count, axis) for count in (1, 2, 32) for axis in (-1, 3, 4)}

CASES["mode-as-data-type"] = [*FORWARD.steps, get("settings", "CONVOLUTION_CONV_MODE", "DATA_TYPE")]

MULTIPLY = create("op", "OPERATION_MATMUL")
CONVOLVE = create("op", "OPERATION_CONVOLUTION_FORWARD")
SET_X = set_attribute("op", "OPERATION_CONVOLUTION_FORWARD_X", *refs("x"))
SET_INPUTS = set_attribute("op", "OPERATION_CONCAT_INPUT_DESCS", *refs("x"))
SET_MODE = descriptor("settings", "POINTWISE", MODE=("POINTWISE_MODE", "CUDNN_POINTWISE_ADD"))
STRIDE = set_attribute("knob", "KNOB_INFO_STRIDE", "INT64", 1)


def last(rule, set_up, step, **changes):
    return Example(rule, [*set_up, step.having(**changes)], [*set_up, step])


def reduction(operator):
    return descriptor("settings", "REDUCTION", OPERATOR=("REDUCTION_OPERATOR_TYPE", operator))


EXAMPLES = [
    last("attribute-foreign", [CREATE], SETTERS[4], attributeName="CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES"),
    Example("attribute-after-finalize", [*TENSOR, SET_UID], TENSOR),
    Example("attribute-before-finalize", [*TENSOR[:-1], GET_DIMS], [*TENSOR, GET_DIMS]),
    Example(
        "attribute-read-only",
        [create("knob", "KNOB_INFO"), STRIDE],
        [create("knob", "KNOB_CHOICE"), STRIDE.having(attributeName="CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE")],
    ),
    last("attribute-type", [CREATE], SETTERS[3], attributeType="CUDNN_TYPE_INT32"),
    last("attribute-count", [CREATE], SET_UID, elementCount=8),
    last("attribute-null", [*TENSOR, CONVOLVE], SET_X, arrayOfElements=[None]),
    last("attribute-unset", PRODUCT, GET_A, attributeName="CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC"),
    last("attribute-destination", FORWARD.steps, GET_ALPHA, attributeType="CUDNN_TYPE_DOUBLE"),
    Example("attribute-unavailable", [*SET_MODE, get("settings", "POINTWISE_MODE", "POINTWISE_MODE")], SET_MODE),
    last("attribute-unsound-child", [*TENSOR, *SET_MODE, CONVOLVE], SET_X, arrayOfElements=[D("settings")]),
    last("attribute-negative-count", [*TENSOR, create("op", "OPERATION_CONCAT")], SET_INPUTS, elementCount=-1),
    Example("descriptor-type-unavailable", [create("op", "INTERMEDIATE_INFO")], [MULTIPLY]),
    Example("finalize-twice", [*TENSOR, FINALIZE], TENSOR),
    Example("finalize-missing-attribute", FORWARD.having(W=None).steps, FORWARD.steps),
    Example("finalize-null-child", MATMUL.having(BDESC=("BACKEND_DESCRIPTOR", [None])).steps, MATMUL.steps),
    Example("finalize-unfinalized-child", [step for step in FORWARD.steps if step != FINALIZE], FORWARD.steps),
    Example("finalize-bad-mode", reduction(100), reduction("CUDNN_REDUCE_TENSOR_ADD")),
    Example("graph-tensor-rank", tensor(STRIDES=("INT64", [9, 3, 1])), TENSOR),
    Example("graph-tensor-negative", tensor(STRIDES=("INT64", [36, 1, 12, -4])), TENSOR),
    Example("graph-tensor-alignment", tensor(BYTE_ALIGNMENT=("INT64", 1)), tensor(BYTE_ALIGNMENT=("INT64", 2))),
    Example("graph-tensor-type", tensor(data_type="CUDNN_DATA_INT8x4"), tensor(data_type=INT8), [vectors(4)]),
    Example("graph-tensor-unknown-type", tensor(data_type=999), TENSOR),
    Example("graph-tensor-vectors", vectors(8), vectors(4)),
    Example("graph-tensor-by-value", tensor([1, 2, 2], IS_BY_VALUE=TRUE), tensor([1, 2, 1], IS_BY_VALUE=TRUE)),
    Example("graph-tensor-ragged-offsets", ragged(2), ragged(3)),
    Example("graph-tensor-ragged-order", ragged(3, STRIDES=("INT64", [4, 1, 24, 8])), ragged(3), major=8),
]
