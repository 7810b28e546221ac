"""The fused operations of cudnnFusedOpsExecute."""

from ..notation import API, BFLOAT16, DOUBLE, FLOAT, HALF, INT8, INT32, NCHW, D, Dev, Example, Host, Out, cudnn, tensor
from . import _fused as f

GET_CONSTANT = cudnn.GetFusedOpsConstParamPackAttribute(f.CONSTANTS, "CUDNN_PARAM_XDESC", D("x"), Out("is_null"))
GET_POINTER = cudnn.GetFusedOpsVariantParamPackAttribute(f.POINTERS, "CUDNN_PTR_XDATA", Out("pointer"))
NEW_CONSTANTS = cudnn.CreateFusedOpsConstParamPack(f.CONSTANTS, f.CONV_STATS)
NEW_POINTERS = cudnn.CreateFusedOpsVariantParamPack(f.POINTERS, f.CONV_STATS)

SCENARIOS = {name: f.FUSIONS[name].steps for name in ("conv", "finalize-inference")} | {
    "constants": [tensor("x", f.X), NEW_CONSTANTS, f.set_constant("XDESC", D("x")), GET_CONSTANT],
    "life-cycle": [
        NEW_CONSTANTS,
        NEW_POINTERS,
        cudnn.CreateFusedOpsPlan(f.PLAN, f.CONV_STATS),
        cudnn.DestroyFusedOpsPlan(f.PLAN),
        cudnn.DestroyFusedOpsVariantParamPack(f.POINTERS),
        cudnn.DestroyFusedOpsConstParamPack(f.CONSTANTS),
    ],
    "pointers": [NEW_POINTERS, f.set_variant("PTR_XDATA", None), GET_POINTER],
}


def planning_variants(fusion):
    for label, (dims, data_type) in fusion.tensors.items():
        others = [(dims, other) for other in (FLOAT, HALF, DOUBLE, BFLOAT16, INT8) if other != data_type]
        others += [([size + (i == axis) for i, size in enumerate(dims)], data_type) for axis in range(len(dims))]
        for other in [*others, (dims, data_type, NCHW), ([*dims, 1], data_type)]:
            yield f"{label}={other}", fusion.changing(tensors={label: other})
        yield f"no-{label}", fusion.without(label)
        yield f"only-promised-{label}", fusion.without(label).but(placeholders=fusion.promised)
    for data_type in (FLOAT, DOUBLE, BFLOAT16):
        kept = DOUBLE if data_type == DOUBLE else FLOAT
        recast = {HALF: data_type, FLOAT: kept}
        tensors = {label: (dims, recast.get(old, old)) for label, (dims, old) in fusion.tensors.items()}
        yield data_type, fusion.but(tensors=tensors, conv=fusion.conv and f.convolution(compute_type=kept))
    yield "NCHW", fusion.but(tensors={label: (*value, NCHW) for label, value in fusion.tensors.items()})
    for pointer in fusion.promised:
        for value in (f.ABSENT, f.ELEMENT_ALIGNED):
            yield f"{pointer}={value}", fusion.changing(placeholders={pointer: value})
    for mode in ("SPATIAL", "SPATIAL_PERSISTENT", "PER_ACTIVATION") if fusion.mode else ():
        yield mode, fusion.but(mode=f"CUDNN_BATCHNORM_{mode}")
    yield "no-mode", fusion.but(mode=None)
    for mode in (None, "CUDNN_ACTIVATION_SIGMOID", "CUDNN_ACTIVATION_IDENTITY") if fusion.activation else ():
        yield f"activation={mode}", fusion.but(activation=mode)
    changes = [{"pad": 0}, {"stride": 2}, {"pad": 2, "dilation": 2}, {"mode": "CUDNN_CONVOLUTION"}]
    for change in [*changes, {"compute_type": HALF}, {"compute_type": DOUBLE}, None] if fusion.conv else ():
        yield f"conv={change}", fusion.but(conv=change and f.convolution(**change))


def execution_variants(fusion):
    yield "usual", fusion
    for pointer in [*fusion.promised, "WORKSPACE"]:
        yield f"no-{pointer}", fusion.changing(pointers={pointer: None})
        yield f"{pointer}+4", fusion.changing(pointers={pointer: Dev(pointer.lower(), offset=4)})
    for pointer in fusion.promised:
        unpromised = fusion.changing(placeholders={pointer: f.ABSENT}, pointers={pointer: Dev(pointer.lower())})
        yield f"unpromised-{pointer}", unpromised
    for scalar in [*fusion.scalars, "SIZE_T_WORKSPACE_SIZE_IN_BYTES"]:
        code = "d" if scalar.startswith("DOUBLE") else "q"
        for value in (0, 1, -1):
            yield f"{scalar}={value}", fusion.changing(scalars={scalar: Host(code, (value,))})


def replacing(steps, function, **changes):
    return [step.having(**changes) if step.function == f"cudnn{function}" else step for step in steps]


def unmade(fusion):
    return [step for step in fusion.steps if step.function != "cudnnMakeFusedOpsPlan"]


