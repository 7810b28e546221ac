"""Calls on tensors, described so that their ranks, types and layouts can be varied together."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..notation import BFLOAT16, DOUBLE, FLOAT, HALF, NCHW, NHWC, D, Dev, Example, cudnn, scales, strides_of, tensor
from ._tensors import CLASSIC_TYPES, VECT_C

FLOATS = [FLOAT, HALF, DOUBLE, BFLOAT16]
LAYOUTS = ["packed", "channels-last", "batch-gaps", "channel-gaps", "row-gaps", "spread", "reversed", "overlapping"]


def laid_out(dims, layout):
    packed = strides_of(dims)
    match layout:
        case "channels-last":
            return strides_of(dims, NHWC)
        case "channels-last-gaps":
            return strides_of([dims[0], dims[1] + 8, *dims[2:]], NHWC)
        case "batch-gaps":
            return [2 * packed[0], *packed[1:]]
        case "channel-gaps":
            return [2 * stride for stride in packed[:2]] + packed[2:]
        case "row-gaps":
            return strides_of([*dims[:-1], dims[-1] + 3])
        case "spread":
            return [2 * stride for stride in packed]
        case "reversed":
            return strides_of(dims[::-1])[::-1]
        case "overlapping":
            return [max(1, packed[0] // 2), *packed[1:]]
        case "backwards":
            return [-packed[0], *packed[1:]]
    return packed


@dataclass(frozen=True)
class T:
    """A tensor."""

    dims: list
    type: str = FLOAT
    layout: str = "packed"

    def setter(self, name):
        if self.layout == "vectors":
            return cudnn.SetTensorNdDescriptorEx(D(name), VECT_C, self.type, len(self.dims), self.dims)
        if self.layout in ("packed", "channels-last"):
            return tensor(name, self.dims, self.type, NCHW if self.layout == "packed" else NHWC)
        return tensor(name, self.dims, self.type, strides=laid_out(self.dims, self.layout))


@dataclass(frozen=True)
class Operation:
    """`shapes(dims)` names the tensors that go with an input of that shape; `calls(tensors)` gives the other steps."""

    name: str
    shapes: Callable
    calls: Callable
    in_place: tuple = ()  # two buffers that may be one

    def tensors(self, dims, data_type=FLOAT, layout="packed"):
        return {name: T(shape, data_type, layout) for name, shape in self.shapes(list(dims)).items()}

    def steps(self, tensors, shared=False):
        *set_up, last = self.calls(tensors)
        if shared:
            kept, dropped = (Dev(name) for name in self.in_place)
            last = replace(last, args=tuple(kept if value == dropped else value for value in last.args))
        return [*(each.setter(name) for name, each in tensors.items()), *set_up, last]

    def __call__(self, dims, data_type=FLOAT, layout="packed", shared=False, **changes):
        """Each change names a tensor, and gives it other dimensions, another type or another layout."""
        tensors = self.tensors(dims, data_type, layout)
        for name, value in changes.items():
            field = "dims" if isinstance(value, list) else "type" if value.startswith("CUDNN_") else "layout"
            tensors[name] = replace(tensors[name], **{field: value})
        return self.steps(tensors, shared)

    def example(self, rule, dims, helped=(), **changes):
        return Example(rule, self(dims, **changes), self(dims), list(helped))


def alike(*names):
    return lambda dims: dict.fromkeys(names, dims)


def factors(tensors):
    """1 and 0, in the type that goes with the last tensor."""
    return scales(list(tensors.values())[-1].type)


def with_last(steps, **changes):
    return [*steps[:-1], steps[-1].having(**changes)]


def disturbed(generator, original):
    dims = original.dims
    axis = generator.randrange(len(dims))
    match generator.choice(("type", "type", "layout", "layout", "size", "rank")):
        case "type":
            return replace(original, type=generator.choice(FLOATS + CLASSIC_TYPES))
        case "layout":
            return replace(original, layout=generator.choice(LAYOUTS))
        case "size":
            return replace(original, dims=[*dims[:axis], generator.choice((1, dims[axis] + 1)), *dims[axis + 1 :]])
    return replace(original, dims=dims[:-1] if len(dims) > 3 and generator.random() < 0.5 else [*dims, 1])


def combinations(operations, count, seed=0):
    """Calls whose tensors share a rank, type and layout, at times with one or two of them changed."""
    for operation in operations:
        generator = random.Random(f"{operation.name}/{seed}")
        for number in range(count):
            rank = generator.choice((2, 3, 4, 4, 4, 4, 4, 4, 5, 5, 5, 6, 8))
            dims = [generator.choice((1, 2, 3)), generator.choice((1, 3, 4, 32))]
            dims += generator.choices((1, 2, 4, 6) if rank < 6 else (1, 2), k=rank - 2)
            data_type = generator.choice(FLOATS * 5 + CLASSIC_TYPES)
            layout = generator.choice(LAYOUTS[:2] * 4 + LAYOUTS + ["channels-last-gaps"])
            if "x" in data_type and generator.random() < 0.8:
                layout, dims[1] = "vectors", 32
            tensors = operation.tensors(dims, data_type, layout)
            for _ in range(generator.choice((0, 0, 1, 1, 1, 2))):
                name = generator.choice(list(tensors))
                tensors[name] = disturbed(generator, tensors[name])
            shared = bool(operation.in_place) and generator.random() < 0.15
            yield f"mixed/{operation.name}-{number}", operation.steps(tensors, shared)


def long_axes(operations, ranks=(4,), sizes=(65535, 65536, 1 << 21)):
    """One axis at a time beyond what a CUDA grid can count."""
    for operation in operations:
        for rank in ranks:
            for axis in range(rank):
                for size in sizes:
                    dims = [size if i == axis else 1 if i < 2 else 2 for i in range(rank)]
                    if max(map(math.prod, operation.shapes(dims).values())) <= 1 << 23:  # fits a roomy buffer
                        yield f"long/{operation.name}-{rank}-{axis}-{size}", operation(dims)
