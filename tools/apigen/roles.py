"""What each parameter is for. cuDNN's naming conventions decide most; the tables here hold the exceptions."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .api import Api, Function, Param

# The C type of each tracked object, and its name in `Kind`.
KINDS = {
    "cudnnHandle_t": "handle",
    "cudnnTensorDescriptor_t": "tensor",
    "cudnnFilterDescriptor_t": "filter",
    "cudnnConvolutionDescriptor_t": "convolution",
    "cudnnPoolingDescriptor_t": "pooling",
    "cudnnActivationDescriptor_t": "activation",
    "cudnnLRNDescriptor_t": "lrn",
    "cudnnOpTensorDescriptor_t": "op_tensor",
    "cudnnReduceTensorDescriptor_t": "reduce_tensor",
    "cudnnTensorTransformDescriptor_t": "tensor_transform",
    "cudnnSpatialTransformerDescriptor_t": "spatial_transformer",
    "cudnnDropoutDescriptor_t": "dropout",
    "cudnnRNNDescriptor_t": "rnn",
    "cudnnRNNDataDescriptor_t": "rnn_data",
    "cudnnPersistentRNNPlan_t": "persistent_rnn_plan",
    "cudnnSeqDataDescriptor_t": "seq_data",
    "cudnnAttnDescriptor_t": "attention",
    "cudnnCTCLossDescriptor_t": "ctc_loss",
    "cudnnAlgorithmDescriptor_t": "algorithm",
    "cudnnFusedOpsConstParamPack_t": "fused_const_pack",
    "cudnnFusedOpsVariantParamPack_t": "fused_variant_pack",
    "cudnnFusedOpsPlan_t": "fused_plan",
    "cudnnBackendDescriptor_t": "backend",
}
SCALARS = {
    "int": "i32",
    "int32_t": "i32",
    "libraryPropertyType": "i32",
    "unsigned": "u32",
    "uint32_t": "u32",
    "int64_t": "i64",
    "size_t": "u64",
    "unsigned long long": "u64",
    "float": "f32",
    "double": "f64",
    "cudnnAlgorithm_t": "i32",  # a struct that holds one union of enumerations
}
DIM_MAX = 8
LENGTHS_MAX = 1 << 22  # sequence lengths that are worth copying

# Descriptors that cuDNN writes itself.
FILLED = re.compile(
    r"cudnnDerive\w+\.derived\w+|cudnnInitTransformDest\.destDesc|cudnnGetRNNWeightParams\.[mb]Desc"
    r"|cudnnGetRNNLinLayer\w+\.linLayer\w+Desc|cudnnGetMultiHeadAttnWeights\.wDesc|cudnnCopyAlgorithmDescriptor\.dest"
    r"|cudnnRestoreAlgorithm\.algoDesc|cudnnGetFolded\w+\.(folded\w+|padded\w+|\w+TransDesc)"
)
# Calls that change a descriptor, and are remembered with it. The first descriptor is the one changed.
SETTER = re.compile(
    r"cudnn(Set(?!Tensor$|Callback|AlgorithmPerformance)\w+|RNNSetClip\w*|RestoreDropoutDescriptor|BuildRNNDynamic"
    r"|MakeFusedOpsPlan|BackendSetAttribute|BackendFinalize)"
)
# Setters that give a descriptor its main values; any of them replaces any other.
MAIN_SETTER = re.compile(r"cudnn(Set|Restore)(?!RNNAlgorithm)\w+Descriptor(Ex|_v\d)?")
# Pointers that cuDNN stores or offsets, or whose meaning depends on another argument.
OPAQUE = re.compile(
    r"\w+\.(udata|fptr|tag|paddingFill|algoSpace|algoPerf|graph|params)|cudnnGetFusedOps\w+\.(param|ptr)"
    r"|cudnnGetRNNWeightParams\.weightSpace|cudnnGetRNNLinLayer\w+\.w|cudnnGetMultiHeadAttnWeights\.weights"
)
DEVICE_ARRAY = re.compile(r"\w+\.devSeqLengths\w*|cudnnCTCLoss_v8\.\w+|cudnnGnn\w+\.\w+")
# The size argument of each scratch buffer.
BUFFER_SIZES = {
    "workspace": r"work[sS]paceSize\w*",
    "workSpace": r"work[sS]paceSize\w*",
    "reserveSpace": r"reserveSpaceSize\w*",
    "indices": "indicesSizeInBytes",
    "states": "stateSizeInBytes",
    "weightSpace": "weightSpaceSize",
    "dweightSpace": "weightSpaceSize",
    "weights": "weightSizeInBytes",
    "dweights": "weightSizeInBytes",
}
# Data follows its descriptor in a signature, except for these: (functions, parameters) -> descriptor or None.
DATA_OF: list[tuple[str, str, str | None]] = [
    (r"\w+", "grid|dgrid|theta|dtheta|costs|colBuffer|biasData|reorderedBiasData", None),
    (r"\w*Normalization(ForwardTraining|Backward)", r"resultSave\w+|saved\w+", "normMeanVarDesc"),
]
# The count of each host array: parameter -> (candidates for its count, the most that cuDNN reads).
ARRAY_COUNTS = {
    "seqLengthArray": (("seqLengthArraySize", "batchSize"), LENGTHS_MAX),
    "foldA": (("nbDims",), DIM_MAX),  # holds two fewer: see `Args::stated_count`
}
DEFAULT_COUNT = (("nbDims", "arrayLength"), DIM_MAX)


@dataclass(frozen=True)
class Role:
    name: str  # an enumerator of `Role` in src/api/api.hpp
    related: str | None = None  # the descriptor of data or of a scaling factor, a buffer's size, an array's count
    limit: int = 0


def storage(api: Api, base: str) -> str:
    """How a value of this type is passed: an enumerator of `Storage`."""
    return "i32" if base in api.enums else SCALARS.get(base, "pointer")


def target(function: Function) -> Param | None:
    """The object that a setter changes."""
    if not SETTER.fullmatch(function.name):
        return None
    objects = [p for p in function.params if p.base in KINDS]
    return next((p for p in objects if p.base != "cudnnHandle_t"), objects[0])


def object_role(function: Function, param: Param) -> Role:
    if param.pointers:
        if param.const:
            return Role("object_array", "seqLength", LENGTHS_MAX)
        return Role("object_created" if "Create" in function.name else "object_returned")
    if "Destroy" in function.name:
        return Role("object_destroyed")
    if FILLED.fullmatch(f"{function.name}.{param.name}"):
        return Role("object_filled")
    return Role("object_set" if param == target(function) else "object")


def describes_data(param: Param) -> bool:
    return KINDS.get(param.base) in ("tensor", "filter", "rnn_data", "seq_data")


def data_role(function: Function, param: Param) -> Role:
    for size in function.params:
        if param.name in BUFFER_SIZES and re.fullmatch(BUFFER_SIZES[param.name], size.name):
            return Role("buffer", size.name)
    for functions, params, descriptor in DATA_OF:
        named = re.fullmatch(functions, function.name) and re.fullmatch(params, param.name)
        if named and (descriptor is None or function.has(descriptor)):
            return Role("data", descriptor)
    before = [p for p in function.params[: function.index(param.name)] if describes_data(p)]
    return Role("data", before[-1].name if before else None)


def array_role(function: Function, param: Param) -> Role:
    candidates, limit = ARRAY_COUNTS.get(param.name, DEFAULT_COUNT)
    count = next((name for name in candidates if function.has(name)), None)
    return Role("host_array", count, limit if count else 0)


def role(api: Api, function: Function, param: Param) -> Role:
    path = f"{function.name}.{param.name}"
    if param.base in KINDS:
        return object_role(function, param)
    if OPAQUE.fullmatch(path):
        return Role("opaque")
    if not param.pointers:
        if param.base == "cudaStream_t":
            return Role("stream")
        return Role("enumerator" if param.base in api.enums else "number")
    if function.name.startswith("cudnnSetFusedOps"):
        return Role("labelled_value", None, 1)
    if param.name == "arrayOfElements":
        return Role("attribute_values", "elementCount", LENGTHS_MAX) if param.const else Role("output")
    if param.type == "void*":
        if re.fullmatch(r"(alpha|beta)\w*|valuePtr", param.name):
            return Role("scale", next(p.name for p in function.params if describes_data(p)))
        return data_role(function, param)
    if DEVICE_ARRAY.fullmatch(path):
        return Role("data")
    return array_role(function, param) if param.const else Role("output")