def all_cases():
    for name, fusion in f.FUSIONS.items():
        for label, variant in [*planning_variants(fusion), *execution_variants(fusion)]:
            yield f"{name}/{label}", variant.steps
        other = f.WGRAD if fusion.ops != f.WGRAD else f.CONV_STATS
        yield f"{name}/other-plan", replacing(fusion.steps, "CreateFusedOpsPlan", ops=other)
        yield f"{name}/other-pointers", [*fusion.planning, NEW_POINTERS.having(ops=other), fusion.steps[-1]]
        yield f"{name}/unmade", unmade(fusion)
    # A null is a legal value of every attribute.
    for ops in f.OPS:
        for label in API.enums["cudnnFusedOpsConstParamLabel_t"]:
            setter = f.set_constant(label.removeprefix("CUDNN_PARAM_"), None)
            yield f"labels/{ops}/{label}", [NEW_CONSTANTS.having(ops=ops), setter]
        for label in API.enums["cudnnFusedOpsVariantParamLabel_t"]:
            setter = f.set_variant(label.removeprefix("CUDNN_"), None)
            yield f"labels/{ops}/{label}", [NEW_POINTERS.having(ops=ops), setter, GET_POINTER.having(paramLabel=label)]


CASES = dict(all_cases())


def example(rule, wrong, right, *helped):
    return Example(f"fused-{rule}", wrong.steps, right.steps, [fusion.steps for fusion in helped])


def plan_example(rule, wrong, right, *helped):
    return Example(f"fused-{rule}", wrong.planning, right.planning, [fusion.planning for fusion in helped])


CONV, WGRAD, FINALIZE, MASKED, FORK = (
    f.FUSIONS[name] for name in ("conv", "wgrad", "finalize-inference", "bitmask", "fork")
)
EXAMPLES = [
    Example(
        "fused-foreign-label",
        [NEW_POINTERS, f.set_variant("PTR_DYDATA", None)],
        [NEW_POINTERS, f.set_variant("PTR_YDATA", None)],
    ),
    Example(
        "fused-unreadable-pack",
        [tensor("x", f.X), NEW_CONSTANTS.having(ops=f.CONV_ADD), GET_CONSTANT],
        [tensor("x", f.X), NEW_CONSTANTS, GET_CONSTANT],
    ),
    Example("fused-ops-mismatch", replacing(WGRAD.planning, "CreateFusedOpsPlan", ops=f.CONV_STATS), WGRAD.planning),
    plan_example("missing-attribute", CONV.but(conv=None), CONV),
    plan_example("unchecked-attribute", MASKED.without("ZDESC").but(placeholders=MASKED.promised), MASKED),
    plan_example("convolution-shape", CONV.but(conv=f.convolution(pad=0)), CONV),
    plan_example("shape-mismatch", MASKED.changing(tensors={"ZDESC": (f.Y, HALF)}), MASKED),
    plan_example("parameter-shape", CONV.but(mode=None), CONV),
    plan_example("bitmask-shape", MASKED.changing(tensors={"ACTIVATION_BITMASK_DESC": ([72, 1, 1, 1], INT32)}), MASKED),
    plan_example(
        "data-type",
        *(FINALIZE.changing(tensors={"BN_EQSCALEBIAS_DESC": (f.INPUT_CHANNELS, t)}) for t in (BFLOAT16, HALF, FLOAT)),
    ),
    plan_example("type-mismatch", WGRAD.changing(tensors={"DWDESC": (f.W, FLOAT)}), WGRAD),
    plan_example("compute-type", WGRAD.but(conv=f.convolution(compute_type=HALF)), WGRAD),
    plan_example("activation", CONV.but(activation="CUDNN_ACTIVATION_SIGMOID"), CONV),
    plan_example("mode", FINALIZE.but(mode=None), FINALIZE.but(mode="CUDNN_BATCHNORM_SPATIAL_PERSISTENT")),
    plan_example("statistics-gpu", CONV.changing(tensors={"YSTATS_DESC": (f.OUTPUT_CHANNELS, FLOAT)}), CONV),
    plan_example("layout", MASKED.changing(tensors={"YDESC": (f.X, HALF, NCHW)}), MASKED),
    Example(
        "fused-attribute-kind",
        [*CONV.planning[:-1], f.set_constant("WDESC", D("act")), CONV.planning[-1]],
        [*CONV.planning[:-1], f.set_constant("WDESC", D("w")), CONV.planning[-1]],
    ),
    plan_example("reserved-operation", f.FUSIONS["conv-add"], CONV),
    example("unusable-pointer", FORK.changing(pointers={"XDATA": Dev("xdata", offset=4)}), FORK),
    Example("fused-unmade-plan", unmade(WGRAD), WGRAD.steps),
    example("missing-pointer", FORK.changing(pointers={"BN_DBIAS": None}), FORK),
    example(
        "placeholder-mismatch",
        WGRAD.changing(pointers={"BN_EQBIAS": Dev("bn_eqbias", offset=4)}),
        WGRAD,
        WGRAD.changing(
            pointers={"BN_EQBIAS": Dev("bn_eqbias", offset=4)}, placeholders={"BN_EQBIAS": f.ELEMENT_ALIGNED}
        ),
    ),
    example("epsilon", FINALIZE.changing(scalars={"DOUBLE_BN_EPSILON": Host("d", (-1e-5,))}), FINALIZE),
    example("workspace", WGRAD.changing(pointers={"WORKSPACE": None}), WGRAD),
]
