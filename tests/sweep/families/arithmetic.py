"""Reductions, and adding, combining, filling and scaling tensors."""

import itertools

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, INT8, D, Example
from ._arithmetic import ADD_BIAS, ADD_WHOLE, SCALE, SET, op_tensor, per_channel, reduce, set_op, set_reduce
from ._tensor_calls import combinations, long_axes, with_last
from ._tensors import changing, getter, short

SHAPE, VOLUME = [2, 8, 4, 6], [2, 4, 2, 4, 6]
REDUCTIONS = ["ADD", "MUL", "MIN", "MAX", "AMAX", "AVG", "NORM1", "NORM2", "MUL_NO_ZEROS"]

SCENARIOS = {
    "reduce-sum": reduce()([4, 8, 64, 64], HALF, "channels-last"),
    "reduce-argmax": reduce("MAX", indices=True, result=lambda dims: [*dims[:-1], 1])([4, 3, 50]),
    "reduce-descriptor": [set_reduce("NORM2", DOUBLE), getter("GetReduceTensorDescriptor", D("reduce"))],
    "op": op_tensor("MUL", second=per_channel)(SHAPE),
    "op-in-place": op_tensor("SQRT", in_place=("a", "c"))(SHAPE, DOUBLE, shared=True),
    "op-descriptor": [set_op("MIN"), getter("GetOpTensorDescriptor", D("op"))],
    "add-bias": ADD_BIAS(SHAPE, HALF, "channels-last"),
    "add-whole": ADD_WHOLE(VOLUME),
    "set": SET(SHAPE, HALF),
    "scale": SCALE(VOLUME, DOUBLE),
}


def type_tables():
    types = FLOAT, DOUBLE, HALF, INT8, BFLOAT16
    for compute, given, result in itertools.product(types[:3], types, types):
        label = "-".join(map(short, (compute, given, result)))
        yield f"types/reduce-{label}", reduce(compute=compute)(SHAPE, given, c=result)
        yield f"types/op-{label}", op_tensor(compute=compute)(SHAPE, given, c=result)


def reductions():
    for op, indices, bits in itertools.product(REDUCTIONS, (False, True), (8, 32, 64)):
        yield f"indices/{op}-{indices}-{bits}", reduce(op, indices, bits=bits)(SHAPE)
    for op, indices in itertools.product(REDUCTIONS, (False, True)):
        yield f"nothing/{op}-{indices}", reduce(op, indices, result=list)(SHAPE)


OPERATIONS = [
    reduce("AVG"),
    reduce("MIN", True),
    op_tensor(),
    op_tensor("MAX", second=per_channel),
    ADD_BIAS,
    ADD_WHOLE,
    SET,
    SCALE,
]
CASES = dict(itertools.chain(type_tables(), reductions(), combinations(OPERATIONS, 60), long_axes(OPERATIONS)))


SUM, PRODUCT = reduce(), op_tensor("MUL")
BY_CHANNEL = per_channel(SHAPE)

EXAMPLES = [
    Example("operand-rank-mismatch", ADD_WHOLE([1, 1024, 16, 1], a=[1, 1024, 16]), ADD_WHOLE([1, 1024, 16, 1])),
    Example("operand-rank", PRODUCT([4, 10]), PRODUCT([4, 10, 1, 1])),
    Example("operand-data-type", SUM(SHAPE, BFLOAT16), SUM(SHAPE), [SUM(SHAPE, t) for t in (HALF, DOUBLE, INT8)]),
    ADD_BIAS.example("operand-type-mismatch", SHAPE, [ADD_BIAS(SHAPE, HALF)], c=HALF),
    Example(
        "operand-bfloat16-gpu",
        SCALE(SHAPE, BFLOAT16),
        SCALE(SHAPE, HALF),
        assumed="CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH",
    ),
    Example("reduce-null-indices", with_last(SCENARIOS["reduce-argmax"], indices=None), SCENARIOS["reduce-argmax"]),
    Example(
        "uninitialized-descriptor",
        [step for step in SCENARIOS["reduce-sum"] if step != set_reduce()],
        SCENARIOS["reduce-sum"],
    ),
    SUM.example("reduce-output-shape", SHAPE, c=[1, 8, 2, 1]),
    Example("reduce-nothing", SUM([32, 1, 1], c=[32, 1, 1]), SUM([32, 2, 1], c=[32, 1, 1])),
    Example("op-output-shape", PRODUCT(SHAPE, a=BY_CHANNEL), PRODUCT(SHAPE, b=BY_CHANNEL)),
    ADD_BIAS.example("broadcast-shape", SHAPE, a=[8, 1, 1, 1]),
    Example(
        "broadcast-pattern",
        ADD_BIAS(SHAPE, a=[2, 8, 1, 1]),
        ADD_BIAS(SHAPE),
        major=7,
        assumed="CUDNN_STATUS_NOT_SUPPORTED",
    ),
    Example("op-in-place", PRODUCT(SHAPE, shared=True), op_tensor("MUL", in_place=("a", "c"))(SHAPE, shared=True)),
    PRODUCT.example("operand-vector-layout", SHAPE, [PRODUCT(SHAPE, a="channels-last")], a="vectors"),
    Example(
        "arithmetic-output-type",
        SUM(SHAPE, HALF, c=DOUBLE),
        SUM(SHAPE, HALF, c=FLOAT),
        [SUM(SHAPE, HALF), SUM(SHAPE, DOUBLE)],
    ),
    Example("arithmetic-compute-type", reduce(compute=HALF)(SHAPE, HALF), SUM(SHAPE, HALF)),
    changing("arithmetic-invalid-compute-type", set_reduce(), [set_reduce(compute=DOUBLE)], reduceTensorCompType=INT8),
]
